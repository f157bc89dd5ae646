#include "graph/formulas/axes.h"
#include "kernels/dispatch.h"
#include "kernels/elementwise.h"
#include "kernels/gemm.h"
#include "kernels/kernel.h"

namespace tenon {
namespace {

struct Operand {
  // Row-major, or its transpose if `flipped`.
  template <class T>
  T at(int64_t offset, int64_t row, int64_t column) const {
    return tensor.data<T>()[offset + (flipped ? column * rows + row : row * columns + column)];
  }
  Matrix floats(int64_t offset = 0) const {
    const float* data = tensor.data<float>() + offset;
    return flipped ? Matrix::Of(data, columns, rows).Transposed() : Matrix::Of(data, rows, columns);
  }

  const Tensor& tensor;
  int64_t rows;
  int64_t columns;
  bool flipped = false;
};

Status CheckDepths(const Operand& a, const Operand& b) {
  if (a.columns == b.rows) return OkStatus();
  return Invalid("the inner dims, ", a.columns, " and ", b.rows, ", differ");
}

// The product of the matrices at the offsets, for the types that have no tuned path.
template <class T>
void MultiplyPlainly(const Operand& a, const Operand& b, const RowWalk::Offsets& at, Tensor& y) {
  T* out = y.mutable_data<T>() + at[2];
  std::fill_n(out, a.rows * b.columns, 0);
  for (int64_t i = 0; i < a.rows; ++i, out += b.columns) {
    for (int64_t k = 0; k < a.columns; ++k) {
      const T left = a.at<T>(at[0], i, k);
      for (int64_t j = 0; j < b.columns; ++j) out[j] += left * b.at<T>(at[1], k, j);
    }
  }
}

// y = a * b, where b is input 1 and one matrix, so that it is packed once if it is a weight.
Status MultiplyByWeight(KernelContext& c, const Operand& a, const Operand& b, Tensor& y) {
  return Dispatch(WideNumbers(), y.dtype(), [&]<class T>() {
    if constexpr (std::is_same_v<T, float>) {
      const auto packed = c.Derive<PackedRight>(1, [&] { return PackedRight(b.floats()); });
      Multiply(a.floats(), *packed, y.mutable_data<float>(), false, c.pool());
    } else {
      MultiplyPlainly<T>(a, b, {}, y);
    }
    return OkStatus();
  });
}

Shape BatchDims(const Tensor& x) {
  return {x.shape().begin(), x.shape().end() - std::min(x.rank(), 2)};
}

Status MultiplyBatches(const Operand& a, const Operand& b, const Shape& batch, Tensor& y,
                       ThreadPool& pool) {
  const auto strides = [&](const Shape& own, int64_t matrix) {
    Ints result = BroadcastStrides(own, batch.size());
    for (int64_t& stride : result) stride *= matrix;
    return result;
  };
  const RowWalk walk(batch, {strides(BatchDims(a.tensor), a.rows * a.columns),
                             strides(BatchDims(b.tensor), b.rows * b.columns),
                             strides(batch, a.rows * b.columns)});
  return Dispatch(WideNumbers(), y.dtype(), [&]<class T>() {
    walk.Run(pool, (a.rows / 16 + 1) * b.rows * b.columns, [&](RowWalk::Offsets at, int64_t count) {
      for (; count > 0; --count) {
        if constexpr (std::is_same_v<T, float>) {
          Multiply(a.floats(at[0]), PackedRight(b.floats(at[1])), y.mutable_data<float>() + at[2],
                   false, pool);
        } else {
          MultiplyPlainly<T>(a, b, at, y);
        }
        for (int k = 0; k < 3; ++k) at[k] += walk.steps()[k];
      }
    });
    return OkStatus();
  });
}

Status MatMul(KernelContext& c) {
  const Tensor& left = c.input(0);
  const Tensor& right = c.input(1);
  if (left.rank() == 0 || right.rank() == 0) return Invalid("an input is a scalar");
  // A vector is a row on the left and a column on the right, and adds no axis to the result.
  const Operand a{left, left.rank() > 1 ? left.dim(-2) : 1, left.dim(-1)};
  const Operand b{right, right.dim(right.rank() > 1 ? -2 : -1),
                  right.rank() > 1 ? right.dim(-1) : 1};
  RETURN_IF_ERROR(CheckDepths(a, b));
  ASSIGN_OR_RETURN(const Shape batch, BroadcastShapes(BatchDims(left), BatchDims(right)));
  Shape shape = batch;
  if (left.rank() > 1) shape.push_back(a.rows);
  if (right.rank() > 1) shape.push_back(b.columns);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, left.dtype(), shape));
  if (y.size() == 0) return OkStatus();
  if (Product(BatchDims(right)) != 1) return MultiplyBatches(a, b, batch, y, c.pool());
  return MultiplyByWeight(c, {left, Product(batch) * a.rows, a.columns}, b, y);
}

Status Gemm(KernelContext& c) {
  if (c.input(0).rank() != 2 || c.input(1).rank() != 2) return Invalid("A and B must be matrices");
  const auto operand = [&](int i, bool flipped) {
    return Operand{c.input(i), c.input(i).dim(flipped ? 1 : 0), c.input(i).dim(flipped ? 0 : 1),
                   flipped};
  };
  const Operand a = operand(0, c.op().Flag("transA"));
  const Operand b = operand(1, c.op().Flag("transB"));
  RETURN_IF_ERROR(CheckDepths(a, b));
  const Tensor& bias = c.input(2);
  const Shape shape = {a.rows, b.columns};
  if (BroadcastShapes(bias.shape(), shape).value_or(Shape()) != shape) {
    return Invalid("C does not broadcast to ", ToString(shape));
  }
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, a.tensor.dtype(), shape));
  RETURN_IF_ERROR(MultiplyByWeight(c, a, b, y));
  const float alpha = c.op().Float("alpha", 1);
  const float beta = c.op().Float("beta", 1);
  const bool adds = bias && beta != 0;
  if (!adds && alpha == 1) return OkStatus();
  return Dispatch(WideNumbers(), y.dtype(), [&]<class T>() {
    using Scale = std::conditional_t<std::is_same_v<T, float>, float, long double>;
    Zip<T, T, T>(y, adds ? bias : Tensor::Scalar<T>(0), y, c.pool(), [=](T product, T addend) {
      return alpha * static_cast<Scale>(product) + beta * static_cast<Scale>(addend);
    });
    return OkStatus();
  });
}

constexpr Kernel kKernels[] = {
    {"Gemm", 1, Gemm},
    {"MatMul", 1, MatMul},
};

}  // namespace

absl::Span<const Kernel> MatmulKernels() { return kKernels; }

}  // namespace tenon
