#include "runtime/input_values.h"

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "graph/base/name_lookup.h"
#include "kernels/base/convert.h"

namespace tenon::core {
namespace {

StatusOr<Tensor> ParseNumbers(const Tensor& texts) {
  std::vector<int64_t> integers;
  std::vector<double> reals;
  for (std::string_view text : texts.values<std::string_view>()) {
    if (absl::EqualsIgnoreCase(text, "true")) text = "1";
    if (absl::EqualsIgnoreCase(text, "false")) text = "0";
    if (!absl::SimpleAtod(text, &reals.emplace_back()))
      return Invalid("'", text, "' is not a number");
    if (int64_t integer = 0; absl::SimpleAtoi(text, &integer)) integers.push_back(integer);
  }
  return integers.size() == reals.size() ? Tensor::Of<int64_t>(texts.shape(), integers)
                                         : Tensor::Of<double>(texts.shape(), reals);
}

StatusOr<Tensor> FitElements(Tensor value, DType dtype) {
  if (value.dtype() == dtype) return value;
  if (value.dtype() == DType::kString) {
    ASSIGN_OR_RETURN(value, ParseNumbers(value));
  }
  ASSIGN_OR_RETURN(Tensor converted, Convert(value, dtype));
  if (IsFloat(dtype) || dtype == DType::kString) return converted;
  ASSIGN_OR_RETURN(const Tensor given, Convert(value, DType::kDouble));
  ASSIGN_OR_RETURN(const Tensor kept, Convert(converted, DType::kDouble));
  for (int64_t i = 0; i < given.size(); ++i) {
    const double element = given.data<double>()[i];
    if (element != kept.data<double>()[i]) return Invalid(dtype, " cannot hold ", element);
  }
  return converted;
}

// A list of elements fills the last open dim.
StatusOr<Tensor> FitShape(const Tensor& value, const std::vector<TypeDim>& declared) {
  Shape shape = value.shape();
  if (value.rank() <= 1) {
    shape.clear();
    int64_t fixed = 1;
    int open = -1;
    for (const TypeDim& dim : declared) {
      if (dim.size < 0) open = std::ssize(shape);
      fixed *= shape.emplace_back(dim.size < 0 ? 1 : dim.size);
    }
    if (open >= 0 && fixed > 0) fixed *= shape[open] = value.size() / fixed;
    if (fixed != value.size()) return Invalid("the number of elements given is ", value.size());
  }
  const auto fits = [](const TypeDim& dim, int64_t size) {
    return dim.size < 0 || dim.size == size;
  };
  if (!absl::c_equal(declared, shape, fits))
    return Invalid("the shape given is ", ToString(value.shape()));
  return value.Reshaped(shape);
}

StatusOr<Tensor> Fit(const Tensor& value, const Type& type) {
  if (type.kind != Kind::kTensor || type.optional) return Invalid("only a tensor can be set");
  ASSIGN_OR_RETURN(Tensor converted, FitElements(value, type.dtype));
  return type.shape ? FitShape(converted, *type.shape) : converted;
}

}  // namespace

Status FitValues(const Graph& graph, InputOverrides& overrides) {
  for (auto& [name, value] : overrides.values) {
    ASSIGN_OR_RETURN(const Value* const* input,
                     FindByName("input", name, graph.inputs(), &Value::name));
    const Type& type = (*input)->declaration()->type;
    ASSIGN_OR_RETURN(value, Within(absl::StrCat("the input '", name, "' is ", ToString(type)),
                                   Fit(value, type)));
  }
  return OkStatus();
}

}  // namespace tenon::core
