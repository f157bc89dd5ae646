#include "runtime/api/operators.h"

#include "absl/algorithm/container.h"
#include "graph/ir/signature.h"
#include "graph/operators/traits.h"
#include "inference/facts/rule.h"
#include "kernels/base/kernel.h"
#include "runtime/api/callback.h"

namespace tenon {

struct [[gnu::visibility("hidden")]] RuleContext::Impl {
  core::RuleContext& c;
  Callback callback;
};

struct [[gnu::visibility("hidden")]] KernelContext::Impl {
  // Compares an output with what the rule says of it.
  core::Status Admit(int i, DType dtype, const core::Shape& shape) const;
  void Keep(int i, const core::Tensor& tensor) {
    tensors.push_back(tensor);
    if (i < c.num_outputs()) made[i] = true;
  }

  core::KernelContext& c;
  Callback callback;
  std::vector<Tensor> inputs;
  std::vector<core::Fact> expected;
  std::vector<bool> made;
  std::vector<core::Tensor> tensors;  // also those that the node drops
};

struct Operators::Definition : core::Definition {
  static const Definition& Of(const core::Op& op) {
    return *static_cast<const Definition*>(op.definition());
  }
  static core::Status Infer(core::RuleContext& c);
  static core::Status Run(core::KernelContext& c);

