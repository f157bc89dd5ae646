#include "transformers/matching/pattern.h"

#include "runtime/api/callback.h"

namespace tenon {

// Matching regroups products, so a formula is also kept as it was written, for making its nodes.
struct [[gnu::visibility("hidden")]] Pattern::Impl {
  core::Pattern inner;
  std::optional<double> number;
  std::string op_name;
  std::vector<Pattern> inputs;
  Attributes attributes;
};

namespace {

using Impl = Access::ImplFor<Pattern>;

const Impl& In(const Pattern& pattern) { return *Access::ImplOf(pattern); }

Pattern Out(Impl impl) {
  Pattern pattern;
  Access::ImplOf(pattern) = std::make_shared<const Impl>(std::move(impl));
  return pattern;
}

Pattern Refined(const Pattern& pattern, core::Pattern inner) {
  Impl impl = In(pattern);
  impl.inner = std::move(inner);
  return Out(std::move(impl));
}

Pattern Arithmetic(core::Pattern inner, const char* op_name, const Pattern& a, const Pattern& b) {
  return Out({.inner = std::move(inner), .op_name = op_name, .inputs = {a, b}});
}

// Makes each part of a formula once.
class FormulaMaker {
 public:
  FormulaMaker(Rewriter& rewriter, const Match& match) : rewriter_(rewriter), match_(match) {}

  // Empty for a part that stands for nothing, such as an omitted input.
  Value Make(const Pattern& formula, DType dtype_of_number) {
    if (const Value matched = match_[formula]) return matched;
    const Impl& impl = In(formula);
    if (impl.number) return rewriter_.Constant(Tensor::Scalar(*impl.number), dtype_of_number);
    if (impl.op_name.empty()) return {};
    if (const auto made = made_.find(&impl); made != made_.end()) return made->second;
    std::vector<Value> inputs(impl.inputs.size());
    // Numbers take their types from the other inputs.
    for (const bool numbers : {false, true}) {
      for (int i = 0; i < inputs.size(); ++i) {
        if (In(impl.inputs[i]).number.has_value() != numbers) continue;
        const DType wanted = numbers ? rewriter_.InputType(impl.op_name, inputs, i) : DType();
        inputs[i] = Make(impl.inputs[i], wanted == DType::kUnknown ? DType::kFloat : wanted);
      }
    }
    return made_[&impl] = rewriter_.Make(impl.op_name, inputs, impl.attributes);
  }

 private:
  Rewriter& rewriter_;
  const Match& match_;
  absl::flat_hash_map<const Impl*, Value> made_;
};

}  // namespace

Pattern::Pattern() : impl_(std::make_shared<const Impl>()) {}
Pattern::Pattern(double number) : impl_(std::make_shared<const Impl>(Impl{number, number})) {}

Pattern Pattern::If(std::function<bool(Value)> predicate) const {
  return Refined(
      *this, impl_->inner.If([predicate = std::move(predicate)](const core::Value* value,
                                                                const core::Rewriter& rewriter) {
        return predicate(Callback::Of(rewriter).Wrap<Value>(value));
      }));
}

Pattern Pattern::WithMoreInputs() const { return Refined(*this, impl_->inner.WithMoreInputs()); }
Pattern Pattern::Shared() const { return Refined(*this, impl_->inner.Shared()); }
Pattern Pattern::OrOmitted() const { return Refined(*this, impl_->inner.OrOmitted()); }
std::vector<std::string> Pattern::roots() const { return impl_->inner.Roots(); }

Match Pattern::MatchAt(Node root, const std::function<bool(const Match&)>& accept) const {
  if (root.num_outputs() == 0) return {};
  Callback& callback = Callback::Of(root);
  Match match;
  const auto keep = [&](const core::Match& inner) {
    match = callback.Wrap<Match>(&callback.Keep(inner));
    return !accept || accept(match);
  };
  return impl_->inner.MatchAt(*callback.Unwrap(root), callback.rewriter(), keep) ? match : Match();
}

Pattern Call(std::string_view op_name, const std::vector<Pattern>& inputs,
             const Attributes& attributes) {
  std::vector<core::Pattern> parts;
  parts.reserve(inputs.size());
  for (const Pattern& input : inputs) parts.push_back(In(input).inner);
  core::Pattern call = core::Call(op_name, std::move(parts));
  const core::StatusOr<core::Attributes> wanted = ToCore(attributes);
  if (wanted.ok()) {
    for (const core::Attribute& attribute : *wanted) call = call.With(attribute);
  } else {
    call = call.If([error = wanted.status()](const core::Value*, const core::Rewriter&) -> bool {
      throw std::invalid_argument(absl::StrCat("in its pattern, ", error.message()));
    });
  }
  return Out({std::move(call), std::nullopt, std::string(op_name), inputs, attributes});
}

Pattern operator+(const Pattern& a, const Pattern& b) {
  return Arithmetic(In(a).inner + In(b).inner, "Add", a, b);
}
Pattern operator-(const Pattern& a, const Pattern& b) {
  return Arithmetic(In(a).inner - In(b).inner, "Sub", a, b);
}
Pattern operator*(const Pattern& a, const Pattern& b) {
  return Arithmetic(In(a).inner * In(b).inner, "Mul", a, b);
}
Pattern operator/(const Pattern& a, const Pattern& b) {
  return Arithmetic(In(a).inner / In(b).inner, "Div", a, b);
}
Pattern operator|(const Pattern& a, const Pattern& b) { return Out({In(a).inner | In(b).inner}); }

Value Match::operator[](const Pattern& part) const {
  return *this ? Callback::Of(*this).Wrap<Value>((*Unwrap(*this))[In(part).inner]) : Value();
}

Value Rewriter::Make(const Pattern& formula, const Match& match) {
  return FormulaMaker(*this, match).Make(formula, position().output(0).fact().dtype());
}

}  // namespace tenon
