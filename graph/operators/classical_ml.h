// The sizes and labels of ai.onnx.ml's operators.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "graph/ir/op.h"

namespace tenon::core {

// The attribute's strings if it has any, or else the numbers of the other. They may be none.
inline Tensor Labels(const Op& op, std::string_view strings, std::string_view numbers) {
  const absl::Span<const std::string> words = op.List<std::string>(strings);
  return words.empty() ? Tensor::Vector(op.List<int64_t>(numbers))
                       : Tensor::OfStrings({std::ssize(words)}, words);
}

// Of a classifier or a ZipMap.
inline Tensor ClassLabels(const Op& op) {
  return Labels(op, "classlabels_strings",
                op.Has("classlabels_ints") ? "classlabels_ints" : "classlabels_int64s");
}

// The columns of a classifier's second output.
inline int64_t CountScores(const Op& op, int64_t classes) {
  if (op.type() == "LinearClassifier") {
    // One score may stand for two classes.
    const int64_t scores = std::ssize(op.List<float>("intercepts"));
    return scores == 0 || (scores == 1 && classes == 2) ? classes : scores;
  }
  const bool has_vectors = std::ranges::any_of(op.List<int64_t>("vectors_per_class"),
                                               [](int64_t count) { return count > 0; });
  // With no probabilities, a support vector machine scores each pair of classes.
  if (has_vectors && op.List<float>("prob_a").empty())
    return std::max<int64_t>(classes * (classes - 1) / 2, 2);
  return classes;
}

// The columns of a regressor's output.
inline int64_t CountTargets(const Op& op) {
  return op.Int(op.type() == "LinearRegressor" ? "targets" : "n_targets", 1);
}

inline StatusOr<DType> CastMapType(const Op& op) {
  const std::string_view name = op.String("cast_to", "TO_FLOAT");
  if (name == "TO_FLOAT") return DType::kFloat;
  if (name == "TO_INT64") return DType::kInt64;
  if (name == "TO_STRING") return DType::kString;
  return Invalid("cast_to is '", name, "', and must be one of TO_FLOAT, TO_INT64, TO_STRING");
}

// LabelEncoder's "keys" or "values", from whichever attribute holds them.
inline StatusOr<Tensor> EncoderColumn(const Op& op, std::string_view role) {
  const auto holds_them = [&](const Attribute& given) { return given.name.starts_with(role); };
  if (std::ranges::count_if(op.attributes(), holds_them) > 1)
    return Invalid("it has several lists of ", role);
  if (const auto* words = op.Find<std::vector<std::string>>(absl::StrCat(role, "_strings")))
    return Tensor::OfStrings({std::ssize(*words)}, *words);
  for (const std::string_view suffix : {"_tensor", "_int64s", "_floats"}) {
    Tensor column = op.AsTensor(absl::StrCat(role, suffix));
    if (BitWidth(column.dtype()) >= 8) return column;
  }
  return Invalid("it has no ", role);
}

}  // namespace tenon::core
