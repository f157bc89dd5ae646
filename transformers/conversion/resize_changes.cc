#include "transformers/conversion/resize_changes.h"

#include "graph/operators/channels.h"
#include "graph/operators/resize.h"

namespace tenon::core {
namespace {

enum Input : uint8_t { kX, kRoi, kScales, kSizes };

constexpr char kMapping[] = "coordinate_transformation_mode";

std::string_view MappingOf(const Draft& d) { return d.op.String(kMapping, "half_pixel"); }
bool IsNearest(const Draft& d) { return d.op.String("mode", "nearest") == "nearest"; }

bool IsEmpty(const Value* list, const Builder& b) {
  return !list || b.fact(list).StaticShape() == Shape{0};
}

// False unless they are known.
bool AllScales(const Value* scales, bool (*holds)(double), const Builder& b) {
  const Tensor known = b.Known(scales);
  return known && absl::c_all_of(known.ToDoubles(), holds);
}
bool Enlarges(double scale) { return scale >= 1; }
bool IsWhole(double scale) { return scale == std::floor(scale); }

const Value* Floats(const std::vector<float>& values, Builder& b) {
  return b.Constant(Tensor::Vector<float>(values));
}

// Null unless each size is a whole multiple of the input's.
const Value* ScalesOfSizes(const Draft& d, Builder& b) {
  const std::optional<Dims>& from = b.fact(d.inputs[kX]).shape;
  const std::optional<Dims> to = b.fact(d.inputs[kSizes]).Elements();
  if (!from || !to || from->size() != to->size()) return nullptr;
  std::vector<float> scales;
  for (size_t i = 0; i < to->size(); ++i) {
    const Dim scale = ExactQuotient((*to)[i], (*from)[i]);
    if (!scale.is_constant()) return nullptr;
    scales.push_back(static_cast<float>(scale.offset()));
  }
  return Floats(scales, b);
}

// For a draft of opset 10.
void SpellOutModes(Draft& d, const Value* scales, std::string rounding, Builder& b) {
  d.inputs = {d.inputs[kX], Floats({}, b), scales};
  d.Set(kMapping, std::string("asymmetric"));
  if (IsNearest(d)) d.Set("nearest_mode", std::move(rounding));
  d.Become("Resize", 11);
}

}  // namespace

StatusOr<ValueList> UpsampleToResize(Draft& d, Builder& b) {
  d.Become("Resize", d.op.opset());
  if (b.rewriter().opset() == 10) return ValueList();
  SpellOutModes(d, d.inputs[1], "floor", b);
  return b.Make(d);
}

StatusOr<ValueList> ResizeToUpsample(Draft& d, Builder& b) {
  if (!AllScales(d.inputs[1], Enlarges, b))
    return Unsupported("before opset 10 its scales must be constant, and at least 1");
  d.Become("Upsample", d.op.opset());
  return ValueList();
}

// Opset 10 rounds a position down where it enlarges, and up where it shrinks.
StatusOr<ValueList> AddResizeModes(Draft& d, Builder& b) {
  const Value* scales = d.inputs[1];
  if (IsNearest(d) && !AllScales(scales, Enlarges, b)) {
    Draft shrinking = d;
    SpellOutModes(shrinking, b("Min", {scales, b.Like(1, scales)}), "ceil", b);
    d.inputs[kX] = b.Make(shrinking)[0];
    scales = b("Max", {scales, b.Like(1, scales)});
  }
  SpellOutModes(d, scales, "floor", b);
  return b.Make(d);
}

StatusOr<ValueList> DropResizeModes(Draft& d, Builder& b) {
  const Value* scales = IsEmpty(d.input(kSizes), b) ? d.inputs[kScales] : ScalesOfSizes(d, b);
  const std::string_view rounding = d.op.String("nearest_mode", "round_prefer_floor");
  const bool is_asymmetric = MappingOf(d) == "asymmetric";
  const bool repeats_pixels = IsAmong(MappingOf(d), "half_pixel pytorch_half_pixel") &&
                              rounding.starts_with("round") && AllScales(scales, IsWhole, b);
  const bool is_alike = IsNearest(d) ? repeats_pixels || (is_asymmetric && rounding == "floor" &&
                                                          AllScales(scales, Enlarges, b))
                                     : is_asymmetric && d.op.String("mode", "") == "linear";
  if (!scales || !is_alike)
    return Unsupported("before opset 11 it takes only scales, and asymmetric coordinates");
  d.op = Op("", "Resize", 11, {{"mode", std::string(d.op.String("mode", "nearest"))}});
  d.inputs = {d.inputs[kX], scales};
  return ValueList();
}

StatusOr<ValueList> OmitEmptyResizeInputs(Draft& d, Builder& b) {
  if (MappingOf(d) == "tf_half_pixel_for_nn")
    return Unsupported("opset 13 has no mode 'tf_half_pixel_for_nn'");
  for (const int i : {kRoi, kScales, kSizes}) {
    if (IsEmpty(d.input(i), b)) d.SetInput(i, nullptr);
  }
  return ValueList();
}

StatusOr<ValueList> FillResizeInputs(Draft& d, Builder& b) {
  for (const int i : {kRoi, kScales}) {
    if (!d.input(i)) d.SetInput(i, Floats({}, b));
  }
  return ValueList();
}

StatusOr<ValueList> DropResizeAxes(Draft& d, Builder& b) {
  if (!d.op.Has("axes")) return ValueList();
  if (MappingOf(d) == "tf_crop_and_resize")
    return Unsupported("before opset 18 its roi must list every axis");
  ASSIGN_OR_RETURN(const int rank, b.RankOf(d.inputs[kX]));
  ASSIGN_OR_RETURN(const Ints axes, ResizedAxes(d.op, rank));
  // Of what would leave each axis as it is, and then the node's own list.
  Ints places = AllAxes(rank);
  for (int64_t i = 0; i < axes.size(); ++i) places[axes[i]] = rank + i;
  const int list = IsEmpty(d.input(kSizes), b) ? kScales : kSizes;
  const Value* unchanged =
      list == kSizes ? b("Shape", {d.inputs[kX]}) : Floats(std::vector<float>(rank, 1), b);
  d.inputs[list] = b("Gather", {b.Concat({unchanged, d.inputs[list]}, 0), b.List(places)});
  d.SetInput(kRoi, nullptr);
  d.Drop("axes");
  return ValueList();
}

StatusOr<ValueList> RefuseSymmetricResize(Draft& d, Builder& /*b*/) {
  if (MappingOf(d) != "half_pixel_symmetric") return ValueList();
  return Unsupported("before opset 19 there is no mode 'half_pixel_symmetric'");
}

}  // namespace tenon::core
