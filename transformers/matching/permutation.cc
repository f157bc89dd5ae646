#include "transformers/matching/permutation.h"

#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"
#include "graph/operators/resize.h"
#include "graph/operators/traits.h"
#include "transformers/matching/builders.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/view_permutation.h"

namespace tenon::core {
namespace {

// Each public method adapts one family of operators, and gives false if it cannot.
class Permuter {
 public:
  using Method = bool (Permuter::*)();

  Permuter(const Node& node, const Ints& perm, const Rewriter& rewriter)
      : result{.original = &node,
               .input_perm = perm,
               .output_perm = perm,
               .attributes = node.op().attributes()},
        node_(node),
        op_(node.op()),
        perm_(perm),
        rank_(static_cast<int>(perm.size())),
        rewriter_(rewriter),
        operands_(rewriter.operands(node)) {}

  bool Elementwise() {
    result.num_data = node_.Is("Clip") ? 1 : node_.num_inputs();
    // A PRelu's slope, or an empty part of a Concat, may have more axes than the output.
    return absl::c_none_of(node_.inputs(), [&](const Value* input) {
      return input && rewriter_.fact(input).rank() > rank_;
    });
  }

  bool Quantization() {
    if (op_.Int("block_size", 0) != 0) return false;
    const auto is_uniform = [&](int i) {
      return !node_.input(i) || HasOneElement(node_.input(i), rewriter_);
    };
    return (is_uniform(1) && is_uniform(2)) ||
           (op_.opset() >= 13 && operands_.input(1).rank() == 1 && operands_.input(2).rank() <= 1 &&
            MoveAxis(1));
  }

  bool AlongFirstAxis() { return MoveAxis(0); }
  bool AlongLastAxis() { return MoveAxis(-1); }
  bool AllAlongFirstAxis() { return Elementwise() && MoveAxis(0); }
  // Before opset 13, it works on all the axes from its own to the last.
  bool Softmax() { return op_.opset() >= 13 && MoveAxis(-1); }

  bool ArgReduction() {
    return MoveAxis(0) && (op_.Flag("keepdims", true) || Drop({op_.Int("axis", 0)}));
  }

  bool Reduction() {
    const std::optional<Ints> axes = operands_.IntsParam("axes", 1);
    if (!axes || !MoveAxes(1, *axes)) return false;
    // Runtimes accumulate integers in floating point, where their order shows.
    if (IsInteger(operands_.input(0).dtype) && axes->size() != 1) return false;
    if (op_.Flag("keepdims", true)) return true;
    return Drop(axes->empty() && !op_.Flag("noop_with_empty_axes") ? perm_ : *axes);
  }

  bool Gather() {
    const int rank = operands_.input(1).rank();
    return MoveAxis(0) && (rank == 1 || (rank == 0 && Drop({op_.Int("axis", 0)})));
  }

  bool CumSum() { return MoveListedAxes(1); }

  bool Slice() {
    if (op_.Has("axes") || node_.input(3)) return MoveListedAxes(3);
    const std::optional<Dims> starts = operands_.DimsParam("starts", 1);
    if (!starts) return false;
    Ints axes(starts->size());
    absl::c_iota(axes, 0);
    return MoveAxes(3, axes);
  }

  bool Pad() { return node_.input(3) ? MoveListedAxes(3) : Reorder("pads", 1, 2); }
  bool Tile() { return Reorder("repeats", 1, 1); }

  bool Resize() {
    if (op_.String("coordinate_transformation_mode", "") == "tf_crop_and_resize") return false;
    if (op_.String("mode", "nearest") != "nearest" && !InterpolatesLastAxes()) return false;
    if (op_.Has("axes")) return !KeepsAspectRatio(op_) && MoveListedAxes(-1);
    // An empty tensor stands for an omitted one.
    const bool has_sizes = node_.input(3) && operands_.input(3).StaticShape() != Shape{0};
    return has_sizes ? Reorder("sizes", 3, 1) : Reorder("scales", ScalesInput(op_), 1);
  }

