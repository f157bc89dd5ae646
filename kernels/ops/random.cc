#include <bit>
#include <cmath>
#include <numbers>
#include <random>

#include "graph/base/fork.h"
#include "kernels/base/convert.h"
#include "kernels/base/kernel.h"

namespace tenon::core {
namespace {

// The children of a fork must not all draw what their parent would have.
std::mt19937& FreshSeeds() {
  thread_local std::mt19937 seeds;  // NOLINT(bugprone-random-generator-seed): it is seeded below
  thread_local std::optional<uint64_t> seeded_at;
  if (std::exchange(seeded_at, ForkDepth()) != ForkDepth()) seeds.seed(std::random_device()());
  return seeds;
}

// A node with a seed goes through the same sequence of tensors in every session, and on every
// platform: the standard fixes the output of this engine, but not that of its distributions.
class Generator {
 public:
  explicit Generator(const KernelContext& c) {
    if (const std::optional<uint32_t> given = c.seed()) {
      Seed(*given, 0);
    } else if (const auto* whole = c.op().Find<int64_t>("seed")) {
      Seed(static_cast<uint32_t>(*whole), c.NextDraw());
    } else if (const auto* real = c.op().Find<float>("seed")) {
      Seed(std::bit_cast<uint32_t>(*real), c.NextDraw());
    } else {
      std::mt19937& seeds = FreshSeeds();
      std::seed_seq sequence{seeds(), seeds(), seeds(), seeds()};
      engine_.seed(sequence);
    }
  }

  // In [0, 1), from 53 bits.
  double Uniform() {
    const uint64_t high = engine_() >> 5;
    return static_cast<double>(high << 26 | engine_() >> 6) * 0x1p-53;
  }

  // The Box-Muller transform.
  double Normal() {
    const double radius = std::sqrt(-2 * std::log(1 - Uniform()));
    return radius * std::cos(2 * std::numbers::pi * Uniform());
  }

 private:
  // The first draw is seeded as NumPy seeds, which ONNX's tests of Dropout rely on.
  void Seed(uint32_t seed, uint64_t draw) {
    if (draw == 0) {
      engine_.seed(seed);
      return;
    }
    std::seed_seq sequence{seed, static_cast<uint32_t>(draw), static_cast<uint32_t>(draw >> 32)};
    engine_.seed(sequence);
  }

