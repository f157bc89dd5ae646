// Reads constant inputs, and computes new constants.
#pragma once

#include <limits>
#include <optional>

#include "transformers/rewriting/rewriter.h"

namespace tenon::core {

// Null for an omitted value, for a default that can be overridden and for a weight with no data.
const Tensor* ConstantOf(const Value* value);
// The one element of a float or double constant of any rank.
std::optional<double> NumberOf(const Value* value);
bool HasOneElement(const Value* value, const Rewriter& rewriter);
// Whether input `i` of a binary operator has one element, and adds no axis to the other input.
bool IsScalarOperand(const Node& node, int i, const Rewriter& rewriter);

// The scalar that a ConstantOfShape repeats. No tensor if its attribute is not one element.
Tensor FillValue(const Node& constant_of_shape);

// Whether a changed copy of this constant may take its place in one node.
bool MayCopy(const Value* constant, const Rewriter& rewriter);

// The output of a standard operator of the model's opset. No tensor if it fails.
Tensor Computed(std::string_view op_type, absl::Span<const Tensor> inputs, Attributes attributes,
                const Rewriter& rewriter);
// What a Cast makes of it.
Tensor Converted(const Tensor& tensor, DType dtype, const Rewriter& rewriter);
// The elements of a constant of floats, float16 included. Empty for any other value.
std::vector<double> FloatsOf(const Value* value, const Rewriter& rewriter);

// The types whose weights can be recomputed with no more than the usual rounding.
inline bool IsFloatOrDouble(DType dtype) {
  return dtype == DType::kFloat || dtype == DType::kDouble;
}
// The types that operators which only move elements take in every opset.
inline bool IsClassicNumber(DType dtype) {
  return dtype == DType::kBool || dtype == DType::kFloat16 || IsFloatOrDouble(dtype) ||
         (IsInteger(dtype) && BitWidth(dtype) >= 8);
}
inline double LargestFinite(DType dtype) {
  return dtype == DType::kDouble ? std::numeric_limits<double>::max()
                                 : std::numeric_limits<float>::max();
}
// A float or double tensor. No tensor if an element would not be finite.
Tensor FiniteTensor(DType dtype, Shape shape, absl::Span<const double> values);

// A float or double tensor with each `run` elements multiplied by the next of `factors`, which
// start again when they are used up. No tensor if an element would not be finite.
Tensor Scaled(const Tensor& tensor, absl::Span<const double> factors, int64_t run);

// What a Relu or a Clip of floats limits its input to. A Clip's absent bound is the type's largest
// finite number, so it turns an infinity into that.
struct Interval {
  double low;
  double high;

  friend bool operator==(const Interval&, const Interval&) = default;
};
// Nothing unless the bounds are constant and in order.
std::optional<Interval> IntervalOf(const Node& node, const Rewriter& rewriter);

}  // namespace tenon::core
