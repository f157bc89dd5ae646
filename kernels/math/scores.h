// What ai.onnx.ml's classifiers and regressors share: rows of features in, rows of scores out.
#pragma once

#include "kernels/base/kernel.h"

namespace tenon::core {

// The first input as a matrix of `dtype`, where a vector is one row.
StatusOr<Tensor> FeatureRows(const KernelContext& c, DType dtype);

// The numbers are those of TreeEnsemble's attribute.
enum class PostTransform : uint8_t { kNone, kSoftmax, kLogistic, kSoftmaxZero, kProbit };

StatusOr<PostTransform> ReadPostTransform(const Op& op);

// In place, on one row of scores.
void Apply(PostTransform transform, absl::Span<float> scores);
void Apply(PostTransform transform, absl::Span<double> scores);

// What onnxruntime makes of `transform` where a row has a single score.
inline PostTransform ForOneScore(PostTransform transform) {
  return transform == PostTransform::kProbit ? transform : PostTransform::kNone;
}

// Fills the two scores of a binary classifier from that of its second class, which is a probability
// or else a margin.
void SpreadOverTwoClasses(float score, bool is_probability, PostTransform transform, float* scores);

}  // namespace tenon::core
