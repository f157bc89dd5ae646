// Looks up rows of tables, which may be quantized.
#include <numeric>

#include "graph/operators/axes.h"
#include "graph/operators/quantization.h"
#include "graph/tensor/packed_bits.h"
#include "kernels/base/convert.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/scratch.h"
#include "kernels/base/tiny_types.h"
#include "kernels/loops/strided.h"
#include "kernels/math/quantization.h"
#include "kernels/product/block_quantized.h"
#include "kernels/product/packed_weights.h"
#include "kernels/simd/math.h"

namespace tenon::core {
namespace {

constexpr DType kFloat = DType::kFloat;

// QEmbedLayerNormalization goes on from kPositions with five scales, and then five zero points.
enum EmbedInput : uint8_t {
  kWordIds,
  kSegmentIds,
  kWords,
  kPlaces,
  kSegments,
  kGamma,
  kBeta,
  kMask,
  kPositions
};

bool IsQuantized(const Op& op) { return op.type().starts_with('Q'); }

// A part of the table or the vector at input `i`, as floats.
StatusOr<Tensor> RealPart(const KernelContext& c, int i, const Tensor& part) {
  if (!IsQuantized(c.op())) return Convert(part, kFloat);
  const Tensor& scale = c.input(kPositions + i - kWords);
  const Tensor& zero = c.input(kPositions + 5 + i - kWords);
  if (scale.size() != 1 || zero.size() != 1)
    return Invalid("its input ", i, " needs one scale and one zero point");
  QuantizationParams params;
  ASSIGN_OR_RETURN(params.scale, Convert(scale.Reshaped({}), kFloat));
  ASSIGN_OR_RETURN(params.zero, Convert(zero.Reshaped({}), kFloat));
  return Dequantize(part, params, c.pool());
}

// Adds row ids[k] of the table at input `i` to row k of `sum`. The ids repeat if there are too few.
Status AddEmbeddings(const KernelContext& c, int i, const Ints& ids, std::string_view name,
                     Tensor& sum) {
  const Tensor& table = c.input(i);
  const int64_t bytes = table.dim(1) * BitWidth(table.dtype()) / 8;
  ASSIGN_OR_RETURN(Tensor rows, Temporary(table.dtype(), sum.shape()));
  for (int64_t k = 0; k < sum.dim(0) * sum.dim(1); ++k) {
    const int64_t id = ids[k % ids.size()];
    if (id < 0 || id >= table.dim(0))
      return Invalid("the ", name, " ", id, " is outside a table of ", table.dim(0), " rows");
    std::copy_n(table.data() + id * bytes, bytes, rows.mutable_data() + k * bytes);
  }
  ASSIGN_OR_RETURN(const Tensor real, RealPart(c, i, rows));
  auto* out = sum.mutable_data<float>();
  std::transform(out, out + sum.size(), real.data<float>(), out, std::plus<>());
  return OkStatus();
}

Status CheckEmbedding(KernelContext& c) {
  RETURN_IF_ERROR(RefuseDoubles(c));
  const DType dtype = c.input(kWords).dtype();
  if (IsQuantized(c.op())) {
    RETURN_IF_ERROR(CheckQuantizedType(kWords, dtype));
    return CheckArity(c, 18, 2);
  }
  if (!IsFloat(dtype) || BitWidth(dtype) < 16)
    return CheckType(c, kWords, "word_embedding", kFloat);
  return CheckArity(c, 9, 3);
}

Status CheckEmbeddingShapes(const KernelContext& c) {
  RETURN_IF_ERROR(CheckInput(c, kWordIds, "input_ids", DType::kInt32, {kAnySize, kAnySize}));
  const Shape& ids = c.input(kWordIds).shape();
  const DType dtype = c.input(kWords).dtype();
  RETURN_IF_ERROR(CheckInput(c, kWords, "word_embedding", dtype, {kAnySize, kAnySize}));
  const int64_t hidden = c.input(kWords).dim(1);
  RETURN_IF_ERROR(CheckInput(c, kPlaces, "position_embedding", dtype, {kAnySize, hidden}));
  if (c.input(kSegmentIds) || c.input(kSegments)) {
    RETURN_IF_ERROR(CheckInput(c, kSegmentIds, "segment_ids", DType::kInt32, ids));
    RETURN_IF_ERROR(CheckInput(c, kSegments, "segment_embedding", dtype, {kAnySize, hidden}));
  }
  RETURN_IF_ERROR(CheckInput(c, kGamma, "gamma", dtype, {hidden}));
  RETURN_IF_ERROR(CheckInput(c, kBeta, "beta", dtype, {hidden}));
  RETURN_IF_ERROR(CheckOptionalInput(c, kMask, "mask", DType::kInt32, ids));
  if (IsQuantized(c.op())) return OkStatus();
  const bool is_shared = c.input(kPositions).shape() == Shape{1, ids[1]};
  return CheckOptionalInput(c, kPositions, "position_ids", DType::kInt32,
                            {is_shared ? 1 : ids[0], ids[1]});
}

Status EmbedLayerNormalization(KernelContext& c) {
  RETURN_IF_ERROR(CheckEmbedding(c));
  RETURN_IF_ERROR(CheckEmbeddingShapes(c));
  const int64_t batch = c.input(kWordIds).dim(0);
  const int64_t length = c.input(kWordIds).dim(1);
  const int64_t hidden = c.input(kWords).dim(1);
  ASSIGN_OR_RETURN(Tensor sum, Temporary(kFloat, {batch, length, hidden}));
  std::fill_n(sum.mutable_data<float>(), sum.size(), 0);
  Ints positions(batch > 0 ? length : 0);
  std::iota(positions.begin(), positions.end(), 0);
  if (c.input(kPositions) && !IsQuantized(c.op())) positions = c.input(kPositions).ToInts();
  RETURN_IF_ERROR(AddEmbeddings(c, kWords, c.input(kWordIds).ToInts(), "word", sum));
  RETURN_IF_ERROR(AddEmbeddings(c, kPlaces, positions, "position", sum));
  if (c.input(kSegments))
    RETURN_IF_ERROR(AddEmbeddings(c, kSegments, c.input(kSegmentIds).ToInts(), "segment", sum));

  ASSIGN_OR_RETURN(const Tensor gamma, RealPart(c, kGamma, c.input(kGamma)));
  ASSIGN_OR_RETURN(const Tensor beta, RealPart(c, kBeta, c.input(kBeta)));
  ASSIGN_OR_RETURN(Tensor normal, Temporary(kFloat, sum.shape()));
  for (int64_t at = 0; at < sum.size(); at += hidden) {
    simd::Normalize(
        sum.data<float>() + at, normal.mutable_data<float>() + at, hidden,
        {gamma.data<float>(), beta.data<float>(), c.op().Float("epsilon", 1e-12F), true});
  }
  for (int i = 0; i < c.num_outputs(); i += 2) {
    ASSIGN_OR_RETURN(
        Tensor y, c.Output(i, IsQuantized(c.op()) ? kFloat : c.input(kWords).dtype(), sum.shape()));
    RETURN_IF_ERROR(ConvertInto(i == 0 ? normal : sum, y));
  }
  ASSIGN_OR_RETURN(Tensor counts, c.Output(1, DType::kInt32, {batch}));
  const auto* mask = c.input(kMask).data<int32_t>();
  for (int64_t b = 0; b < batch; ++b) {
    counts.mutable_data<int32_t>()[b] =
        mask ? static_cast<int32_t>(std::count(mask + b * length, mask + (b + 1) * length, 1)) : 0;
  }
  return OkStatus();
}

// Where the scale or the zero point of an element lies.
struct BlockParameters {
  // The places of two positions that differ along separate axes add up.
  int64_t PlaceOf(int64_t position) const {
    int64_t place = 0;
    for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
      place += position % shape[axis] / (axis == blocked_axis ? block_size : 1) * strides[axis];
    return place;
  }

