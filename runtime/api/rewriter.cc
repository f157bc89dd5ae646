#include "transformers/rewriting/rewriter.h"

#include "kernels/base/convert.h"
#include "runtime/api/callback.h"
#include "runtime/api/settings.h"

namespace tenon {

struct [[gnu::visibility("hidden")]] Rewriter::Impl {
  // Fails the rewrite and gives nothing, if it cannot be had.
  std::optional<core::Op> MakeOp(std::string_view name, const Attributes& attributes) const;
  Outcome Fail(const core::Status& defect) const;

  core::Rewriter& inner;
  const Callback& callback;
  const Operators& operators;
};

namespace {

constexpr int kMaxOutputs = 1 << 20;

Outcome FromCore(const core::Outcome& outcome) {
  return Access::MakeOutcome(outcome.rewrote, outcome.reason);
}

}  // namespace

core::Transformer Adapt(const Settings::AddedTransformer& transformer, const Settings& settings) {
  const auto apply = [&](const core::Node& node, core::Rewriter& inner) {
    const Callback callback(&inner);
    Access::ImplFor<Rewriter> impl{inner, callback, settings.operators};
    Rewriter rewriter = Access::MakeContext<Rewriter>(impl);
    const Outcome outcome = transformer.apply(callback.Wrap<Node>(&node), rewriter);
    if (Access::Rewrote(outcome)) return core::kRewrote;
    if (settings.logger) {
      settings.Log(Severity::kInfo, absl::StrCat(transformer.name, " declined ", core::Path(node),
                                                 ": ", Access::ReasonOf(outcome)));
    }
    return inner.DeclineBecause(Access::ReasonOf(outcome));
  };
  return {.summary = transformer.how.summary,
          .roots = transformer.roots,
          .apply = apply,
          .stage = transformer.how.stage,
          .name = transformer.name};
}

std::optional<core::Op> Rewriter::Impl::MakeOp(std::string_view name,
                                               const Attributes& attributes) const {
  core::StatusOr<core::Attributes> converted = ToCore(attributes);
  if (name == "Constant")
    converted = core::Invalid("a Constant node cannot be made; use the rewriter's constant");
  if (!converted.ok()) {
    (void)Fail(core::Within(absl::StrCat("the new ", name), converted.status()));
    return std::nullopt;
  }
  return operators.Make(name, *std::move(converted),
                        [&](std::string_view domain) { return inner.opset(domain); });
}

Outcome Rewriter::Impl::Fail(const core::Status& defect) const {
  return FromCore(inner.Fail(defect));
}

int Rewriter::opset(std::string_view domain) const { return impl_.inner.opset(domain); }
Status Rewriter::status() const { return FromCore(impl_.inner.defect()); }
void Rewriter::DeclareTolerance(double tolerance) { impl_.inner.DeclareTolerance(tolerance); }
Node Rewriter::position() const { return impl_.callback.Wrap<Node>(&impl_.inner.position()); }

void Rewriter::InsertBefore(Node node) {
  if (!node) return (void)impl_.Fail(core::Invalid("the node to insert before is missing"));
  impl_.inner.InsertBefore(*impl_.callback.Unwrap(node));
}

Value Rewriter::Constant(const Tensor& tensor) { return Constant(tensor, tensor.dtype()); }

Value Rewriter::Constant(const Tensor& tensor, DType dtype) {
  core::StatusOr<core::Tensor> owned = ToOwnedCore(tensor);
  if (owned.ok()) {
    owned = ToCore(dtype) == DType::kUnknown ? core::Invalid("its element type is not known")
                                             : core::Convert(*owned, dtype);
  }
  if (owned.ok()) return impl_.callback.Wrap<Value>(impl_.inner.Constant(*std::move(owned)));
  (void)impl_.Fail(core::Within("the new constant", owned.status()));
  return {};
}

DType Rewriter::InputType(std::string_view op_name, const std::vector<Value>& inputs, int i) const {
  const core::Op op =
      impl_.operators.Make(op_name, {}, [&](std::string_view domain) { return opset(domain); });
  const core::Schema* schema = op.schema();
  if (!schema || schema->inputs.empty() || i < 0) return DType::kUnknown;
  const core::Schema::Parameter& wanted = schema->input(i);
  for (size_t j = 0; j < inputs.size() && wanted.variable >= 0; ++j) {
    if (inputs[j] && schema->input(j).variable == wanted.variable) return inputs[j].fact().dtype();
  }
  return wanted.only.dtype;
}

Node Rewriter::MakeNode(std::string_view op_name, const std::vector<Value>& inputs,
                        const Attributes& attributes, int num_outputs) {
  if (num_outputs < 1 || num_outputs > kMaxOutputs) {
    (void)impl_.Fail(
        core::Invalid("the new ", op_name, ": it cannot have ", num_outputs, " outputs"));
    return {};
  }
  std::optional<core::Op> op = impl_.MakeOp(op_name, attributes);
  if (!op) return {};
  return impl_.callback.Wrap<Node>(
      &impl_.inner.MakeNode(*std::move(op), impl_.callback.Unwrap(inputs), num_outputs));
}

Node Rewriter::MakeControlFlow(std::string_view op_name, const std::vector<Value>& inputs,
                               const Attributes& attributes,
                               const std::vector<Subgraph>& subgraphs) {
  std::optional<core::Op> op = impl_.MakeOp(op_name, attributes);
  if (!op) return {};
  const Callback& callback = impl_.callback;
  std::vector<core::SubgraphBuilder> builders;
  for (const Subgraph& subgraph : subgraphs) {
    if (subgraph.attribute.empty() || !subgraph.build) {
      (void)impl_.Fail(core::Invalid("a subgraph needs an attribute's name and a function"));
      return {};
    }
    builders.push_back({subgraph.attribute, [&](absl::Span<const core::Value* const> values) {
                          return callback.Unwrap(subgraph.build(callback.Wrap(values)));
                        }});
  }
  return callback.Wrap<Node>(
      &impl_.inner.MakeNode(*std::move(op), callback.Unwrap(inputs), builders));
}

Node Rewriter::Copy(Node node, const std::vector<Value>& inputs) {
  const Callback& callback = impl_.callback;
  if (node.num_outputs() > 0)
    return callback.Wrap<Node>(&impl_.inner.Copy(*callback.Unwrap(node), callback.Unwrap(inputs)));
  (void)impl_.Fail(core::Invalid("the node to copy is missing or unfinished"));
  return {};
}

std::vector<Value> Rewriter::Copy(Graph graph, const std::vector<Value>& arguments) {
  const Callback& callback = impl_.callback;
  if (graph)
    return callback.Wrap(impl_.inner.Copy(*callback.Unwrap(graph), callback.Unwrap(arguments)));
  (void)impl_.Fail(core::Invalid("the graph to copy is missing"));
  return {};
}

void Rewriter::SetName(Node node, std::string_view name) {
  if (node) impl_.inner.SetName(*impl_.callback.Unwrap(node), std::string(name));
}

void Rewriter::SetName(Value value, std::string_view name) {
  if (value) impl_.inner.SetName(*impl_.callback.Unwrap(value), std::string(name));
}

void Rewriter::SetMetadata(Node node, std::string_view key, std::string_view value) {
  if (node) impl_.inner.SetMetadata(*impl_.callback.Unwrap(node), key, value);
}

Outcome Rewriter::Replace(Value old_value, Value new_value) {
  return FromCore(
      impl_.inner.Replace(impl_.callback.Unwrap(old_value), impl_.callback.Unwrap(new_value)));
}

Outcome Rewriter::Replace(Node node, const std::vector<Value>& new_values) {
  if (!node || std::ssize(new_values) != node.num_outputs()) {
    return impl_.Fail(core::Invalid("a node with ", node.num_outputs(), " outputs is replaced by ",
                                    new_values.size(), " values"));
  }
  return FromCore(
      impl_.inner.Replace(*impl_.callback.Unwrap(node), impl_.callback.Unwrap(new_values)));
}

Outcome Rewriter::SetInput(Node node, int i, Value value) {
  if (!node) return impl_.Fail(core::Invalid("the node to change is missing"));
  return FromCore(
      impl_.inner.SetInput(*impl_.callback.Unwrap(node), i, impl_.callback.Unwrap(value)));
}

}  // namespace tenon
