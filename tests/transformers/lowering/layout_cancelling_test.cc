#include "runtime/session.h"
#include "runtime/testing/canonical_text.h"
#include "tests/support/lowering_fixture.h"

namespace tenon::core::test {
namespace {

class LayoutCancellingTest : public LoweringTest {
 protected:
  LayoutCancellingTest() : LoweringTest({"LayoutCancelling"}) {}
};

TEST_F(LayoutCancellingTest, CancelsAPair) {
  ExpectRewrite(R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) {
      a = tenon.ChannelsFirst (x)
      b = tenon.ChannelsLast (a)
      y = Relu (b)
    })",
                R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) {
      y = Relu (x)
    })");
  ExpectRewrite(R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) {
      a = Transpose <perm = [0, 3, 1, 2]> (x)
      b = tenon.ChannelsLast (a)
      y = Relu (b)
    })",
                R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) {
      y = Relu (x)
    })");
}

TEST_F(LayoutCancellingTest, MergesWithATranspose) {
  ExpectRewrite(R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) {
      a = tenon.ChannelsFirst (x)
      y = Transpose <perm = [2, 3, 0, 1]> (a)
    })",
                R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) {
      y = Transpose <perm = [1, 2, 0, 3]> (x)
    })");
}

TEST_F(LayoutCancellingTest, KeepsOneAlone) {
  ExpectUnchanged(R"(
    g (float[N, H, 4, 3] x) => (float[?, ?, ?, ?] y) {
      a = Relu (x)
      y = tenon.ChannelsLast (a)
    })");
}

TEST_F(LayoutCancellingTest, NeverMeetsItsOperatorUnderAnotherDomainWithNoInput) {
  const auto model = Parse("g (float x) => (y) { y = Neg (x) }");
  Editor editor(*model, Editor::Journal::kOff);
  editor.AddNode(Op("", "tenon.ChannelsFirst", kDefaultOpset), {}, 1, model->graph().return_node());
  EXPECT_THAT(ParseModelBytes(Must(ModelToBytes(*model))).status().message(),
              testing::HasSubstr("its input 0 is missing"));
}

TEST_F(LayoutCancellingTest, KeepsATransposeOfNoImage) {
  const auto model = ParseLowered(R"(g (float[] x, int64[K] s) => (y) {
    r = Reshape (x, s)  a = tenon.ChannelsFirst (r)  y = Transpose <perm = [0]> (a) })");
  const auto session = Must(Session::Create(ParseLowered(Must(ModelToText(*model)))));
  EXPECT_EQ(CanonicalText(session->inference().model()), CanonicalText(*model));
}

}  // namespace
}  // namespace tenon::core::test
