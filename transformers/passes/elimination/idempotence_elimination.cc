// Sign(Sign(x)) -> Sign(x), Floor(Round(x)) -> Round(x), Relu(Exp(x)) -> Exp(x) and the like.
#include "absl/algorithm/container.h"
#include "absl/strings/str_split.h"
#include "transformers/rewriting/rewriter.h"

namespace tenon::core {
namespace {

// Each of `outer` leaves the results of each of `inner` as they are.
struct Law {
  std::string_view outer;
  std::string_view inner;
};

constexpr Law kLaws[] = {
    {"Ceil Floor Round", "Ceil Floor Round Sign"},
    {"Sign", "Sign"},
    {"Abs", "Abs"},
    {"Relu", "Exp Relu Softmax"},
};

bool IsAmong(const Node& node, std::string_view ops) {
  return absl::c_any_of(absl::StrSplit(ops, ' '), [&](std::string_view op) { return node.Is(op); });
}

Outcome Eliminate(const Node& outer, Rewriter& rewriter) {
  const Node* inner = rewriter.Inspect(outer.input(0));
  for (const Law& law : kLaws) {
    if (inner && IsAmong(outer, law.outer) && IsAmong(*inner, law.inner))
      return rewriter.Replace(outer.output(0), outer.input(0));
  }
  return Decline("it may change its input");
}

}  // namespace

Transformer IdempotenceElimination() {
  return {"Removes a Relu, an Abs, a Sign or a rounding that the node before it makes needless",
          {"Abs", "Ceil", "Floor", "Relu", "Round", "Sign"},
          Eliminate};
}

}  // namespace tenon::core
