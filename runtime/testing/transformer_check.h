// Tests transformers on graphs in ONNX's text format. The built-in ones' tests and
// <tenon/testing.h> both stand on this, and the latter lists what is checked.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/session.h"

namespace tenon::core {

struct TransformerCheck {
  // Each of these is an error if the model is not as expected.
  Status Rewrites(std::string_view before, std::string_view after) const;
  Status Keeps(std::string_view text) const;

  struct Verdict {
    bool rewrote = false;   // or tried to
    std::string problem;    // empty if there is none
    bool is_wrong = false;  // a shape or a value differs, where a lesser problem is a bad request
  };
  // For a model that may be rewritten in any way that is right. Fails if the model is at fault.
  StatusOr<Verdict> Examine(std::string_view text) const;

  // Those that are named.
  std::vector<const Transformer*> Transformers() const;

  std::function<StatusOr<std::unique_ptr<Model>>(std::string_view text)> parse;
  // For reading the saved result.
  ReadOptions read;
  // Its `pipeline.only` names the transformers.
  SessionOptions options;
  bool runs = true;
  // For comparing the result with the original.
  std::vector<std::vector<NamedDatum>> inputs;
  double tolerance = 1e-5;
};

// Unless the text has a header, one that imports this opset and version 1 of these domains.
std::string WithHeader(std::string_view text, int opset, const std::vector<std::string>& domains);

// Makes every rewrite that the transformer offers and rolls it back, which must restore the graph
// and the facts. Gives how many there were.
StatusOr<int> CheckRollbacks(Model& model, Inference& inference, const Transformer& transformer);

}  // namespace tenon::core
