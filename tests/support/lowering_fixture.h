// The fixture of the tests of level `all`, whose results cannot be saved.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/support/models.h"

namespace tenon::core::test {

// Graphs may use tenon's own operators. Beside comparing the text, each expectation finds that no
// rewrite is a violation, that the facts after each one equal those inferred from scratch, and that
// the result agrees with the original on random inputs of several sizes.
class LoweringTest : public testing::Test {
 protected:
  explicit LoweringTest(std::vector<std::string> names) : names_(std::move(names)) {}

  void ExpectRewrite(std::string_view before, std::string_view after,
                     int opset = kDefaultOpset) const;
  void ExpectUnchanged(std::string_view text, int opset = kDefaultOpset) const {
    ExpectBecomes(text, text, opset);
  }

 private:
  void ExpectBecomes(std::string_view before, std::string_view after, int opset) const;

  std::vector<std::string> names_;
};

std::unique_ptr<Model> ParseLowered(std::string_view text, int opset = kDefaultOpset);

}  // namespace tenon::core::test
