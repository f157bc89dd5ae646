// What a transformer is.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/common.h"

namespace tenon::core {

class Node;
class Rewriter;

struct [[nodiscard]] Outcome {
  bool rewrote;
  std::string_view reason;  // for declining; a literal
};

inline constexpr Outcome kRewrote{true, {}};
inline Outcome Decline(std::string_view reason) { return {false, reason}; }

// A transformer looks at one node, and either declines or builds its replacement. The pipeline
// brings it the nodes of every graph, re-infers, checks, and repeats until nothing changes.
struct Transformer {
  std::string summary;
  std::vector<std::string> roots;  // the operators that it starts from; empty for all
  std::function<Outcome(const Node&, Rewriter&)> apply;
  bool takes_unused = false;  // whether it is also brought nodes whose outputs nothing uses
  // Whether its replacements may well say more than the values that they replace, and so show that
  // a branch or a loop body can never succeed. Such a rewrite is undone, but is no violation.
  bool reveals_shapes = false;
  Stage stage = Stage::kFirst;  // of an application's
  std::string name;             // a built-in one gets it from the table of passes
};

}  // namespace tenon::core
