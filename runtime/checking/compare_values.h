// Whether two computations gave the same results, but for rounding.
#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "runtime/checking/rounding_noise.h"
#include "runtime/execution/run_options.h"

namespace tenon::core {

// What is allowed beyond rounding.
struct Tolerance {
  // With neither, floats must be equal.
  static Tolerance ForModels(double relative, double declared = 0) {
    return {relative, declared, /*allows_chaos=*/true, relative > 0 || declared > 0};
  }

  // Times the expected element, or the typical element of its tensor if that is larger.
  double relative = 0;
  // As Rewriter::DeclareTolerance describes it.
  double declared = 0;
  // For whole models, in which one flipped tie or quantization step moves many elements. If noise
  // makes as many elements jump as differ, and as far, the differences are taken for such jumps.
  bool allows_chaos = false;
  bool allows_rounding = true;
};

// Where an infinity among the expected results can have come from.
enum class Infinities : uint8_t { kOverflow, kConstants, kInputs };

// One side of a comparison. It runs again under noise only if elements differ.
struct Computation {
  const StatusOr<DatumList>& results;
  absl::FunctionRef<StatusOr<DatumList>(RoundingNoise&)> rerun;
};

struct Comparison {
  bool differs() const { return !problem.empty(); }

  int output = 0;
  std::string problem;  // meant to follow the output's name: "is float[2], not float[3]"
  // Whether some element agreed that is not NaN.
  bool tested = false;
};

// Compares element by element, so a large element never excuses a small one. `expected` must have
// succeeded. Where it is NaN or has overflowed, anything will do. A result whose shape changes
// under noise rests on a near tie, and is left out.
Comparison Compare(const Computation& expected, const Computation& actual,
                   const Tolerance& tolerance, absl::FunctionRef<Infinities()> find_infinities);

// For two values that cannot be computed again under noise.
Comparison CompareOnce(const Datum& expected, const Datum& actual, const Tolerance& tolerance);

bool HoldsInfinity(const Datum& datum);
bool HoldsFiniteElement(const Datum& datum);

}  // namespace tenon::core