  Shape shape;  // of the elements
  int blocked_axis;
  int64_t block_size;
  Ints strides;
};

Status CheckBlockTable(KernelContext& c) {
  RETURN_IF_ERROR(CheckFloatKernel<4>(c));
  const DType dtype = c.input(0).dtype();
  if (!IsTiny(dtype) && dtype != DType::kUint8) return Invalid("its data cannot be ", dtype);
  if (!IsInteger(c.input(1).dtype()) || IsTiny(c.input(1).dtype()))
    return Invalid("its indices must be integers");
  RETURN_IF_ERROR(CheckRealType(2, c.input(2).dtype()));
  return CodeBits(c.op(), dtype).status();
}

// A table that a MatMulNBits has packed need not be kept as well.
std::optional<Preparation> PrepareBlockTable(const Op& op, const ConstantInputs& inputs) {
  const Tensor data = inputs[0];
  const Tensor zeros = inputs[3];
  const int64_t bits = op.Int("bits", 4);
  const int64_t block = op.Int("block_size", 128);
  if (data.dtype() != DType::kUint8 || data.rank() != 2 || (bits != 4 && bits != 8) || block < 8 ||
      op.Int("gather_axis", 0) != 0 || op.Int("quantize_axis", 1) != 1 || inputs.IsVariable(3))
    return std::nullopt;
  const BlockedMatrix m{data.dim(1) * 8 / bits, data.dim(0), bits, block};
  if (m.rows % block != 0 || inputs[2].shape() != Shape{m.columns, m.blocks()} ||
      (zeros &&
       (zeros.dtype() != DType::kUint8 || zeros.shape() != Shape{m.columns, m.zero_bytes()})))
    return std::nullopt;
  return Preparation{nullptr, {0, 2, 3}, {0, 2, 3}, KeyOfBlocks(m), /*ignores_shapes=*/true};
}

Status GatherPacked(KernelContext& c, const PackedRight& table) {
  Ints indices = c.input(1).ToInts();
  for (int64_t& index : indices)
    index = index < 0 ? index + table.columns() : index < table.columns() ? index : -1;
  Shape shape = c.input(1).shape();
  shape.push_back(table.depth());
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, c.input(2).dtype(), shape));
  return ReadColumns(table, indices, y, c.pool());
}