  PermutedNode result;

 private:
  // Runtimes interpolate only images whose batch and channels come first.
  bool InterpolatesLastAxes() const {
    if (rank_ != 4 || op_.Has("axes") || !IsFloat(operands_.input(0).dtype)) return false;
    const Fact scales = operands_.Param("scales", ScalesInput(op_)).value_or(Fact());
    const Dims factors = scales.Elements().value_or(Dims());
    const std::optional<Dims>& y = rewriter_.fact(node_.output(0)).shape;
    const auto is_kept = [&](int64_t axis) {
      if (factors.size() == rank_) return factors[axis] == 1;
      return node_.input(3) && y && SurelyEqual(operands_.shape(0)[axis], (*y)[axis]);
    };
    return is_kept(perm_[0]) && is_kept(perm_[1]);
  }

  bool Renumber(int64_t& axis) const {
    const StatusOr<int> resolved = ResolveAxis(axis, rank_);
    if (resolved.ok()) axis = absl::c_find(perm_, *resolved) - perm_.begin();
    return resolved.ok();
  }

  void Set(Attribute attribute) {
    result.attributes = With(std::move(result.attributes), std::move(attribute));
  }

  bool MoveAxis(int64_t by_default) {
    int64_t axis = op_.Int("axis", by_default);
    if (!Renumber(axis)) return false;
    Set({"axis", axis});
    return true;
  }

  // These are the attribute `axes` in some opsets, and input `i` in others.
  bool MoveListedAxes(int i) {
    const std::optional<Ints> axes =
        op_.Has("axes") ? op_.IntList("axes") : operands_.IntsParam("axes", i);
    return axes && !axes->empty() && MoveAxes(i, *axes);
  }

  bool MoveAxes(int i, Ints axes) {
    if (axes.empty()) return true;
    for (int64_t& axis : axes) {
      if (!Renumber(axis)) return false;
    }
    if (op_.Has("axes") || node_.num_inputs() == 1) {
      Set({"axes", axes});
      return true;
    }
    // A Slice's axes are of the type of its starts.
    const Fact& like = operands_.input(node_.input(i) ? i : 1);
    const Tensor list = Converted(Tensor::Vector<int64_t>(axes), like.dtype, rewriter_);
    if (list) result.lists.push_back({i, like.rank() == 0 ? list.Reshaped({}) : list});
    return static_cast<bool>(list);
  }

  // For an argument that goes through all the axes `times` times.
  bool Reorder(std::string_view name, int i, int times) {
    Ints order;
    for (int64_t start = 0; start < int64_t{times} * rank_; start += rank_) {
      for (const int64_t axis : perm_) order.push_back(start + axis);
    }
    if (operands_.Param(name, i).value_or(Fact()).StaticShape() != Shape{std::ssize(order)})
      return false;
    if (node_.input(i)) {
      result.lists.push_back({.input = i, .order = order});
    } else if (const auto* given = op_.Find<Ints>(name)) {
      Set({std::string(name), Composed(*given, order)});
    } else {
      return false;
    }
    return true;
  }

  bool Drop(const Ints& axes) {
    const StatusOr<AxisMask> dropped = ResolveAxes(axes, rank_);
    if (!dropped.ok()) return false;
    result.output_perm.clear();
    for (const int64_t axis : perm_) {
      if (!(*dropped)[axis])
        result.output_perm.push_back(std::count(dropped->begin(), dropped->begin() + axis, false));
    }
    return true;
  }

