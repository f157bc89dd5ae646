#include "runtime/conversion/float_nodes.h"

#include "absl/algorithm/container.h"
#include "kernels/base/kernel.h"
#include "runtime/conversion/rounding_error.h"
#include "transformers/conversion/builder.h"

namespace tenon::core {
namespace {

// A larger constant is a weight.
constexpr int64_t kMaxTableSize = 1024;

// What a value may hold that float16 cannot.
enum Hazard : uint8_t { kNone, kIntegers, kSizes, kTiny, kSquares, kHuge };
constexpr std::string_view kReasons[] = {
    "",
    "it computes with integers, which float16 holds only up to 2048",
    "it computes with sizes, which float16 holds only up to 2048",
    "it computes with a constant that is too small for float16",
    "it is part of a sum of squares",
    "it computes with a constant that is too large for float16"};

Hazard HazardOf(const Tensor& constant) {
  const double largest = constant.dtype() == DType::kFloat ? LargestMagnitude(constant) : 0;
  return largest > kLargestHalf ? kHuge : largest > 0 && largest < kLeastUsefulHalf ? kTiny : kNone;
}

bool IsSummed(const Value& value) {
  for (const Use& use : value.uses()) {
    if (IsAmong(use.user().op().name(), "GlobalAveragePool ReduceMean ReduceSum")) return true;
  }
  return false;
}

class HazardAnalysis {
 public:
  explicit HazardAnalysis(const Inference& inference) : inference_(inference) {}

  FloatNodes Run() {
    ForEachNode(inference_.model().graph(), [&](const Node& node) { Visit(node); });
    return std::move(nodes_);
  }

 private:
  bool IsFloat(const Value* value) const {
    return value && inference_.fact(value).dtype == DType::kFloat;
  }

  Hazard Of(const Value* value) {
    const auto [known, is_new] = hazards_.try_emplace(value, kNone);
    if (is_new && value->tensor()) known->second = HazardOf(*value->tensor());
    return known->second;
  }

  Hazard StartedBy(const Node& node) const {
    const Value* x = node.input(0);
    if (node.Is("ConstantOfShape")) return HazardOf(node.op().AsTensor("value"));
    if (node.Is("Cast")) {
      const Fact& fact = inference_.fact(x);
      return !IsInteger(fact.dtype) || BitWidth(fact.dtype) < 16 ? kNone
             : fact.contents.empty()                             ? kIntegers
                                                                 : kSizes;
    }
    const bool squares = node.Is("Pow") || (node.Is("Mul") && x == node.input(1));
    return (squares && IsSummed(*node.output(0))) || node.Is("ReduceSumSquare") ? kSquares : kNone;
  }

  void Visit(const Node& node) {
    const std::string& name = node.op().name();
    if (IsAmong(name, "Shape Size")) return;
    Hazard hazard = StartedBy(node);
    bool reads_data = false;
    for (const Value* input : node.inputs()) {
      if (!IsFloat(input)) continue;
      const Node* source = input->producer();
      if (name.ends_with("QuantizeLinear") ||
          (source && source->op().type() == "DequantizeLinear" && !source->input(0)->is_constant()))
        nodes_[&node] = "it is part of a quantized operator";
      // An infinite bound does as well as a huge one.
      const Hazard own =
          node.Is("Clip") && input->is_constant() && Of(input) == kHuge ? kNone : Of(input);
      hazard = std::max(hazard, own);
      reads_data |=
          own == kNone && (!input->is_constant() || input->tensor()->size() > kMaxTableSize);
    }
    if (hazard == kNone || (hazard == kIntegers && reads_data)) return;
    nodes_[&node] = kReasons[hazard];
    const bool spreads =
        hazard == kHuge
            ? OnlyMoves(node) || IsAmong(name, "Add ConstantOfShape Max Min Mul Neg Sub Sum")
            : !reads_data || StartedBy(node) == kSquares;
    // What is computed from integers may be rounded to an integer again, as a position's bucket is.
    if (!spreads || IsAmong(name, hazard <= kSizes ? "Cos Sin" : "Log Sigmoid Softmax Tanh"))
      return;
    for (const Value* output : node.outputs()) hazards_[output] = hazard;
  }

  const Inference& inference_;
  absl::flat_hash_map<const Value*, Hazard> hazards_;
  FloatNodes nodes_;
};

}  // namespace

FloatNodes FindFloatNodes(const Inference& inference) { return HazardAnalysis(inference).Run(); }

bool OnlyMoves(const Node& node) {
  const Kernel* kernel = FindKernel(node.op());
  return IsAmong(node.op().name(), "Cast Where") ||
         (kernel && (kernel->access == Kernel::kMoves || kernel->access == Kernel::kViews));
}

}  // namespace tenon::core
