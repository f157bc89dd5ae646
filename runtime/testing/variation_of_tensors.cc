// Changes of sizes, ranks, element types, constants and attributes.
#include <numeric>

#include "absl/algorithm/container.h"
#include "absl/strings/str_split.h"
#include "graph/ir/signature.h"
#include "kernels/base/convert.h"
#include "runtime/testing/variation.h"

namespace tenon::core {
namespace {

constexpr int64_t kMaxElements = 1 << 16;
constexpr int64_t kMaxListLength = 16;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr DType kTypes[] = {DType::kFloat, DType::kDouble, DType::kFloat16,
                            DType::kInt8,  DType::kUint8,  DType::kInt32,
                            DType::kInt64, DType::kUint32, DType::kBool};

// ONNX's schemas list these only in prose.
constexpr std::pair<std::string_view, std::string_view> kWords[] = {
    {"approximate", "none tanh"},
    {"auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER"},
    {"coordinate_transformation_mode", "half_pixel pytorch_half_pixel align_corners asymmetric"},
    {"direction", "forward reverse bidirectional LEFT RIGHT"},
    {"keep_aspect_ratio_policy", "stretch not_larger not_smaller"},
    {"mode", "constant reflect edge wrap nearest linear cubic DCR CRD avg max"},
    {"nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil"},
    {"padding_mode", "zeros border reflection"},
    {"reduction", "none add mul max min sum mean"},
};

// Sizes, axes or the like.
bool IsList(const Value& value) {
  const Tensor* tensor = value.is_constant() ? value.tensor().get() : nullptr;
  return tensor && tensor->dtype() == DType::kInt64 && tensor->rank() == 1 &&
         tensor->size() <= kMaxListLength;
}

int RankOf(const Type& type) { return type.shape ? static_cast<int>(type.shape->size()) : 0; }

// These give no tensor if there can be none.

Tensor Converted(const Tensor& tensor, DType dtype) {
  return Convert(tensor, dtype).value_or(Tensor());
}

// Repeats the elements, or leaves some out. A named dim gets a size.
Tensor Refilled(const Tensor& tensor, const Type& type) {
  Shape shape;
  for (const TypeDim& dim : *type.shape) shape.push_back(dim.size < 0 ? 3 : dim.size);
  const int64_t size = ByteSize(DType::kUint8, shape).value_or(INT64_MAX);
  if (shape == tensor.shape()) return Converted(tensor, type.dtype);
  if (size > std::max(kMaxElements, tensor.size())) return {};
  // Either type has eight bytes to an element.
  const DType wide = IsInteger(tensor.dtype()) ? DType::kInt64 : DType::kDouble;
  const Tensor from = Converted(tensor, wide);
  if (!from) return {};
  std::vector<int64_t> bits(size);
  for (int64_t i = 0; i < size && from.size() > 0; ++i)
    std::memcpy(&bits[i], from.data() + sizeof(int64_t) * (i % from.size()), sizeof(int64_t));
  const StatusOr<Tensor> filled = Tensor(wide, shape, bits.data(), nullptr).Clone();
  return filled.ok() ? Converted(*filled, type.dtype) : Tensor();
}

// For a list with an entry or two for each axis, or for each but the first two, as pads are.
void FollowAxis(int rank, int axis, bool is_added, bool is_permutation, Ints& list) {
  if (is_permutation && list.size() == rank) {
    if (!is_added) list.erase(std::remove(list.begin(), list.end(), axis), list.end());
    for (int64_t& entry : list) entry += entry < axis ? 0 : is_added ? 1 : -1;
    if (is_added) list.insert(list.begin() + axis, axis);
    return;
  }
  for (const int skipped : {0, 2}) {
    const int length = rank - skipped;
    if (length < 1 || axis < skipped || (list.size() != length && list.size() != 2 * length))
      continue;
    for (int64_t start = std::ssize(list) - length; start >= 0; start -= length) {
      auto* const at = list.begin() + start + (axis - skipped);
      is_added ? list.insert(at, int64_t{axis < rank ? at[0] : at[-1]}) : list.erase(at);
    }
    return;
  }
}

}  // namespace

void Variation::VarySize() {
  const std::vector<const Value*> sources = Sources();
  if (sources.empty()) return;
  const Value* chosen = chooser_.Among(sources);
  const Type chosen_type = TypeOf(chosen);
  if (IsList(*chosen) || chosen_type.shape->empty()) return;
  const int chosen_axis = chooser_.Below(chosen_type.shape->size());
  const TypeDim before = (*chosen_type.shape)[chosen_axis];
  const TypeDim after = !chosen->is_constant() && chooser_.OneIn(3)
                            ? TypeDim{-1, chooser_.Among({"N", "M", "K"})}
                            : TypeDim{chooser_.Among<int64_t>({0, 1, 1, 2, 2, 3, 4, 5, 7, 8, 16, 33,
                                                               std::abs(before.size) + 1,
                                                               std::abs(before.size) / 2})};
  const bool everywhere = !chooser_.OneIn(3);
  for (const Value* source : sources) {
    if (IsList(*source) || (after.size < 0 && source->is_constant())) continue;
    Type type = TypeOf(source);
    for (int axis = 0; axis < RankOf(type); ++axis) {
      TypeDim& dim = (*type.shape)[axis];
      if (everywhere ? dim == before : source == chosen && axis == chosen_axis) dim = after;
    }
    Retype(*source, type);
  }
  if (before.size > 0 && chooser_.OneIn(2)) {
    EditLists([&](std::string_view attribute, Ints& list) {
      if (attribute != "perm") absl::c_replace(list, before.size, after.size);
    });
  }
}

void Variation::VaryRank() {
  const std::vector<const Value*> sources = Sources();
  if (sources.empty()) return;
  const int rank = RankOf(TypeOf(chooser_.Among(sources)));
  const bool adds = rank == 0 || (rank < 5 && chooser_.OneIn(2));
  const int axis = chooser_.OneIn(2) ? 0 : chooser_.Below(adds ? rank + 1 : rank);
  const TypeDim added{chooser_.Among({1, 2, 3})};
  const bool changes_constants = chooser_.OneIn(2);
  for (const Value* source : sources) {
    Type type = TypeOf(source);
    if (RankOf(type) != rank || IsList(*source) || (source->is_constant() && !changes_constants))
      continue;
    const auto at = type.shape->begin() + axis;
    adds ? type.shape->insert(at, added) : type.shape->erase(at);
    Retype(*source, type);
  }
  EditLists([&](std::string_view attribute, Ints& list) {
    if (!chooser_.OneIn(4)) FollowAxis(rank, axis, adds, attribute == "perm", list);
  });
}

void Variation::VaryBroadcasting() {
  const Node* node = ChooseNode();
  const Value* value = ChooseInput(node);
  if (!absl::c_linear_search(Sources(), value) || IsList(*value)) return;
  // It gets the trailing dims of an operand or of the result, some of them as 1, or one more.
  Type type = TypeOf(value);
  const Type other = TypeOf(chooser_.OneIn(2) ? ChooseInput(node) : node->output(0));
  std::vector<TypeDim> dims = other.shape.value_or(*type.shape);
  if (chooser_.OneIn(4)) {
    dims.insert(dims.begin(), TypeDim{chooser_.Among({1, 1, 2})});
  } else if (chooser_.OneIn(2)) {
    dims.erase(dims.begin(), dims.begin() + chooser_.Below(dims.size() + 1));
  }
  const int rarity = chooser_.Among({1, 2, 2, 8});
  for (TypeDim& dim : dims) {
    if (chooser_.OneIn(rarity)) dim = {1};
  }
  type.shape = std::move(dims);
  Retype(*value, type);
}

void Variation::VaryElementType() {
  const std::vector<const Value*> sources = Sources();
  if (sources.empty()) return;
  const Value* chosen = chooser_.Among(sources);
  const DType before = TypeOf(chosen).dtype;
  const DType after = chooser_.Among(kTypes);
  const bool changes_lists = IsList(*chosen) || chooser_.OneIn(2);
  for (const Value* source : sources) {
    Type type = TypeOf(source);
    if (std::exchange(type.dtype, after) == before && (changes_lists || !IsList(*source)))
      Retype(*source, type);
  }
  for (const Node* node : Nodes()) {
    Attributes attributes = node->op().attributes();
    for (Attribute& attribute : attributes) {
      const auto* tensor = std::get_if<Tensor>(&attribute.value);
      if (tensor && tensor->dtype() == before && Converted(*tensor, after)) {
        attribute.value = Converted(*tensor, after);
      } else if (attribute.name == "to" && node->op().Int("to", 0) == static_cast<int>(before)) {
        attribute.value = static_cast<int64_t>(after);
      }
    }
    if (attributes != node->op().attributes())
      Remake(*node, node->op().name(), attributes, node->inputs(), node->num_outputs());
  }
}

void Variation::VaryConstant() {
  const Node* node = ChooseNode();
  const Value* value = ChooseInput(node);
  if (!value || !value->is_constant()) return;
  const Tensor& tensor = *value->tensor();
  const int rank = RankOf(TypeOf(node->input(0)));
  if (IsList(*value))
    return Replace(*value, Tensor::Vector<int64_t>(OtherList(tensor.ToInts(), rank)));
  if (tensor.size() == 0) return;
  const auto vary = [&]<class T>(DType wide, const auto& other) {
    const Tensor converted = Converted(tensor, wide);
    if (!converted) return;
    std::vector<T> elements(converted.values<T>().begin(), converted.values<T>().end());
    T& one = elements[chooser_.Below(elements.size())];
    one = other(one);
    if (chooser_.OneIn(3)) {
      absl::c_fill(elements, T{one});
    } else if (chooser_.OneIn(3)) {
      for (T& element : elements) element = static_cast<T>(chooser_.Below(7) - 2);
    }
    Replace(*value, Converted(Tensor::Of<T>(tensor.shape(), elements), tensor.dtype()));
  };
  if (IsFloat(tensor.dtype())) {
    vary.operator()<double>(DType::kDouble, [&](double x) {
      return chooser_.OneIn(12) ? chooser_.Among({kInfinity, -kInfinity}) : OtherFloat(x);
    });
  } else {
    vary.operator()<int64_t>(DType::kInt64, [&](int64_t x) { return OtherInteger(x, rank); });
  }
}

void Variation::VaryAttribute() {
  const Node* node = ChooseNode();
  const Attributes known = node ? ListAttributes(node->op()) : Attributes();
  if (!node || (known.empty() && node->op().attributes().empty())) return;
  Attributes attributes = node->op().attributes();
  Attribute chosen = chooser_.Among(
      attributes.empty() || (!known.empty() && chooser_.OneIn(2)) ? known : attributes);
  if (auto value = node->op().ValueOrDefault(chosen.name); value.index() != 0)
    chosen.value = std::move(value);
  const int rank = RankOf(TypeOf(node->input(0)));
  if (auto* integer = std::get_if<int64_t>(&chosen.value)) {
    *integer = chosen.name == "to" ? static_cast<int64_t>(chooser_.Among(kTypes))
               : chooser_.OneIn(2) ? static_cast<int64_t>(*integer == 0)
                                   : std::clamp<int64_t>(OtherInteger(*integer, rank), -64, 64);
  } else if (auto* number = std::get_if<float>(&chosen.value)) {
    *number = static_cast<float>(OtherFloat(*number));
  } else if (auto* list = std::get_if<Ints>(&chosen.value)) {
    *list = OtherList(*list, rank);
    for (int64_t& entry : *list) entry = std::clamp<int64_t>(entry, -64, 64);
  } else if (auto* numbers = std::get_if<std::vector<float>>(&chosen.value)) {
    for (float& entry : *numbers) entry = static_cast<float>(OtherFloat(entry));
  } else if (const auto* words =
                 absl::c_find_if(kWords, [&](auto& w) { return w.first == chosen.name; });
             words != std::end(kWords)) {
    chosen.value = chooser_.Among(std::vector<std::string>(absl::StrSplit(words->second, ' ')));
  }
  const bool was_given =
      std::erase_if(attributes, [&](auto& a) { return a.name == chosen.name; }) > 0;
  if (!was_given || !chooser_.OneIn(4)) attributes.push_back(std::move(chosen));
  Remake(*node, node->op().name(), std::move(attributes), node->inputs(), node->num_outputs());
}

void Variation::VaryLists() {
  constexpr int kMaxInputs = 6;
  const Node* node = ChooseNode();
  const Schema* schema = node ? node->op().schema() : nullptr;
  if (!schema || schema->max_inputs > kMaxInputs) return;
  std::vector<const Value*> inputs = node->inputs();
  inputs.resize(schema->max_inputs);
  size_t length = 1;
  for (size_t i = 1; i < inputs.size(); ++i) {
    const Schema::Parameter& parameter = schema->input(i);
    const bool takes_list = parameter.Allows(Kind::kTensor, false, DType::kInt64) &&
                            !parameter.Allows(Kind::kTensor, false, DType::kFloat);
    if (inputs[i] ? !IsList(*inputs[i]) : !takes_list || chooser_.OneIn(5)) continue;
    if (inputs[i]) length = inputs[i]->tensor()->size();
    Ints list(length);
    constexpr int64_t kEntries[] = {0, -1, 1, 2, -1, INT64_MAX, INT64_MIN};
    for (int64_t& entry : list)
      entry = kEntries[chooser_.Below(parameter.name == "axes" ? 3 : std::size(kEntries))];
    inputs[i] = editor_.AddConstant(model_.graph(), parameter.name, Tensor::Vector<int64_t>(list));
  }
  while (!inputs.empty() && !inputs.back()) inputs.pop_back();
  Remake(*node, node->op().name(), node->op().attributes(), inputs, node->num_outputs());
}

const Value* Variation::AddConstant(const Type& type) {
  if (type.kind != Kind::kTensor || !type.shape) return nullptr;
  std::vector<double> elements(chooser_.Among({1, 7}));
  for (double& element : elements)
    element = IsFloat(type.dtype) ? OtherFloat(1) : static_cast<double>(chooser_.Below(5) - 1);
  Tensor tensor = Refilled(Tensor::Vector<double>(elements), type);
  return tensor ? editor_.AddConstant(model_.graph(), "c", std::move(tensor)) : nullptr;
}

void Variation::Retype(const Value& source, const Type& type) {
  if (type == TypeOf(&source)) return;
  const Tensor tensor = source.tensor() ? Refilled(*source.tensor(), type) : Tensor();
  if (source.is_constant()) return Replace(source, tensor);
  if (source.tensor() && !tensor) return;
  editor_.Declare(source, {source.name(), type});
  if (tensor) editor_.SetDefault(source, tensor);
}

void Variation::EditLists(absl::FunctionRef<void(std::string_view, Ints&)> edit) {
  for (const Value* source : Sources()) {
    if (!IsList(*source)) continue;
    Ints list = source->tensor()->ToInts();
    edit("", list);
    Replace(*source, Tensor::Vector<int64_t>(list));
  }
  for (const Node* node : Nodes()) {
    Attributes attributes = node->op().attributes();
    for (Attribute& attribute : attributes) {
      if (auto* list = std::get_if<Ints>(&attribute.value)) edit(attribute.name, *list);
    }
    if (attributes != node->op().attributes())
      Remake(*node, node->op().name(), attributes, node->inputs(), node->num_outputs());
  }
}

int64_t Variation::OtherInteger(int64_t value, int rank) {
  const int64_t near = std::clamp<int64_t>(value, -kMaxElements, kMaxElements);
  if (chooser_.OneIn(12)) return chooser_.Among<int64_t>({INT64_MAX, INT64_MIN, 100, -100, 255});
  return chooser_.Among<int64_t>({0, 0, 1, 1, -1, -1, 2, -2, 3, 4, near + 1, near - 1, -near,
                                  2 * near, near < 0 ? near + rank : near - rank});
}

double Variation::OtherFloat(double value) {
  return chooser_.Among<double>(
      {0, 1, -1, 0.5, 2, 3, 6, 20, 1e-12, 1e-3, -value, value * 1.01, value * 10, value / 10});
}

Ints Variation::OtherList(Ints list, int rank) {
  if (list.empty() || chooser_.OneIn(6)) {
    // Something like a permutation, some axes, strides or pads.
    const int spatial = std::max(rank - 2, 1);
    list.resize(chooser_.Among({1, 1, rank, rank, spatial, spatial, 2 * spatial, 2 * rank}));
    std::iota(list.begin(), list.end(), 0);
    if (chooser_.OneIn(2)) {
      for (int64_t& entry : list) entry = chooser_.Among({0, 1, 1, 2});
    }
  }
  if (list.empty()) return list;
  auto* const at = list.begin() + chooser_.Below(list.size());
  switch (chooser_.Below(8)) {
    case 0:
      list.erase(at);
      break;
    case 1:
      list.insert(at, OtherInteger(*at, rank));
      break;
    case 2:
    case 3:
      std::swap(*at, list[chooser_.Below(list.size())]);
      break;
    default:
      *at = OtherInteger(*at, rank);
  }
  return list;
}

}  // namespace tenon::core
