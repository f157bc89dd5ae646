#include "inference/rules/support/delegation.h"

#include "graph/operators/channels.h"

namespace tenon::core {

Status ShapeAs(RuleContext& c, std::string_view type, Operands::Inputs inputs) {
  // In the next one, Gemm no longer takes a vector for a row, as QGemm does.
  constexpr int kOpset = 28;
  const Op op("", type, kOpset, c.op().attributes());
  const Rule* rule = FindRule(op);
  RuleContext plain({op, std::move(inputs)}, 1);
  if (!rule || (rule->needs == Rule::kFirstRank && !plain.input(0).shape)) return OkStatus();
  Status status = rule->infer(plain);
  for (const Condition& condition : plain.finding().requirements) {
    c.finding().requirements.push_back(condition);
  }
  for (const Condition& condition : plain.finding().wanted) c.Want(condition);
  c.finding().failure_unless_empty.Update(plain.finding().failure_unless_empty);
  c.finding().failure.Update(plain.finding().failure);
  c.output(0).shape = plain.output(0).shape;
  return status;
}

Status ShapeWithChannelsLast(RuleContext& c, std::string_view type, Operands::Inputs inputs) {
  Fact x = Fact::OfTensor(inputs[0]->dtype, inputs[0]->shape);
  if (x.rank() > 2) x.shape = ChannelsFirst(*x.shape);
  inputs[0] = &x;
  RETURN_IF_ERROR(ShapeAs(c, type, std::move(inputs)));
  Fact& y = c.output(0);
  if (y.rank() > 2) y.shape = ChannelsLast(*y.shape);
  return OkStatus();
}

}  // namespace tenon::core
