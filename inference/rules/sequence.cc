#include "graph/operators/axes.h"
#include "graph/operators/slice.h"
#include "inference/facts/rule.h"
#include "inference/rules/support/common.h"
#include "inference/rules/support/delegation.h"

namespace tenon::core {
namespace {

// The most items whose shapes are followed one by one.
constexpr int64_t kMaxItems = 256;

// The sequence of exactly these items.
Fact SequenceOf(DType dtype, std::vector<Dims> items) {
  Fact sequence{.kind = Kind::kSequence, .dtype = dtype, .length = std::ssize(items)};
  if (!items.empty()) sequence.shape = items[0];
  for (const Dims& item : items) sequence.shape = JoinShapes(sequence.shape, item);
  if (items.size() <= kMaxItems) sequence.items = std::move(items);
  return sequence;
}

// A sequence whose items are not told apart.
Fact SequenceOf(DType dtype, std::optional<Dims> shape, const Dim& length) {
  return {.kind = Kind::kSequence, .dtype = dtype, .shape = std::move(shape), .length = length};
}

// The shape of each item, if there are few enough and all are ranked.
std::optional<std::vector<Dims>> ItemsOf(const Fact& sequence) {
  const Dim& length = sequence.length;
  if (!sequence.items.empty() || length == 0) return sequence.items;
  if (!sequence.shape || !length.is_constant() || length.offset() < 0 ||
      length.offset() > kMaxItems)
    return std::nullopt;
  return std::vector<Dims>(length.offset(), *sequence.shape);
}

Status SplitToSequence(RuleContext& c) {
  Fact& sequence = c.output(0);
  sequence.dtype = c.input(0).dtype;
  if (!c.input(0).shape) return OkStatus();
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0), c.input(0).rank()));
  Dims shape = c.shape(0);
  const Dim total = shape[axis];
  const bool keep = c.op().Flag("keepdims", true);
  if (!c.Has(1)) {
    sequence.length = total;
    return c.SetShape(CollapseAxes(shape, *ResolveAxes({axis}, c.input(0).rank()), keep));
  }
  // By the standard, keepdims means nothing beside a split. onnxruntime heeds it unless the split
  // is a list with some entry, and takes an empty list for none.
  const bool is_list = c.input(1).rank() > 0 && Product(c.shape(1)).lower() > 0;
  Dims sizes;
  shape[axis] = Dim::Unknown();
  if (c.input(1).rank() == 0) {
    const Dim chunk = c.input(1).Scalar();
    sequence.length = FloorDiv(total + chunk - 1, chunk);
    if (Mod(total, chunk) == 0) shape[axis] = chunk;
    for (int64_t i = 0; sequence.length.upper() <= kMaxItems && sequence.length.is_constant() &&
                        i < sequence.length.offset();
         ++i) {
      sizes.push_back(Min(chunk, total - chunk * i));
    }
  } else if (c.input(1).rank() == 1 && is_list) {
    sequence.length = c.shape(1)[0];
    if (sequence.length.upper() <= kMaxItems) sizes = c.input(1).Elements().value_or(Dims());
    if (!sizes.empty())
      c.Merge(total, absl::c_accumulate(sizes, Dim(0)), "the axis and the sum of its parts");
  }
  if (!keep && !is_list) return OkStatus();
  if (sizes.empty()) return c.SetShape(shape);
  std::vector<Dims> items;
  for (const Dim& size : sizes) {
    shape[axis] = size;
    items.push_back(shape);
  }
  sequence = SequenceOf(sequence.dtype, std::move(items));
  return OkStatus();
}

Status SequenceAt(RuleContext& c) {
  const Fact& sequence = c.input(0);
  const Dim position = c.input(1).Scalar();
  c.output(0) = Fact::OfTensor(sequence.dtype, sequence.shape);
  if (!position.is_constant() || sequence.items.empty()) return OkStatus();
  ASSIGN_OR_RETURN(const int64_t index,
                   ResolveIndex(position.offset(), std::ssize(sequence.items)));
  return c.SetShape(sequence.items[index]);
}

Status SequenceEmpty(RuleContext& c) {
  ASSIGN_OR_RETURN(const DType dtype, DTypeAttribute(c.op(), "dtype", DType::kFloat));
  c.output(0) = SequenceOf(dtype, {});
  return OkStatus();
}

Status SequenceConstruct(RuleContext& c) {
  DType dtype = DType::kUnknown;
  std::vector<Dims> items;
  for (int i = 0; i < c.num_inputs(); ++i) {
    if (dtype == DType::kUnknown) dtype = c.input(i).dtype;
    if (c.input(i).shape) items.push_back(c.shape(i));
  }
  c.output(0) = items.size() == c.num_inputs() ? SequenceOf(dtype, std::move(items))
                                               : SequenceOf(dtype, std::nullopt, c.num_inputs());
  return OkStatus();
}

