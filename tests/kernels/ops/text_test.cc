#include "absl/strings/str_replace.h"
#include "tests/support/operator_cases.h"

namespace tenon::core::test {
namespace {

using testing::HasSubstr;

std::string Match(std::string_view pattern, std::string_view text) {
  const std::string quoted = absl::StrReplaceAll(pattern, {{"\\", "\\\\"}});
  return RunNode(absl::StrCat("y = RegexFullMatch <pattern = \"", quoted, "\"> (x)"),
                 {absl::StrCat("string[1] {\"", text, "\"}")}, 20);
}

bool Matches(std::string_view pattern, std::string_view text) {
  const std::string result = Match(pattern, text);
  EXPECT_THAT(result, testing::StartsWith("bool[1]"));
  return result == "bool[1] {1}";
}

TEST(RegexTest, MatchesTheWholeText) {
  const std::string_view rows[][3] = {
      // A pattern, a text that it matches, and one that it does not.
      {"a|bc", "bc", "abc"},
      {"(ab){2,3}", "ababab", "abababab"},
      {"x{2,}?y{,1}", "xxxy{,1}", "xxy"},
      {R"([^\d-]+[[:upper:]])", "éA", "a-A"},
      {"[]a-c]", "]", "d"},
      {"(?i:é)b", "Éb", "éB"},
      {"..", "日本", "a\n"},
      {R"((?sm)a$.^\x{62}\b)", "a\nb", "a b"},
      {"(a*)*(?P<name>b)?", "", "c"},
      {R"(\pL\Q.\E)", "é.", "1."},
  };
  for (const auto& [pattern, yes, no] : rows) {
    EXPECT_TRUE(Matches(pattern, yes)) << pattern;
    EXPECT_FALSE(Matches(pattern, no)) << pattern;
  }
}

TEST(RegexTest, DoesNotBacktrack) { EXPECT_FALSE(Matches("(a+)+b", std::string(100000, 'a'))); }

TEST(RegexTest, RefusesBadPatterns) {
  EXPECT_THAT(Match("(a", ""), HasSubstr("the pattern '(a': missing )"));
  EXPECT_THAT(Match("((a{999}){999}){999}", ""), HasSubstr("repetition"));
}

TEST(TextKernelTest, Splits) {
  EXPECT_EQ(RunNode("y, n = StringSplit <maxsplit = 1> (x)", {R"(string[2] {" a  b c ", ""})"}, 20),
            "string[2, 2] {a, b c, , }; int64[2] {2, 0}");
}

TEST(TextKernelTest, NormalizesBeyondAscii) {
  EXPECT_EQ(
      RunNode(R"(y = StringNormalizer <case_change_action = "UPPER", stopwords = ["été"]> (x))",
              {R"(string[2] {"ÉTÉ", "oùß"})"}),
      "string[1] {OÙß}");
  EXPECT_THAT(RunNode("y = StringNormalizer (x)", {R"(string[2, 1] {"a", "b"})"}),
              HasSubstr("[C] or [1, C]"));
}

TEST(TextKernelTest, WeighsNgrams) {
  const auto run = [](std::string_view indexes) {
    return RunNode(
        absl::StrCat(
            R"(y = TfIdfVectorizer <mode = "TFIDF", min_gram_length = 1, max_gram_length = 2,
        max_skip_count = 1, ngram_counts = [0, 1], pool_strings = ["a", "a", "b"], weights = [1.0, 0.5],
        ngram_indexes = )",
            indexes, "> (x)"),
        {R"(string[3] {"a", "a", "b"})"});
  };
  EXPECT_EQ(run("[0, 1]"), "float[2] {2, 1}");
  EXPECT_THAT(run("[0]"), HasSubstr("it must have 1 weights, one for each n-gram"));
}

TEST(TextRuleTest, CountsOfPiecesDependOnData) {
  EXPECT_EQ(InferY("string[N] x", "y, n = StringSplit (x)", 20), "string[N, ?]");
  EXPECT_EQ(InferY("string[N] x", R"(y = StringNormalizer <stopwords = ["a"]> (x))"), "string[?]");
}

}  // namespace
}  // namespace tenon::core::test
