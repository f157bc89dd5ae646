// QuantizeLinear(DequantizeLinear(q, scale, zero), scale, zero) -> q
//
// Such a pair is left where a Transpose or a view between them has gone.
#include "transformers/matching/constants.h"
#include "transformers/matching/pattern.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

// With such a scale, no integer of 16 bits overflows or underflows.
bool IsOrdinaryScale(const Value* value, const Rewriter& /*rewriter*/) {
  const double scale = NumberOf(value).value_or(0);
  return scale >= 0x1p-100 && scale <= 0x1p100;
}

struct Formula {
  Pattern q;
  Pattern scale = Pattern().If(IsOrdinaryScale);
  Pattern zero;
  Pattern real = Call("DequantizeLinear", {q, scale, zero}).Shared();
  Pattern again = Call("QuantizeLinear", {real, scale, zero});
};

Outcome Eliminate(const Node& quantize, Rewriter& rewriter) {
  static const auto& f = *new Formula;
  const std::optional<Match> match = f.again.MatchAt(quantize, rewriter);
  if (!match) return Decline("its input is not dequantized with the same scale and zero point");
  if (!IsInteger(rewriter.fact((*match)[f.q]).dtype) ||
      rewriter.fact((*match)[f.real]).dtype != DType::kFloat ||
      quantize.op().Int("precision", 0) != 0)
    return Decline("its types may not keep every value");
  return ReplaceAndPrune(quantize.output(0), (*match)[f.q], rewriter);
}

}  // namespace

Transformer RequantizationElimination() {
  return {"Removes a QuantizeLinear that undoes a DequantizeLinear", {"QuantizeLinear"}, Eliminate};
}

}  // namespace tenon::core
