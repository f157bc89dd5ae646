#include "transformers/checker/witness.h"

#include <numeric>

#include "absl/algorithm/container.h"

namespace tenon::core {
namespace {

constexpr int64_t kMaxPeriod = 1024;

constexpr int64_t kPrimes[] = {3, 5, 7, 11, 13, 17, 19, 23, 29, 31};
constexpr int64_t kCommonSizes[] = {0, 1, 2, 4, 6, 12, 64, 224, 1009, 100'003};
constexpr uint32_t kRandomSamples = 24;

class WitnessSearch {
 public:
  WitnessSearch(const Dim& a, const Dim& b, const Graph& scope, const Requirements& requirements)
      : a_(a), b_(b), scope_(scope), requirements_(requirements) {
    AddSymbols(a, symbols_);
    AddSymbols(b, symbols_);
  }

  std::optional<Sample> Run() {
    Sample primes;
    for (size_t i = 0; i < symbols_.size(); ++i)
      primes.Set(*symbols_[i], kPrimes[i % std::size(kPrimes)]);
    if (Try(primes)) return witness_;
    Sample sample;
    for (const int64_t size : kCommonSizes) {
      for (const Symbol* symbol : symbols_) sample.Set(*symbol, size);
      if (Try(sample)) return witness_;
    }
    // With the others large, what is left of a product is not 0 and a min takes the one symbol.
    for (const Symbol* symbol : symbols_) {
      if (TryAlong(*symbol, primes) || (symbols_.size() > 1 && TryAlong(*symbol, sample)))
        return witness_;
    }
    for (uint32_t seed = 0; symbols_.size() > 1 && seed < kRandomSamples; ++seed) {
      const SizePreference any{.size = 0, .spread = seed % 2 ? 255 : 15, .least = 0, .seed = seed};
      if (Try(SolveSizes({a_, b_}, {}, any).value_or(primes))) return witness_;
    }
    return std::nullopt;
  }

 private:
  bool TryAlong(const Symbol& symbol, Sample sample) {
    const auto differ_at = [&](int64_t size, int64_t steps) {
      sample.Set(symbol, AddBounds(size, MultiplyBounds(steps, symbol.scale)));
      return Try(sample, &symbol);
    };
    Ints breakpoints = Breakpoints(a_, symbol, sample);
    absl::c_copy(Breakpoints(b_, symbol, sample), std::back_inserter(breakpoints));
    absl::c_sort(breakpoints);
    for (const int64_t size : breakpoints) {
      if (differ_at(size, -1) || differ_at(size, 0) || differ_at(size, 1)) return true;
    }
    // Divisions may have to meet, as for a multiple of both 3 and 5.
    const int64_t period = std::lcm(Period(a_, kMaxPeriod), Period(b_, kMaxPeriod));
    for (int64_t step = 2; step <= std::min(period + 1, kMaxPeriod); ++step) {
      if (differ_at(breakpoints.empty() ? 0 : breakpoints.back(), step)) return true;
    }
    return false;
  }

  // If the sample breaks a requirement, the symbols other than `kept` are moved to meet it.
  bool Try(const Sample& sample, const Symbol* kept = nullptr) {
    if (!DifferAt(sample)) return false;
    if (!conditions_) conditions_ = requirements_.About({a_, b_}, scope_);
    SizePreference preference{.least = 0, .fixed = sample};
    witness_ = SolveSizes({}, *conditions_, preference);
    if (witness_) return true;
    // Where a requirement rules out every sample that separates them, solving again is in vain.
    if (++repairs_ > kRandomSamples) return false;
    preference.fixed = {};
    if (kept) preference.fixed.Set(*kept, *sample(*kept));
    witness_ = SolveSizes({a_, b_}, *conditions_, preference);
    return witness_ && DifferAt(*witness_);
  }

  bool DifferAt(const Sample& sample) const {
    return !Holds({a_, Condition::kEqual, b_}, sample).value_or(true);
  }

  const Dim a_;
  const Dim b_;
  const Graph& scope_;
  const Requirements& requirements_;
  Symbols symbols_;
  std::optional<std::vector<Condition>> conditions_;
  std::optional<Sample> witness_;
  uint32_t repairs_ = 0;
};

}  // namespace

std::optional<Sample> Separate(const Dim& a, const Dim& b, const Graph& scope,
                               const Requirements& requirements) {
  return WitnessSearch(a, b, scope, requirements).Run();
}

}  // namespace tenon::core
