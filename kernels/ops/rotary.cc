// Rotary position embeddings: the standard's, and com.microsoft's for one and for three positions.
#include <numeric>

#include "kernels/base/input_checks.h"
#include "kernels/base/scratch.h"
#include "kernels/loops/strided.h"
#include "kernels/product/attention.h"

namespace tenon::core {
namespace {

constexpr DType kFloat = DType::kFloat;

// Input `i` has each token's position, or just that of the first.
StatusOr<Ints> ReadPositions(const KernelContext& c, int i, const Heads& x) {
  const Tensor& ids = c.input(i);
  RETURN_IF_ERROR(CheckType(c, i, "position_ids", DType::kInt64));
  if (ids.size() == 1 && ids.rank() < 2) return CountingFrom(*ids.data<int64_t>(), x);
  RETURN_IF_ERROR(CheckInput(c, i, "position_ids", DType::kInt64, {x.batch, x.length}));
  return ids.ToInts();
}

Status StandardRotaryEmbedding(KernelContext& c) {
  const Tensor& x = c.input(0);
  RETURN_IF_ERROR(CheckInput(c, 0, "X", kFloat, Shape(x.rank() == 4 ? 4 : 3, kAnySize)));
  const int64_t count = c.op().Int("num_heads", 0);
  if (x.rank() == 3 && (count < 1 || x.dim(2) % count != 0))
    return Invalid("a hidden size of ", x.dim(2), " does not split into ", count, " heads");
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, kFloat, x.shape()));
  if (y.size() == 0) return OkStatus();
  std::copy_n(x.data<float>(), x.size(), y.mutable_data<float>());
  const Heads heads =
      y.rank() == 4 ? Heads::Of(y) : Heads::OfColumns(y, 0, count, y.dim(2) / count);
  const int64_t listed = c.op().Int("rotary_embedding_dim", 0);
  const int64_t pairs = (listed > 0 ? listed : heads.size) / 2;
  // With no position_ids the tables have a row for each token. Both broadcast over the tokens.
  const Tensor& ids = c.input(3);
  RETURN_IF_ERROR(CheckInput(c, 1, "cos_cache", kFloat,
                             ids ? Shape{kAnySize, pairs} : Shape{kAnySize, kAnySize, pairs}));
  RETURN_IF_ERROR(CheckInput(c, 2, "sin_cache", kFloat, c.input(1).shape()));
  const Shape tokens = {heads.batch, heads.length};
  const Shape given = ids ? ids.shape() : Shape{c.input(1).dim(0), c.input(1).dim(1)};
  if (BroadcastShapes(given, tokens).value_or(Shape()) != tokens)
    return Invalid("it has positions for ", ToString(given), " tokens, not ", ToString(tokens));
  const Ints strides = BroadcastStrides(given, 2);
  Ints positions(heads.batch * heads.length);
  for (int64_t i = 0; i < positions.size(); ++i) {
    const int64_t at = i / heads.length * strides[0] + i % heads.length * strides[1];
    positions[i] = ids ? ids.data<int64_t>()[at] : at;
  }
  const Shape table = {ids ? c.input(1).dim(0) : given[0] * given[1], pairs};
  return Rotation{c.input(1).Reshaped(table), c.input(2).Reshaped(table),
                  c.op().Int("interleaved", 0) == 1}
      .Apply(heads, positions);
}

