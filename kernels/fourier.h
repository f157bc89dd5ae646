// The discrete Fourier transform.
#pragma once

#include <complex>
#include <cstdint>
#include <vector>

namespace tenon::core {

using Complex = std::complex<double>;

// A mixed-radix FFT of one length. It takes time in proportion to that length times the sum of its
// prime factors.
class Fourier {
 public:
  // For a positive length. The inverse is not normalized.
  Fourier(int64_t length, bool inverse);

  int64_t length() const { return std::ssize(roots_); }

  // `x` and `y` hold length() numbers each, and do not overlap.
  void Transform(const Complex* x, Complex* y) const { Transform(x, 1, y); }

 private:
  // Of every `stride`-th number.
  void Transform(const Complex* x, int64_t stride, Complex* y) const;

  std::vector<Complex> roots_;  // of unity
};

}  // namespace tenon::core
