#include "runtime/session.h"
#include "tests/support/lowering_fixture.h"

namespace tenon::core::test {
namespace {

class CacheFusionTest : public LoweringTest {
 protected:
  CacheFusionTest() : LoweringTest({"CacheFusion"}) {}
};

// With narrower heads, a prompt of thousands of tokens is tried too, which sanitizers make slow.
std::string Decoder(std::string_view nodes) {
  return absl::StrCat(R"(
    g (float[N, 4, T, 9] q, float[N, 2, T, 9] k, float[N, 2, T, 9] v, float[N, 2, P, 9] pk,
       float[N, 2, P, 9] pv) => (y, keys, values) {)",
                      nodes, "}");
}

TEST_F(CacheFusionTest, TakesBothConcats) {
  ExpectRewrite(
      Decoder(R"(
    keys = Concat <axis = 2> (pk, k)
    values = Concat <axis = -2> (pv, v)
    y = tenon.Attention <scale = 0.5> (q, keys, values))"),
      Decoder(R"(y, keys, values = tenon.Attention <scale = 0.5> (q, k, v, "", "", pk, pv))"));
}

TEST_F(CacheFusionTest, KeepsAPresentThatIsReadEarlier) {
  ExpectUnchanged(Decoder(R"(
    keys = Concat <axis = 2> (pk, k)
    values = Concat <axis = 2> (pv, v)
    bias = ReduceSum (keys)
    y = tenon.Attention (q, keys, values, "", bias))"));
}

TEST_F(CacheFusionTest, KeepsConcatsOfHeadsAndOneThatServesTwice) {
  ExpectUnchanged(Decoder(R"(
    keys = Concat <axis = 1> (k, v)
    values = Concat <axis = 1> (v, k)
    y = tenon.Attention (q, keys, values))"));
  ExpectUnchanged(Decoder(R"(
    keys = Concat <axis = 2> (pk, k)
    values = Neg (v)
    y = tenon.Attention (q, keys, keys))"));
}

TEST_F(CacheFusionTest, KeepsAPastThatFitsOnlyWhileItIsEmpty) {
  const auto session = Must(Session::Create(ParseLowered(R"(
    g (float[N, 1, P, N] pk, float[1, 1, 1, 2] k, float[1, 1, 1, 1] v) => (y) {
      keys = Concat <axis = 2> (pk, k)
      values = Concat <axis = 2> (v, v)
      y = tenon.Attention (pk, keys, values)
    })")));
  EXPECT_THAT(session->report().violations, testing::IsEmpty());
}

}  // namespace
}  // namespace tenon::core::test
