#include "graph/operators/signal.h"

#include <bit>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>

#include "kernels/base/convert.h"
#include "kernels/base/kernel.h"
#include "unsupported/Eigen/FFT"

namespace tenon::core {
namespace {

using Complex = std::complex<double>;

// Numbers that lie `step` doubles apart, each of one or two parts.
struct Samples {
  Complex Read(const Tensor& x, int64_t i) const {
    const double* at = x.data<double>() + first + i * step;
    return {at[0], parts == 2 ? at[1] : 0};
  }
  void Write(Tensor& y, int64_t i, Complex value) const {
    double* at = y.mutable_data<double>() + first + i * step;
    at[0] = value.real();
    if (parts == 2) at[1] = value.imag();
  }

  int64_t first;
  int64_t step;
  int64_t parts;
};

// Signal `i` of those that run along `axis`.
Samples SignalAt(const Shape& shape, int axis, int64_t i) {
  const int64_t step = Product(shape, axis + 1);
  const int64_t start = i * shape.back();
  return {start / step * step * shape[axis] + start % step, step, shape.back()};
}

StatusOr<Tensor> AsSignal(const Tensor& x) {
  if (x.rank() < 2 || (x.dim(-1) != 1 && x.dim(-1) != 2)) {
    return Invalid("its input must be a signal whose last axis has size 1 or 2");
  }
  return Convert(x, DType::kDouble);
}

// Input `i`, or else `fallback`.
StatusOr<int64_t> PositiveInput(const KernelContext& c, int i, std::string_view name,
                                int64_t fallback = 0) {
  const Ints given = c.input(i) ? c.input(i).ToInts() : Ints{fallback};
  if (given.size() != 1 || given[0] < 1)
    return Invalid("its ", name, " must be one positive number");
  return given[0];
}

// PyTorch exports atan2 so that a negative real number has the phase -pi, where it has pi itself.
// Models such as Kokoro get pi all the same from onnxruntime, whose transform leaves a rounding
// error in the imaginary part unless the length is a power of two.
Complex AboveBranchCut(Complex bin) {
  if (bin.imag() != 0 || bin.real() >= 0 || std::isinf(bin.real())) return bin;
  return {bin.real(), -bin.real() * std::numeric_limits<double>::epsilon()};
}

// Fills the output along `axis` with transforms. `read` gives a sample of the signal for each.
Status TransformSignals(KernelContext& c, const Shape& shape, int axis, int64_t length,
                        absl::FunctionRef<Complex(int64_t signal, int64_t sample)> read) {
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, c.input(0).dtype(), shape));
  if (y.size() == 0) return OkStatus();
  if (length > INT32_MAX / 4) return Unsupported("a transform of ", length, " samples is too long");
  ASSIGN_OR_RETURN(Tensor wide, Tensor::Allocate(DType::kDouble, shape));
  if (length == 0) {
    std::fill_n(wide.mutable_data<double>(), wide.size(), 0);
    return ConvertInto(wide, y);
  }
  const bool inverse = c.op().Flag("inverse");
  const bool avoids_cut = c.op().type() == "STFT" && !std::has_single_bit<uint64_t>(length);
  const auto transform = [&](int64_t begin, int64_t end) {
    Eigen::FFT<double> fft;  // it has scratch memory, so threads cannot share one
    std::vector<Complex> samples(length);
    std::vector<Complex> bins(length);
    for (int64_t i = begin; i < end; ++i) {
      for (int64_t k = 0; k < length; ++k) samples[k] = read(i, k);
      if (length == 1) {
        bins = samples;
      } else if (inverse) {
        fft.inv(bins.data(), samples.data(), length);
      } else {
        fft.fwd(bins.data(), samples.data(), length);
      }
      const Samples out = SignalAt(shape, axis, i);
      for (int64_t k = 0; k < shape[axis]; ++k)
        out.Write(wide, k, avoids_cut ? AboveBranchCut(bins[k]) : bins[k]);
    }
  };
  c.pool().ParallelFor(y.size() / shape[axis] / shape.back(), length * 100, transform);
  return ConvertInto(wide, y);
}

Status Dft(KernelContext& c) {
  ASSIGN_OR_RETURN(const Tensor x, AsSignal(c.input(0)));
  ASSIGN_OR_RETURN(const int axis, DftAxis(c.op(), c.Param("axis", 2).ToInts(), x.rank()));
  const int64_t fallback = DefaultDftLength(c.op(), x.dim(axis));
  ASSIGN_OR_RETURN(const int64_t length,
                   !c.input(1) && fallback == 0 ? 0 : PositiveInput(c, 1, "length", fallback));
  const bool is_half = GivesRealSignal(c.op());
  return TransformSignals(
      c, DftDims(c.op(), x.shape(), axis, length), axis, length, [&](int64_t i, int64_t k) {
        // The upper half of a real signal's spectrum mirrors the lower.
        const bool mirrors = is_half && k > length / 2;
        const int64_t at = mirrors ? length - k : k;
        const Complex value = at < x.dim(axis) ? SignalAt(x.shape(), axis, i).Read(x, at) : 0;
        return mirrors ? std::conj(value) : value;
      });
}

