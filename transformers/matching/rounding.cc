#include "transformers/matching/rounding.h"

#include <bit>
#include <cmath>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "graph/operators/traits.h"
#include "transformers/matching/constants.h"

namespace tenon::core {
namespace {

// A search that gets no answer within so many values gives the cautious one.
constexpr size_t kMaxVisited = 2048;
// How many elements of a weight tell its kind.
constexpr int64_t kSampleSize = 1024;

bool IsAnyOf(const Node& node, std::initializer_list<std::string_view> ops) {
  return absl::c_linear_search(ops, node.op().name());
}

bool IsProduct(const Node& node) { return HasTrait(node.op(), Trait::kProduct); }

// Filters that are written by hand have few distinct taps, and fixed-point weights are small
// multiples of one power of two. Sums of products with any other weights round.
bool HasInexactSums(const Tensor& weight) {
  constexpr size_t kManyMagnitudes = 16;
  constexpr int kFixedPointBits = 16;
  if (!IsFloatOrDouble(weight.dtype())) return false;
  const Tensor sample = Tensor::Stored(weight.dtype(), {std::min(weight.size(), kSampleSize)},
                                       weight.bytes().data(), nullptr);
  absl::flat_hash_set<double> magnitudes;
  int highest_bit = INT_MIN / 2;
  int lowest_bit = INT_MAX / 2;
  for (const double element : sample.ToDoubles()) {
    if (element == 0 || !std::isfinite(element)) continue;
    magnitudes.insert(std::abs(element));
    int exponent = 0;
    const auto digits = static_cast<uint64_t>(std::frexp(std::abs(element), &exponent) * 0x1p53);
    highest_bit = std::max(highest_bit, exponent);
    lowest_bit = std::min(lowest_bit, exponent - 53 + std::countr_zero(digits));
  }
  return magnitudes.size() >= kManyMagnitudes && highest_bit - lowest_bit > kFixedPointBits;
}

// Its result carries rounding errors whatever its input, and no order of summation is the right
// one.
bool IsInexactProduct(const Node& node) {
  const auto is_inexact = [&](int i) {
    const Tensor* weight = ConstantOf(node.input(i));
    return weight && HasInexactSums(*weight);
  };
  // Its weights are small multiples of its scales.
  if (node.Is("com.microsoft.MatMulNBits")) return is_inexact(2);
  return IsProduct(node) && (is_inexact(0) || is_inexact(1));
}

bool MayBeExact(const Value* value) {
  std::vector<const Value*> pending = {value};
  absl::flat_hash_set<const Value*> seen;
  while (!pending.empty() && seen.size() < kMaxVisited) {
    const Value* next = pending.back();
    pending.pop_back();
    const Node* node = next ? next->producer() : nullptr;
    if (!node || !seen.insert(next).second) continue;
    if (IsInexactProduct(*node)) return false;
    // An error in either operand passes to the result.
    if (IsProduct(*node) || IsAnyOf(*node, {"Add", "Div", "Mul", "Sub"}))
      pending.insert(pending.end(), {node->input(0), node->input(1)});
    if (IsAnyOf(*node, {"AveragePool", "BatchNormalization", "Clip", "Flatten", "GlobalAveragePool",
                        "Identity", "LayerNormalization", "MaxPool", "Neg", "ReduceMean", "Relu",
                        "Reshape", "Squeeze", "Transpose", "Unsqueeze"}))
      pending.push_back(node->input(0));
  }
  return true;
}

// What a reader does with a small change to its input.
enum class Effect : uint8_t { kShows, kPassesOn, kHides };

// Through control flow a value may come out anywhere.
void AddSuccessors(const Node& user, std::vector<const Value*>& pending) {
  const Node* node = user.is_return() ? user.graph().owner() : &user;
  if (!node) return;
  pending.insert(pending.end(), node->outputs().begin(), node->outputs().end());
  for (const Graph* graph : node->subgraphs())
    pending.insert(pending.end(), graph->inputs().begin(), graph->inputs().end());
}

bool MayShow(const Value* value, absl::FunctionRef<Effect(const Use&)> effect_of) {
  std::vector<const Value*> pending = {value};
  absl::flat_hash_set<const Value*> seen;
  while (!pending.empty()) {
    const Value* next = pending.back();
    pending.pop_back();
    if (!seen.insert(next).second) continue;
    if (seen.size() > kMaxVisited) return true;
    for (const Use& use : next->uses()) {
      if (IsAnyOf(use.user(), {"Shape", "Size"})) continue;
      const Effect effect = use.user().is_return() ? Effect::kPassesOn : effect_of(use);
      if (effect == Effect::kShows) return true;
      if (effect == Effect::kPassesOn) AddSuccessors(use.user(), pending);
    }
  }
  return false;
}

bool IsComparison(const Node& node) { return HasTrait(node.op(), Trait::kComparison); }
bool IsCast(const Node& node) { return IsAnyOf(node, {"Cast", "CastLike"}); }

Effect EffectOfLastBit(const Use& use, const Rewriter& rewriter) {
  const Node& node = use.user();
  if (IsCast(node))
    return IsFloat(rewriter.fact(node.output(0)).dtype) ? Effect::kPassesOn : Effect::kShows;
  const bool is_step = IsComparison(node) || HasTrait(node.op(), Trait::kDiscontinuous) ||
                       (IsAnyOf(node, {"Resize", "Upsample"}) && use.index() > 0) ||
                       (node.Is("Add") && IsRoundingAddend(node.input(1 - use.index())));
  // An exact 0 that becomes -1e-9 is on the other side of a pole, or outside the domain.
  const bool breaks_at_zero = IsAnyOf(node, {"Log", "Reciprocal", "Sqrt"}) ||
                              (node.Is("Div") && use.index() == 1) ||
                              (node.Is("Pow") && use.index() == 0 && NumberOf(node.input(1)) != 2);
  if (is_step || breaks_at_zero) return Effect::kShows;
  return IsInexactProduct(node) ? Effect::kHides : Effect::kPassesOn;
}

Effect EffectOfSign(const Use& use, const Rewriter& rewriter) {
  const Node& node = use.user();
  if (IsCast(node)) {
    const DType to = rewriter.fact(node.output(0)).dtype;
    return IsFloat(to) ? Effect::kPassesOn : to == DType::kString ? Effect::kShows : Effect::kHides;
  }
  if (node.Is("Pow") && use.index() == 0)
    return NumberOf(node.input(1)).value_or(-1) >= 0 ? Effect::kPassesOn : Effect::kShows;
  if (IsAnyOf(node, {"BitCast", "Reciprocal"}) || (node.Is("Div") && use.index() == 1))
    return Effect::kShows;
  const bool adds_nonzero =
      IsAnyOf(node, {"Add", "Sub"}) && NumberOf(node.input(1 - use.index())).value_or(0) != 0;
  const bool hides = adds_nonzero || IsComparison(node) || IsProduct(node) ||
                     IsAnyOf(node, {"Abs", "Cos", "Exp", "Log", "Sigmoid", "Softmax"});
  return hides ? Effect::kHides : Effect::kPassesOn;
}

}  // namespace

bool RoundingMatters(const Value* value, const Rewriter& rewriter) {
  return MayBeExact(value) &&
         MayShow(value, [&](const Use& use) { return EffectOfLastBit(use, rewriter); });
}

bool ToleratesNoise(const Node& product, const Rewriter& rewriter) {
  return IsInexactProduct(product) && !MayShow(product.output(0), [&](const Use& use) {
           return EffectOfLastBit(use, rewriter);
         });
}

bool SignOfZeroMatters(const Value* value, const Rewriter& rewriter) {
  return MayShow(value, [&](const Use& use) { return EffectOfSign(use, rewriter); });
}

// Beside 2^10 a float keeps 13 binary places, which is about the tolerance of a whole model.
bool IsRoundingAddend(double addend) { return std::abs(addend) >= 0x1p10; }

bool IsRoundingAddend(const Value* addend) {
  const Tensor* tensor = ConstantOf(addend);
  return tensor && IsFloatOrDouble(tensor->dtype()) &&
         absl::c_any_of(tensor->ToDoubles(), [](double x) { return IsRoundingAddend(x); });
}

}  // namespace tenon::core
