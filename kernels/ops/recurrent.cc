#include <cstring>

#include "kernels/gemm.h"
#include "kernels/kernel.h"
#include "kernels/simd/math.h"

namespace tenon {
namespace {

// One step for one row. The gates are in ONNX's order: input, output, forget, cell.
void StepLstm(float* gates, float* cell, float* hidden, int64_t size) {
  simd::Sigmoid(gates, gates, 3 * size);
  simd::Tanh(gates + 3 * size, gates + 3 * size, size);
  for (int64_t j = 0; j < size; ++j)
    cell[j] = gates[2 * size + j] * cell[j] + gates[j] * gates[3 * size + j];
  simd::Tanh(cell, hidden, size);
  for (int64_t j = 0; j < size; ++j) hidden[j] *= gates[size + j];
}

StatusOr<Tensor> InitialState(KernelContext& c, int output, const Tensor& given,
                              const Shape& shape) {
  if (given && given.shape() != shape) return Invalid("an initial state must be ", ToString(shape));
  ASSIGN_OR_RETURN(Tensor state, c.Output(output, DType::kFloat, shape));
  if (given) {
    std::copy_n(given.data(), given.byte_size(), state.mutable_data());
  } else {
    std::memset(state.mutable_data(), 0, state.byte_size());
  }
  return state;
}

Status Lstm(KernelContext& c) {
  const Op& op = c.op();
  const Tensor& x = c.input(0);
  const Tensor& bias = c.input(3);
  if (x.dtype() != DType::kFloat || c.input(4) || c.input(7) || op.Has("activations") ||
      op.Has("clip") || op.Flag("input_forget") || op.Flag("layout") ||
      op.String("direction", "forward") != "forward") {
    return Unsupported("only a plain forward LSTM of floats is supported");
  }
  if (x.rank() != 3 || c.input(2).rank() != 3) return Invalid("X and R must have rank 3");
  const int64_t batch = x.dim(1);
  const int64_t size = c.input(2).dim(2);
  const int64_t width = 4 * size;
  if (c.input(1).shape() != Shape{1, width, x.dim(2)} ||
      c.input(2).shape() != Shape{1, width, size} ||
      (bias && bias.shape() != Shape{1, 2 * width})) {
    return Invalid("W, R and B do not fit a hidden size of ", size);
  }
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kFloat, {x.dim(0), 1, batch, size}));
  ASSIGN_OR_RETURN(Tensor hidden, InitialState(c, 1, c.input(5), {1, batch, size}));
  ASSIGN_OR_RETURN(Tensor cell, InitialState(c, 2, c.input(6), {1, batch, size}));
  ASSIGN_OR_RETURN(Tensor all_gates, Tensor::Allocate(DType::kFloat, {x.dim(0), batch, width}));
  const auto pack = [&](int i) {
    return c.Derive<PackedRight>(i, [&] {
      return PackedRight(
          Matrix::Of(c.input(i).data<float>(), width, c.input(i).dim(2)).Transposed());
    });
  };
  const auto recurrence = pack(2);
  float* gates = all_gates.mutable_data<float>();
  Multiply(Matrix::Of(x.data<float>(), x.dim(0) * batch, x.dim(2)), *pack(1), gates, false,
           c.pool());
  for (int64_t t = 0; t < x.dim(0); ++t) {
    Multiply(Matrix::Of(hidden.data<float>(), batch, size), *recurrence, gates, true, c.pool());
    for (int64_t row = 0; row < batch; ++row, gates += width) {
      for (int64_t j = 0; bias && j < width; ++j)
        gates[j] += bias.data<float>()[j] + bias.data<float>()[width + j];
      StepLstm(gates, cell.mutable_data<float>() + row * size,
               hidden.mutable_data<float>() + row * size, size);
    }
    std::copy_n(hidden.data<float>(), hidden.size(), y.mutable_data<float>() + t * hidden.size());
  }
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    {"LSTM", 1, Lstm},
};

}  // namespace

absl::Span<const Kernel> RecurrentKernels() { return kKernels; }

}  // namespace tenon
