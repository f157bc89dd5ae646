// Relu(ChannelsFirst(x)) -> ChannelsFirst(Relu(x))
//
// The change of layout after a convolution moves down through whatever can work with the channels
// last, until it meets the one before the next convolution.
#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"
#include "graph/operators/channels.h"
#include "graph/operators/resize.h"
#include "graph/operators/traits.h"
#include "graph/operators/window.h"
#include "transformers/lowering/fused_product.h"
#include "transformers/matching/builders.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/producers.h"

namespace tenon::core {
namespace {

bool IsImage(const Value* value) { return ProducerIf(value, "tenon.ChannelsFirst") != nullptr; }

// Remakes a node with the channels last. A method that gives null has made nothing.
class Mover {
 public:
  using Method = const Node* (Mover::*)();

  Mover(const Node& node, int rank, Rewriter& rewriter)
      : node_(node),
        op_(node.op()),
        rank_(rank),
        rewriter_(rewriter),
        inputs_(node.inputs()),
        attributes_(op_.attributes()) {}

  const Node* Elementwise() {
    // Changing the layout of an operand is worth it only if that is free.
    const auto is_cheap = [&](const Value* input) {
      if (!input || IsImage(input)) return !input || rewriter_.fact(input).rank() == rank_;
      const std::optional<Dims>& shape = rewriter_.fact(input).shape;
      if (!shape || shape->size() > rank_) return false;
      const auto spatial = std::min<ptrdiff_t>(std::ssize(*shape), rank_ - 2);
      return ConstantOf(input) != nullptr ||
             std::count(shape->end() - spatial, shape->end(), Dim(1)) == spatial;
    };
    if (!absl::c_all_of(inputs_, is_cheap) || rewriter_.fact(node_.output(0)).rank() != rank_)
      return nullptr;
    for (const Value*& input : inputs_) {
      if (input && (IsImage(input) || !HasOneElement(input, rewriter_))) input = Moved(input);
    }
    return Make(op_.name());
  }

  const Node* Rescale() {
    const auto is_uniform = [&](int i) {
      return !node_.input(i) || HasOneElement(node_.input(i), rewriter_);
    };
    return is_uniform(1) && is_uniform(2) && op_.Int("block_size", 0) == 0
               ? MakeOverFirst(op_.name())
               : nullptr;
  }

  const Node* Concat() {
    if (!absl::c_all_of(inputs_, IsImage) || !MoveAxis()) return nullptr;
    for (const Value*& input : inputs_) input = Moved(input);
    return Make(op_.name());
  }

  const Node* Split() {
    return IsImage(inputs_[0]) && MoveAxis() ? MakeOverFirst(op_.name()) : nullptr;
  }

  const Node* Pool() {
    const DType dtype = rewriter_.fact(inputs_[0]).dtype;
    const bool has_kernel = dtype == DType::kFloat || (node_.Is("MaxPool") && BitWidth(dtype) == 8);
    if (!has_kernel || node_.num_outputs() > 1 || (rank_ != 4 && !node_.Is("GlobalAveragePool")))
      return nullptr;
    // The two kernels differ in a window that is all padding.
    const Ints kernel = op_.IntList("kernel_shape");
    const Ints pads = op_.IntList("pads");
    for (size_t i = 0; node_.Is("MaxPool") && i < pads.size() && !kernel.empty(); ++i) {
      if (pads[i] >= kernel[i % kernel.size()]) return nullptr;
    }
    if (AveragesWholeWindow(op_)) attributes_.push_back({std::string(kWholeWindow), int64_t{1}});
    return MakeOverFirst(absl::StrCat(kOwnDomain, ".", op_.type()));
  }

