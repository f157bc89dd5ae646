#include "graph/ir/signature.h"

#include <limits>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "graph/ir/contrib_attributes.h"

namespace tenon::core {
namespace {

constexpr std::string_view kTooOld = " is too old; convert the model to opset ";

struct AttributeType {
  int code;  // AttributeProto.AttributeType
  std::string_view name;
};

// Indexed by the alternatives of Attribute::Payload.
constexpr AttributeType kAttributeTypes[] = {
    {0, "value of another kind"},
    {2, "integer"},
    {1, "float"},
    {3, "string"},
    {7, "list of integers"},
    {6, "list of floats"},
    {8, "list of strings"},
    {4, "tensor"},
    {13, "type"},
};

Status CheckCount(std::string_view what, int count, int least, int most) {
  if (count >= least && count <= most) return OkStatus();
  const std::string wanted = least == most ? absl::StrCat(least)
                             : most == std::numeric_limits<int>::max()
                                 ? absl::StrCat("at least ", least)
                                 : absl::StrCat(least, " to ", most);
  return Invalid("its number of ", what, " is ", count, ", and must be ", wanted);
}

Status CheckAttribute(const Attribute& attribute, const Op& op, const Schema& schema) {
  const std::vector<Schema::AttributeSpec>& specs = schema.attributes;
  const auto spec = absl::c_find_if(specs, [&](const auto& s) { return s.name == attribute.name; });
  if (spec == specs.end()) {
    // ONNX leaves names that start with two underscores to tools.
    if (attribute.name.starts_with("__")) return OkStatus();
    return Invalid(op.type(), " has no attribute '", attribute.name, "' in opset ", op.opset());
  }
  if (absl::c_count_if(op.attributes(), [&](const auto& a) { return a.name == attribute.name; }) >
      1)
    return Invalid("the attribute '", attribute.name, "' is given twice");
  const AttributeType& given = kAttributeTypes[attribute.value.index()];
  for (const AttributeType& wanted : kAttributeTypes) {
    if (wanted.code == spec->type && wanted.code != given.code) {
      return Invalid("the attribute '", attribute.name, "' must be of type ", wanted.name, ", not ",
                     given.name);
    }
  }
  // Runtimes disagree on what another value means.
  const bool is_flag = attribute.name == "keepdims" || attribute.name == "noop_with_empty_axes" ||
                       attribute.name == "largest" || attribute.name == "sorted";
  if (const int64_t value = is_flag ? op.Int(attribute.name, 0) : 0; value != 0 && value != 1)
    return Invalid("the attribute '", attribute.name, "' must be 0 or 1, not ", value);
  return OkStatus();
}

// The counts that tie a control-flow node to its subgraphs.
Status CheckSubgraphs(const Node& node) {
  for (const Graph* graph : node.subgraphs()) {
    int inputs = node.num_inputs();
    int results = node.num_outputs();
    if (node.Is("If")) {
      inputs = 0;
    } else if (node.Is("Loop")) {
      inputs = std::max(inputs, 2);
      ++results;
      if (node.num_outputs() < inputs - 2)
        return Invalid("it has fewer outputs than loop-carried values");
    } else if (node.Is("Scan")) {
      inputs -= node.op().opset() < 9 ? 1 : 0;
      const int64_t scanned = node.op().Int("num_scan_inputs", 0);
      if (scanned < 1 || scanned > inputs || inputs - scanned > results) {
        return Invalid("num_scan_inputs is ", scanned, ", which does not fit its inputs");
      }
    } else if (!node.Is("SequenceMap")) {
      continue;
    }
    if (graph->inputs().size() != inputs || graph->num_results() != results) {
      return Invalid("its ", graph->notes().attribute, " has ", graph->inputs().size(),
                     " inputs and ", graph->num_results(), " outputs, and must have ", inputs,
                     " and ", results);
    }
  }
  return OkStatus();
}

// Their rules check the rest.
Status CheckOwnOperator(const Node& node) {
  const bool is_product =
      node.Is("tenon.Conv") || node.Is("tenon.Linear") || node.Is("tenon.DepthwiseBlock");
  const int required = node.Is("tenon.Attention") || node.Is("tenon.RoiAlign") ? 3
                       : is_product                                            ? 2
                                                                               : 1;
  for (int i = 0; i < required; ++i) {
    if (!node.input(i)) return Invalid("its input ", i, " is missing");
  }
  return CheckCount("outputs", node.num_outputs(), 1, node.Is("tenon.Attention") ? 3 : 1);
}

}  // namespace

Attributes ListAttributes(const Op& op) {
  if (!op.schema()) return ListContribAttributes(op.name());
  const Attribute::Payload examples[] = {
      int64_t{0}, 0.0F, std::string(), Ints(), std::vector<float>(), std::vector<std::string>()};
  Attributes attributes;
  for (const Schema::AttributeSpec& spec : op.schema()->attributes) {
    for (const Attribute::Payload& example : examples) {
      if (kAttributeTypes[example.index()].code == spec.type)
        attributes.push_back({spec.name, example});
    }
  }
  return attributes;
}

Attribute Coerced(Attribute attribute, const Op& op) {
  const auto* number = std::get_if<int64_t>(&attribute.value);
  const auto* list = std::get_if<Ints>(&attribute.value);
  if (!number && !list) return attribute;
  const Attributes known = ListAttributes(op);
  const auto wanted = std::ranges::find(known, attribute.name, &Attribute::name);
  if (wanted == known.end()) return attribute;
  if (number && std::holds_alternative<float>(wanted->value)) {
    attribute.value = static_cast<float>(*number);
  } else if (list && std::holds_alternative<std::vector<float>>(wanted->value)) {
    attribute.value = std::vector<float>(list->begin(), list->end());
  } else if (list && list->empty() &&
             std::holds_alternative<std::vector<std::string>>(wanted->value)) {
    attribute.value = wanted->value;
  }
  return attribute;
}

bool IsTooOld(const Status& status) {
  return absl::IsUnimplemented(status) && absl::StrContains(status.message(), kTooOld);
}

Status CheckSignature(const Node& node) {
  const Op& op = node.op();
  const Schema* schema = op.schema();
  // Rules and transformers go by the whole name, however a file divides it.
  if (op.name().starts_with("tenon.")) return CheckOwnOperator(node);
  if (!schema) {
    const Schema* latest = op.domain().empty() ? FindSchema("", op.type(), kLastOpset) : nullptr;
    if (!latest || node.callee() || op.definition()) return OkStatus();
    // These were experimental before they became standard, and onnxruntime has those too.
    if (node.Is("MeanVarianceNormalization") || node.Is("ThresholdedRelu")) return OkStatus();
    // onnxruntime had LayerNormalization in the default domain before opset 17 took it over.
    if (!node.Is("LayerNormalization"))
      return Invalid(op.type(), " does not exist in opset ", op.opset());
    schema = FindSchema("", op.type(), 17);
  } else if (op.domain().empty() && op.opset() < kFirstOpset &&
             FindSchema("", op.type(), kFirstOpset)->since != schema->since) {
    return Unsupported(op.type(), " of opset ", op.opset(), kTooOld, kFirstOpset, " or later");
  }
  RETURN_IF_ERROR(CheckCount("inputs", node.num_inputs(), schema->min_inputs, schema->max_inputs));
  RETURN_IF_ERROR(
      CheckCount("outputs", node.num_outputs(), schema->min_outputs, schema->max_outputs));
  for (int i = 0; i < node.num_inputs(); ++i) {
    if (!node.input(i) && !schema->input(i).optional) {
      return Invalid("its input '", schema->input(i).name, "' is missing");
    }
  }
  for (const Attribute& attribute : op.attributes())
    RETURN_IF_ERROR(CheckAttribute(attribute, op, *schema));
  constexpr int kGraphType = 5;
  for (const Graph* graph : node.subgraphs()) {
    const std::string& name = graph->notes().attribute;
    const auto takes_it = [&](const auto& spec) {
      return spec.name == name && spec.type == kGraphType;
    };
    if (!graph->is_callee() && (graph->notes().in_list || node.subgraph(name) != graph ||
                                absl::c_none_of(schema->attributes, takes_it)))
      return Invalid("the attribute '", name, "' cannot hold this graph");
  }
  for (const Schema::AttributeSpec& spec : schema->attributes) {
    const bool given =
        spec.type == kGraphType ? node.subgraph(spec.name) != nullptr : op.Has(spec.name);
    if (spec.required && !given) return Invalid("the attribute '", spec.name, "' is missing");
  }
  return CheckSubgraphs(node);
}

}  // namespace tenon::core
