#include "transformers/conversion/builder.h"

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_split.h"
#include "graph/operators/axes.h"
#include "graph/operators/channels.h"
#include "transformers/conversion/opset_conversion.h"
#include "transformers/matching/builders.h"

namespace tenon::core {
namespace {

// An expansion may broadcast dims that its operator takes only if they are equal, and so seem to
// give another shape. A Reshape to the dims of the node's inputs says that it does not.
const Value* WithShapeOf(const Value& output, const Value* result, Builder& b) {
  const Dims wanted = b.fact(&output).shape.value_or(Dims());
  const Dims found = b.fact(result).shape.value_or(Dims());
  if (!b.fact(result).is_tensor() || wanted.size() != found.size()) return result;
  const auto differs = [&](size_t axis) {
    return wanted[axis].is_exact() && found[axis].is_exact() &&
           !SurelyEqual(wanted[axis], found[axis]);
  };
  if (absl::c_none_of(AllAxes(wanted.size()), differs)) return result;
  ValueList target;
  for (size_t axis = 0; axis < wanted.size(); ++axis) {
    const Value* source = result;
    int64_t at = axis;
    for (const Value* input : output.producer()->inputs()) {
      const Dims dims = input ? b.fact(input).shape.value_or(Dims()) : Dims();
      const auto same = absl::c_find(dims, wanted[axis]);
      if (source == result && same != dims.end())
        std::tie(source, at) = std::pair(input, same - dims.begin());
    }
    target.push_back(wanted[axis].is_constant() ? b.List({wanted[axis].offset()})
                                                : b.Slice(b("Shape", {source}), 0, at, at + 1));
  }
  return b("Reshape", {result, b.Concat(target, 0)}, "allowzero", 1);
}

}  // namespace

Draft Draft::Of(const Node& node) {
  Draft draft{node.op(), node.inputs(), node.num_outputs()};
  while (draft.num_outputs > 1 && node.output(draft.num_outputs - 1)->is_omitted())
    --draft.num_outputs;
  for (int i = 0; i < std::min(draft.num_outputs, 32); ++i)
    draft.unused |= node.output(i)->is_used() ? 0 : 1U << i;
  return draft;
}

void Draft::SetInput(size_t i, const Value* value) {
  inputs.resize(std::max(inputs.size(), i + 1));
  inputs[i] = value;
  while (!inputs.empty() && !inputs.back()) inputs.pop_back();
}

void Draft::Set(std::string name, Attribute::Payload value) {
  op = Op(op.domain(), op.type(), op.opset(),
          With(op.attributes(), {std::move(name), std::move(value)}));
}

void Draft::Drop(std::string_view name) {
  Attributes attributes = op.attributes();
  std::erase_if(attributes, [&](const Attribute& attribute) { return attribute.name == name; });
  op = Op(op.domain(), op.type(), op.opset(), std::move(attributes));
}

void Draft::Become(std::string_view type, int opset) { op = Op("", type, opset, op.attributes()); }

StatusOr<int> Builder::RankOf(const Value* x) const {
  if (x && fact(x).shape) return fact(x).rank();
  return Unsupported("the rank of an input is not known");
}

StatusOr<int64_t> Builder::DimOf(const Value* x, int axis) const {
  ASSIGN_OR_RETURN(const int rank, RankOf(x));
  ASSIGN_OR_RETURN(axis, ResolveAxis(axis, rank));
  const Dim dim = fact(x).shape.value_or(Dims())[axis];
  if (dim.is_constant()) return dim.offset();
  return Unsupported("axis ", axis, " of an input, ", ToString(fact(x)), ", has no fixed size");
}

ValueList Builder::Make(Draft draft) {
  draft.SetInput(draft.inputs.size(), nullptr);
  // A graph of level all is never saved, so it may mix opsets.
  if (rewriter_.level() != Level::kAll) {
    if (StatusOr<ValueList> converted = ConvertOpset(draft, *this); converted.ok())
      return *std::move(converted);
  }
  const auto outputs = rewriter_.MakeNode(draft.op, draft.inputs, draft.num_outputs).outputs();
  return {outputs.begin(), outputs.end()};
}

const Value* Builder::operator()(std::string_view type, absl::Span<const Value* const> inputs,
                                 Attributes attributes) {
  return Make({Op("", type, kOpset, std::move(attributes)), {inputs.begin(), inputs.end()}})[0];
}

const Value* Builder::operator()(std::string_view type, absl::Span<const Value* const> inputs,
                                 std::string_view name, int64_t value) {
  return (*this)(type, inputs, {{std::string(name), value}});
}

const Value* Builder::Int(int64_t value) { return Constant(Tensor::Scalar(value)); }

const Value* Builder::List(absl::Span<const int64_t> values) {
  return Constant(Tensor::Vector(values));
}

const Value* Builder::Number(double value, DType dtype) {
  const Op cast("", "Cast", kOpset, {{"to", static_cast<int64_t>(dtype)}});
  const auto converted = rewriter_.evaluator().Evaluate(cast, {Tensor::Scalar(value)}, 1);
  if (converted.ok()) return Constant(converted->front());
  // Runtimes need not round it as a constant would.
  return Cast(Constant(Tensor::Scalar(static_cast<float>(value))), dtype);
}

const Value* Builder::Cast(const Value* x, DType to) {
  return dtype(x) == to ? x : (*this)("Cast", {x}, "to", static_cast<int64_t>(to));
}

const Value* Builder::Plus(const Value* x, const Value* addend_or_null) {
  return addend_or_null ? (*this)("Add", {x, addend_or_null}) : x;
}

const Value* Builder::Times(const Value* x, double factor) {
  return factor == 1 ? x : (*this)("Mul", {x, Like(factor, x)});
}

const Value* Builder::Reshape(const Value* x, absl::Span<const int64_t> target) {
  return (*this)("Reshape", {x, List(target)});
}

const Value* Builder::Unsqueeze(const Value* x, absl::Span<const int64_t> axes) {
  return axes.empty() ? x : (*this)("Unsqueeze", {x, List(axes)});
}

const Value* Builder::Transpose(const Value* x, absl::Span<const int64_t> perm) {
  return Permuted(x, Ints(perm.begin(), perm.end()), rewriter_);
}

const Value* Builder::Slice(const Value* x, int64_t axis, int64_t begin, int64_t end) {
  return (*this)("Slice", {x, List({begin}), List({end}), List({axis})});
}

const Value* Builder::Concat(absl::Span<const Value* const> parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : (*this)("Concat", parts, "axis", axis);
}

ValueList Builder::Split(const Value* x, int64_t axis, absl::Span<const int64_t> sizes) {
  return Make({Op("", "Split", kOpset, {{"axis", axis}}),
               {x, List(sizes)},
               static_cast<int>(sizes.size())});
}

const Value* Builder::Size(const Value* x, int64_t axis) {
  const int rank = std::max(fact(x).rank(), 0);
  return (*this)("Gather", {(*this)("Shape", {x}), Int(axis < 0 ? axis + rank : axis)});
}

const Value* Builder::Iota(const Value* count) { return (*this)("Range", {Int(0), count, Int(1)}); }

Outcome ReplaceByExpansion(const Node& node, Expander expand, Rewriter& rewriter) {
  Builder builder(rewriter);
  const Node* before = node.previous();
  StatusOr<ValueList> results = expand(Draft::Of(node), builder);
  Status status = results.ok() ? rewriter.defect() : results.status();
  if (status.ok()) results->resize(node.num_outputs());
  for (int i = 0; status.ok() && i < node.num_outputs(); ++i) {
    const Value* result = (*results)[i];
    const int rank = rewriter.fact(node.output(i)).rank();
    const auto differs = [&](const Fact& fact) {
      return fact.is_never() || (rank >= 0 && fact.shape && fact.rank() != rank);
    };
    if (node.output(i)->is_used() && (!result || differs(rewriter.fact(result))))
      status = Unsupported("its output ", i, " cannot be computed by standard operators");
  }
  if (!status.ok()) return rewriter.Abandon(std::string(status.message()));
  for (const Value* output : node.outputs()) {
    if (output->is_used())
      (void)rewriter.Replace(output, WithShapeOf(*output, (*results)[output->index()], builder));
  }
  // An expansion makes some nodes only to read their facts.
  absl::flat_hash_set<const Node*> erased = {&node};
  for (const Node* made = node.previous(); made != before; made = made->previous()) {
    bool is_used = false;
    for (const Value* output : made->outputs()) {
      for (const Use& use : output->uses()) is_used |= !erased.contains(&use.user());
    }
    if (!is_used && erased.insert(made).second) (void)rewriter.Erase(*made);
  }
  return rewriter.Erase(node);
}

bool IsAmong(std::string_view name, std::string_view names) {
  for (size_t at = names.find(name); at != std::string_view::npos; at = names.find(name, at + 1)) {
    const size_t end = at + name.size();
    if ((at == 0 || names[at - 1] == ' ') && (end == names.size() || names[end] == ' '))
      return true;
  }
  return false;
}

Transformer Expanding(std::string name, std::string summary, absl::Span<const ExpansionRow> table) {
  Transformer transformer{.summary = std::move(summary), .name = std::move(name)};
  for (const ExpansionRow& row : table) {
    for (const std::string_view op : absl::StrSplit(row.ops, ' '))
      transformer.roots.emplace_back(op);
  }
  transformer.apply = [table](const Node& node, Rewriter& rewriter) {
    const Op& op = node.op();
    if (op.schema()) return Decline("it is a standard operator");
    if (op.is_hidden() || op.definition() || node.callee())
      return Decline("it is not the operator that tenon knows by that name");
    const auto lists_it = [&](const ExpansionRow& row) { return IsAmong(op.name(), row.ops); };
    return ReplaceByExpansion(node, std::ranges::find_if(table, lists_it)->expand, rewriter);
  };
  return transformer;
}

}  // namespace tenon::core
