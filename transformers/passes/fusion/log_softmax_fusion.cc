// Log(Softmax(x)) -> LogSoftmax(x), which is finite even where the Softmax underflows to 0.
#include "transformers/matching/pattern.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

struct Formula {
  Pattern x;
  Pattern softmax = Call("Softmax", {x});
  Pattern log = Call("Log", {softmax});
};

Outcome Fuse(const Node& log, Rewriter& rewriter) {
  static const auto& f = *new Formula;
  const std::optional<Match> match = f.log.MatchAt(log, rewriter);
  if (!match) return Decline("its input is not a Softmax that only it reads");
  const Attributes& attributes = match->node(f.softmax).op().attributes();
  return ReplaceAndPrune(log.output(0), rewriter.Make("LogSoftmax", {(*match)[f.x]}, attributes),
                         rewriter);
}

}  // namespace

Transformer LogSoftmaxFusion() {
  return {"Makes one LogSoftmax of a Log of a Softmax", {"Log"}, Fuse};
}

}  // namespace tenon::core
