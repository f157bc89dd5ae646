// The invariant checker.
#pragma once

#include <optional>

#include "transformers/checker/violation.h"
#include "transformers/checker/witness.h"
#include "transformers/transaction.h"

namespace tenon::core {

enum class CheckMode : uint8_t {
  kOff,
  kTouched,  // each rewrite, where it touched the graph and the facts
  kFull,     // also the whole model, inferred from scratch, after each transformer
  kNumeric,  // as kTouched, and each rewrite is also run; see NumericChecker
};

inline constexpr std::string_view kCheckModeNames[] = {"off", "touched", "full", "numeric"};

class Checker {
 public:
  // Must see the model before any rewrite.
  Checker(const Inference& inference, CheckMode mode);

  // Finishes the transaction's edits, updates the facts, and judges the result. The caller commits
  // or rolls back.
  std::optional<Violation> Settle(Transaction& transaction) const;

 private:
  std::optional<Violation> CheckFacts(const Transaction& transaction) const;

  std::optional<WitnessFinder> finder_;  // unless checking is off
};

// Checks the whole structure, and that every fact is what inference from scratch finds.
std::optional<Violation> CheckFromScratch(const Inference& inference);

}  // namespace tenon::core
