// The fixture of the tests of vector code.
#pragma once

#define TENON_USES_VNNI

#include "kernels/base/convert.h"
#include "kernels/simd/targets.h"
#include "tests/support/operator_cases.h"
#include "tests/support/running.h"
// Must follow targets.h.
#include "hwy/targets.h"

namespace tenon::core::test {

// Runs each test once for every instruction set that both the build and the machine have.
class EachInstructionSet : public testing::TestWithParam<int64_t> {
 protected:
  // The higher bits are the lesser sets, of which a file that lacks this one takes the best.
  void SetUp() override { hwy::SetSupportedTargetsForTest(hwy::SupportedTargets() & -GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  Tensor Floats(const Shape& shape) { return RandomTensor(DType::kFloat, shape, random_); }
  int64_t Between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }

  // Doubles take the plain path.
  static void ExpectSameAsDoubles(std::string_view node, const std::vector<Tensor>& inputs,
                                  int opset = kDefaultOpset) {
    std::vector<Tensor> doubles;
    doubles.reserve(inputs.size());
    for (const Tensor& input : inputs) doubles.push_back(Must(Convert(input, DType::kDouble)));
    const Tensor expected = Must(Convert(Must(RunNodeOn(node, doubles, opset))[0], DType::kFloat));
    for (const int threads : {1, 3}) {
      EXPECT_TRUE(IsClose(Must(RunNodeOn(node, inputs, opset, threads))[0], expected))
          << node << " of " << ToString(inputs[0]) << " and " << ToString(inputs[1]);
    }
  }

  Random random_{5};
};

}  // namespace tenon::core::test

#define TENON_FOR_EACH_INSTRUCTION_SET(suite)                                                      \
  INSTANTIATE_TEST_SUITE_P(Targets, suite, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()), \
                           [](const auto& info) { return hwy::TargetName(info.param); })