  const Node* RoiAlign() {
    if (op_.String("mode", "avg") != "avg" || rewriter_.fact(inputs_[0]).dtype != DType::kFloat)
      return nullptr;
    // Its default depends on the opset, which tenon's own operator does not have.
    constexpr std::string_view kMode = "coordinate_transformation_mode";
    const std::string_view mode =
        op_.opset() < 16 ? "output_half_pixel" : op_.String(kMode, "half_pixel");
    attributes_ = With(std::move(attributes_), {std::string(kMode), std::string(mode)});
    return MakeOverFirst("tenon.RoiAlign");
  }

  const Node* Mean() {
    const std::optional<Ints> axes = rewriter_.operands(node_).IntsParam("axes", 1);
    AxisMask spatial(rank_, true);
    spatial[0] = spatial[1] = false;
    if (!axes || ReducedAxes(op_, *axes, rank_).value_or(AxisMask()) != spatial ||
        !op_.Flag("keepdims", true) || rewriter_.fact(inputs_[0]).dtype != DType::kFloat ||
        !IsImage(inputs_[0]))
      return nullptr;
    inputs_.resize(1);
    attributes_.clear();
    return MakeOverFirst("tenon.GlobalAveragePool");
  }

  const Node* Resize() {
    if (op_.Has("axes") || op_.Has("scales") ||
        op_.String("coordinate_transformation_mode", "") == "tf_crop_and_resize")
      return nullptr;
    return MakeWithLists(ScalesInput(op_), 1);
  }

  const Node* Pad() {
    return node_.num_inputs() == 1 || node_.input(3) ? nullptr : MakeWithLists(1, 2);
  }

  // With statistics that are known only at run time, or that no convolution could take in.
  const Node* Normalization() {
    const auto is_float = [&](const Value* input) {
      return rewriter_.fact(input).dtype == DType::kFloat;
    };
    const auto is_vector = [&](const Value* input) { return rewriter_.fact(input).rank() == 1; };
    if (node_.num_outputs() > 1 || op_.Flag("training_mode") || !IsImage(inputs_[0]) ||
        !absl::c_all_of(inputs_, is_float) ||
        !std::all_of(inputs_.begin() + 1, inputs_.end(), is_vector))
      return nullptr;
    // An infinite scale would meet an infinite shift.
    const Tensor scale = rewriter_.fact(inputs_[1]).AsTensor();
    if (scale && absl::c_any_of(scale.values<float>(), [](float x) { return std::isinf(x); }))
      return nullptr;
    const auto make = [&](std::string_view op, const Value* a, const Value* b) {
      return rewriter_.Make(op, {a, b});
    };
    const Value* epsilon = rewriter_.Constant(Tensor::Scalar(op_.Float("epsilon", 1e-5F)));
    const Value* gain =
        make("Div", inputs_[1], rewriter_.Make("Sqrt", {make("Add", inputs_[4], epsilon)}));
    const Value* shift = make("Sub", inputs_[2], make("Mul", inputs_[3], gain));
    return make("Add", make("Mul", Moved(inputs_[0]), gain), shift)->producer();
  }

 private:
  const Value* Indices(const Ints& indices) {
    return rewriter_.Constant(Tensor::Vector<int64_t>(indices));
  }

  const Value* Moved(const Value* value) {
    if (IsImage(value)) return value->producer()->input(0);
    const Ints missing = AllAxes(rank_ - rewriter_.fact(value).rank());
    if (!missing.empty())
      value = MakeWithList("Unsqueeze", value, "axes", missing, rewriter_).output(0);
    return rewriter_.Make("tenon.ChannelsLast", {value});
  }

  bool MoveAxis() {
    const StatusOr<int> axis = ResolveAxis(op_.Int("axis", 0), rank_);
    if (axis.ok())
      attributes_ = With(std::move(attributes_), {"axis", ToChannelsFirst(rank_)[*axis]});
    return axis.ok();
  }

  const Node* Make(std::string_view op) {
    return &rewriter_.MakeNode(op, inputs_, attributes_, node_.num_outputs());
  }

  const Node* MakeOverFirst(std::string_view op) {
    if (!IsImage(inputs_[0])) return nullptr;
    inputs_[0] = Moved(inputs_[0]);
    return Make(op);
  }