  std::string domain;
  std::string type;
  std::string name;
  ShapeRule infer;
  Kernel run;
};

namespace {

template <class Context>
core::Status Invoke(const std::function<Status(Context&)>& callback, Access::ImplFor<Context>& impl,
                    std::string_view what) {
  Context context = Access::MakeContext<Context>(impl);
  try {
    return ToCore(callback(context));
  } catch (...) {
    return core::Within(what, ToCore(CurrentException()));
  }
}

bool Allows(const core::Fact& fact, DType dtype, const core::Shape& shape) {
  const auto fits = [](const core::Dim& dim, int64_t size) { return dim.MayBe(size); };
  return (fact.dtype == DType::kUnknown || fact.dtype == dtype) &&
         (!fact.shape || absl::c_equal(*fact.shape, shape, fits));
}

// Version 5 of ai.onnx.ml has TreeEnsemble, and deprecates the trees that came before.
int OpsetToImport(std::string_view domain, std::string_view type) {
  if (domain == "ai.onnx.ml") return type == "TreeEnsemble" ? 5 : 4;
  return domain.empty() ? 0 : 1;
}

// What the operator's rule makes of a kernel's real inputs.
core::StatusOr<std::vector<core::Fact>> ExpectedOutputs(const core::KernelContext& c) {
  std::vector<core::Fact> facts(c.num_inputs());
  core::Operands::Inputs inputs(c.num_inputs());
  for (int i = 0; i < c.num_inputs(); ++i) {
    if (!c.input(i) && !std::holds_alternative<std::monostate>(c.datum(i)))
      return core::Unsupported("an application's kernel takes only tensors");
    if (!c.input(i)) continue;
    // As a view, since a run reuses its memory.
    const core::Tensor& input = c.input(i);
    facts[i] = core::Fact::OfConstant(
        std::make_shared<const core::Tensor>(input.dtype(), input.shape(), input.data(), nullptr));
    inputs[i] = &facts[i];
  }
  core::RuleContext context({c.op(), inputs}, c.num_outputs());
  if (const core::Rule* rule = core::FindRule(c.op())) {
    const core::Status status = rule->infer(context);
    RETURN_IF_ERROR(context.finding().failure);
    if (!absl::IsUnimplemented(status)) RETURN_IF_ERROR(status);
  }
  return std::move(context.finding().outputs);
}

}  // namespace

core::Status Operators::Definition::Infer(core::RuleContext& c) {
  Access::ImplFor<RuleContext> impl{c, Callback()};
  return Invoke(Of(c.op()).infer, impl, "its shape rule");
}

core::Status Operators::Definition::Run(core::KernelContext& c) {
  Access::ImplFor<KernelContext> impl{
      .c = c, .callback = Callback(), .made = std::vector<bool>(c.num_outputs())};
  ASSIGN_OR_RETURN(impl.expected, ExpectedOutputs(c));
  for (int i = 0; i < c.num_inputs(); ++i) impl.inputs.push_back(FromCore(c.input(i)));
  const core::Status ran = Invoke(Of(c.op()).run, impl, "its kernel");
  absl::c_for_each(impl.inputs, Detach);
  RETURN_IF_ERROR(ran);
  const auto missing = absl::c_find(impl.made, false);
  if (missing == impl.made.end()) return core::OkStatus();
  return absl::InternalError(
      absl::StrCat("its kernel made no output ", missing - impl.made.begin()));
}

core::Status Operators::Add(std::string_view domain, std::string_view type, ShapeRule rule,
                            Kernel kernel) {
  static constexpr core::Rule kRule{{}, 1, Definition::Infer, core::Rule::kNothing};
  static constexpr core::Kernel kKernel{{}, 1, Definition::Run, core::Kernel::kRaw};
  if (domain == "ai.onnx") domain = {};
  const std::string name = absl::StrCat(domain, domain.empty() ? "" : ".", type);
  if (type.empty()) return core::Invalid("an operator needs a type");
  if (!rule && !kernel) return core::Invalid(name, " needs a shape rule or a kernel");
  if (domain == core::kOwnDomain || core::HasTrait(name, core::Trait::kBuiltIn))
    return core::Invalid(name, " cannot be defined by an application");
  if (Find(name)) return core::Invalid("the operator ", name, " is added twice");
  const core::Definition parts{rule ? &kRule : nullptr, kernel ? &kKernel : nullptr};
  definitions_.push_back(std::make_shared<const Definition>(Definition{
      parts, std::string(domain), std::string(type), name, std::move(rule), std::move(kernel)}));
  return core::OkStatus();
}

std::shared_ptr<const Operators::Definition> Operators::Find(std::string_view name) const {
  const auto found = std::ranges::find(definitions_, name, &Definition::name);
  return found == definitions_.end() ? nullptr : *found;
}

std::shared_ptr<const core::Definition> Operators::Define(const core::Op& op) const {
  std::shared_ptr<const Definition> definition = Find(op.name());
  // A rule alone must not take away a kernel that tenon has, or gains in a later release.
  if (definition && !definition->kernel && core::FindKernel(op.name(), op.opset())) return nullptr;
  return definition;
}

core::Op Operators::Make(std::string_view name, core::Attributes attributes,
                         absl::FunctionRef<int(std::string_view)> opset_of) const {
  const std::shared_ptr<const Definition> added = Find(name);
  const size_t dot = name.rfind('.');
  std::string_view domain = dot == std::string_view::npos ? "" : name.substr(0, dot);
  std::string_view type = name.substr(dot + 1);
  if (added) std::tie(domain, type) = std::tie(added->domain, added->type);
  if (domain == "ai.onnx") domain = {};
  const int opset = opset_of(domain) != 0 ? opset_of(domain) : OpsetToImport(domain, type);
  for (core::Attribute& attribute : attributes)
    attribute = core::Coerced(std::move(attribute), {domain, type, opset});
  core::Op op(domain, type, opset, std::move(attributes));
  op.Define(Define(op));
  return op;
}

std::vector<OperatorInfo> Operators::List() const {
  std::vector<OperatorInfo> list;
  for (const auto& added : definitions_)
    list.push_back({added->name, added->rule ? "rule" : "schema", added->kernel ? "kernel" : "no"});
  return list;
}

std::vector<std::string> Operators::Domains() const {
  std::vector<std::string> domains;
  for (const auto& definition : definitions_) {
    if (!definition->domain.empty() && !absl::c_linear_search(domains, definition->domain))
      domains.push_back(definition->domain);
  }
  return domains;
}

Op RuleContext::op() const { return impl_.callback.Wrap<Op>(&impl_.c.op()); }
int RuleContext::num_inputs() const { return impl_.c.num_inputs(); }
int RuleContext::num_outputs() const { return impl_.c.num_outputs(); }
bool RuleContext::has_input(int i) const { return i >= 0 && impl_.c.Has(i); }

Fact RuleContext::input(int i) const {
  return i < 0 ? Fact() : impl_.callback.Wrap<Fact>(&impl_.c.input(i));
}

void RuleContext::SetOutput(int i, DType dtype, const std::optional<Dims>& shape) {
  if (i >= 0) impl_.c.output(i) = core::Fact::OfTensor(ToCore(dtype), impl_.callback.Unwrap(shape));
}

Dim RuleContext::RequireEqual(Dim a, Dim b, std::string_view what) {
  const Callback& callback = impl_.callback;
  return callback.Wrap(impl_.c.Merge(callback.Unwrap(a), callback.Unwrap(b), what));
}

void RuleContext::RequireAtMost(Dim a, Dim b, std::string_view what) {
  const Callback& callback = impl_.callback;
  impl_.c.Require({callback.Unwrap(a), core::Condition::kAtMost, callback.Unwrap(b)}, what);
}

std::optional<Dims> RuleContext::Broadcast(const std::optional<Dims>& a,
                                           const std::optional<Dims>& b) {
  if (!a || !b) return std::nullopt;
  const Callback& callback = impl_.callback;
  return callback.Wrap(std::optional(impl_.c.Broadcast(*callback.Unwrap(a), *callback.Unwrap(b))));
}

core::Status KernelContext::Impl::Admit(int i, DType dtype, const core::Shape& shape) const {
  if (i < 0) return core::Invalid("there is no output ", i);
  if (i >= c.num_outputs()) return core::OkStatus();
  if (!Allows(expected[i], dtype, shape)) {
    return absl::InternalError(absl::StrCat("its kernel makes output ", i, " ", dtype,
                                            core::ToString(shape), ", but its shape rule says ",
                                            core::ToString(expected[i])));
  }
  return core::OkStatus();
}

Op KernelContext::op() const { return impl_.callback.Wrap<Op>(&impl_.c.op()); }
int KernelContext::num_inputs() const { return impl_.c.num_inputs(); }
int KernelContext::num_outputs() const { return impl_.c.num_outputs(); }

const Tensor& KernelContext::input(int i) const {
  return i < 0 || i >= num_inputs() ? Empty<Tensor>() : impl_.inputs[i];
}

Result<std::span<std::byte>> KernelContext::Output(int i, DType dtype, const Shape& shape) {
  return Guard([&]() -> core::StatusOr<std::span<std::byte>> {
    const DType inner = ToCore(dtype);
    if (inner == DType::kUnknown || inner == DType::kString)
      return core::Invalid("output ", i, " cannot be filled in place as ", inner);
    const core::Shape dims(shape.begin(), shape.end());
    RETURN_IF_ERROR(impl_.Admit(i, inner, dims));
    ASSIGN_OR_RETURN(core::Tensor tensor, impl_.c.Output(i, inner, dims));
    impl_.Keep(i, tensor);
    return std::span(tensor.mutable_data(), tensor.byte_size());
  });
}

Status KernelContext::SetOutput(int i, const Tensor& tensor) {
  return Guard([&]() -> core::Status {
    ASSIGN_OR_RETURN(const core::Tensor inner, ToOwnedCore(tensor));
    RETURN_IF_ERROR(impl_.Admit(i, inner.dtype(), inner.shape()));
    impl_.Keep(i, inner);
    return impl_.c.SetOutput(i, inner);
  });
}

}  // namespace tenon
