#include "transformers/conversion/opset_changes.h"

#include "graph/operators/axes.h"
#include "graph/operators/channels.h"
#include "transformers/conversion/decompositions.h"
#include "transformers/conversion/einsum_decomposition.h"
#include "transformers/conversion/resize_changes.h"
#include "transformers/matching/prediction.h"

namespace tenon::core {
namespace {

// What a step gives when it has only edited the draft.
ValueList Edited() { return {}; }

Status Lacks(std::string_view what, const Builder& b) {
  return Unsupported("opset ", b.rewriter().opset(), " has no ", what);
}

constexpr std::string_view kReductions =
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
    "ReduceSumSquare";

// An attribute that became an input.
struct Move {
  enum Form : uint8_t { kInts, kInt, kIntInList, kFloats, kFloat, kElement };

  std::string_view ops;
  int since;
  std::string_view name;
  int input;
  Form form = kInts;
};

constexpr Move kMoves[] = {
    {"Upsample", 9, "scales", 1, Move::kFloats},
    {"Slice", 10, "starts", 1},
    {"Slice", 10, "ends", 2},
    {"Slice", 10, "axes", 3},
    {"TopK", 10, "k", 1, Move::kIntInList},
    {"Clip", 11, "min", 1, Move::kElement},
    {"Clip", 11, "max", 2, Move::kElement},
    {"Pad", 11, "pads", 1},
    {"Pad", 11, "value", 2, Move::kElement},
    {"Dropout", 12, "ratio", 1, Move::kFloat},
    {"ReduceSum Squeeze Unsqueeze", 13, "axes", 1},
    {"Split", 13, "split", 1},
    {kReductions, 18, "axes", 1},
    {"DFT", 20, "axis", 2, Move::kInt},
};

void ToInput(const Move& move, Draft& d, Builder& b) {
  const Tensor value = d.op.AsTensor(move.name);
  if (!value) return;
  d.SetInput(move.input, move.form == Move::kElement     ? b.Like(value.ToDoubles()[0], d.inputs[0])
                         : move.form == Move::kIntInList ? b.Constant(value.Reshaped({1}))
                                                         : b.Constant(value));
  d.Drop(move.name);
}

Status ToAttribute(const Move& move, Draft& d, Builder& b) {
  if (!d.input(move.input)) return OkStatus();
  const bool holds_floats = move.form >= Move::kFloats;
  const Tensor value =
      b.Known(holds_floats ? b.Cast(d.inputs[move.input], DType::kFloat) : d.inputs[move.input]);
  const bool is_list = move.form == Move::kInts || move.form == Move::kFloats;
  if (!value || (!is_list && value.size() != 1))
    return Unsupported("before opset ", move.since, " its '", move.name, "' must be constant");
  d.SetInput(move.input, nullptr);
  const std::string name(move.name);
  if (move.form == Move::kFloats) {
    d.Set(name, std::vector(value.data<float>(), value.data<float>() + value.size()));
  } else if (holds_floats) {
    d.Set(name, *value.data<float>());
  } else if (!is_list) {
    d.Set(name, value.ToInts()[0]);
  } else if (value.size() > 0 || !d.op.type().starts_with("Reduce")) {
    d.Set(name, value.ToInts());
  }
  return OkStatus();
}

StatusOr<ValueList> SoftmaxDown(Draft& d, Builder& b) {
  const int64_t listed = d.op.Int("axis", -1);
  d.Set("axis", listed);
  if (listed == -1) return Edited();
  ASSIGN_OR_RETURN(const int rank, b.RankOf(d.inputs[0]));
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(listed, rank));
  if (axis == rank - 1) return Edited();
  Ints perm = AllAxes(rank);
  std::swap(perm[axis], perm.back());
  return ValueList{b.Transpose(b(d.op.type(), {b.Transpose(d.inputs[0], perm)}), perm)};
}

// Before, it worked on all the axes from its own to the last.
StatusOr<ValueList> SoftmaxUp(Draft& d, Builder& b) {
  const Value* x = d.inputs[0];
  const int64_t axis = d.op.Int("axis", 1);
  d.Set("axis", axis);
  const Dims dims = b.fact(x).shape.value_or(Dims());
  const StatusOr<int> resolved = ResolveAxis(axis, static_cast<int>(dims.size()));
  if (axis == -1 || (resolved.ok() && Product(dims, *resolved + 1) == 1)) return Edited();
  const Value* rows = b(d.op.type(), {b("Flatten", {x}, "axis", axis)});
  return ValueList{b("Reshape", {rows, b("Shape", {x})}, "allowzero", 1)};
}

StatusOr<ValueList> CountAxesFromTheFront(Draft& d, Builder& b) {
  const bool is_list = d.op.Has("axes");
  Ints axes = is_list ? d.op.IntList("axes") : Ints{d.op.Int("axis", 0)};
  if (absl::c_all_of(axes, [](int64_t axis) { return axis >= 0; })) return Edited();
  ASSIGN_OR_RETURN(int64_t rank, b.RankOf(d.inputs[0]));
  if (d.op.type() == "Unsqueeze") rank += std::ssize(axes);
  if (d.op.type() == "OneHot") ++rank;
  for (int64_t& axis : axes) axis += axis < 0 ? rank : 0;
  d.Set(is_list ? "axes" : "axis", is_list ? Attribute::Payload(axes) : axes[0]);
  return Edited();
}

StatusOr<ValueList> ReduceDown(Draft& d, Builder& b) {
  const Tensor axes = b.Known(d.input(1));
  if (!d.op.Flag("noop_with_empty_axes") || (d.input(1) && !axes)) return Edited();
  d.Drop("noop_with_empty_axes");
  if (axes.size() > 0) return Edited();
  return ValueList{b(d.op.type(), {b.Unsqueeze(d.inputs[0], {0}), b.List({0})}, "keepdims", 0)};
}

StatusOr<ValueList> SplitUp(Draft& d, Builder& /*b*/) {
  if (!d.input(1)) d.Set("num_outputs", int64_t{d.num_outputs});
  return Edited();
}

// Before, the parts had to be equal.
StatusOr<ValueList> SplitDown(Draft& d, Builder& b) {
  const int64_t count = d.op.Int("num_outputs", 0);
  if (count < 1) return Edited();
  d.Drop("num_outputs");
  d.num_outputs = static_cast<int>(count);
  const Value* size = b.Unsqueeze(b.Size(d.inputs[0], d.op.Int("axis", 0)), {0});
  if (Mod(b.fact(size).Scalar(), count) == 0) return Edited();
  ValueList parts(count, b("Div", {b("Add", {size, b.Int(count - 1)}), b.Int(count)}));
  parts.back() = b("Sub", {size, b("Mul", {parts[0], b.Int(count - 1)})});
  d.SetInput(1, b.Concat(parts, 0));
  return Edited();
}

StatusOr<ValueList> SplitIntoSlices(Draft& d, Builder& b) {
  if (!d.input(1) || b.Known(d.inputs[1])) return Edited();
  ValueList parts;
  const Value* start = b.List({0});
  for (int i = 0; i < d.num_outputs; ++i) {
    const Value* end = b.Plus(start, b.Slice(d.inputs[1], 0, i, i + 1));
    parts.push_back(b("Slice", {d.inputs[0], start, end, b.List({d.op.Int("axis", 0)})}));
    start = end;
  }
  return parts;
}

// Whether a 0 in the target can be taken for "as in the input": that dim is then 0 too, or the
// Reshape fails.
bool MayCopyZeros(const Fact& x, const Fact& target) {
  const std::optional<Dims> entries = target.Elements();
  if (!entries) return false;
  const auto is_open = [](const Dim& entry) { return entry.MayBe(0) || entry.MayBe(-1); };
  for (int i = 0; i < entries->size(); ++i) {
    const Dim& entry = (*entries)[i];
    if (!entry.MayBe(0) || (entry != 0 && absl::c_count_if(*entries, is_open) == 1)) continue;
    if (!x.shape || i >= x.rank() ||
        ((*x.shape)[i] != 0 &&
         !ExactQuotient((*x.shape)[i], WithoutPositiveFactors(entry)).is_known()))
      return false;
  }
  return true;
}

StatusOr<ValueList> ReshapeDown(Draft& d, Builder& b) {
  const bool allows_zero = d.op.Flag("allowzero");
  const Value* target = d.inputs[1];
  d.Drop("allowzero");
  if (!allows_zero || MayCopyZeros(b.fact(d.inputs[0]), b.fact(target))) return Edited();
  // The input is given a dim of 0 wherever the target has one.
  ASSIGN_OR_RETURN(const int64_t rank, b.DimOf(target, 0));
  Ints column(rank, 1);
  column[0] = -1;
  const Value* is_filled = b.Cast(b.Cast(target, DType::kBool), DType::kInt64);
  d.inputs[0] = b("Expand", {b.Reshape(d.inputs[0], column), is_filled});
  return Edited();
}

StatusOr<ValueList> ShapeDown(Draft& d, Builder& b) {
  if (d.op.Int("start", 0) == 0 && !d.op.Has("end")) return Edited();
  return ValueList{
      b.Slice(b("Shape", {d.inputs[0]}), 0, d.op.Int("start", 0), d.op.Int("end", INT64_MAX))};
}

StatusOr<ValueList> PadAxesDown(Draft& d, Builder& b) {
  if (!d.input(3)) return Edited();
  ASSIGN_OR_RETURN(const int rank, b.RankOf(d.inputs[0]));
  const Tensor axes = b.Known(d.inputs[3]);
  if (!axes) return Unsupported("before opset 18 its axes must be constant");
  // Of the pads and then a 0.
  Ints places(2 * rank, 2 * axes.size());
  for (int64_t i = 0; i < axes.size(); ++i) {
    ASSIGN_OR_RETURN(const int axis, ResolveAxis(axes.ToInts()[i], rank));
    places[axis] = i;
    places[axis + rank] = i + axes.size();
  }
  d.inputs[1] = b("Gather", {b.Concat({d.inputs[1], b.List({0})}, 0), b.List(places)});
  d.SetInput(3, nullptr);
  return Edited();
}

StatusOr<ValueList> PadModeDown(Draft& d, Builder& b) {
  if (d.op.String("mode", "") == "wrap") return Lacks("mode 'wrap'", b);
  return Edited();
}

StatusOr<ValueList> SliceDown(Draft& d, Builder& b) {
  const Tensor steps = b.Known(d.input(4));
  if (d.input(4) && (!steps || std::ranges::count(steps.ToInts(), 1) != steps.size()))
    return Lacks("Slice with steps", b);
  d.SetInput(4, nullptr);
  return Edited();
}

StatusOr<ValueList> ClipDown(Draft& d, Builder& b) {
  const auto is_known = [&](int i) { return !d.input(i) || b.Known(d.input(i)).size() == 1; };
  const auto bound = [&](int i) { return b.Known(d.inputs[i]).ToDoubles()[0]; };
  if (is_known(1) && is_known(2) && b.dtype(d.inputs[0]) == DType::kFloat &&
      (!d.input(1) || !d.input(2) || bound(1) <= bound(2)))
    return Edited();
  return ValueList{Clamp(d.inputs[0], d.input(1), d.input(2), b)};
}

StatusOr<ValueList> DropoutDown(Draft& d, Builder& b) {
  if (d.input(2) && b.fact(d.input(2)).Scalar() != 0) return Lacks("training_mode", b);
  d.inputs.resize(1);
  return Edited();
}

// The mask was of the data's type.
StatusOr<ValueList> DropoutMask(Draft& d, Builder& b) {
  if (d.num_outputs == 1) return Edited();
  const Value* x = d.inputs[0];
  const DType dtype = d.op.opset() < 10 ? b.dtype(x) : DType::kBool;
  d.Become("Dropout", d.op.opset() < 10 ? 10 : 9);
  const ValueList outputs = b.Make(d);
  return ValueList{outputs[0], b.Cast(outputs[1], dtype)};
}

StatusOr<ValueList> GemmDown(Draft& d, Builder& b) {
  if (d.input(2)) return Edited();
  d.SetInput(2, b.Like(0, d.inputs[0]));
  d.Drop("beta");
  return Edited();
}

StatusOr<ValueList> Statistics(Draft& d, Builder& b) {
  if (d.num_outputs > 1) return Lacks("BatchNormalization with the same outputs", b);
  return Edited();
}

StatusOr<ValueList> RenameScatter(Draft& d, Builder& /*b*/) {
  d.Become(d.op.opset() < 11 ? "ScatterElements" : "Scatter", d.op.opset());
  return Edited();
}

StatusOr<ValueList> ScatterDown(Draft& d, Builder& b) {
  const std::string_view reduction = d.op.String("reduction", "none");
  if (IsAmong(reduction, d.op.opset() == 18 ? "none add mul" : "none add mul max min"))
    return Edited();
  return Lacks(absl::StrCat("reduction '", reduction, "'"), b);
}

StatusOr<ValueList> RenameSamplingMode(Draft& d, Builder& b) {
  const bool upwards = d.op.opset() < 20;
  if (!upwards && b.fact(d.inputs[0]).rank() != 4) return Lacks("GridSample but of images", b);
  const std::string mode(d.op.String("mode", "nearest"));
  if (mode != "nearest") d.Set("mode", upwards ? mode.substr(2) : "bi" + mode);
  return Edited();
}

constexpr std::string_view kRoiMode = "coordinate_transformation_mode";

StatusOr<ValueList> RoiAlignUp(Draft& d, Builder& /*b*/) {
  d.Set(std::string(kRoiMode), std::string("output_half_pixel"));
  return Edited();
}

StatusOr<ValueList> RoiAlignDown(Draft& d, Builder& b) {
  if (d.op.String(kRoiMode, "half_pixel") == "half_pixel") return Lacks("mode 'half_pixel'", b);
  d.Drop(kRoiMode);
  return Edited();
}

StatusOr<ValueList> FourierAxis(Draft& d, Builder& b) {
  if (d.op.opset() < 20) d.Set("axis", d.op.Int("axis", 1));
  if (d.op.opset() == 20 && !d.input(2)) d.SetInput(2, b.Int(-2));
  return Edited();
}

StatusOr<ValueList> HammingUp(Draft& d, Builder& /*b*/) {
  d.Set("alpha", 25.0F / 46);
  d.Set("beta", 21.0F / 46);
  return Edited();
}

StatusOr<ValueList> HammingDown(Draft& /*d*/, Builder& b) {
  return Lacks("HammingWindow with the same coefficients", b);
}

StatusOr<ValueList> VarianceUp(Draft& d, Builder& /*b*/) {
  d.Set("epsilon", 0.0F);
  return Edited();
}

StatusOr<ValueList> DepthToSpaceDown(Draft& d, Builder& b) {
  if (d.op.String("mode", "DCR") == "DCR") return Edited();
  // The channels are put in the order that the other mode reads.
  const int64_t block = d.op.Int("blocksize", 1) * d.op.Int("blocksize", 1);
  ASSIGN_OR_RETURN(const int64_t channels, b.DimOf(d.inputs[0], 1));
  Ints order(channels);
  for (int64_t c = 0; c < channels; ++c) order[c % block * (channels / block) + c / block] = c;
  d.inputs[0] = b("Gather", {d.inputs[0], b.List(order)}, "axis", 1);
  d.Drop("mode");
  return Edited();
}

// The scale and the bias were for each group, and are for each channel.
StatusOr<ValueList> GroupNormalizationUp(Draft& d, Builder& b) {
  const Value* channels = b.Size(d.inputs[0], 1);
  const Value* group_of =
      b("Div", {b.Times(b.Iota(channels), d.op.Int("num_groups", 1)), channels});
  for (const int i : {1, 2}) d.inputs[i] = b("Gather", {d.inputs[i], group_of});
  return Edited();
}

StatusOr<ValueList> RefuseBroadcasting(Draft& d, Builder& b) {
  const auto is_like_the_first = [&](const Value* x) {
    return SurelyAlike(b.fact(x), b.fact(d.inputs[0]));
  };
  if (d.inputs.size() == 1 || absl::c_all_of(d.inputs, is_like_the_first)) return Edited();
  return Lacks(absl::StrCat(d.op.type(), " that broadcasts"), b);
}

StatusOr<ValueList> ModDown(Draft& d, Builder& b) {
  if (IsFloat(b.dtype(d.inputs[0])) && !d.op.Flag("fmod")) return Lacks("floored Mod of floats", b);
  return Edited();
}

// A window may overhang an image that is smaller than it. Before opset 19 that part counted too.
StatusOr<ValueList> CountOverhang(Draft& d, Builder& b) {
  const Ints kernel = d.op.IntList("kernel_shape");
  if (!d.op.Flag("count_include_pad") || d.op.Flag("ceil_mode") ||
      d.op.String("auto_pad", "").starts_with("SAME"))
    return Edited();
  const Value* x = d.inputs[0];
  const Ints pads = d.op.IntList("pads", Ints(2 * kernel.size()));
  const Ints strides = d.op.IntList("strides", Ints(kernel.size(), 1));
  if (pads.size() != 2 * kernel.size() || strides.size() != kernel.size()) return Edited();
  const Value* share = nullptr;
  for (int i = 0; i < kernel.size(); ++i) {
    const Value* size = b.Plus(b.Size(x, 2 + i), b.Int(pads[i] + pads[i + kernel.size()]));
    if (strides[i] == 1 || b.fact(size).Scalar().lower() >= kernel[i]) continue;
    const Value* covered = b("Min", {b.Cast(size, b.dtype(x)), b.Like(kernel[i], x)});
    const Value* part = b("Div", {covered, b.Like(kernel[i], x)});
    share = share ? b("Mul", {share, part}) : part;
  }
  if (!share) return Edited();
  const bool upwards = d.op.opset() < 19;
  d.Become("AveragePool", upwards ? 19 : 18);
  return ValueList{b(upwards ? "Mul" : "Div", {b.Make(d)[0], share})};
}

using Step = StatusOr<ValueList> (*)(Draft&, Builder&);

template <Expander kExpand>
StatusOr<ValueList> Spelling(Draft& d, Builder& b) {
  return kExpand(d, b);
}

// Those of one opset apply in this order, and then its moves.
struct Change {
  std::string_view ops;
  int since;
  Step down;
  Step up = nullptr;
};

constexpr Change kChanges[] = {
    {"Max Mean Min Sum", 8, RefuseBroadcasting},
    {"Dropout", 10, DropoutMask, DropoutMask},
    {"Resize Upsample", 10, ResizeToUpsample, UpsampleToResize},
    {"Slice", 10, SliceDown},
    {"ArgMax ArgMin Compress Concat Flatten Gather Hardmax LogSoftmax OneHot ReduceSum "
     "ScatterElements Slice Softmax Split Squeeze TopK Unsqueeze",
     11, CountAxesFromTheFront},
    {kReductions, 11, CountAxesFromTheFront},
    {"Clip", 11, ClipDown},
    {"DepthToSpace", 11, DepthToSpaceDown},
    {"Gemm", 11, GemmDown},
    {"Resize", 11, DropResizeModes, AddResizeModes},
    {"Scatter ScatterElements", 11, RenameScatter, RenameScatter},
    {"Dropout", 12, DropoutDown},
    {"Einsum", 12, Spelling<SpellEinsum>},
    {"DequantizeLinear QuantizeLinear", 13, SimplifyQuantization},
    {"Hardmax LogSoftmax Softmax", 13, SoftmaxDown, SoftmaxUp},
    {"ReduceSum", 13, ReduceDown},
    {"Resize", 13, FillResizeInputs, OmitEmptyResizeInputs},
    {"Split", 13, SplitIntoSlices},
    {"BatchNormalization", 14, Statistics, Statistics},
    {"Reshape", 14, ReshapeDown},
    {"Trilu", 14, Spelling<SpellTrilu>},
    {"Shape", 15, ShapeDown},
    {"RoiAlign", 16, RoiAlignDown, RoiAlignUp},
    {"LayerNormalization", 17, Spelling<SpellLayerNormalization>},
    {"GroupNormalization", 18, Spelling<SpellGroupNormalization>},
    {"Pad", 18, PadAxesDown},
    {kReductions, 18, ReduceDown},
    {"Resize", 18, DropResizeAxes},
    {"ScatterElements ScatterND", 18, ScatterDown},
    {"Split", 18, SplitDown, SplitUp},
    {"AveragePool", 19, CountOverhang, CountOverhang},
    {"DequantizeLinear QuantizeLinear", 19, SimplifyQuantization},
    {"Pad", 19, PadModeDown},
    {"Resize", 19, RefuseSymmetricResize},
    {"DFT", 20, FourierAxis, FourierAxis},
    {"GridSample", 20, RenameSamplingMode, RenameSamplingMode},
    {"DequantizeLinear QuantizeLinear", 21, SimplifyQuantization},
    {"GroupNormalization", 21, Spelling<SpellGroupNormalization>, GroupNormalizationUp},
    {"Attention", 23, Spelling<SpellAttention>},
    {"DequantizeLinear QuantizeLinear", 23, SimplifyQuantization},
    {"RMSNormalization", 23, Spelling<SpellLayerNormalization>},
    {"RotaryEmbedding", 23, Spelling<SpellRotaryEmbedding>},
    {"Attention", 24, PadAttentionMask, StretchAttentionMask},
    {"Attention", 25, DropAttentionWindows},
    {"Mod", 28, ModDown},
    {"HammingWindow", 29, HammingDown, HammingUp},
    {"MeanVarianceNormalization", 29, nullptr, VarianceUp},
    {"ScatterElements ScatterND", 29, ScatterDown},
};

}  // namespace

StatusOr<ValueList> CrossOpset(Draft& draft, int since, bool upwards, Builder& b) {
  for (const Change& change : kChanges) {
    const auto step = upwards ? change.up : change.down;
    if (change.since != since || !step || !IsAmong(draft.op.type(), change.ops)) continue;
    ASSIGN_OR_RETURN(ValueList spelled, step(draft, b));
    if (!spelled.empty()) return spelled;
  }
  for (const Move& move : kMoves) {
    if (move.since != since || !IsAmong(draft.op.type(), move.ops)) continue;
    if (upwards) {
      ToInput(move, draft, b);
    } else {
      RETURN_IF_ERROR(ToAttribute(move, draft, b));
    }
  }
  return Edited();
}

}  // namespace tenon::core
