#include "transformers/rewriting/rewriter.h"

#include "runtime/api/settings.h"

namespace tenon {

struct Rewriter::Impl {
  core::Rewriter& inner;
  const Operators& operators;
};

namespace {

constexpr int kMaxOutputs = 1 << 20;

Outcome FromCore(const core::Outcome& outcome) {
  return Access::MakeOutcome(outcome.rewrote, outcome.reason);
}

std::vector<const core::Value*> Unwrap(const std::vector<Value>& values) {
  std::vector<const core::Value*> inner;
  for (const Value value : values) inner.push_back(Access::Unwrap(value));
  return inner;
}

}  // namespace

core::Transformer Adapt(const Settings::AddedTransformer& transformer, const Settings& settings) {
  const auto apply = [&](const core::Node& node, core::Rewriter& inner) {
    Access::ImplFor<Rewriter> impl{inner, settings.operators};
    Rewriter rewriter = Access::MakeContext<Rewriter>(impl);
    const Outcome outcome = transformer.apply(Access::Wrap(&node, &inner), rewriter);
    if (!Access::Rewrote(outcome) && settings.logger) {
      settings.Log(Severity::kInfo, absl::StrCat(transformer.name, " declined ", core::Path(node),
                                                 ": ", Access::ReasonOf(outcome)));
    }
    return core::Outcome{Access::Rewrote(outcome), {}};
  };
  return {.roots = transformer.roots, .apply = apply, .name = transformer.name};
}

int Rewriter::opset(std::string_view domain) const { return impl_.inner.opset(domain); }

void Rewriter::DeclareTolerance(double tolerance) { impl_.inner.DeclareTolerance(tolerance); }

Value Rewriter::Constant(const Tensor& tensor) {
  core::StatusOr<core::Tensor> owned = ToOwnedCore(tensor);
  if (owned.ok()) return Access::Wrap(impl_.inner.Constant(*std::move(owned)), &impl_.inner);
  (void)impl_.inner.Fail(core::Within("the new constant", owned.status()));
  return {};
}

Node Rewriter::MakeNode(std::string_view op_name, const std::vector<Value>& inputs,
                        const Attributes& attributes, int num_outputs) {
  const auto make_op = [&]() -> core::StatusOr<core::Op> {
    if (num_outputs < 1 || num_outputs > kMaxOutputs)
      return core::Invalid("it cannot have ", num_outputs, " outputs");
    if (op_name == "Constant")
      return core::Invalid("a Constant node cannot be made; use Rewriter::Constant");
    ASSIGN_OR_RETURN(core::Attributes inner, ToCore(attributes));
    return impl_.operators.Make(op_name, std::move(inner),
                                [&](std::string_view domain) { return opset(domain); });
  };
  core::StatusOr<core::Op> op = make_op();
  if (!op.ok()) {
    (void)impl_.inner.Fail(core::Within(absl::StrCat("the new ", op_name), op.status()));
    return {};
  }
  return Access::Wrap(&impl_.inner.MakeNode(*std::move(op), Unwrap(inputs), num_outputs),
                      &impl_.inner);
}

Outcome Rewriter::Replace(Value old_value, Value new_value) {
  return FromCore(impl_.inner.Replace(Access::Unwrap(old_value), Access::Unwrap(new_value)));
}

Outcome Rewriter::Replace(Node node, const std::vector<Value>& new_values) {
  if (!node || std::ssize(new_values) != node.num_outputs()) {
    return FromCore(
        impl_.inner.Fail(core::Invalid("a node with ", node.num_outputs(),
                                       " outputs is replaced by ", new_values.size(), " values")));
  }
  return FromCore(impl_.inner.Replace(*Access::Unwrap(node), Unwrap(new_values)));
}

Outcome Rewriter::SetInput(Node node, int i, Value value) {
  if (!node) return FromCore(impl_.inner.Fail(core::Invalid("the node to change is missing")));
  return FromCore(impl_.inner.SetInput(*Access::Unwrap(node), i, Access::Unwrap(value)));
}

}  // namespace tenon
