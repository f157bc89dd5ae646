// Runs models on random inputs, and compares results.
#pragma once

#include <random>
#include <vector>

#include "runtime/checking/compare_models.h"
#include "runtime/session.h"
#include "tests/support/models.h"

namespace tenon::core::test {

using Random = std::mt19937;

// Floats in [-1, 1], and integers that are 0 or 1.
Tensor RandomTensor(DType dtype, const Shape& shape, Random& random);

// For the inputs with no default. Dims get small sizes, 0 among them, that meet the constraints.
// Nothing if no such sizes turn up.
std::optional<std::vector<NamedDatum>> RandomInputs(const Inference& inference, Random& random);

// One thread, and every value compared with its fact. Unless `check_shapes`, it is the executor
// that users get, which takes sizes from the facts instead of computing them.
SessionOptions CheckedOptions(Level level, bool check_shapes = true);

StatusOr<Agreement> CompareSessions(const Session& reference,
                                    absl::Span<const Session* const> others,
                                    const ComparisonOptions& options = {});

// The same type and shape, and elements within `tolerance` of the largest expected one.
testing::AssertionResult IsClose(const Datum& actual, const Datum& expected,
                                 double tolerance = 1e-5);

}  // namespace tenon::core::test
