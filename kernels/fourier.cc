#include "kernels/fourier.h"

#include <numbers>

#include "absl/container/inlined_vector.h"

namespace tenon::core {
namespace {

int64_t SmallestFactor(int64_t n) {
  for (int64_t factor = 2; factor * factor <= n; ++factor) {
    if (n % factor == 0) return factor;
  }
  return n;
}

}  // namespace

Fourier::Fourier(int64_t length, bool inverse) : roots_(length) {
  const double step = (inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length);
  for (int64_t i = 0; i < length; ++i) roots_[i] = std::polar(1.0, step * static_cast<double>(i));
}

void Fourier::Transform(const Complex* x, int64_t stride, Complex* y) const {
  const int64_t n = length() / stride;
  const int64_t radix = SmallestFactor(n);
  const int64_t part = n / radix;
  for (int64_t r = 0; r < radix; ++r) {
    if (part == 1) {
      y[r] = x[r * stride];
    } else {
      Transform(x + r * stride, stride * radix, y + r * part);
    }
  }
  absl::InlinedVector<Complex, 8> terms(radix);
  for (int64_t k = 0; k < part; ++k) {
    for (int64_t r = 0; r < radix; ++r) terms[r] = y[r * part + k];
    for (int64_t bin = k; bin < n; bin += part) {
      Complex sum = terms[0];
      for (int64_t r = 1, turn = bin; r < radix; ++r) {
        sum += terms[r] * roots_[turn * stride];
        turn += turn + bin < n ? bin : bin - n;
      }
      y[bin] = sum;
    }
  }
}

}  // namespace tenon::core
