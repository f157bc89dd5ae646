#include "absl/strings/substitute.h"
#include "tests/support/lowering_fixture.h"

namespace tenon::core::test {
namespace {

class PoolHoistingTest : public LoweringTest {
 protected:
  PoolHoistingTest() : LoweringTest({"PoolHoisting"}) {}
};

std::string Pooled(std::string_view scale, std::string_view window, std::string_view height = "5") {
  return absl::Substitute(R"(
    g (int8[N, $2, 4, 3] q) => (y) <float s = {$0}, int8 z = {-3}> {
      x = DequantizeLinear (q, s, z)
      y = tenon.MaxPool <kernel_shape = [2, 2], $1> (x)
    })",
                          scale, window, height);
}

TEST_F(PoolHoistingTest, PoolsTheIntegers) {
  ExpectRewrite(Pooled("0.5", "pads = [1, 1, 1, 1]"), R"(
    g (int8[N, 5, 4, 3] q) => (y) <float s = {0.5}, int8 z = {-3}> {
      p = tenon.MaxPool <kernel_shape = [2, 2], pads = [1, 1, 1, 1]> (q)
      y = DequantizeLinear (p, s, z)
    })");
}

TEST_F(PoolHoistingTest, KeepsAScaleThatReversesTheOrder) {
  ExpectUnchanged(Pooled("-0.5", "strides = [2, 2]"));
}

TEST_F(PoolHoistingTest, KeepsWindowsThatMayMissTheImage) {
  ExpectUnchanged(Pooled("0.5", "pads = [1, 0, 1, 0], dilations = [2, 1]", "1"));
  ExpectUnchanged(Pooled("0.5", "pads = [1, 0, 1, 0]", "0"));
}

TEST_F(PoolHoistingTest, KeepsAZeroPointForEachChannel) {
  ExpectUnchanged(R"(
    g (int8[2, 5, 4, 3] q) => (y) <float s = {0.5}, int8[5] z = {1, 2, 3, 4, 5}> {
      x = DequantizeLinear (q, s, z)
      y = tenon.MaxPool <kernel_shape = [2, 2]> (x)
    })");
}

}  // namespace
}  // namespace tenon::core::test
