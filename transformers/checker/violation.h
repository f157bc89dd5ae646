// What the checker has against a rewrite.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "transformers/checker/size_solver.h"

namespace tenon::core {

struct Reproducer;

struct Violation {
  enum class Invariant : uint8_t {
    kStructure,  // the graph is not valid
    kFacts,  // a replaced value has another type, shape or content, or a node can no longer succeed
    kPrecision,  // something that was known is not
    kConduct,    // the transformer threw, never ended, or edited and then declined
    kValues,     // a replaced value has other elements when it is run
  };

  // A lost precision costs only that rewrite. Anything else refutes the transformer.
  bool refutes() const { return invariant != Invariant::kPrecision; }

  Invariant invariant;
  std::string problem;  // what `was` and `became` do not say
  std::string was;
  std::string became;
  std::string witness;  // "at N = 3: [3, 4] against [3, 5]"
  std::string path;     // of the node whose output was replaced, or else of the rewrite's root
  std::string transformer;
  Sample sizes;  // that separated two facts
  // Null if no random data fits its inputs.
  std::shared_ptr<const Reproducer> reproducer;
  // The facts only got sharper, and the node that now fails may never run.
  bool may_be_in_dead_code = false;
};

// Several lines, the first of which names the transformer. If `undone`, it says what was done.
std::string ToString(const Violation& violation, bool undone);

}  // namespace tenon::core
