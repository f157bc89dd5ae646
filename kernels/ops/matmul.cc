#include "graph/operators/matmul.h"

#include <Eigen/LU>

#include "graph/operators/axes.h"
#include "kernels/base/convert.h"
#include "kernels/base/dispatch.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/loops/elementwise.h"
#include "kernels/math/activation.h"
#include "kernels/product/batched.h"
#include "kernels/product/packed_weights.h"

namespace tenon::core {
namespace {

// The last two axes of `x`, of which it has at least two.
Matrices MatricesOf(const Tensor& x, bool flipped) {
  return {x, Shape(x.shape().begin(), x.shape().end() - 2), x.dim(flipped ? -1 : -2),
          x.dim(flipped ? -2 : -1), flipped};
}

Status CheckDepths(const Matrices& a, const Matrices& b) {
  if (a.columns == b.rows) return OkStatus();
  return Invalid("the inner dims, ", a.columns, " and ", b.rows, ", differ");
}

// y = a * b, where PrepareMatrix may have packed b.
Status MultiplyInputs(KernelContext& c, const Matrices& a, const Matrices& b, const Shape& batch,
                      Tensor& y) {
  const int64_t count = Product(batch);
  if (y.size() == 0 || y.dtype() != DType::kFloat || Product(b.batch) != 1 ||
      (a.flipped && count > 1)) {
    return MultiplyMatrices(a, b, batch, y, c.pool());
  }
  Matrix left = a.floats();
  left.rows *= count;
  const WeightLayout layout = WeightLayout::OfMatrix(b.rows, b.columns, b.flipped);
  Multiply(left, PackedMatrix(c, {b.tensor}, layout, left.rows), {y.mutable_data(), b.columns},
           c.pool());
  return OkStatus();
}

// Makes the output. A vector is a row on the left and a column on the right, and adds no axis.
StatusOr<Tensor> MultiplyTensors(KernelContext& c, const Tensor& left, const Tensor& right) {
  if (left.rank() == 0 || right.rank() == 0) return Invalid("an input is a scalar");
  const Matrices a = left.rank() > 1 ? MatricesOf(left, c.op().Flag("transA"))
                                     : Matrices{left, {}, 1, left.size()};
  const Matrices b = right.rank() > 1 ? MatricesOf(right, c.op().Flag("transB"))
                                      : Matrices{right, {}, right.size(), 1};
  RETURN_IF_ERROR(CheckDepths(a, b));
  ASSIGN_OR_RETURN(const Shape batch, BroadcastShapes(a.batch, b.batch));
  Shape shape = batch;
  if (left.rank() > 1) shape.push_back(a.rows);
  if (right.rank() > 1) shape.push_back(b.columns);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, left.dtype(), shape));
  RETURN_IF_ERROR(MultiplyInputs(c, a, b, batch, y));
  return y;
}

Status MatMul(KernelContext& c) { return MultiplyTensors(c, c.input(0), c.input(1)).status(); }

