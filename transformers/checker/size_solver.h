// Finds sizes at which conditions hold, and those at which an expression changes course.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "graph/tensor/tensor.h"
#include "inference/algebra/condition.h"

namespace tenon::core {

using Symbols = absl::InlinedVector<const Symbol*, 8>;

// Adds those that are not there yet.
void AddSymbols(const Dim& dim, Symbols& symbols);

// Values for some symbols.
class Sample {
 public:
  // To the nearest value that the symbol may have.
  void Set(const Symbol& symbol, int64_t value);
  std::optional<int64_t> operator()(const Symbol& symbol) const;
  // Without the opaque symbols.
  Sample OfInputs() const;
  // "N = 3, T = 5"
  std::string ToString() const;

 private:
  absl::InlinedVector<std::pair<const Symbol*, int64_t>, 8> values_;
};

struct SizePreference {
  // Each input dim starts from `size` plus up to `spread`, and each opaque symbol from `size`.
  int64_t size = 3;
  int64_t spread = 2;
  // What the dims should be at least. If that cannot be had, less will do.
  int64_t least = 2;
  uint32_t seed = 0;
  Sample fixed;
};

// Values for the symbols of `dims`, at which no dim is negative and the conditions hold. It is a
// local search, which may miss a solution. A condition on another opaque symbol is taken to hold.
std::optional<Sample> SolveSizes(absl::Span<const Dim> dims, absl::Span<const Condition> conditions,
                                 const SizePreference& preference);

// The first few values of `symbol`, the others being as in `sample`, at which a quotient in `dim`
// steps, a remainder wraps around, or a min or a max changes sides.
Ints Breakpoints(const Dim& dim, const Symbol& symbol, Sample sample);

// Between two changes of side, each symbol's effect on `dim` repeats after this many steps. At most
// `limit`.
int64_t Period(const Dim& dim, int64_t limit);

}  // namespace tenon::core