  std::mt19937 engine_;
};

// Sets each element of an output, in order, to `element(index)`.
Status Fill(KernelContext& c, int output, DType dtype, const Shape& shape,
            absl::FunctionRef<double(int64_t)> element) {
  ASSIGN_OR_RETURN(Tensor values, Tensor::Allocate(DType::kDouble, shape));
  for (int64_t i = 0; i < values.size(); ++i) values.mutable_data<double>()[i] = element(i);
  ASSIGN_OR_RETURN(Tensor y, c.Output(output, dtype, shape));
  return ConvertInto(values, y);
}

DType OutputType(const Op& op, DType fallback) {
  return op.Has("dtype") ? DTypeFromCode(op.Int("dtype", 0)) : fallback;
}

// The output is like the input, if there is one.
Status Draw(KernelContext& c, absl::FunctionRef<double(int64_t)> element) {
  const Tensor& like = c.input(0);
  const DType dtype = OutputType(c.op(), like ? like.dtype() : DType::kFloat);
  if (!IsFloat(dtype)) return Invalid("its output must have a floating-point type, not ", dtype);
  return Fill(c, 0, dtype, like ? like.shape() : c.op().IntList("shape"), element);
}

Status RandomNormal(KernelContext& c) {
  Generator generator(c);
  const double mean = c.op().Float("mean", 0);
  const double scale = c.op().Float("scale", 1);
  return Draw(c, [&](int64_t) { return mean + scale * generator.Normal(); });
}

Status RandomUniform(KernelContext& c) {
  Generator generator(c);
  const double low = c.op().Float("low", 0);
  const float high = c.op().Float("high", 1);
  // Rounding to float must not reach `high`.
  const double last = high > low ? std::nextafter(high, static_cast<float>(low)) : low;
  return Draw(c, [&](int64_t) { return std::min(low + (high - low) * generator.Uniform(), last); });
}

Status Bernoulli(KernelContext& c) {
  Generator generator(c);
  ASSIGN_OR_RETURN(const Tensor chances, Convert(c.input(0), DType::kDouble));
  return Fill(c, 0, OutputType(c.op(), c.input(0).dtype()), chances.shape(),
              [&](int64_t i) { return generator.Uniform() < chances.data<double>()[i] ? 1 : 0; });
}

Status Multinomial(KernelContext& c) {
  ASSIGN_OR_RETURN(const Tensor x, Convert(c.input(0), DType::kDouble));
  if (x.rank() != 2 || x.dim(1) == 0) {
    return Invalid("its input must be [batch, classes], with a class or more, not ",
                   ToString(c.input(0)));
  }
  const int64_t classes = x.dim(1);
  // From the logarithms of weights to their running totals.
  std::vector<double> totals = x.ToDoubles();
  for (auto row = totals.begin(); row != totals.end(); row += classes) {
    const double peak = *std::max_element(row, row + classes);
    double total = 0;
    for (int64_t k = 0; k < classes; ++k) row[k] = total += std::exp(row[k] - peak);
    if (std::isnan(total)) return Invalid("a row of its input is not a distribution");
  }
  Generator generator(c);
  const int64_t samples = c.op().Int("sample_size", 1);
  return Fill(c, 0, OutputType(c.op(), DType::kInt32), {x.dim(0), samples}, [&](int64_t i) {
    const double* row = totals.data() + i / samples * classes;
    const double point = generator.Uniform() * row[classes - 1];
    return static_cast<double>(std::upper_bound(row, row + classes - 1, point) - row);
  });
}

// The share of elements to drop: 0 outside training.
StatusOr<double> DropRatio(const KernelContext& c) {
  const Tensor& training = c.input(2);
  if (c.input(1).size() > 1 || (training && training.size() != 1)) {
    return Invalid("ratio and training_mode must be scalars");
  }
  if (!training || !*training.data<bool>()) return 0;
  if (c.input(1).size() == 0) return 0.5;
  ASSIGN_OR_RETURN(const Tensor given, Convert(c.input(1), DType::kDouble));
  const double ratio = *given.data<double>();
  if (ratio >= 0 && ratio < 1) return ratio;
  return Invalid("its ratio is ", ratio, ", and must be in [0, 1)");
}

Status Dropout(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const double ratio, DropRatio(c));
  const DType mask_type = c.op().opset() < 10 ? x.dtype() : DType::kBool;
  if (ratio == 0) {
    RETURN_IF_ERROR(c.SetOutput(0, x));
    if (c.num_outputs() < 2) return OkStatus();
    return Fill(c, 1, mask_type, x.shape(), [](int64_t) { return 1; });
  }
  Generator generator(c);
  ASSIGN_OR_RETURN(Tensor mask, c.Output(1, DType::kBool, x.shape()));
  std::generate_n(mask.mutable_data<bool>(), x.size(),
                  [&] { return generator.Uniform() >= ratio; });
  ASSIGN_OR_RETURN(const Tensor values, Convert(x, DType::kDouble));
  return Fill(c, 0, x.dtype(), x.shape(), [&](int64_t i) {
    return mask.data<bool>()[i] ? values.data<double>()[i] / (1 - ratio) : 0;
  });
}

constexpr Kernel kKernels[] = {
    {"Bernoulli", 1, Bernoulli, Kernel::kRaw},
    {"Dropout", 1, Dropout, Kernel::kViews},
    {"Multinomial", 1, Multinomial, Kernel::kRaw},
    {"RandomNormal RandomNormalLike", 1, RandomNormal, Kernel::kRaw},
    {"RandomUniform RandomUniformLike", 1, RandomUniform, Kernel::kRaw},
};

}  // namespace

absl::Span<const Kernel> RandomKernels() { return kKernels; }

}  // namespace tenon::core