Status Stft(KernelContext& c) {
  // onnxruntime also takes a real signal without its last axis.
  const Tensor& given = c.input(0);
  ASSIGN_OR_RETURN(
      const Tensor x,
      AsSignal(given.rank() == 2 ? given.Reshaped({given.dim(0), given.dim(1), 1}) : given));
  if (x.rank() != 3) return Invalid("its signal must have a rank of 2 or 3");
  const std::vector<double> window = c.input(2).ToDoubles();
  // And of a window of any rank, it reads as many weights as the first dim says.
  const int64_t weights =
      c.input(2).rank() > 1 && !window.empty() ? c.input(2).dim(0) : std::ssize(window);
  ASSIGN_OR_RETURN(const int64_t step, PositiveInput(c, 1, "frame step"));
  ASSIGN_OR_RETURN(const int64_t frame,
                   PositiveInput(c, 3, "frame length", c.input(2) ? weights : x.dim(1)));
  if (c.input(2) && weights != frame) {
    return Invalid("its window has ", weights, " weights for frames of ", frame);
  }
  if (frame > x.dim(1)) return Invalid("a frame of ", frame, " is longer than the signal");
  const Shape shape = StftDims(c.op(), x.shape(), frame, step);
  return TransformSignals(c, shape, 2, frame, [&](int64_t i, int64_t k) {
    const Samples samples{(i / shape[1] * x.dim(1) + i % shape[1] * step) * x.dim(2), x.dim(2),
                          x.dim(2)};
    return samples.Read(x, k) * (window.empty() ? 1 : window[k]);
  });
}

// Input 0, which is how many elements or columns the output has.
StatusOr<int64_t> CountInput(const KernelContext& c, std::string_view name) {
  const Ints given = c.input(0).ToInts();
  if (given.size() != 1 || given[0] < 0)
    return Invalid("its ", name, " must be one number, 0 or more");
  return given[0];
}

// y = a0 - a1 * cos(t) + a2 * cos(2 * t), as t goes once round the circle.
Status CosineWindow(KernelContext& c, double a0, double a1, double a2) {
  ASSIGN_OR_RETURN(const int64_t size, CountInput(c, "size"));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, DTypeFromCode(c.op().Int("output_datatype", 1)), {size}));
  ASSIGN_OR_RETURN(Tensor exact, Tensor::Allocate(DType::kDouble, {size}));
  const auto period = static_cast<double>(c.op().Flag("periodic", true) ? size : size - 1);
  for (int64_t i = 0; i < size; ++i) {
    const double t = 2 * std::numbers::pi * static_cast<double>(i) / period;
    exact.mutable_data<double>()[i] = a0 + a2 * std::cos(2 * t) - a1 * std::cos(t);
  }
  return ConvertInto(exact, y);
}

Status BlackmanWindow(KernelContext& c) { return CosineWindow(c, 0.42, 0.5, 0.08); }
Status HammingWindow(KernelContext& c) {
  if (c.op().opset() < 29) return CosineWindow(c, 25.0 / 46, 21.0 / 46, 0);
  return CosineWindow(c, c.op().Float("alpha", 0.54F), c.op().Float("beta", 0.46F), 0);
}
Status HannWindow(KernelContext& c) { return CosineWindow(c, 0.5, 0.5, 0); }

double Mel(double hertz) { return 2595 * std::log10(1 + hertz / 700); }
double Hertz(double mel) { return 700 * (std::pow(10, mel / 2595) - 1); }

// Each band is a triangle over three corners, which are evenly spaced in mels and rounded to bins.
Status MelWeightMatrix(KernelContext& c) {
  ASSIGN_OR_RETURN(const int64_t bands, CountInput(c, "number of bands"));
  ASSIGN_OR_RETURN(const int64_t length, PositiveInput(c, 1, "DFT length"));
  ASSIGN_OR_RETURN(const int64_t rate, PositiveInput(c, 2, "sample rate"));
  if (c.input(3).size() != 1 || c.input(4).size() != 1) return Invalid("its edges are not scalars");
  const double low = Mel(c.input(3).ToDoubles()[0]);
  const double spacing = (Mel(c.input(4).ToDoubles()[0]) - low) / static_cast<double>(bands + 2);
  ASSIGN_OR_RETURN(Tensor weights, Tensor::Allocate(DType::kDouble, {UniqueBins(length), bands}));
  Ints corners;
  for (int64_t i = 0; i < bands + 2; ++i) {
    const double hertz = Hertz(low + spacing * static_cast<double>(i));
    const double bin =
        std::floor(static_cast<double>(length + 1) * hertz / static_cast<double>(rate));
    if (!(bin >= 0 && bin < static_cast<double>(weights.dim(0)))) {
      return Invalid("its edges must lie between 0 and half the sample rate");
    }
    corners.push_back(static_cast<int64_t>(bin));
  }
  auto* out = weights.mutable_data<double>();
  std::fill_n(out, weights.size(), 0);
  for (int64_t band = 0; band < bands; ++band) {
    const int64_t peak = corners[band + 1];
    out[peak * bands + band] = 1;
    for (int64_t bin = corners[band] + 1; bin < corners[band + 2]; ++bin) {
      const int64_t foot = corners[bin <= peak ? band : band + 2];
      out[bin * bands + band] = static_cast<double>(bin - foot) / static_cast<double>(peak - foot);
    }
  }
  ASSIGN_OR_RETURN(Tensor y,
                   c.Output(0, DTypeFromCode(c.op().Int("output_datatype", 1)), weights.shape()));
  return ConvertInto(weights, y);
}

constexpr Kernel kKernels[] = {
    {"BlackmanWindow", 1, BlackmanWindow},   {"DFT", 1, Dft},
    {"HammingWindow", 1, HammingWindow},     {"HannWindow", 1, HannWindow},
    {"MelWeightMatrix", 1, MelWeightMatrix}, {"STFT", 1, Stft},
};

}  // namespace

absl::Span<const Kernel> SignalKernels() { return kKernels; }

}  // namespace tenon::core
