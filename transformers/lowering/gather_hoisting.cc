// Looks rows up in a table as it is stored, and converts only those:
//
//   Gather(Cast(table), ids)              -> Cast(Gather(table, ids))
//   Gather(DequantizeLinear(table), ids)  -> (Cast(Gather(table, ids)) - zero) * scale
#include "graph/operators/axes.h"
#include "transformers/lowering/fused_product.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

// Whether its scales are one in all, one for each row or one for each column.
bool HasPlainScales(const Node& dequantize, const Tensor& table) {
  const Tensor* scale = ConstantOf(dequantize.input(1));
  const Tensor* zero = ConstantOf(dequantize.input(2));
  if (!scale || scale->dtype() != DType::kFloat || dequantize.op().Int("block_size", 0) != 0 ||
      (dequantize.input(2) && (!zero || zero->size() != scale->size())) ||
      !IsInteger(table.dtype()))
    return false;
  const StatusOr<int> axis = ResolveAxis(dequantize.op().Int("axis", 1), 2);
  return scale->size() == 1 || (axis.ok() && scale->shape() == Shape{table.dim(*axis)});
}

Outcome Hoist(const Node& gather, Rewriter& rewriter) {
  const Node* source = gather.input(0)->producer();
  const bool converts = source && (source->Is("Cast") || source->Is("DequantizeLinear"));
  const Tensor* table = converts ? ConstantOf(source->input(0)) : nullptr;
  const int bits = table ? BitWidth(table->dtype()) : 0;
  if ((bits != 8 && bits != 16) || table->rank() != 2 || gather.op().Int("axis", 0) != 0 ||
      !IsLowerableFloat(gather, rewriter))
    return Decline("it does not read the rows of a table that is stored in 8 or 16 bits");
  if (source->Is("DequantizeLinear") && !HasPlainScales(*source, *table))
    return Decline("its table has scales for blocks");
  rewriter.Inspect(gather.input(0));
  const auto rows_of = [&](const Value* x) {
    return rewriter.Make("Gather", {x, gather.input(1)});
  };
  const auto as_floats = [&](const Value* x) {
    return rewriter.Make("Cast", {x}, {{"to", static_cast<int64_t>(DType::kFloat)}});
  };
  const auto parameter = [&](int i) {
    const Tensor& given = *ConstantOf(source->input(i));
    const bool by_row = given.size() > 1 && *ResolveAxis(source->op().Int("axis", 1), 2) == 0;
    const Ints shape = by_row ? Ints{-1, 1} : Ints{-1};
    const Value* reshaped = rewriter.Make(
        "Reshape", {source->input(i), rewriter.Constant(Tensor::Vector<int64_t>(shape))});
    return by_row ? rows_of(reshaped) : reshaped;
  };
  const Value* y = as_floats(rows_of(source->input(0)));
  if (source->input(2)) y = rewriter.Make("Sub", {y, as_floats(parameter(2))});
  if (source->input(1)) y = rewriter.Make("Mul", {y, parameter(1)});
  return ReplaceAndPrune(gather.output(0), y, rewriter);
}

}  // namespace

Transformer GatherHoisting() {
  return {"Converts the rows that a Gather takes from a float16 or quantized table, not the table",
          {"Gather"},
          Hoist};
}

}  // namespace tenon::core
