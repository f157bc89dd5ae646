#include "runtime/checking/rounding_noise.h"

#include <cmath>

#include "graph/operators/traits.h"
#include "kernels/base/kernel.h"

namespace tenon::core {
namespace {

constexpr int64_t kMaxMovedConstant = 1024;

bool Rounds(const Op& op) {
  const Kernel* kernel = FindKernel(op);
  return kernel && kernel->access != Kernel::kMoves && kernel->access != Kernel::kViews &&
         !HasTrait(op, Trait::kExact) && !HasTrait(op, Trait::kComparison);
}

// An exponent must stay whole, and scales give sizes.
bool HasExactParameters(const Op& op) {
  return op.name() == "Pow" || op.name() == "Resize" || op.name() == "Upsample";
}

}  // namespace

RoundingNoise::RoundingNoise(int round, double amplitude)
    : random_(round / 4 * 2 + round % 2 + 1), amplitude_(round % 4 < 2 ? amplitude : -amplitude) {}

template <class T>
void RoundingNoise::Move(Tensor& tensor) {
  StatusOr<Tensor> copy = tensor.Clone();
  if (!copy.ok()) return;
  tensor = *std::move(copy);
  for (T& x : absl::MakeSpan(tensor.mutable_data<T>(), tensor.size())) {
    const double error = amplitude_ * random_.Signed();
    if constexpr (std::is_floating_point_v<T>) {
      // Near the ends of the range, a result may have underflowed, and a mask must stay what it is.
      if (std::abs(x) < std::numeric_limits<T>::min() * 16) x *= error < 0 ? 0 : 1;
      if (std::abs(x) < std::numeric_limits<float>::max() / 1e8) x += static_cast<T>(x * error);
    } else {
      const int magnitude = x & 0x7FFF;
      const int greatest = tensor.dtype() == DType::kFloat16 ? 0x7BFE : 0x7F7E;
      if (magnitude > 0 && magnitude < greatest) x += error < 0 ? -1 : 1;
    }
  }
}

void RoundingNoise::Apply(const Op& op, absl::Span<const Value* const> values,
                          absl::Span<Datum> inputs) {
  if (!Rounds(op)) return;
  for (size_t i = 0; i < (HasExactParameters(op) ? 1 : inputs.size()); ++i) {
    auto* tensor = std::get_if<Tensor>(&inputs[i]);
    if (!tensor || !tensor->has_data() ||
        (values[i] && values[i]->is_constant() && i > 0 && tensor->size() > kMaxMovedConstant))
      continue;
    const DType dtype = tensor->dtype();
    if (dtype == DType::kFloat) Move<float>(*tensor);
    if (dtype == DType::kDouble) Move<double>(*tensor);
    if (dtype == DType::kFloat16 || dtype == DType::kBfloat16) Move<uint16_t>(*tensor);
  }
}

}  // namespace tenon::core
