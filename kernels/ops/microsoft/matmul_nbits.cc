#include "graph/operators/axes.h"
#include "graph/operators/quantization.h"
#include "graph/tensor/packed_bits.h"
#include "kernels/base/convert.h"
#include "kernels/math/quantization.h"
#include "kernels/product/bias.h"
#include "kernels/product/block_quantized.h"
#include "kernels/product/gemm.h"

namespace tenon::core {
namespace {

// The accuracy_level that allows A to be rounded to int8.
constexpr int64_t kInt8Accuracy = 4;

StatusOr<Tensor> AsFloats(const Tensor& input, int i) {
  if (!input) return Invalid("its input ", i, " is missing");
  RETURN_IF_ERROR(CheckRealType(i, input.dtype()));
  return Convert(input, DType::kFloat);
}

float Unpack(const uint8_t* bytes, int64_t index, int64_t bits) {
  return static_cast<float>(ReadCode(bytes, index, bits));
}

float DefaultZero(const BlockedMatrix& m) { return static_cast<float>(1 << (m.bits - 1)); }

// A float for each block of each column, unless they are omitted. They may be given packed.
StatusOr<Tensor> BlockZeros(const Tensor& given, const BlockedMatrix& m) {
  if (!given) return given;
  const bool packed = given.dtype() == DType::kUint8;
  const int64_t wanted = m.columns * (packed ? m.zero_bytes() : m.blocks());
  if (given.size() != wanted) return Invalid("zero_points must have ", wanted, " elements");
  if (!packed) return AsFloats(given, 3);
  ASSIGN_OR_RETURN(Tensor zeros, Tensor::Allocate(DType::kFloat, {m.columns, m.blocks()}));
  auto* out = zeros.mutable_data<float>();
  for (int64_t n = 0; n < m.columns; ++n) {
    for (int64_t block = 0; block < m.blocks(); ++block)
      *out++ = Unpack(given.data<uint8_t>() + n * m.zero_bytes(), block, m.bits);
  }
  return zeros;
}

// The block that each row belongs to.
StatusOr<Ints> BlockOfRows(const Tensor& listed, const BlockedMatrix& m) {
  Ints blocks = listed.ToInts();
  const auto is_block = [&](int64_t block) { return block >= 0 && block < m.blocks(); };
  if (blocks.size() >= m.rows && std::ranges::all_of(blocks, is_block)) return blocks;
  return Invalid("g_idx must name one of the ", m.blocks(), " blocks for each of ", m.rows,
                 " rows");
}

// The operator's inputs 1 to 4.
struct BlockedWeights {
  Tensor values;
  Tensor scales;
  Tensor zeros;
  Tensor block_of_rows;
};

// MatMulBnb4's weights are bitsandbytes' 4-bit floats, high bits first. Its blocks run on from one
// column into the next.
StatusOr<PackedRight> DequantizeFloats(const BlockedWeights& w, const BlockedMatrix& m,
                                       const Op& op) {
  constexpr float kFp4[] = {0, 1.0F / 192, 2.0F / 3, 1, 1.0F / 3, 0.5F, 1.0F / 6, 0.25F};
  // The quantiles of a normal distribution that QLoRA (Dettmers et al., 2023) calls NF4.
  constexpr float kNf4[] = {-1,           -0.6961928F,  -0.52507305F,  -0.39491749F,
                            -0.28444138F, -0.18477343F, -0.091050036F, 0,
                            0.0795803F,   0.1609302F,   0.2461123F,    0.33791524F,
                            0.44070983F,  0.562617F,    0.72295684F,   1};
  const int64_t size = m.rows * m.columns;
  ASSIGN_OR_RETURN(const Tensor scales, AsFloats(w.scales, 2));
  if (w.values.dtype() != DType::kUint8 || w.values.size() < CeilDiv(size, 2) ||
      scales.size() < CeilDiv(size, m.block_size))
    return Invalid("B and absmax are too short for ", size, " weights");
  ASSIGN_OR_RETURN(Tensor real, Tensor::Allocate(DType::kFloat, {m.columns, m.rows}));
  const bool is_normal = op.Flag("quant_type");
  for (int64_t i = 0; i < size; ++i) {
    const int code = ReadCode(w.values.data<uint8_t>(), i ^ 1, 4);
    const float value = is_normal ? kNf4[code] : code < 8 ? kFp4[code] : -kFp4[code - 8];
    real.mutable_data<float>()[i] = value * scales.data<float>()[i / m.block_size];
  }
  const Matrix matrix = Matrix::Of(real.data<float>(), m.columns, m.rows);
  return PackedRight(op.Flag("transB", true) ? matrix.Transposed() : matrix);
}

StatusOr<PackedRight> PackBlocks(const BlockedWeights& w, const BlockedMatrix& m, const Op& op,
                                 PackedRight::Lifetime lifetime) {
  if (op.type() == "MatMulBnb4") return DequantizeFloats(w, m, op);
  const Tensor& b = w.values;
  if (b.dtype() != DType::kUint8 || b.size() != m.columns * m.weight_bytes()) {
    return Invalid("B must be ", m.columns * m.weight_bytes(), " uint8, not ", ToString(b));
  }
  ASSIGN_OR_RETURN(const Tensor scales, AsFloats(w.scales, 2));
  if (scales.size() != m.columns * m.blocks())
    return Invalid("scales must have ", m.columns * m.blocks(), " elements");
  ASSIGN_OR_RETURN(const Tensor zeros, BlockZeros(w.zeros, m));
  const BlockQuantized::Strides by_block{1, m.blocks()};
  if (!w.block_of_rows) {
    return Pack(BlockQuantized{m,
                               b.data<uint8_t>(),
                               {1, m.blocks() * m.block_size},
                               false,
                               scales.data<float>(),
                               by_block,
                               zeros.data<float>(),
                               by_block,
                               DefaultZero(m)},
                lifetime);
  }
  ASSIGN_OR_RETURN(const Ints blocks, BlockOfRows(w.block_of_rows, m));
  ASSIGN_OR_RETURN(Tensor real, Tensor::Allocate(DType::kFloat, {m.columns, m.rows}));
  auto* out = real.mutable_data<float>();
  for (int64_t n = 0; n < m.columns; ++n) {
    const uint8_t* column = b.data<uint8_t>() + n * m.weight_bytes();
    const float* scale = scales.data<float>() + n * m.blocks();
    for (int64_t k = 0; k < m.rows; ++k) {
      const float zero = zeros ? zeros.data<float>()[by_block.At(blocks[k], n)] : DefaultZero(m);
      *out++ = (Unpack(column, k, m.bits) - zero) * scale[blocks[k]];
    }
  }
  return PackedRight(Matrix::Of(real.data<float>(), m.columns, m.rows).Transposed());
}

Status MatMulNBits(KernelContext& c) {
  ASSIGN_OR_RETURN(const BlockedMatrix m, BlockedMatrix::Of(c.op()));
  ASSIGN_OR_RETURN(const Tensor a, RealInput(c, 0));
  if (!c.input(1)) return Invalid("its input 1 is missing");
  const auto [depth, columns] =
      c.op().Flag("transB", true) ? std::pair(m.rows, m.columns) : std::pair(m.columns, m.rows);
  if (a.rank() == 0 || a.dim(-1) != depth) {
    return Invalid("the last dim of ", ToString(a), " is not K, which is ", depth);
  }
  Shape shape = a.shape();
  shape.back() = columns;
  if (std::ranges::count(shape, 0) > 0) return c.Output(0, c.input(0).dtype(), shape).status();
  const auto* prepared = c.state<PackedRight>();
  ASSIGN_OR_RETURN(const PackedRight b,
                   prepared ? *prepared
                            : PackBlocks({c.input(1), c.input(2), c.input(3), c.input(4)}, m,
                                         c.op(), PackedRight::kBorrowed));
  ASSIGN_OR_RETURN(Tensor output, c.Output(0, c.input(0).dtype(), shape));
  const bool is_float = output.dtype() == DType::kFloat;
  ASSIGN_OR_RETURN(Tensor y, is_float ? output : Temporary(DType::kFloat, shape));
  const Matrix left = Matrix::Of(a.data<float>(), Product(shape, 0, shape.size() - 1), depth);
  if (c.op().Int("accuracy_level", 0) == kInt8Accuracy) {
    MultiplyRounded(left, b, {y.mutable_data(), columns}, c.pool());
  } else {
    Multiply(left, b, {y.mutable_data(), columns}, c.pool());
  }
  RETURN_IF_ERROR(AddBias<float>(c.input(5), -1, y, c.pool()));
  return is_float ? OkStatus() : ConvertInto(y, output);
}

std::optional<Preparation> PrepareMatMulNBits(const Op& op, const ConstantInputs& inputs) {
  const StatusOr<BlockedMatrix> m = BlockedMatrix::Of(op);
  if (!m.ok() || !inputs[1] || !inputs[2] || inputs.IsVariable(3) || inputs.IsVariable(4))
    return std::nullopt;
  const auto make = [w = BlockedWeights{inputs[1], inputs[2], inputs[3], inputs[4]}, m = *m, &op] {
    const StatusOr<PackedRight> packed = PackBlocks(w, m, op, PackedRight::kKept);
    return packed.ok() ? std::any(*packed) : std::any();
  };
  std::string key = KeyOfBlocks(*m);
  if (op.type() == "MatMulBnb4")
    absl::StrAppend(&key, " of type ", op.Int("quant_type", 0),
                    op.Flag("transB", true) ? "" : " flipped");
  return Preparation{make, {1, 2, 3, 4}, {1, 2, 3, 4}, key, /*ignores_shapes=*/true};
}

constexpr Kernel kKernels[] = {
    {"com.microsoft.MatMulBnb4 com.microsoft.MatMulNBits", 1, MatMulNBits, Kernel::kRaw,
     PrepareMatMulNBits},
};

}  // namespace

absl::Span<const Kernel> MicrosoftMatmulNbitsKernels() { return kKernels; }

}  // namespace tenon::core
