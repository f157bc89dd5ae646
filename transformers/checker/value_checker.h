// How the pipeline has values checked, without depending on the kernels that compute them.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "transformers/checker/requirements.h"
#include "transformers/checker/violation.h"
#include "transformers/rewriting/transaction.h"
#include "transformers/rewriting/transformer.h"

namespace tenon::core {

// A built-in transformer has been through the thorough test in tenon's own tests, so by default it
// gets the quick one.
enum class Effort : uint8_t { kQuick, kThorough };

struct ValueVerdict {
  enum Kind : uint8_t {
    kValidated,     // the replacements are provably equal, or were run and agreed
    kNotValidated,  // nothing could be tested
    kDoubted,       // they differ on data that no input of the model was found to give
    kRefuted,       // they differ on an input of the model
  };

  Kind kind;
  std::string reason;                  // of kNotValidated and kDoubted
  std::optional<Violation> violation;  // of kRefuted
};

class ValueChecker {
 public:
  virtual ~ValueChecker() = default;

  // For a transaction that Checker::Settle has passed.
  virtual ValueVerdict Check(const Transaction& transaction, const Transformer& transformer,
                             const Requirements& requirements, Effort effort) = 0;

  // For a violation that was found without running, before its transaction is rolled back.
  virtual std::shared_ptr<const Reproducer> Reproduce(const Violation& violation,
                                                      const Transaction& transaction,
                                                      const Node& root) const = 0;

  // Runs the whole model and the original, and says how they differ, if they do. With
  // `only_latest`, it tries just the input on which they last differed. The error is
  // kInvalidArgument if real inputs are at fault.
  virtual StatusOr<std::string> CompareWithOriginal(double tolerance, bool only_latest) = 0;
};

}  // namespace tenon::core