  const Node& node_;
  const Op& op_;
  const Ints& perm_;
  const int rank_;
  const Rewriter& rewriter_;
  const Operands operands_;
};

Permuter::Method MethodFor(const Node& node) {
  static constexpr std::pair<std::string_view, Permuter::Method> kMethods[] = {
      {"ArgMax", &Permuter::ArgReduction},
      {"ArgMin", &Permuter::ArgReduction},
      {"Concat", &Permuter::AllAlongFirstAxis},
      {"CumSum", &Permuter::CumSum},
      {"DequantizeLinear", &Permuter::Quantization},
      {"Gather", &Permuter::Gather},
      {"Hardmax", &Permuter::Softmax},
      {"LogSoftmax", &Permuter::Softmax},
      {"LpNormalization", &Permuter::AlongLastAxis},
      {"Pad", &Permuter::Pad},
      {"QuantizeLinear", &Permuter::Quantization},
      {"Resize", &Permuter::Resize},
      {"Slice", &Permuter::Slice},
      {"Softmax", &Permuter::Softmax},
      {"Split", &Permuter::AlongFirstAxis},
      {"Tile", &Permuter::Tile},
      {"TopK", &Permuter::AlongLastAxis},
      {"Upsample", &Permuter::Resize},
  };
  if (HasTrait(node.op(), Trait::kElementwise)) return &Permuter::Elementwise;
  if (node.op().name().starts_with("Reduce")) return &Permuter::Reduction;
  for (const auto& [op, method] : kMethods) {
    if (node.Is(op)) return method;
  }
  return nullptr;
}

}  // namespace

Ints Inverse(const Ints& perm) {
  Ints inverse(perm.size());
  for (int64_t axis = 0; axis < std::ssize(perm); ++axis) inverse[perm[axis]] = axis;
  return inverse;
}

Ints Composed(const Ints& first, const Ints& second) {
  Ints both;
  for (const int64_t axis : second) both.push_back(first[axis]);
  return both;
}

std::optional<Ints> PermutationOf(const Node* node, const Rewriter& rewriter) {
  const int rank = node && node->Is("Transpose") ? rewriter.fact(node->input(0)).rank() : -1;
  if (rank < 0) return std::nullopt;
  const StatusOr<Ints> perm = ResolvePermutation(node->op(), rank);
  return perm.ok() ? std::optional(*perm) : std::nullopt;
}

bool IsIndifferent(const Value* value, const Ints& perm, const Rewriter& rewriter) {
  return !value || absl::c_is_sorted(perm) || HasOneElement(value, rewriter);
}

std::vector<const Value*> PermutedNode::Make(absl::Span<const Value* const> data,
                                             Rewriter& rewriter) const {
  if (view) return {MakeView(*view, data[0], rewriter)};
  std::vector<const Value*> inputs = original->inputs();
  absl::c_copy(data, inputs.begin());
  for (const auto& [i, replacement, order] : lists) {
    inputs.resize(std::max<size_t>(inputs.size(), i + 1));
    inputs[i] = rewriter.Constant(replacement ? replacement : Tensor::Vector<int64_t>(order));
    if (!replacement)
      inputs[i] = MakeFolded("Gather", {original->input(i), inputs[i]}, {}, rewriter);
  }
  const Node& twin =
      rewriter.MakeNode(original->op().type(), inputs, attributes, original->num_outputs());
  if (!original->name().empty()) rewriter.SetName(twin, original->name());
  return {twin.outputs().begin(), twin.outputs().end()};
}

std::optional<PermutedNode> Permute(const Node& node, const Value* value, const Ints& perm,
                                    const Rewriter& rewriter) {
  if (!node.op().schema() || node.op().is_hidden() || node.op().may_have_changed())
    return std::nullopt;
  const Permuter::Method method = MethodFor(node);
  const auto is_ranked = [&](const Value* operand) {
    return !operand || rewriter.fact(operand).shape.has_value();
  };
  if ((!method && !HasTrait(node.op(), Trait::kView)) ||
      !absl::c_all_of(node.inputs(), is_ranked) || !absl::c_all_of(node.outputs(), is_ranked))
    return std::nullopt;
  if (!method) return PermuteView(node, value, perm, rewriter);
  const Value* data = method == &Permuter::Elementwise ? node.output(0) : node.input(0);
  if (rewriter.fact(data).rank() != std::ssize(perm)) return std::nullopt;
  Permuter permuter(node, perm, rewriter);
  return (permuter.*method)() ? std::optional(std::move(permuter.result)) : std::nullopt;
}

}  // namespace tenon::core
