#include "transformers/checker/fact_comparison.h"

#include "absl/strings/str_join.h"

namespace tenon::core {
namespace {

using Invariant = Violation::Invariant;

absl::flat_hash_set<const Symbol*> OpaqueSymbols(const Dim& dim) {
  absl::flat_hash_set<const Symbol*> symbols;
  ForEachSymbol(dim, [&](const Symbol& symbol) {
    if (symbol.is_opaque()) symbols.insert(&symbol);
  });
  return symbols;
}

std::string Describe(const Fact& fact, bool with_contents) {
  if (!with_contents || fact.contents.empty()) return ToString(fact);
  return absl::StrCat(ToString(fact), " {", absl::StrJoin(fact.contents, ", "), "}");
}

std::string At(absl::Span<const Dim> dims, const Sample& sample) {
  const auto format = [&](std::string* out, const Dim& dim) {
    const std::optional<int64_t> value = Evaluate(dim, sample);
    *out += value ? absl::StrCat(*value) : ToString(dim);
  };
  return absl::StrCat("[", absl::StrJoin(dims, ", ", format), "]");
}

class Comparison {
 public:
  Comparison(const Graph& scope, const Requirements& requirements)
      : scope_(scope), requirements_(requirements) {}

  bool lost = false;
  std::string witness;
  Sample sizes;

  // For lists of one length.
  bool Differ(absl::Span<const Dim> was, absl::Span<const Dim> became, bool are_sizes) {
    for (size_t i = 0; i < was.size(); ++i) {
      const Dim& a = was[i];
      const Dim& b = became[i];
      if (!a.is_known() || SurelyEqual(a, b)) continue;
      lost |= a.is_exact() && !b.is_exact();
      // Nothing is known of how one opaque symbol relates to another.
      if (!b.is_known() || OpaqueSymbols(a) != OpaqueSymbols(b)) continue;
      // No run gives a negative size, so such a sample is no witness.
      std::optional<Sample> sample =
          Separate(are_sizes ? Max(a, 0) : a, are_sizes ? Max(b, 0) : b, scope_, requirements_);
      if (!sample) continue;
      Complete(*sample, was);
      Complete(*sample, became);
      sizes = *sample;
      const std::string where = sample->ToString();
      if (!where.empty())
        witness =
            absl::StrCat("at ", where, ": ", At(was, *sample), " against ", At(became, *sample));
      return true;
    }
    return false;
  }

 private:
  // Gives the other dims a size too, so that the witness shows whole shapes.
  static void Complete(Sample& sample, absl::Span<const Dim> dims) {
    for (const Dim& dim : dims) {
      ForEachSymbol(dim, [&](const Symbol& symbol) {
        if (!sample(symbol) && !symbol.is_opaque()) sample.Set(symbol, 3);
      });
    }
  }

  const Graph& scope_;
  const Requirements& requirements_;
};

}  // namespace

std::optional<Violation> CompareFacts(const Fact& was, const Fact& became, const Graph& scope,
                                      const Requirements& requirements) {
  if (was == became || was.is_never() || was.kind == Kind::kUnknown) return std::nullopt;
  Comparison comparison(scope, requirements);
  const auto charge = [&](Invariant invariant, bool with_contents) {
    return Violation{.invariant = invariant,
                     .was = Describe(was, with_contents),
                     .became = Describe(became, with_contents),
                     .witness = comparison.witness,
                     .sizes = comparison.sizes};
  };
  if (became.is_never() || TypesConflict(was, became)) return charge(Invariant::kFacts, false);
  if (became.kind == Kind::kUnknown) return charge(Invariant::kPrecision, false);
  if ((was.presence == Presence::kNotOptional) != (became.presence == Presence::kNotOptional) ||
      comparison.Differ({was.length}, {became.length}, true)) {
    return charge(Invariant::kFacts, false);
  }
  if (was.shape && became.shape &&
      (was.rank() != became.rank() || comparison.Differ(*was.shape, *became.shape, true))) {
    return charge(Invariant::kFacts, false);
  }
  if (comparison.lost || (was.shape && !became.shape) ||
      (was.dtype != DType::kUnknown && was.dtype != became.dtype)) {
    return charge(Invariant::kPrecision, false);
  }
  std::vector<Dim> contents = became.contents;
  contents.resize(was.contents.size());
  if (comparison.Differ(was.contents, contents, false)) return charge(Invariant::kFacts, true);
  if (comparison.lost && !became.constant) return charge(Invariant::kPrecision, true);
  return std::nullopt;
}

}  // namespace tenon::core
