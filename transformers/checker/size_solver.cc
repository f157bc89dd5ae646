#include "transformers/checker/size_solver.h"

#include <numeric>
#include <random>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "graph/operators/size.h"
#include "inference/algebra/pool.h"

namespace tenon::core {
namespace {

constexpr int kMaxRepairs = 32;
// A repair goes no further than this, and tries so many neighbours one by one.
constexpr int64_t kRepairReach = 1 << 14;
constexpr int64_t kRepairNeighbours = 64;
constexpr int64_t kBreakpointReach = int64_t{1} << 31;
constexpr int kBreakpointsPerAtom = 2;

using Phase = absl::FunctionRef<std::optional<int64_t>()>;

std::optional<int64_t> SignOfGap(const Dim& a, const Dim& b, const Sample& sample) {
  const std::optional<int64_t> x = Evaluate(a, sample);
  const std::optional<int64_t> y = Evaluate(b, sample);
  if (!x || !y) return std::nullopt;
  return *x < *y ? -1 : *x > *y ? 1 : 0;
}

// Moves `symbol` in `direction` to where `phase` first changes, if it is monotonic, by doubling the
// step and then bisecting. Gives false, with the symbol somewhere, if it does not within `reach`.
bool MoveToNextPhase(const Symbol& symbol, int direction, int64_t reach, Sample& sample,
                     Phase phase) {
  const int64_t start = sample(symbol).value_or(0);
  const std::optional<int64_t> first = phase();
  const auto has_changed_after = [&](int64_t steps) {
    sample.Set(symbol, AddBounds(start, MultiplyBounds(direction * steps, symbol.scale)));
    return phase() != first;
  };
  int64_t far = 1;
  for (; !has_changed_after(far); far *= 2) {
    if (far >= reach) return false;
  }
  for (int64_t near = far / 2; far - near > 1;) {
    const int64_t middle = std::midpoint(near, far);
    (has_changed_after(middle) ? far : near) = middle;
  }
  return has_changed_after(far);
}

// Changes `symbol` alone so that the condition holds, or else leaves it as it is.
bool Repair(const Condition& condition, const Symbol& symbol, Sample& sample) {
  const int64_t start = sample(symbol).value_or(0);
  const auto holds_at = [&](int64_t size) {
    sample.Set(symbol, size);
    return Holds(condition, sample).value_or(false);
  };
  const auto side = [&] { return SignOfGap(condition.a, condition.b, sample); };
  for (const int direction : {1, -1}) {
    sample.Set(symbol, start);
    if (MoveToNextPhase(symbol, direction, kRepairReach, sample, side) &&
        Holds(condition, sample).value_or(false))
      return true;
  }
  for (int64_t step = 1; step <= kRepairNeighbours; ++step) {
    if (holds_at(AddBounds(start, MultiplyBounds(step, symbol.scale)))) return true;
  }
  return holds_at(1) || holds_at(start);
}

bool RepairAll(absl::Span<const Condition> conditions, const Sample& fixed, Sample& sample,
               std::minstd_rand& random) {
  for (int repairs = 0; repairs < kMaxRepairs; ++repairs) {
    const auto* broken = absl::c_find_if(
        conditions, [&](const Condition& c) { return !Holds(c, sample).value_or(true); });
    if (broken == conditions.end()) return true;
    Symbols symbols;
    AddSymbols(broken->a, symbols);
    AddSymbols(broken->b, symbols);
    if (symbols.empty()) return false;
    std::ranges::rotate(symbols, symbols.begin() + static_cast<int>(random() % symbols.size()));
    const auto repairs_it = [&](const Symbol* s) {
      return !fixed(*s) && Repair(*broken, *s, sample);
    };
    if (absl::c_any_of(symbols, repairs_it)) continue;
    // No one symbol can do it, as in min(H, W) >= 32.
    for (const Symbol* symbol : symbols) {
      if (!fixed(*symbol)) sample.Set(*symbol, Min(2 * *sample(*symbol) + 1, kRepairReach));
    }
  }
  return false;
}

void AddAtoms(const Dim& dim, std::vector<const Atom*>& atoms) {
  if (!dim.is_known()) return;
  for (const Term& term : TermsOf(dim)) {
    for (const Atom* atom : term.factors) {
      if (atom->operands.size() < 2 || absl::c_linear_search(atoms, atom)) continue;
      atoms.push_back(atom);
      for (const Dim& operand : atom->operands) AddAtoms(operand, atoms);
    }
  }
}

// It is constant wherever the atom is one linear function of its operands.
std::optional<int64_t> PhaseOf(const Atom& atom, const Sample& sample) {
  if (atom.is_choice()) {
    int64_t signs = 0;
    for (const Dim& operand : absl::MakeSpan(atom.operands).subspan(1, 32))
      signs = 3 * signs + SignOfGap(atom.operands[0], operand, sample).value_or(0);
    return signs;
  }
  const std::optional<int64_t> dividend = Evaluate(atom.operands[0], sample);
  const std::optional<int64_t> divisor = Evaluate(atom.operands[1], sample);
  if (!dividend || !divisor || *divisor <= 0) return std::nullopt;
  return FloorDiv(*dividend, *divisor);
}

}  // namespace

void AddSymbols(const Dim& dim, Symbols& symbols) {
  ForEachSymbol(dim, [&](const Symbol& symbol) {
    if (!absl::c_linear_search(symbols, &symbol)) symbols.push_back(&symbol);
  });
}

void Sample::Set(const Symbol& symbol, int64_t value) {
  const int64_t quotient = CeilDiv(Max(value, kNoLowerBound + 1), symbol.scale);
  value = MultiplyBounds(Min(Max(quotient, symbol.lower), symbol.upper), symbol.scale);
  for (auto& entry : values_) {
    if (entry.first != &symbol) continue;
    entry.second = value;
    return;
  }
  values_.emplace_back(&symbol, value);
}

std::optional<int64_t> Sample::operator()(const Symbol& symbol) const {
  for (const auto& [key, value] : values_) {
    if (key == &symbol) return value;
  }
  return std::nullopt;
}

Sample Sample::OfInputs() const {
  Sample inputs;
  absl::c_copy_if(values_, std::back_inserter(inputs.values_),
                  [](const auto& entry) { return !entry.first->is_opaque(); });
  return inputs;
}

std::string Sample::ToString() const {
  return absl::StrJoin(values_, ", ", [](std::string* out, const auto& entry) {
    absl::StrAppend(out, entry.first->is_opaque() ? "?" : entry.first->name, " = ", entry.second);
  });
}

std::optional<Sample> SolveSizes(absl::Span<const Dim> dims, absl::Span<const Condition> conditions,
                                 const SizePreference& preference) {
  Symbols symbols;
  for (const Dim& dim : dims) AddSymbols(dim, symbols);
  for (const Condition& condition : conditions) {
    for (const Dim& side : {condition.a, condition.b}) {
      ForEachSymbol(side, [&](const Symbol& symbol) {
        if (!symbol.is_opaque() && !absl::c_linear_search(symbols, &symbol))
          symbols.push_back(&symbol);
      });
    }
  }
  std::minstd_rand random(preference.seed + 1);  // a verdict must be repeatable
  for (int64_t least = preference.least; least >= 0; --least) {
    std::vector<Condition> all(conditions.begin(), conditions.end());
    for (const Dim& dim : dims) {
      if (dim.is_known() && !dim.is_constant())
        all.push_back({Min(least, dim.upper()), Condition::kAtMost, dim});
    }
    Sample sample = preference.fixed;
    for (const Symbol* symbol : symbols) {
      if (sample(*symbol)) continue;
      const auto more = static_cast<int64_t>((random() >> 8) % (preference.spread + 1));
      sample.Set(*symbol, preference.size + (symbol->is_opaque() ? 0 : more));
    }
    if (RepairAll(all, preference.fixed, sample, random)) return sample;
  }
  return std::nullopt;
}

Ints Breakpoints(const Dim& dim, const Symbol& symbol, Sample sample) {
  std::vector<const Atom*> atoms;
  AddAtoms(dim, atoms);
  Ints sizes;
  for (const Atom* atom : atoms) {
    const auto phase = [&] { return PhaseOf(*atom, sample); };
    sample.Set(symbol, 0);
    for (int i = 0; i < kBreakpointsPerAtom; ++i) {
      if (!MoveToNextPhase(symbol, 1, kBreakpointReach, sample, phase)) break;
      if (!absl::c_linear_search(sizes, *sample(symbol))) sizes.push_back(*sample(symbol));
    }
  }
  return sizes;
}

int64_t Period(const Dim& dim, int64_t limit) {
  int64_t period = 1;
  if (!dim.is_known()) return period;
  for (const Term& term : TermsOf(dim)) {
    for (const Atom* atom : term.factors) {
      const int64_t divisor = std::clamp<int64_t>(atom->divisor(), 1, limit);
      for (const Dim& operand : atom->operands)
        period = Min(std::lcm(period, divisor * Period(operand, limit)), limit);
    }
  }
  return period;
}

}  // namespace tenon::core
