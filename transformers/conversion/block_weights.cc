// MatMulNBits(x, codes, scales) -> MatMul(x, DequantizeLinear<block_size>(int4 codes, scales))
//
// GatherBlockQuantized becomes a Gather of the same.
#include "graph/operators/axes.h"
#include "graph/operators/quantization.h"
#include "graph/operators/traits.h"
#include "graph/tensor/packed_bits.h"
#include "transformers/conversion/standard_operators.h"
#include "transformers/matching/constants.h"

namespace tenon::core {
namespace {

constexpr int kOpsetOfBlocks = 21;

// The constant behind any views of it.
const Value* WeightBehind(const Value* value) {
  while (value && value->producer() && HasTrait(value->producer()->op(), Trait::kView))
    value = value->producer()->input(0);
  return value;
}

// Rows of unsigned codes, packed into bytes with the low bits first.
struct PackedRows {
  const Value* bytes;
  int64_t bits;
  int64_t rows;
  int64_t columns;
};

// The same codes in one of ONNX's own types. Signed ones count from the middle of their range.
StatusOr<Tensor> Repack(const PackedRows& packed, bool is_signed, bool transposes) {
  const auto [value, bits, rows, columns] = packed;
  const Tensor* bytes = ConstantOf(WeightBehind(value));
  if (!bytes || bytes->dtype() != DType::kUint8 || bytes->size() * 8 < rows * columns * bits)
    return Unsupported("its codes and zero points must be constant bytes");
  const int width = bits == 8 ? 8 : 4;
  const DType dtype = width == 8 ? (is_signed ? DType::kInt8 : DType::kUint8)
                                 : (is_signed ? DType::kInt4 : DType::kUint4);
  ASSIGN_OR_RETURN(Tensor codes, Tensor::Allocate(dtype, transposes ? Shape{columns, rows}
                                                                    : Shape{rows, columns}));
  auto* out = codes.mutable_data<uint8_t>();
  std::fill_n(out, codes.byte_size(), 0);
  const int middle = is_signed ? 1 << (bits - 1) : 0;
  for (int64_t row = 0; row < rows; ++row) {
    const uint8_t* in = bytes->data<uint8_t>() + row * (bytes->size() / rows);
    for (int64_t column = 0; column < columns; ++column) {
      WriteCode(ReadCode(in, column, bits) - middle,
                transposes ? column * rows + row : row * columns + column, width, out);
    }
  }
  return codes;
}

// Each row is in blocks, and `zeros` may be null.
StatusOr<const Value*> Dequantize(const PackedRows& codes, const Value* scales, const Value* zeros,
                                  int64_t block, bool transposes, Builder& b) {
  const int64_t blocks = CeilDiv(codes.columns, block);
  const auto by_block = [&](const Value* parameter) {
    return b.Transpose(b.Reshape(parameter, {codes.rows, blocks}),
                       transposes ? Ints{1, 0} : Ints{0, 1});
  };
  const bool are_zeros_packed = zeros && b.dtype(zeros) == DType::kUint8;
  ASSIGN_OR_RETURN(Tensor repacked, Repack(codes, /*is_signed=*/!zeros, transposes));
  ValueList inputs = {b.Constant(std::move(repacked)), by_block(scales)};
  if (are_zeros_packed) {
    ASSIGN_OR_RETURN(Tensor listed,
                     Repack({zeros, codes.bits, codes.rows, blocks}, false, transposes));
    inputs.push_back(b.Constant(std::move(listed)));
  }
  const int64_t axis = transposes ? 0 : 1;
  const Value* real = b("DequantizeLinear", inputs, {{"axis", axis}, {"block_size", block}});
  if (!zeros || are_zeros_packed) return real;
  const Value* offsets = b("Mul", {b.Cast(by_block(zeros), b.dtype(real)), inputs[1]});
  const Value* block_of = b("Div", {b.Iota(b.Int(codes.columns)), b.Int(block)});
  return b("Sub", {real, b("Gather", {offsets, block_of}, "axis", axis)});
}

StatusOr<ValueList> MatMulNBits(const Draft& d, Builder& b) {
  ASSIGN_OR_RETURN(const BlockedMatrix m, BlockedMatrix::Of(d.op));
  if (d.input(4)) return Unsupported("DequantizeLinear has nothing like its g_idx");
  // Runtimes look for weights that a MatMul reads as they are. Those that are also a table stay in
  // the table's layout, so that the two can share them.
  const bool is_shared = !WeightBehind(d.inputs[1])->has_one_use();
  ASSIGN_OR_RETURN(const Value* weights,
                   Dequantize({d.inputs[1], m.bits, m.columns, m.rows}, d.inputs[2], d.input(3),
                              m.block_size, /*transposes=*/!is_shared, b));
  if (is_shared) weights = b.Transpose(weights, {1, 0});
  return ValueList{b.Plus(b("MatMul", {d.inputs[0], weights}), d.input(5))};
}

StatusOr<ValueList> GatherBlockQuantized(const Draft& d, Builder& b) {
  const Value* data = d.inputs[0];
  const int64_t block = d.op.Int("block_size", 128);
  ASSIGN_OR_RETURN(const int rank, b.RankOf(data));
  ASSIGN_OR_RETURN(const int blocked, ResolveAxis(d.op.Int("quantize_axis", 1), rank));
  const Value* table = nullptr;
  if (b.dtype(data) == DType::kUint8) {
    if (rank != 2 || blocked != 1 || block < 1)
      return Unsupported("packed codes must be a matrix whose rows are in blocks");
    ASSIGN_OR_RETURN(const int64_t bits, CodeBits(d.op, DType::kUint8));
    ASSIGN_OR_RETURN(const int64_t rows, b.DimOf(data, 0));
    ASSIGN_OR_RETURN(const int64_t bytes, b.DimOf(data, 1));
    ASSIGN_OR_RETURN(table, Dequantize({data, bits, rows, bytes * 8 / bits}, d.inputs[2],
                                       d.input(3), block, /*transposes=*/false, b));
  } else {
    table = b("DequantizeLinear", {data, d.inputs[2], d.input(3)},
              {{"axis", int64_t{blocked}}, {"block_size", block}});
  }
  return ValueList{b("Gather", {table, d.inputs[1]}, "axis", d.op.Int("gather_axis", 0))};
}

constexpr ExpansionRow kProducts[] = {{"com.microsoft.MatMulNBits", MatMulNBits}};
constexpr ExpansionRow kTables[] = {{"com.microsoft.GatherBlockQuantized", GatherBlockQuantized}};

}  // namespace

Transformer BlockProductExpansion() {
  return Expanding("BlockProductExpansion", "Makes a DequantizeLinear and a MatMul of MatMulNBits",
                   kProducts);
}

Transformer BlockTableExpansion() {
  return Expanding("BlockTableExpansion",
                   "Makes a DequantizeLinear and a Gather of GatherBlockQuantized", kTables);
}

int LeastOpsetToExpand(const Node& node, const Inference& inference) {
  if (node.Is(kProducts[0].ops) || node.Is(kTables[0].ops)) return kOpsetOfBlocks;
  const Value* codes = node.Is("com.microsoft.QuantizeLinear")     ? node.output(0)
                       : node.Is("com.microsoft.DequantizeLinear") ? node.input(0)
                                                                   : nullptr;
  if (codes && BitWidth(inference.fact(codes).dtype) == 4) return kOpsetOfBlocks;
  // Range and Pad came to be as they are with opset 11.
  return node.op().schema() || node.callee() ? kFirstOpset : 11;
}

}  // namespace tenon::core