  // From input `first` on, each input that has `per_axis` elements for each axis is put in their
  // new order. The others are empty or have one element.
  const Node* MakeWithLists(int first, int per_axis) {
    Ints order;
    for (int i = 0; i < per_axis; ++i) {
      for (const int64_t axis : ToChannelsLast(rank_)) order.push_back(i * rank_ + axis);
    }
    const auto lists = absl::MakeSpan(inputs_).subspan(std::min<size_t>(first, inputs_.size()));
    const auto is_sized = [&](const Value* list) {
      return !list || (rewriter_.fact(list).StaticShape() && rewriter_.fact(list).rank() <= 1);
    };
    if (!IsImage(inputs_[0]) || !absl::c_all_of(lists, is_sized)) return nullptr;
    for (const Value*& list : lists) {
      if (list && rewriter_.fact(list).StaticShape() == Shape{std::ssize(order)})
        list = rewriter_.Make("Gather", {list, Indices(order)});
    }
    return MakeOverFirst(op_.name());
  }

  const Node& node_;
  const Op& op_;
  const int rank_;
  Rewriter& rewriter_;
  std::vector<const Value*> inputs_;
  Attributes attributes_;
};

Mover::Method MethodFor(const Node& node) {
  static constexpr std::pair<std::string_view, Mover::Method> kMethods[] = {
      {"AveragePool", &Mover::Pool},
      {"BatchNormalization", &Mover::Normalization},
      {"Concat", &Mover::Concat},
      {"DequantizeLinear", &Mover::Rescale},
      {"GlobalAveragePool", &Mover::Pool},
      {"MaxPool", &Mover::Pool},
      {"Pad", &Mover::Pad},
      {"QuantizeLinear", &Mover::Rescale},
      {"ReduceMean", &Mover::Mean},
      {"Resize", &Mover::Resize},
      {"RoiAlign", &Mover::RoiAlign},
      {"Split", &Mover::Split},
      {"tenon.Activation", &Mover::Elementwise},
  };
  for (const auto& [op, method] : kMethods) {
    if (node.Is(op)) return method;
  }
  return HasTrait(node.op(), Trait::kElementwise) ? &Mover::Elementwise : nullptr;
}

// Shape(ChannelsFirst(x)) -> Gather(Shape(x)), or it would keep the copy alive.
Outcome ReadShapeBefore(const Node& shape, int rank, Rewriter& rewriter) {
  const Ints axes = SelectDims(shape.op(), ToChannelsFirst(rank));
  const Value* dims = rewriter.Make("Shape", {shape.input(0)->producer()->input(0)});
  return rewriter.Replace(
      shape.output(0),
      rewriter.Make("Gather", {dims, rewriter.Constant(Tensor::Vector<int64_t>(axes))}));
}

Outcome Propagate(const Node& node, Rewriter& rewriter) {
  const Value* image = nullptr;
  for (int i = 0; i < node.num_inputs() && !image; ++i)
    image = IsImage(node.input(i)) ? node.input(i) : nullptr;
  const int rank = image ? rewriter.fact(image).rank() : 0;
  if (rank < 3) return Decline("no input comes from a change of layout");
  if (node.Is("Shape")) return ReadShapeBefore(node, rank, rewriter);
  const Mover::Method method = MethodFor(node);
  Mover mover(node, rank, rewriter);
  const Node* moved = method && IsLowerable(node, rewriter) ? (mover.*method)() : nullptr;
  if (!moved) return Decline("it cannot work with the channels last");
  std::vector<const Value*> outputs;
  for (const Value* output : moved->outputs())
    outputs.push_back(rewriter.Make("tenon.ChannelsFirst", {output}));
  return rewriter.Replace(node, outputs);
}

}  // namespace

Transformer LayoutPropagation() {
  return {"Keeps the channels last from one convolution to the next", {}, Propagate};
}

}  // namespace tenon::core
