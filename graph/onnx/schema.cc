#include "graph/onnx/schema.h"

#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/strip.h"
#include "graph/base/fork.h"
#include "graph/onnx/proto.h"
#include "onnx/defs/operator_sets.h"
#include "onnx/defs/operator_sets_ml.h"
#include "onnx/defs/operator_sets_preview.h"

namespace tenon::core {
namespace {

struct Maker {
  std::string_view type;
  int since;
  onnx::OpSchema (*make)();
};

#define SCHEMA(domain, since, type) \
  {#type, since, onnx::GetOpSchema<onnx::ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, since, type)>},
constexpr Maker kMakers[] = {
#include "onnx_schemas.inc"
};
#undef SCHEMA

// No two domains of the standard have an operator of one name.
const Maker* FindMaker(std::string_view type, int opset) {
  const Maker* latest = nullptr;
  for (const Maker& maker : kMakers) {
    if (maker.type == type && maker.since <= opset && (!latest || maker.since > latest->since))
      latest = &maker;
  }
  return latest;
}

// Parses ONNX's spelling, such as "optional(seq(tensor(float)))".
Type ParseType(std::string_view text) {
  Type type;
  type.optional = absl::ConsumePrefix(&text, "optional(");
  type.kind = absl::ConsumePrefix(&text, "seq(") ? Kind::kSequence : Kind::kTensor;
  if (!absl::ConsumePrefix(&text, "tensor(")) return {.kind = Kind::kOther};
  type.dtype = DTypeFromName(text.substr(0, text.find(')')));
  return type;
}

Schema::Parameter Convert(const onnx::OpSchema::FormalParameter& formal, const onnx::OpSchema& op) {
  Schema::Parameter parameter{.name = formal.GetName(),
                              .optional = formal.GetOption() == onnx::OpSchema::Optional};
  const auto& variables = op.typeConstraintParams();
  for (int i = 0; i < variables.size(); ++i) {
    if (variables[i].type_param_str == formal.GetTypeStr() && formal.GetIsHomogeneous()) {
      parameter.variable = i;
    }
  }
  for (const onnx::DataType text : formal.GetTypes()) {
    const Type type = ParseType(*text);
    if (formal.GetTypes().size() == 1) parameter.only = type;
    if (type.kind == Kind::kOther) {
      parameter.allows_other = true;
    } else {
      parameter.allowed[type.optional][type.kind == Kind::kSequence] |=
          1U << static_cast<int>(type.dtype);
    }
  }
  return parameter;
}

std::unique_ptr<Schema> Convert(const onnx::OpSchema& op) {
  auto schema = std::make_unique<Schema>(Schema{.since = op.since_version(),
                                                .min_inputs = op.min_input(),
                                                .max_inputs = op.max_input(),
                                                .min_outputs = op.min_output(),
                                                .max_outputs = op.max_output()});
  for (const auto& formal : op.inputs()) schema->inputs.push_back(Convert(formal, op));
  for (const auto& formal : op.outputs()) schema->outputs.push_back(Convert(formal, op));
  for (const auto& [name, attribute] : op.attributes()) {
    schema->attributes.push_back({name, attribute.type, attribute.required});
  }
  absl::c_sort(schema->attributes, [](const auto& a, const auto& b) { return a.name < b.name; });
  return schema;
}

}  // namespace

bool Schema::Parameter::Allows(Kind kind, bool is_optional, DType dtype) const {
  if (kind == Kind::kOther || HoldsMaps(kind)) return allows_other;
  if (kind != Kind::kTensor && kind != Kind::kSequence) return true;
  const uint32_t mask = allowed[is_optional][kind == Kind::kSequence];
  return dtype == DType::kUnknown ? mask != 0 : (mask >> static_cast<int>(dtype) & 1) != 0;
}

const onnx::OpSchema* FindOnnxSchema(std::string_view domain, std::string_view type, int opset) {
  const Maker* maker = FindMaker(type, opset);
  if (!maker) return nullptr;
  static ForkSafeMutex mutex;
  static auto& made = *new std::map<const Maker*, onnx::OpSchema>;
  const std::scoped_lock lock(mutex);
  auto found = made.find(maker);
  if (found == made.end()) {
    found = made.emplace(maker, maker->make()).first;
    found->second.Finalize();
  }
  return found->second.domain() == domain ? &found->second : nullptr;
}

const Schema* FindSchema(std::string_view domain, std::string_view type, int opset) {
  using Key = std::tuple<std::string, std::string, int>;
  static ForkSafeMutex mutex;
  static auto& cache = *new absl::flat_hash_map<Key, std::unique_ptr<Schema>>;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = cache.try_emplace(Key(domain, type, opset));
  if (is_new) {
    const onnx::OpSchema* op = FindOnnxSchema(domain, type, opset);
    if (op) entry->second = Convert(*op);
  }
  return entry->second.get();
}

Attribute::Payload Op::ValueOrDefault(std::string_view name) const {
  if (const Attribute* given = FindAttribute(name)) return given->value;
  // onnxruntime had some operators before the standard did.
  const onnx::OpSchema* schema = FindOnnxSchema(domain(), type(), schema_ ? opset_ : kLastOpset);
  if (!schema || is_hidden_) return {};
  const auto& specs = schema->attributes();
  const auto spec = specs.find(std::string(name));
  if (spec == specs.end() || !spec->second.default_value.has_type()) return {};
  onnx::AttributeProto by_default = spec->second.default_value;
  return TakeAttribute(by_default).value_or(Attribute()).value;
}

}  // namespace tenon::core
