// The invariant checker.
#pragma once

#include <optional>

#include "transformers/checker/requirements.h"
#include "transformers/checker/violation.h"
#include "transformers/rewriting/transaction.h"

namespace tenon::core {

class Checker {
 public:
  // Must see the model before any rewrite.
  Checker(const Inference& inference, Check mode);

  // Finishes the transaction's edits, updates the facts, and judges the result. The caller commits
  // or rolls back.
  std::optional<Violation> Settle(Transaction& transaction) const;

  // Not if checking is off.
  const Requirements& requirements() const { return *requirements_; }

 private:
  std::optional<Violation> CheckFacts(const Transaction& transaction) const;

  std::optional<Requirements> requirements_;  // unless checking is off
};

// Checks the whole structure, and that every fact is what inference from scratch finds.
std::optional<Violation> CheckFromScratch(const Inference& inference);

}  // namespace tenon::core