Status GatherBlockQuantized(KernelContext& c) {
  RETURN_IF_ERROR(CheckBlockTable(c));
  const Tensor& data = c.input(0);
  const Tensor& zeros = c.input(3);
  ASSIGN_OR_RETURN(const int64_t bits, CodeBits(c.op(), data.dtype()));
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("gather_axis", 0), data.rank()));
  ASSIGN_OR_RETURN(const int blocked, ResolveAxis(c.op().Int("quantize_axis", 1), data.rank()));
  const int64_t per_element = BitWidth(data.dtype()) / bits;
  Shape shape = data.shape();
  shape.back() *= per_element;
  const int64_t listed = c.op().Int("block_size", 128);
  if (listed < 0 || listed > INT32_MAX) return Invalid("its block_size is ", listed);
  const int64_t block = listed > 0 ? listed : std::max<int64_t>(shape[blocked], 1);
  Shape blocks = shape;
  blocks[blocked] = CeilDiv(shape[blocked], block);
  if (const auto* table = c.state<PackedRight>()) return GatherPacked(c, *table);
  ASSIGN_OR_RETURN(const Tensor scales, Convert(c.input(2), kFloat));
  if (scales.rank() != data.rank() ||
      BroadcastShapes(scales.shape(), blocks).value_or(Shape()) != blocks)
    return Invalid("its scales, ", ToString(scales.shape()), ", do not fit ", ToString(blocks),
                   " blocks");
  // Each row of zero points starts a new element.
  blocks.back() = CeilDiv(blocks.back(), per_element);
  RETURN_IF_ERROR(CheckOptionalInput(c, 3, "zero_points", data.dtype(), blocks));
  blocks.back() *= per_element;
  const BlockParameters scale_places{shape, blocked, block,
                                     BroadcastStrides(scales.shape(), data.rank())};
  const BlockParameters zero_places{shape, blocked, block, Strides(blocks)};

  ASSIGN_OR_RETURN(const Shape gathered, GatherBlockDims(c.op(), shape, c.input(1).shape()));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, c.input(2).dtype(), gathered));
  if (y.size() == 0) return OkStatus();
  ASSIGN_OR_RETURN(Tensor real, y.dtype() == kFloat ? y : Temporary(kFloat, gathered));
  CodeValues values{};
  std::iota(values.begin(), values.end(), 0.0F);
  if (IsTiny(data.dtype())) values = ValuesOfCodes(data.dtype());
  const float middle = IsTiny(data.dtype()) ? 0 : values[1 << (bits - 1)];
  const int64_t inner = Product(shape, axis + 1);
  const Scratch<std::pair<int64_t, int64_t>> offsets(inner);
  for (int64_t j = 0; j < inner && data.size() > 0; ++j)
    offsets[j] = {scale_places.PlaceOf(j), zero_places.PlaceOf(j)};
  const Ints indices = c.input(1).ToInts();
  c.pool().ParallelFor(y.size() / inner, 4 * inner, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      float* out = real.mutable_data<float>() + row * inner;
      const int64_t index = indices[row % indices.size()];
      // Unlike Gather, it gives zeros for an index that is out of range.
      if (index < -shape[axis] || index >= shape[axis]) {
        std::fill_n(out, inner, 0);
        continue;
      }
      const int64_t first =
          (row / std::ssize(indices) * shape[axis] + (index < 0 ? index + shape[axis] : index)) *
          inner;
      const float* scale = scales.data<float>() + scale_places.PlaceOf(first);
      const int64_t first_zero = zero_places.PlaceOf(first);
      for (int64_t j = 0; j < inner; ++j) {
        const float zero =
            zeros ? values[ReadCode(zeros.data<uint8_t>(), first_zero + offsets[j].second, bits)]
                  : middle;
        out[j] = (values[ReadCode(data.data<uint8_t>(), first + j, bits)] - zero) *
                 scale[offsets[j].first];
      }
    }
  });
  return y.dtype() == kFloat ? OkStatus() : ConvertInto(real, y);
}

constexpr Kernel kKernels[] = {
    Kernel{"com.microsoft.EmbedLayerNormalization com.microsoft.QEmbedLayerNormalization", 1,
           EmbedLayerNormalization, Kernel::kRaw}
        .Checking(CheckEmbedding),
    Kernel{"com.microsoft.GatherBlockQuantized", 1, GatherBlockQuantized, Kernel::kRaw,
           PrepareBlockTable}
        .Checking(CheckBlockTable),
};

}  // namespace

absl::Span<const Kernel> MicrosoftEmbeddingKernels() { return kKernels; }

}  // namespace tenon::core
