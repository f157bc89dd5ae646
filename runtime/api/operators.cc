#include "runtime/api/operators.h"

#include "absl/algorithm/container.h"
#include "graph/operators/traits.h"
#include "inference/facts/rule.h"
#include "kernels/base/kernel.h"

namespace tenon {

struct RuleContext::Impl {
  core::RuleContext& c;
};

struct [[gnu::visibility("hidden")]] KernelContext::Impl {
  // Compares an output with what the rule says of it.
  core::Status Admit(int i, DType dtype, const core::Shape& shape) const;
  void Keep(int i, const core::Tensor& tensor) {
    tensors.push_back(tensor);
    if (i < c.num_outputs()) made[i] = true;
  }

  core::KernelContext& c;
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
core::Status Call(const std::function<Status(Context&)>& callback, Access::ImplFor<Context>& impl,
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

// What the operator's rule makes of a kernel's real inputs.
core::StatusOr<std::vector<core::Fact>> ExpectedOutputs(const core::KernelContext& c) {
  std::vector<core::Fact> facts(c.num_inputs());
  core::Operands::Inputs inputs(c.num_inputs());
  for (int i = 0; i < c.num_inputs(); ++i) {
    if (!c.input(i) && !std::holds_alternative<std::monostate>(c.datum(i)))
      return core::Unsupported("an application's kernel takes only tensors");
    if (!c.input(i)) continue;
    facts[i] = core::Fact::OfConstant(std::make_shared<const core::Tensor>(c.input(i)));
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
  Access::ImplFor<RuleContext> impl{c};
  return Call(Of(c.op()).infer, impl, "its shape rule");
}

core::Status Operators::Definition::Run(core::KernelContext& c) {
  Access::ImplFor<KernelContext> impl{.c = c, .made = std::vector<bool>(c.num_outputs())};
  ASSIGN_OR_RETURN(impl.expected, ExpectedOutputs(c));
  RETURN_IF_ERROR(Call(Of(c.op()).run, impl, "its kernel"));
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

core::StatusOr<core::Op> Operators::Make(std::string_view name, core::Attributes attributes,
                                         absl::FunctionRef<int(std::string_view)> opset_of) const {
  const std::shared_ptr<const Definition> added = Find(name);
  if (!added && name.find('.') != std::string_view::npos)
    return core::Invalid("no such operator was added to the options");
  const std::string_view domain = added ? added->domain : std::string_view();
  core::Op op(domain, added ? added->type : name, opset_of(domain), std::move(attributes));
  op.Define(Define(op));
  return op;
}

std::vector<std::string> Operators::Domains() const {
  std::vector<std::string> domains;
  for (const auto& definition : definitions_) {
    if (!definition->domain.empty() && !absl::c_linear_search(domains, definition->domain))
      domains.push_back(definition->domain);
  }
  return domains;
}

Op RuleContext::op() const { return Access::Wrap(impl_.c.op()); }
int RuleContext::num_inputs() const { return impl_.c.num_inputs(); }
int RuleContext::num_outputs() const { return impl_.c.num_outputs(); }
Fact RuleContext::input(int i) const { return i < 0 ? Fact() : Access::Wrap(impl_.c.input(i)); }

void RuleContext::SetOutput(int i, DType dtype, const std::optional<Dims>& shape) {
  if (i >= 0) impl_.c.output(i) = core::Fact::OfTensor(ToCore(dtype), ToCore(shape));
}

Dim RuleContext::RequireEqual(Dim a, Dim b, std::string_view what) {
  return Access::Wrap(impl_.c.Merge(Access::Unwrap(a), Access::Unwrap(b), what));
}

void RuleContext::RequireAtMost(Dim a, Dim b, std::string_view what) {
  impl_.c.Require({Access::Unwrap(a), core::Condition::kAtMost, Access::Unwrap(b)}, what);
}

std::optional<Dims> RuleContext::Broadcast(const std::optional<Dims>& a,
                                           const std::optional<Dims>& b) {
  if (!a || !b) return std::nullopt;
  return FromCore(std::optional(impl_.c.Broadcast(*ToCore(a), *ToCore(b))));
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

Op KernelContext::op() const { return Access::Wrap(impl_.c.op()); }
int KernelContext::num_inputs() const { return impl_.c.num_inputs(); }
int KernelContext::num_outputs() const { return impl_.c.num_outputs(); }
Tensor KernelContext::input(int i) const { return i < 0 ? Tensor() : FromCore(impl_.c.input(i)); }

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