Status SequenceInsert(RuleContext& c) {
  const Fact& sequence = c.input(0);
  const Fact& item = c.input(1);
  const DType dtype = sequence.dtype == DType::kUnknown ? item.dtype : sequence.dtype;
  if (item.dtype != dtype && item.dtype != DType::kUnknown) {
    return absl::FailedPreconditionError(
        absl::StrCat("a sequence of ", dtype, " cannot hold ", ToString(item)));
  }
  const Dim position = c.Has(2) ? c.input(2).Scalar() : sequence.length;
  std::optional<std::vector<Dims>> items = ItemsOf(sequence);
  if (!items || !item.shape || !position.is_constant()) {
    c.output(0) = SequenceOf(
        dtype, sequence.length == 0 ? item.shape : JoinShapes(sequence.shape, item.shape),
        sequence.length + 1);
    return OkStatus();
  }
  int64_t index = position.offset();
  if (index != std::ssize(*items)) {
    ASSIGN_OR_RETURN(index, ResolveIndex(index, std::ssize(*items)));
  }
  items->insert(items->begin() + index, *item.shape);
  c.output(0) = SequenceOf(dtype, *std::move(items));
  return OkStatus();
}

Status SequenceErase(RuleContext& c) {
  const Fact& sequence = c.input(0);
  c.Require({1, Condition::kAtMost, sequence.length}, "the sequence is too short");
  const Dim position = c.Has(1) ? c.input(1).Scalar() : -1;
  std::optional<std::vector<Dims>> items = ItemsOf(sequence);
  if (!items || !position.is_constant()) {
    c.output(0) = SequenceOf(sequence.dtype, sequence.shape, sequence.length - 1);
    return OkStatus();
  }
  ASSIGN_OR_RETURN(const int64_t index, ResolveIndex(position.offset(), std::ssize(*items)));
  items->erase(items->begin() + index);
  c.output(0) = SequenceOf(sequence.dtype, *std::move(items));
  return OkStatus();
}

Status SequenceLength(RuleContext& c) {
  if (c.input(0).length.is_known()) c.output(0).contents = {c.input(0).length};
  return c.SetShape(Dims());
}

Status ConcatFromSequence(RuleContext& c) {
  const Fact& sequence = c.input(0);
  c.output(0) = Fact::OfTensor(sequence.dtype);
  if (!sequence.shape && sequence.items.empty()) return OkStatus();
  const bool stacks = c.op().Flag("new_axis");
  if (!stacks && !sequence.items.empty()) {
    std::vector<Fact> items;
    for (const Dims& item : sequence.items) items.push_back(Fact::OfTensor(sequence.dtype, item));
    Operands::Inputs parts;
    for (const Fact& item : items) parts.push_back(&item);
    return ShapeAs(c, "Concat", parts);
  }
  Dims shape = sequence.items.empty() ? *sequence.shape : sequence.items[0];
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0),
                                               static_cast<int>(shape.size()) + (stacks ? 1 : 0)));
  if (!stacks) shape[axis] = shape[axis] * sequence.length;
  // Items that are all empty need not agree, and the first gives the shape.
  const bool has_elements = std::ranges::all_of(shape, [](const Dim& d) { return d.lower() >= 1; });
  for (size_t i = 1; has_elements && i < sequence.items.size(); ++i) {
    if (sequence.items[i].size() != shape.size()) return Invalid("its items differ in rank");
    for (int k = 0; k < shape.size(); ++k)
      shape[k] = c.Merge(shape[k], sequence.items[i][k], "the dims of the items");
  }
  if (stacks) shape.insert(shape.begin() + axis, sequence.length);
  return c.SetShape(shape);
}

Status Optional(RuleContext& c) {
  Fact& optional = c.output(0);
  if (c.Has(0)) {
    optional = c.input(0);
    optional.constant = nullptr;
  } else if (const auto* type = c.op().Find<Type>("type")) {
    optional = Fact::OfType(*type, [](const TypeDim&, int) { return Dim::Unknown(); });
  } else {
    return Invalid("it has neither an input nor the attribute 'type'");
  }
  optional.presence = c.Has(0) ? Presence::kPresent : Presence::kAbsent;
  return OkStatus();
}

Status OptionalHasElement(RuleContext& c) {
  const Fact& x = c.input(0);
  if (!c.Has(0) || x.presence == Presence::kAbsent) {
    c.output(0).contents = {0};
  } else if (x.kind != Kind::kUnknown && x.presence != Presence::kMaybe) {
    c.output(0).contents = {1};
  }
  return c.SetShape(Dims());
}

Status OptionalGetElement(RuleContext& c) {
  if (c.input(0).presence == Presence::kAbsent) return Invalid("its optional is empty");
  c.output(0) = c.input(0);
  c.output(0).presence = Presence::kNotOptional;
  return OkStatus();
}

constexpr Rule kRules[] = {
    {"ConcatFromSequence", 1, ConcatFromSequence, Rule::kNothing},
    {"Optional", 1, Optional, Rule::kNothing},
    {"OptionalGetElement", 1, OptionalGetElement, Rule::kNothing},
    {"OptionalHasElement", 1, OptionalHasElement, Rule::kNothing},
    {"SequenceAt", 1, SequenceAt, Rule::kNothing},
    {"SequenceConstruct", 1, SequenceConstruct, Rule::kNothing},
    {"SequenceEmpty", 1, SequenceEmpty, Rule::kNothing},
    {"SequenceErase", 1, SequenceErase, Rule::kNothing},
    {"SequenceInsert", 1, SequenceInsert, Rule::kNothing},
    {"SequenceLength", 1, SequenceLength, Rule::kNothing},
    {"SplitToSequence", 1, SplitToSequence, Rule::kNothing},
};

}  // namespace

absl::Span<const Rule> SequenceRules() { return kRules; }

}  // namespace tenon::core
