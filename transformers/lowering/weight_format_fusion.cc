// Lets a fused product read its weights as they are stored:
//
//   Linear(x, Transpose(w))                      -> Linear<transB = 1>(x, w)
//   Linear(x, Cast<to = float>(halves))          -> Linear(x, halves)
//   Linear(x, DequantizeLinear(w, scale, zero))  -> Linear(x, w, WScale = scale, WZero = zero)
#include "graph/operators/axes.h"
#include "graph/operators/size.h"
#include "transformers/lowering/fused_product.h"
#include "transformers/matching/builders.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

using In = ProductInput;

// These change `product` to read the input of the node that makes its weights.

bool TakeTranspose(const Node& transpose, bool transposed, FusedProduct& product) {
  product.attributes = With(std::move(product.attributes), {"transB", int64_t{!transposed}});
  return ResolvePermutation(transpose.op(), 2).value_or(Ints()) == Ints{1, 0};
}

bool TakeDequantization(const Node& node, bool transposed, FusedProduct& product) {
  const Tensor* w = ConstantOf(node.input(0));
  const Tensor* scale = ConstantOf(node.input(1));
  const Tensor* zero = ConstantOf(node.input(2));
  if (!w || !scale || (node.input(2) && (!zero || zero->shape() != scale->shape())) ||
      !IsInteger(w->dtype()) || BitWidth(w->dtype()) > 8 || scale->dtype() != DType::kFloat ||
      w->size() == 0)
    return false;
  product[In::kWScale] = node.input(1);
  product[In::kWZero] = node.input(2);
  if (scale->size() == 1) return true;
  const int summed = transposed ? 1 : 0;
  const int axis = ResolveAxis(node.op().Int("axis", 1), 2).value_or(-1);
  const int64_t block_size = node.op().Int("block_size", 0);
  if (block_size == 0) return axis == 1 - summed && scale->shape() == Shape{w->dim(axis)};
  if (axis != summed || block_size < 0 || block_size % 8 != 0) return false;
  product.attributes.push_back({"block_size", block_size});
  Shape blocks = w->shape();
  blocks[axis] = CeilDiv(blocks[axis], block_size);
  return scale->shape() == blocks;
}

Outcome Fuse(const Node& linear, Rewriter& rewriter) {
  const Node* source = linear.input(In::kW)->producer();
  if (!source || rewriter.fact(linear.input(In::kX)).dtype != DType::kFloat)
    return Decline("its weights are read as they are stored");
  FusedProduct product = FusedProduct::Of(linear);
  product[In::kW] = source->input(0);
  const bool transposed = linear.op().Flag("transB");
  const bool is_taken =
      source->Is("Transpose") ? TakeTranspose(*source, transposed, product)
      : source->Is("DequantizeLinear")
          ? TakeDequantization(*source, transposed, product)
          : source->Is("Cast") && rewriter.fact(source->input(0)).dtype == DType::kFloat16;
  if (!is_taken) return Decline("no fused MatMul can read its weights as they are stored");
  rewriter.Inspect(linear.input(In::kW));
  return ReplaceAndPrune(linear.output(0), product.Make(rewriter), rewriter);
}

}  // namespace

Transformer WeightFormatFusion() {
  return {"Lets a fused MatMul read weights that are transposed, float16 or quantized as they are",
          {"tenon.Linear"},
          Fuse};
}

}  // namespace tenon::core
