#include "absl/algorithm/container.h"
#include "graph/operators/ngrams.h"
#include "inference/facts/rule.h"
#include "inference/rules/support/common.h"

namespace tenon::core {
namespace {

Status StringSplit(RuleContext& c) {
  Dims shape = c.shape(0);
  c.output(1).shape = shape;
  shape.push_back(Dim::Unknown());
  return c.SetShape(shape);
}

Status StringNormalizer(RuleContext& c) {
  Dims shape = c.shape(0);
  if (shape.empty() || shape.size() > 2) return Invalid("its input must be [C] or [1, C]");
  if (shape.size() == 2) shape[0] = c.Merge(shape[0], 1, "the input's first dim and 1");
  const auto* stopwords = c.op().Find<std::vector<std::string>>("stopwords");
  // Where no word is left, the output holds an empty one.
  shape.back() =
      stopwords && !stopwords->empty() && shape.back() != 1 ? Dim::Unknown() : Max(shape.back(), 1);
  return c.SetShape(shape);
}

Status Tokenizer(RuleContext& c) {
  c.output(0) = Fact::OfTensor(DType::kString);
  // An empty input gets no axis for the tokens.
  if (!c.input(0).shape ||
      !absl::c_all_of(c.shape(0), [&](const Dim& dim) { return c.WantNonzero(dim); }))
    return OkStatus();
  Dims shape = c.shape(0);
  shape.push_back(Dim::Unknown());
  return c.SetShape(shape);
}

Status TfIdfVectorizer(RuleContext& c) { return c.SetShape(NgramCountDims(c.op(), c.shape(0))); }

constexpr Rule kRules[] = {
    {"RegexFullMatch", 1, SameShape},
    {"StringConcat", 1, BroadcastShape},
    {"StringNormalizer", 1, StringNormalizer},
    {"StringSplit", 1, StringSplit},
    {"TfIdfVectorizer", 1, TfIdfVectorizer},
    {"com.microsoft.Tokenizer", 1, Tokenizer, Rule::kNothing},
};

}  // namespace

absl::Span<const Rule> TextRules() { return kRules; }

}  // namespace tenon::core
