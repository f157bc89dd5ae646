// Evaluation and substitution.
#include "inference/algebra/pool.h"

namespace tenon::core {
namespace {

Dim SubstituteAtom(const Atom& atom, absl::FunctionRef<Dim(const Symbol&)> replace) {
  if (atom.kind == Atom::Kind::kSymbol) return FloorDiv(replace(atom.symbol), atom.symbol.scale);
  Dim result = Substitute(atom.operands[0], replace);
  for (size_t i = 1; i < atom.operands.size(); ++i) {
    const Dim next = Substitute(atom.operands[i], replace);
    switch (atom.kind) {
      case Atom::Kind::kFloorDiv:
        return FloorDiv(result, next);
      case Atom::Kind::kMod:
        return Mod(result, next);
      case Atom::Kind::kMin:
        result = Min(result, next);
        break;
      case Atom::Kind::kMax:
        result = Max(result, next);
        break;
      case Atom::Kind::kBroadcast:
        result = Broadcast(result, next);
        break;
      default:
        return FromFraction({result, next});
    }
  }
  return result;
}

}  // namespace

Dim Substitute(const Dim& dim, absl::FunctionRef<Dim(const Symbol&)> replace) {
  if (!dim.is_known() || dim.is_constant()) return dim;
  Dim total = dim.offset();
  for (const Term& term : dim.polynomial()->terms) {
    Dim product = term.coefficient;
    for (const Atom* factor : term.factors) product = product * SubstituteAtom(*factor, replace);
    total = total + product;
  }
  return total;
}

// Arithmetic on numbers touches no pool.
std::optional<int64_t> Evaluate(const Dim& dim, SymbolValues value_of) {
  const Dim result = Substitute(dim, [&](const Symbol& symbol) {
    const std::optional<int64_t> value = value_of(symbol);
    return value ? Dim(*value) : Dim::Unknown();
  });
  return result.is_constant() ? std::optional(result.offset()) : std::nullopt;
}

void ForEachSymbol(const Dim& dim, absl::FunctionRef<void(const Symbol&)> visit) {
  if (dim.is_constant()) return;
  for (const Term& term : dim.polynomial()->terms) {
    for (const Atom* factor : term.factors) {
      if (factor->kind == Atom::Kind::kSymbol) visit(factor->symbol);
      for (const Dim& operand : factor->operands) ForEachSymbol(operand, visit);
    }
  }
}

}  // namespace tenon::core
