// Moves between real numbers and the integers that stand for them: real = (q - zero) * scale.
#pragma once

#include <memory>
#include <vector>

#include "kernels/kernel.h"

namespace tenon::core {

// Floats that broadcast to the tensor which they describe.
struct Grid {
  Tensor scale = Tensor::Scalar(1.0F);
  Tensor zero = Tensor::Scalar(0.0F);
};

// A scale or a zero point as floats that broadcast to `shape`. A vector lies along `axis`, and an
// omitted parameter is 0.
StatusOr<Tensor> AlignParameter(const Tensor& parameter, const Shape& shape, int64_t axis);

// Input `i`, which must be there and hold 8-bit integers.
StatusOr<Tensor> QuantizedInput(const KernelContext& c, int i);
// Input `i`, which must be there and hold real numbers, as floats.
StatusOr<Tensor> RealInput(const KernelContext& c, int i);
// The one scale at input `i`, and the zero point that may follow it.
StatusOr<Grid> ScalarGrid(const KernelContext& c, int i);

// From any numeric type to floats. `y` has the shape of `x`.
Status DequantizeInto(const Tensor& x, const Grid& grid, Tensor& y, ThreadPool& pool);
StatusOr<Tensor> Dequantize(const Tensor& x, const Grid& grid, ThreadPool& pool);

// From floats to integers of 16 bits or fewer, rounding halves to even and saturating.
Status QuantizeInto(const Tensor& x, const Grid& grid, Tensor& y, ThreadPool& pool);

// Makes the first output from floats, on the grid at input `i`.
Status OutputQuantized(KernelContext& c, const Tensor& real, int i, DType dtype);

// The grid on which uint8 spans both 0 and the floats of `x`.
Grid FitGrid(const Tensor& x);

// Runs the kernel of a standard operator that has one output.
StatusOr<Tensor> RunPlain(const Op& op, absl::Span<const Tensor> inputs, ThreadPool& pool,
                          absl::Span<Derived> derived = {});

// Like KernelContext::Derive, for a result that also depends on small `parameters`, which need not
// be constants. `make` returns a StatusOr<T>.
template <class T, class Make>
StatusOr<std::shared_ptr<const T>> DeriveWith(KernelContext& c, int i,
                                              const std::vector<Tensor>& parameters,
                                              const Make& make) {
  struct Entry {
    std::vector<Tensor> parameters;
    StatusOr<T> value;
  };
  const auto make_entry = [&] {
    Entry entry{{}, make()};
    for (const Tensor& p : parameters)
      entry.parameters.push_back(p ? p.Clone().value_or(Tensor()) : p);
    return entry;
  };
  std::shared_ptr<const Entry> entry = c.Derive<Entry>(i, make_entry);
  if (entry->parameters != parameters) entry = std::make_shared<const Entry>(make_entry());
  RETURN_IF_ERROR(entry->value.status());
  return std::shared_ptr<const T>(entry, &*entry->value);
}

}  // namespace tenon::core
