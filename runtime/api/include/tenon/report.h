// What tenon says of a model, of its work on one, and of itself.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tenon/options.h"

namespace tenon {

// A rewrite that the checker undid.
struct Violation {
  std::string transformer;
  std::string path;       // of the node, through its subgraphs
  std::string report;     // as the logger gets it; the other fields are its parts, and may be empty
  std::string invariant;  // "structure", "facts", "precision", "conduct" or "values"
  std::string was;
  std::string became;
  std::string witness;  // sizes at which the two differ
  std::string problem;
};

struct PipelineReport {
  std::vector<PassReport> passes;
  std::vector<Violation> violations;
  // Of the rewrites that stand, how many give values that were proved or tested to be the same, and
  // how many do not.
  int64_t validated = 0;
  int64_t not_validated = 0;
  // With ListRewrites: each one, with a reason if it is not validated, and why each transformer
  // declined the nodes that are left.
  std::vector<Attempt> rewrites;
  std::vector<Attempt> declined;
  // Rewrites that were undone without blame. They differ on some data, but no input of the model
  // was found that gives such data.
  std::vector<Attempt> doubted;
  // Transformers that were left out because they undo the work of one of the application's.
  std::vector<Attempt> stood_down;
  // The largest that a rewrite declared.
  double tolerance = 0;
  // With Check::kNumeric or CheckOn: whether the whole model was run before and after its rewrites,
  // or else why it could not be.
  bool compared = false;
  std::string not_compared;
  // With SetPrecision: the nodes that stay float, each with the reason, and the largest change in
  // an output as a share of its largest element. There is none if the model could not be run.
  std::vector<Attempt> kept_in_float;
  std::optional<double> precision_error;
};

struct TransformerInfo {
  std::string name;
  std::string level;  // the lowest at which it runs: "basic", "extended" or "all"
  std::string summary;
};
// The built-in ones and those that the options add, in the order in which they take turns.
TENON_API Result<std::vector<TransformerInfo>> ListTransformers(const SessionOptions& options = {});

struct OperatorInfo {
  std::string name;
  std::string shapes;  // "rule" or "schema"
  std::string runs;    // "kernel", "body" or "no"
};
TENON_API Result<std::vector<OperatorInfo>> ListOperators(const SessionOptions& options = {});

}  // namespace tenon
