#include "kernels/prepacking.h"

#include "kernels/convolution.h"

namespace tenon::core {
namespace {

bool IsConvolution(const Op& op) { return op.name() == "Conv" || op.name() == "tenon.Conv"; }
bool IsProduct(const Op& op) {
  return op.name() == "MatMul" || op.name() == "Gemm" || op.name() == "tenon.Linear";
}

}  // namespace

std::optional<Ints> PackingOf(const Op& op, const Tensor& w) {
  if (op.definition() || w.dtype() != DType::kFloat || w.size() == 0 || !w.has_data())
    return std::nullopt;
  Ints packing = w.shape();
  if (IsProduct(op) && w.rank() == 2) {
    packing.push_back(op.Flag("transB") ? 1 : 0);
    return packing;
  }
  const int64_t groups = op.Int("group", 1);
  if (!IsConvolution(op) || w.rank() < 3 || groups < 1 || w.dim(0) % groups != 0)
    return std::nullopt;
  packing.push_back(groups);
  for (const int64_t dilation : op.IntList("dilations")) packing.push_back(dilation);
  return packing;
}

std::shared_ptr<const void> Prepack(const Op& op, const Tensor& w) {
  Derived derived[kWeightsInput + 1];
  derived[kWeightsInput].is_constant = true;
  ThreadPool pool(1);
  const KernelCall call{op, {}, {}, pool, {}, derived};
  KernelContext c(call);
  if (IsConvolution(op)) {
    PrepareFilters(c, {w}, kWeightsInput);
  } else {
    const bool transposed = op.Flag("transB");
    PackInput(
        c, kWeightsInput, {w},
        WeightLayout::OfMatrix(w.dim(transposed ? 1 : 0), w.dim(transposed ? 0 : 1), transposed));
  }
  return derived[kWeightsInput].value;
}

}  // namespace tenon::core
