// Regression tests for transformers, in any test framework.
//
//   const tenon::Status status = tenon::CheckRewrite(options,
//       "g (float[N] x) => (float[N] y) { t = Relu (x)  y = Relu (t) }",
//       "g (float[N] x) => (float[N] y) { y = Relu (x) }");
//   EXPECT_TRUE(status.ok()) << status.message();
//
// Graphs are in ONNX's text format, or serialized. A text without a header imports opset 18, and
// version 1 of the domains of the options' operators.
//
// The transformers that run are those of RunOnly, or else all that were added to the options. Nodes
// that they leave unused are removed. Beside comparing the graphs, each check finds that
//  - no rewrite is a violation, of values either, and after each one the facts equal those
//    inferred from scratch;
//  - making each rewrite and rolling it back leaves the graph and the facts as they were;
//  - the saved result loads, and agrees with the original on random inputs of many kinds and sizes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/options.h"

namespace tenon {

// kSkip is for a graph that has no kernel to run it.
enum class Running : int32_t { kCompare = 0, kSkip };

// `after` may differ in names, in declared types, and in the order of independent nodes.
TENON_API Status CheckRewrite(const SessionOptions& options, std::string_view before,
                              std::string_view after, Running running = Running::kCompare);

// The same, but the two are compared on `inputs` too, if there are any. Beyond what rounding
// explains and the rewrites declare, their outputs may differ by `tolerance`, as in Diff.
TENON_API Status CheckRewrite(const SessionOptions& options, std::string_view before,
                              std::string_view after, const std::vector<Input>& inputs,
                              double tolerance = 1e-5);

TENON_API Status CheckUnchanged(const SessionOptions& options, std::string_view graph,
                                Running running = Running::kCompare);

// For a graph that may be rewritten in any way that is right, or not at all.
TENON_API Status CheckSound(const SessionOptions& options, std::string_view graph);

struct FaultSearchOptions {
  int variants = 1000;  // to try, not counting those in which nothing is rewritten
  uint32_t seed = 0;
  std::vector<int> opsets = {};  // others than the example's, to try too
};

struct FaultSearchResult {
  bool found() const { return !model.empty(); }

  int tried = 0;      // how many models, the example included
  int rewritten = 0;  // in how many of them something was rewritten
  // The smallest model that was found to fail CheckSound, in ONNX's text format, and the failure.
  std::string model;
  std::string report;
  // The body of a test for GoogleTest, which fails until the transformer is mended.
  std::string test;
};

// Varies a small example in which something is rewritten: its sizes, ranks, element types,
// attributes, constants, broadcasting, operands, outputs and scopes. The same arguments give the
// same result. It prefers a wrong shape or value to an exception or a bad request.
TENON_API Result<FaultSearchResult> SearchForFault(const SessionOptions& options,
                                                   std::string_view example,
                                                   const FaultSearchOptions& how = {});

}  // namespace tenon
