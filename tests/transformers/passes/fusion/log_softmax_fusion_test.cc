#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class LogSoftmaxFusionTest : public TransformerTest {
 protected:
  LogSoftmaxFusionTest() : TransformerTest({"LogSoftmaxFusion", "DeadCodeElimination"}) {}
};

TEST_F(LogSoftmaxFusionTest, KeepsTheAxis) {
  for (const int opset : {11, 13}) {
    ExpectRewrite("g (float[N, 3, 2] x) => (y) { t = Softmax <axis = 1> (x) y = Log (t) }",
                  "g (float[N, 3, 2] x) => (y) { y = LogSoftmax <axis = 1> (x) }", opset);
  }
}

TEST_F(LogSoftmaxFusionTest, KeepsASoftmaxThatIsNeeded) {
  ExpectUnchanged("g (float[N, 3] x) => (t, y) { t = Softmax (x) y = Log (t) }");
}

}  // namespace
}  // namespace tenon::core::test
