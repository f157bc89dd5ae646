// MatMul(a, b) + c -> Gemm(a, b, c), for matrices. A Gemm with no addend takes one too.
#include "transformers/matching/constants.h"
#include "transformers/matching/pattern.h"
#include "transformers/matching/producers.h"
#include "transformers/matching/pruning.h"
#include "transformers/matching/rounding.h"

namespace tenon::core {
namespace {

bool IsMatrix(const Value* value, const Rewriter& rewriter) {
  return rewriter.fact(value).rank() == 2;
}

struct Formula {
  Pattern a = Pattern().If(IsMatrix);
  Pattern b = Pattern().If(IsMatrix);
  Pattern product = Call("MatMul", {a, b}) | Call("Gemm", {a, b}).WithMoreInputs();
  Pattern addend;
  Pattern sum = product + addend;
};

// Add broadcasts both ways, and Gemm only its addend.
bool StretchesTo(const Fact& addend, const Fact& product) {
  if (!addend.shape || !product.shape || addend.rank() > product.rank()) return false;
  return std::equal(addend.shape->rbegin(), addend.shape->rend(), product.shape->rbegin(),
                    [](const Dim& a, const Dim& b) { return a == 1 || SurelyEqual(a, b); });
}

Outcome Fuse(const Node& add, Rewriter& rewriter) {
  // Runtimes have MatMul for more types than Gemm.
  if (!IsFloatOrDouble(rewriter.fact(add.output(0)).dtype))
    return Decline("its type is neither float nor double");
  static const auto& f = *new Formula;
  const std::optional<Match> match = f.sum.MatchAt(add, rewriter, [&](const Match& m) {
    return !m.node(f.product).input(2) && m[f.product] != m[f.addend] &&
           !ReadsDequantized(m.node(f.product)) &&
           StretchesTo(rewriter.fact(m[f.addend]), rewriter.fact(m[f.product]));
  });
  if (!match) return Decline("neither input is a product of matrices that can take the other");
  const Value* addend = (*match)[f.addend];
  if (IsRoundingAddend(addend)) return Decline("the addend is so large that it rounds the product");
  if (RoundingMatters(add.output(0), rewriter)) return Decline(kRoundingMatters);
  Attributes attributes = match->node(f.product).op().attributes();
  std::erase_if(attributes, [](const Attribute& old) { return old.name == "beta"; });
  return ReplaceAndPrune(add.output(0),
                         rewriter.Make("Gemm", {(*match)[f.a], (*match)[f.b], addend}, attributes),
                         rewriter);
}

}  // namespace

Transformer GemmFusion() {
  return {"Makes one Gemm of a product of matrices and an Add", {"Add"}, Fuse};
}

}  // namespace tenon::core
