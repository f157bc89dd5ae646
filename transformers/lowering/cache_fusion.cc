// keys = Concat(past_k, k)
// values = Concat(past_v, v)
// y = tenon.Attention(q, keys, values)  ->  y, keys, values = tenon.Attention(q, k, v, past_k,
// past_v)
//
// Each head is then read just after it is copied, while it is still in the CPU's cache.
#include "graph/operators/axes.h"
#include "transformers/lowering/fused_product.h"
#include "transformers/matching/producers.h"
#include "transformers/matching/views.h"

namespace tenon::core {
namespace {

using In = AttentionInput;

// The Concat that appends tokens to a past to make this input, if the attention can take its place.
const Node* AppendingConcat(const Node& attention, int i, const Rewriter& rewriter) {
  const Node* concat = ProducerIf(attention.input(i), "Concat");
  const Ints tokens_first = attention.op().IntList("tokens_first");
  if (!concat || &concat->graph() != &attention.graph() || concat->num_inputs() != 2 ||
      ResolveAxis(concat->op().Int("axis", 0), 4).value_or(-1) != 2 ||
      (i < tokens_first.size() && tokens_first[i] != 0) || !IsLowerableFloat(*concat, rewriter))
    return nullptr;
  // Concat skips an empty part of any shape, and the fused operator only an empty past.
  Dims fresh = rewriter.fact(concat->input(1)).shape.value_or(Dims());
  const Dims& present = *rewriter.fact(concat->output(0)).shape;
  if (fresh.size() != 4 || rewriter.fact(concat->input(0)).rank() != 4) return nullptr;
  fresh[2] = present[2];
  for (const int axis : {0, 1, 3}) {
    if (SurelyDiffer((*rewriter.fact(concat->input(0)).shape)[axis], fresh[axis])) return nullptr;
  }
  for (const Use& use : concat->output(0)->uses()) {
    const Node* reader = use.user().AncestorIn(attention.graph());
    if (reader == &attention ? use.index() != i : reader->IsBefore(attention)) return nullptr;
  }
  return SurelySame(fresh, present) ? concat : nullptr;
}

Outcome Fuse(const Node& attention, Rewriter& rewriter) {
  if (attention.input(In::kPastK)) return Decline("it has a past already");
  const Node* keys = AppendingConcat(attention, In::kK, rewriter);
  const Node* values = AppendingConcat(attention, In::kV, rewriter);
  if (!keys || !values)
    return Decline("its keys and values are not appended to a past, or are read before it");
  const Node& fused = rewriter.MakeNode(
      "tenon.Attention",
      {attention.input(In::kQ), keys->input(1), values->input(1), attention.input(In::kMask),
       attention.input(In::kBias), keys->input(0), values->input(0)},
      attention.op().attributes(), 3);
  (void)rewriter.Replace(attention.output(0), fused.output(0));
  (void)rewriter.Replace(keys->output(0), fused.output(1));
  return rewriter.Replace(values->output(0), fused.output(2));
}

}  // namespace

Transformer CacheFusion() {
  return {
      "Takes the Concats that extend a cache of keys and values into the attention that reads it",
      {"tenon.Attention"},
      Fuse};
}

}  // namespace tenon::core
