// Random graphs with dynamic dims, shape arithmetic and control flow.
#pragma once

#include <string>
#include <vector>

#include "tests/support/running.h"

namespace tenon::core::test {

// It passes inference, and runs on many input sizes, though not on all.
class RandomGraph {
 public:
  static RandomGraph Make(int num_steps, Random& random);

  // In ONNX's text format, for the default opset.
  std::string Text() const;
  // Drops steps for as long as what is left still `fails`.
  RandomGraph Shrunk(absl::FunctionRef<bool(const RandomGraph&)> fails) const;

 private:
  struct Step {
    std::string result;
    std::string nodes;
  };

  bool IsValid() const;

  std::vector<Step> steps_;
};

}  // namespace tenon::core::test
