#include "kernels/product/integer_product.h"

#include "graph/operators/axes.h"
#include "kernels/loops/strided.h"
#include "kernels/product/convolution.h"

namespace tenon::core {
namespace {

// The zero points of a batch of matrices: one, or one for each position along `axis`, which is -1
// or -2, in one matrix or in each.
Status CheckZeros(const MatMulOperand& x, int axis) {
  if (x.zero.rank() < 2 || x.zero.size() == 1) return x.CheckZero(x.values.dim(axis));
  Shape each = x.values.shape();
  each[each.size() - (axis == -1 ? 2 : 1)] = 1;
  const bool is_shared = x.zero.size() == x.values.dim(axis) && x.zero.dim(axis) == x.zero.size();
  return x.CheckZero(is_shared ? x.zero.size() : x.zero.shape() == each ? Product(each) : -1);
}

// Matrix `i` of a batch, with its own zero points.
MatMulOperand MatrixAt(const MatMulOperand& x, int64_t i, int axis) {
  const Shape shape = {x.values.dim(-2), x.values.dim(-1)};
  const int64_t count = x.values.dim(axis);
  return {Tensor(x.values.dtype(), shape, x.values.data() + i * Product(shape), nullptr),
          x.zero.size() <= Max(count, 1)
              ? x.zero
              : Tensor(x.zero.dtype(), {count}, x.zero.data() + i * count, nullptr)};
}

Shape BatchOf(const Tensor& x) { return {x.shape().begin(), x.shape().end() - 2}; }

// Both have two axes or more. If `transposed`, `b` is one matrix, and its rows are the columns.
StatusOr<Tensor> Contract(KernelContext& c, const MatMulOperand& a, const MatMulOperand& b,
                          bool transposed) {
  const int64_t rows = a.values.dim(-2);
  const int64_t columns = b.values.dim(transposed ? -2 : -1);
  if (a.values.dim(-1) != b.values.dim(transposed ? -1 : -2)) {
    return Invalid("the inner dims of ", ToString(a.values), " and ", ToString(b.values),
                   " do not fit");
  }
  RETURN_IF_ERROR(CheckZeros(a, -2));
  RETURN_IF_ERROR(CheckZeros(b, transposed ? -2 : -1));
  ASSIGN_OR_RETURN(const Shape batch, BroadcastShapes(BatchOf(a.values), BatchOf(b.values)));
  Shape shape = batch;
  shape.insert(shape.end(), {rows, columns});
  ASSIGN_OR_RETURN(Tensor y, Temporary(DType::kInt32, shape));
  if (y.size() == 0) return y;
  const WeightLayout layout = WeightLayout::OfMatrix(a.values.dim(-1), columns, transposed);
  const simd::Epilogue sums{y.mutable_data(), columns, DType::kInt32};
  if (b.values.rank() == 2) {
    MultiplyRows(a, PackedMatrix(c, b, layout, rows), sums, c.pool());
    return y;
  }
  const RowWalk walk(batch, {BroadcastStrides(BatchOf(a.values), batch.size()),
                             BroadcastStrides(BatchOf(b.values), batch.size()), Strides(batch)});
  walk.Run(c.pool(), (rows / 16 + 1) * columns * layout.channels,
           [&](RowWalk::Offsets at, int64_t count) {
             for (; count > 0; --count) {
               MultiplyRows(MatrixAt(a, at[0], -2),
                            Pack(MatrixAt(b, at[1], -1), layout, PackedRight::kBorrowed),
                            sums.From(at[2] * rows, 0), c.pool());
               for (int k = 0; k < 3; ++k) at[k] += walk.steps()[k];
             }
           });
  return y;
}

}  // namespace

// A vector is a row on the left and a column on the right, and adds no axis.
StatusOr<Tensor> IntegerMatMul(KernelContext& c, const MatMulOperand& a, const MatMulOperand& b) {
  if (a.values.rank() == 0 || b.values.rank() == 0) return Invalid("an input is a scalar");
  const bool is_row = a.values.rank() == 1;
  const bool is_column = b.values.rank() == 1;
  const MatMulOperand left{is_row ? a.values.Reshaped({1, a.values.size()}) : a.values, a.zero};
  const MatMulOperand right{is_column ? b.values.Reshaped({b.values.size(), 1}) : b.values, b.zero};
  ASSIGN_OR_RETURN(const Tensor y, Contract(c, left, right, false));
  Shape shape = y.shape();
  if (is_row) shape.erase(shape.end() - 2);
  if (is_column) shape.pop_back();
  return y.Reshaped(shape);
}

StatusOr<Tensor> IntegerConv(KernelContext& c, const MatMulOperand& a, const MatMulOperand& b) {
  ASSIGN_OR_RETURN(const WindowPlan plan,
                   WindowPlan::OfConvolution(c.op(), a.values.shape(), b.values.shape()));
  ASSIGN_OR_RETURN(Tensor y,
                   Temporary(DType::kInt32, plan.OutputShape(a.values.dim(0), b.values.dim(0))));
  RETURN_IF_ERROR(ConvolveChannelsFirst(c, plan, a, b, nullptr, y));
  return y;
}

StatusOr<Tensor> IntegerGemm(KernelContext& c, const MatMulOperand& a, const MatMulOperand& b) {
  if (a.values.rank() != 2 || b.values.rank() != 2) return Invalid("A and B must be matrices");
  ASSIGN_OR_RETURN(const Tensor left,
                   c.op().Flag("transA") ? Transposed(a.values, {1, 0}, c.pool()) : a.values);
  return Contract(c, {left, a.zero}, b, c.op().Flag("transB"));
}

}  // namespace tenon::core
