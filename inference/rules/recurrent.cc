#include "inference/facts/rule.h"
#include "inference/rules/support/float_inputs.h"

namespace tenon::core {
namespace {

Status Recurrent(RuleContext& c) {
  const bool batch_first = c.op().Flag("layout");
  const Dims x = c.ShapeOfRank(0, 3);
  const Dim steps = x[batch_first ? 1 : 0];
  const Dim directions = c.op().String("direction", "forward") == "bidirectional" ? 2 : 1;
  // Quantized weights are transposed.
  const int depth = c.op().domain().empty() ? 2 : 1;
  const Dim hidden =
      c.op().Has("hidden_size") ? c.op().Int("hidden_size", 0) : c.ShapeOfRank(2, 3)[depth];
  c.Merge(x[2], c.ShapeOfRank(1, 3)[depth], "the input sizes of X and W");
  Dim batch = x[batch_first ? 0 : 1];
  batch = c.Merge(batch, c.ShapeOfRank(4, 1)[0], "the batch sizes of X and sequence_lens");
  for (const int state : {5, 6})
    batch = c.Merge(batch, c.ShapeOfRank(state, 3)[batch_first ? 0 : 1], "the batch sizes");
  c.output(1).shape =
      batch_first ? Dims{batch, directions, hidden} : Dims{directions, batch, hidden};
  c.output(2).shape = c.output(1).shape;
  return c.SetShape(batch_first ? Dims{batch, steps, directions, hidden}
                                : Dims{steps, directions, batch, hidden});
}

Status DynamicQuantizeLstm(RuleContext& c) {
  ASSIGN_OR_RETURN(const DType dtype, FloatInputs(c, {0}, {3, 5, 6, 7}));
  for (const int i : {0, 1, 2}) c.output(i) = Fact::OfTensor(dtype);
  return Recurrent(c);
}

constexpr Rule kRules[] = {
    {"GRU LSTM RNN", 1, Recurrent, Rule::kNothing},
    {"com.microsoft.DynamicQuantizeLSTM", 1, DynamicQuantizeLstm, Rule::kNothing},
};

}  // namespace

absl::Span<const Rule> RecurrentRules() { return kRules; }

}  // namespace tenon::core