// A token has a time, a row and a column, and each pair turns by one of them. Gives the tables with
// a row for each token.
StatusOr<Rotation> MixPositions(const KernelContext& c, const Rotation& tables, const Heads& x) {
  RETURN_IF_ERROR(CheckInput(c, 1, "position_ids", DType::kInt64, {3, x.batch, x.length}));
  const int64_t pairs = tables.cos.dim(1);
  const Ints sections = c.op().IntList("mrope_section");
  if (sections.size() != 3 || std::ranges::min(sections) < 0 ||
      std::ranges::max(sections) > pairs || sections[0] + sections[1] + sections[2] != pairs)
    return Invalid("mrope_section must be 3 sizes that add up to ", pairs);
  const bool alternates = c.op().Flag("mrope_layout");
  const float scale = c.op().Float("scale", 1);
  const int64_t tokens = x.batch * x.length;
  Rotation mixed = tables;
  ASSIGN_OR_RETURN(mixed.cos, Temporary(kFloat, {tokens, pairs}));
  ASSIGN_OR_RETURN(mixed.sin, Temporary(kFloat, {tokens, pairs}));
  for (int64_t i = 0; i < tokens * pairs; ++i) {
    const int64_t pair = i % pairs;
    const int64_t which = alternates           ? (pair / 3 < sections[pair % 3] ? pair % 3 : 0)
                          : pair < sections[0] ? 0
                          : pair < sections[0] + sections[1] ? 1
                                                             : 2;
    const int64_t position = c.input(1).data<int64_t>()[which * tokens + i / pairs];
    if (position < 0 || position >= tables.cos.dim(0))
      return Invalid("the position ", position, " is outside a table of ", tables.cos.dim(0),
                     " rows");
    mixed.cos.mutable_data<float>()[i] = scale * tables.cos.data<float>()[position * pairs + pair];
    mixed.sin.mutable_data<float>()[i] = scale * tables.sin.data<float>()[position * pairs + pair];
  }
  return mixed;
}

Status RotaryEmbedding(KernelContext& c) {
  const Op& op = c.op();
  RETURN_IF_ERROR(CheckArity(c, 4, 1));
  // Neither is_packed_batching nor scale changes the result of onnxruntime's RotaryEmbedding.
  const Tensor& x = c.input(0);
  RETURN_IF_ERROR(CheckInput(c, 0, "input", kFloat, Shape(x.rank() == 4 ? 4 : 3, kAnySize)));
  ASSIGN_OR_RETURN(Rotation rotation, Rotation::Of(c, 2, "interleaved"));
  const int64_t turned = 2 * rotation.cos.dim(1);
  const int64_t listed = op.Int("rotary_embedding_dim", 0);
  const int64_t count = op.Int("num_heads", 0);
  const int64_t size = x.rank() == 4 ? x.dim(3) : count > 0 ? x.dim(2) / count : turned;
  const bool fits = turned == size || (listed > 0 && turned == listed);
  if (size < 1 || x.dim(-1) % size != 0 || !fits)
    return Invalid("cos_cache, ", ToString(rotation.cos), ", does not fit the heads of ",
                   ToString(x));
  if (listed > size) return Invalid("rotary_embedding_dim is more than the head size, ", size);
  // Tables for whole heads are read as if their rows were only as long as the part that turns.
  for (Tensor* table : {&rotation.cos, &rotation.sin}) {
    if (listed > 0) *table = Tensor(kFloat, {table->dim(0), listed / 2}, table->data(), nullptr);
  }
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, kFloat, x.shape()));
  if (y.size() == 0) return OkStatus();
  std::copy_n(x.data<float>(), x.size(), y.mutable_data<float>());
  const Heads heads = y.rank() == 4 ? Heads::Of(y) : Heads::OfColumns(y, 0, y.dim(2) / size, size);
  if (op.type() == "RotaryEmbedding") {
    ASSIGN_OR_RETURN(const Ints positions, ReadPositions(c, 1, heads));
    return rotation.Apply(heads, positions);
  }
  ASSIGN_OR_RETURN(rotation, MixPositions(c, rotation, heads));
  Ints rows(heads.batch * heads.length);
  std::iota(rows.begin(), rows.end(), 0);
  return rotation.Apply(heads, rows);
}

constexpr Kernel kKernels[] = {
    {"RotaryEmbedding", 23, StandardRotaryEmbedding},
    Kernel{"com.microsoft.MRotaryEmbedding com.microsoft.RotaryEmbedding", 1, RotaryEmbedding}
        .Checking(CheckFloatKernel<4>),
};

}  // namespace

absl::Span<const Kernel> RotaryKernels() { return kKernels; }

}  // namespace tenon::core