// y = alpha * y + beta * bias, where the bias may be omitted.
Status ScaleAndAdd(KernelContext& c, const Tensor& bias, Tensor& y) {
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

StatusOr<Tensor> GeneralProduct(KernelContext& c) {
  // Before opset 29, which allows A any rank, onnxruntime takes a vector for a row.
  const bool takes_any_rank = c.op().domain().empty() && c.op().opset() >= 29;
  Tensor a = c.input(0);
  if (a.rank() == 1 && !takes_any_rank) a = a.Reshaped({1, a.size()});
  if ((a.rank() != 2 && !takes_any_rank) || c.input(1).rank() != 2)
    return Invalid("A and B must be matrices");
  ASSIGN_OR_RETURN(Tensor y, MultiplyTensors(c, a, c.input(1)));
  if (BroadcastShapes(c.input(2).shape(), y.shape()).value_or(Shape()) != y.shape()) {
    return Invalid("C does not broadcast to ", ToString(y.shape()));
  }
  RETURN_IF_ERROR(ScaleAndAdd(c, c.input(2), y));
  return y;
}

Status Gemm(KernelContext& c) { return GeneralProduct(c).status(); }

StatusOr<Activation> FusedActivation(const KernelContext& c) {
  RETURN_IF_ERROR(CheckType(c, 0, "A", DType::kFloat));
  RETURN_IF_ERROR(CheckType(c, 1, "B", DType::kFloat));
  if (c.input(2)) RETURN_IF_ERROR(CheckType(c, 2, "C", DType::kFloat));
  return Activation::OfFusedGemm(c.op());
}

Status FusedGemm(KernelContext& c) {
  ASSIGN_OR_RETURN(const Activation activation, FusedActivation(c));
  ASSIGN_OR_RETURN(Tensor y, GeneralProduct(c));
  Activate(activation, y.mutable_data<float>(), y.size());
  return OkStatus();
}

StatusOr<Tensor> BatchFirst(const Tensor& x, bool moves, ThreadPool& pool) {
  if (!moves) return x;
  ASSIGN_OR_RETURN(const Ints perm, BatchFirstPermutation(x.rank()));
  return Transposed(x, perm, pool);
}

Status FusedMatMul(KernelContext& c) {
  const DType dtype = c.input(0).dtype() == DType::kDouble ? DType::kDouble : DType::kFloat;
  RETURN_IF_ERROR(CheckType(c, 0, "A", dtype));
  RETURN_IF_ERROR(CheckType(c, 1, "B", dtype));
  ASSIGN_OR_RETURN(const Tensor a, BatchFirst(c.input(0), c.op().Flag("transBatchA"), c.pool()));
  ASSIGN_OR_RETURN(const Tensor b, BatchFirst(c.input(1), c.op().Flag("transBatchB"), c.pool()));
  ASSIGN_OR_RETURN(Tensor y, MultiplyTensors(c, a, b));
  return ScaleAndAdd(c, Tensor(), y);
}

std::optional<Preparation> PrepareFusedMatMul(const Op& op, const ConstantInputs& inputs) {
  if (op.Flag("transBatchB")) return std::nullopt;
  std::optional<Preparation> preparation = PrepareMatrix<1>(op, inputs);
  // A batch of transposed matrices is multiplied by the weights as they are.
  if (preparation && op.Flag("transA")) preparation->unread.clear();
  return preparation;
}

Status Det(KernelContext& c) {
  const Tensor& x = c.input(0);
  if (x.rank() < 2 || x.dim(-1) != x.dim(-2)) return Invalid("its matrices are not square");
  const int64_t n = x.dim(-1);
  const std::vector<double> matrices = x.ToDoubles();
  ASSIGN_OR_RETURN(Tensor wide, Tensor::Allocate(DType::kDouble, MatricesOf(x, false).batch));
  for (int64_t i = 0; i < wide.size(); ++i) {
    // Eigen reads the transpose, which has the same determinant. Adding 0 turns -0 into 0.
    const Eigen::Map<const Eigen::MatrixXd> matrix(matrices.data() + i * n * n, n, n);
    wide.mutable_data<double>()[i] = matrix.determinant() + 0.0;
  }
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), wide.shape()));
  return ConvertInto(wide, y);
}

constexpr Kernel kKernels[] = {
    {"Det", 1, Det},
    {"Gemm", 1, Gemm, Kernel::kComputes, PrepareMatrix<1>},
    {"MatMul", 1, MatMul, Kernel::kComputes, PrepareMatrix<1>},
    Kernel{"com.microsoft.FusedGemm", 1, FusedGemm, Kernel::kComputes, PrepareMatrix<1>}.Checking(
        CheckOperands<FusedActivation>),
    {"com.microsoft.FusedMatMul", 1, FusedMatMul, Kernel::kComputes, PrepareFusedMatMul},
};

}  // namespace

absl::Span<const Kernel> MatmulKernels() { return kKernels; }

}  // namespace tenon::core
