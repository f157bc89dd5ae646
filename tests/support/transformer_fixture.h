// The fixture of every transformer's tests.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/testing/transformer_check.h"
#include "tests/support/models.h"

namespace tenon::core::test {

// Beside comparing the text, each expectation finds that
//  - no rewrite is a violation, and after each one the facts equal those inferred from scratch;
//  - making each rewrite and rolling it back leaves the graph and the facts as they were;
//  - the saved result loads, and agrees with the original on random inputs of several sizes.
// Each rewritten graph is also the example of a search for faults.
class TransformerTest : public testing::Test {
 protected:
  // The built-in transformers to run.
  explicit TransformerTest(std::vector<std::string> names) : names_(std::move(names)) {}

  // `after` may differ in names and declared types.
  void ExpectRewrite(std::string_view before, std::string_view after,
                     int opset = kDefaultOpset) const;
  void ExpectUnchanged(std::string_view text, int opset = kDefaultOpset) const;

  // For a graph that has no kernel to run it, or that draws random numbers.
  void SkipRunning() { runs_ = false; }

 private:
  std::unique_ptr<Model> Transform(std::string_view text, int opset) const;

  std::vector<std::string> names_;
  bool runs_ = true;
};

// Tries as many as TENON_VARIANTS says, from the seed TENON_VARIANT_SEED.
void ExpectNoFaultInVariants(const TransformerCheck& check, std::string_view example);

// Makes every rewrite that the transformer offers and rolls it back. Returns how many there were.
int ExpectRollbacksRestore(Model& model, Inference& inference, const Transformer& transformer);

}  // namespace tenon::core::test
