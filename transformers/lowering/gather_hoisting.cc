// Looks rows up in a table as it is stored, and converts only those:
//
//   Gather(Cast(table), ids)              -> Cast(Gather(table, ids))
//   Gather(DequantizeLinear(table), ids)  -> (Cast(Gather(table, ids)) - zero) * scale
//   Gather(Transpose(table), ids)         -> Transpose(Gather<axis = 1>(table, ids))
#include <numeric>

#include "graph/operators/axes.h"
#include "transformers/lowering/fused_product.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/producers.h"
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

bool IsTransposedTable(const Node& node, const Rewriter& rewriter) {
  if (!node.Is("Transpose") || rewriter.fact(node.input(0)).rank() != 2) return false;
  const Node* cast = ProducerIf(node.input(0), "Cast");
  return ConstantOf((cast ? cast : &node)->input(0)) != nullptr &&
         ResolvePermutation(node.op(), 2).value_or(Ints()) == Ints{1, 0};
}

Outcome GatherColumns(const Node& gather, const Value* table, Rewriter& rewriter) {
  rewriter.Inspect(gather.input(0));
  Ints perm(rewriter.fact(gather.output(0)).rank());
  std::iota(perm.begin(), perm.end(), 1);
  perm.back() = 0;
  const Value* columns = rewriter.Make("Gather", {table, gather.input(1)}, {{"axis", int64_t{1}}});
  return ReplaceAndPrune(gather.output(0), rewriter.Make("Transpose", {columns}, {{"perm", perm}}),
                         rewriter);
}

Outcome Hoist(const Node& gather, Rewriter& rewriter) {
  const Node* source = gather.input(0)->producer();
  const bool takes_rows = gather.op().Int("axis", 0) == 0;
  if (source && takes_rows && IsTransposedTable(*source, rewriter) && IsLowerable(gather, rewriter))
    return GatherColumns(gather, source->input(0), rewriter);
  const bool converts = source && (source->Is("Cast") || source->Is("DequantizeLinear"));
  const Tensor* table = converts ? ConstantOf(source->input(0)) : nullptr;
  const int bits = table ? BitWidth(table->dtype()) : 0;
  if ((bits != 8 && bits != 16) || table->rank() != 2 || !(takes_rows || source->Is("Cast")) ||
      !IsLowerableFloat(gather, rewriter))
    return Decline("it does not read the rows of a table that is stored in 8 or 16 bits");
  if (source->Is("DequantizeLinear") && !HasPlainScales(*source, *table))
    return Decline("its table has scales for blocks");
  rewriter.Inspect(gather.input(0));
  const auto rows_of = [&](const Value* x) {
    return rewriter.Make("Gather", {x, gather.input(1)}, gather.op().attributes());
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
  return {
      "Converts the rows that a Gather takes from a float16, quantized or transposed table, not "
      "the table",
      {"Gather"},
      Hoist};
}

}  // namespace tenon::core
