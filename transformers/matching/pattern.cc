#include "transformers/matching/pattern.h"

#include <cmath>

#include "absl/algorithm/container.h"
#include "graph/ir/signature.h"
#include "graph/operators/traits.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/producers.h"

namespace tenon::core {

struct Pattern::Expression {
  enum class Form : uint8_t { kAny, kNumber, kCall, kProduct, kReciprocal, kEither };

  Form form = Form::kAny;
  std::vector<Pattern> parts;
  std::string op;
  double number = 0;
  std::vector<Predicate> predicates;
  bool is_shared = false;
  bool may_be_omitted = false;
  bool allows_more_inputs = false;
};

namespace {

using Expression = Pattern::Expression;
using Form = Expression::Form;
using Factors = absl::InlinedVector<const Expression*, 4>;

const Value* Find(const Match::Bindings& bindings, const Expression& expression) {
  const auto found =
      absl::c_find_if(bindings, [&](const auto& b) { return b.first == &expression; });
  return found == bindings.end() ? nullptr : found->second;
}

// Exporters round a number such as the root of 2, and have no reason to round 3 or 0.5.
bool IsNumber(const Value* value, double number) {
  const double tolerance = std::fmod(number, 0.5) == 0 ? 0 : 5e-6 * std::abs(number);
  const Tensor* tensor = ConstantOf(value);
  if (!tensor || tensor->size() != 1) return false;
  const std::vector<double> given = tensor->ToDoubles();
  return !given.empty() && std::abs(given[0] - number) <= tolerance;
}

bool HasInputsFrom(const Node& node, size_t first) {
  for (int i = static_cast<int>(first); i < node.num_inputs(); ++i) {
    if (node.input(i)) return true;
  }
  return false;
}

// A backtracking search. Each step calls `rest` for every way in which its own part matches, until
// one succeeds; a step that fails leaves no trace.
class Matcher {
 public:
  using Rest = absl::FunctionRef<bool()>;

  Matcher(const Node& root, const Rewriter& rewriter) : root_(root), rewriter_(rewriter) {}

  std::optional<Match> Run(const Expression& expression,
                           absl::FunctionRef<bool(const Match&)> accept) {
    const auto is_complete = [&] { return IsSelfContained() && accept(Match(bindings_)); };
    if (!Bind(expression, root_.output(0), is_complete)) return std::nullopt;
    for (const Entered& entered : nodes_) rewriter_.Inspect(entered.node->output(0));
    return Match(std::move(bindings_));
  }

 private:
  struct Entered {
    const Node* node;
    bool is_shared;
  };

  bool Bind(const Expression& expression, const Value* value, Rest rest) {
    if (!value) return expression.may_be_omitted && rest();
    if (const Value* bound = Find(bindings_, expression)) return bound == value && rest();
    for (const Pattern::Predicate& accepts : expression.predicates) {
      if (!accepts(value, rewriter_)) return false;
    }
    bindings_.emplace_back(&expression, value);
    if (Step(expression, value, rest)) return true;
    bindings_.pop_back();
    return false;
  }

  bool Step(const Expression& expression, const Value* value, Rest rest) {
    switch (expression.form) {
      case Form::kAny:
        return rest();
      case Form::kNumber:
        return IsNumber(value, expression.number) && rest();
      case Form::kEither:
        return Bind(expression.parts[0].expression(), value, rest) ||
               Bind(expression.parts[1].expression(), value, rest);
      case Form::kCall:
        return Enter(
            value, expression.op,
            [&](const Node& node) {
              if (!expression.allows_more_inputs && HasInputsFrom(node, expression.parts.size()))
                return false;
              return Inputs(expression, node, 0, false, rest) ||
                     (HasTrait(node.op(), Trait::kCommutative) && node.num_inputs() == 2 &&
                      expression.parts.size() <= 2 && Inputs(expression, node, 0, true, rest));
            },
            expression.is_shared);
      case Form::kReciprocal:
        return Enter(value, "Reciprocal",
                     [&](const Node& node) { return Inputs(expression, node, 0, false, rest); }) ||
               Enter(value, "Div", [&](const Node& node) {
                 return IsNumber(node.input(0), 1) &&
                        Bind(expression.parts[0].expression(), node.input(1), rest);
               });
      case Form::kProduct: {
        Factors factors;
        for (const Pattern& part : expression.parts) factors.push_back(&part.expression());
        return Product(factors, value, rest);
      }
    }
    return false;
  }

  // Takes the value's producer into the match.
  bool Enter(const Value* value, std::string_view op, absl::FunctionRef<bool(const Node&)> inside,
             bool is_shared = false) {
    const Node* node = op.empty() ? value->producer() : ProducerIf(value, op);
    if (!node || value->index() != 0 || (!is_shared && &node->graph() != &root_.graph()) ||
        NumberBroadcasts(*node))
      return false;
    nodes_.push_back({node, is_shared});
    if (inside(*node)) return true;
    nodes_.pop_back();
    return false;
  }

  bool Inputs(const Expression& call, const Node& node, int i, bool swapped, Rest rest) {
    if (i == call.parts.size()) return rest();
    return Bind(call.parts[i].expression(), node.input(swapped ? 1 - i : i),
                [&] { return Inputs(call, node, i + 1, swapped, rest); });
  }

  bool Product(const Factors& factors, const Value* value, Rest rest) {
    if (factors.size() == 1) return Bind(*factors[0], value, rest);
    return Enter(value, "Mul", [&](const Node& mul) { return Multiplied(factors, mul, rest); }) ||
           Enter(value, "Div", [&](const Node& div) { return Divided(factors, div, rest); });
  }

  bool Multiplied(const Factors& factors, const Node& mul, Rest rest) {
    for (unsigned subset = 1; subset + 1 < 1U << factors.size(); ++subset) {
      Factors left;
      Factors right;
      for (size_t i = 0; i < factors.size(); ++i)
        (((subset >> i) & 1) != 0 ? left : right).push_back(factors[i]);
      if (Product(left, mul.input(0), [&] { return Product(right, mul.input(1), rest); }))
        return true;
    }
    return false;
  }

  bool Divided(const Factors& factors, const Node& div, Rest rest) {
    for (size_t i = 0; i < factors.size(); ++i) {
      const Expression& factor = *factors[i];
      Factors others = factors;
      others.erase(others.begin() + i);
      const auto dividend = [&] { return Product(others, div.input(0), rest); };
      if (factor.form == Form::kNumber && IsNumber(div.input(1), 1 / factor.number) && dividend())
        return true;
      if (factor.form == Form::kReciprocal &&
          Bind(factor.parts[0].expression(), div.input(1), dividend))
        return true;
    }
    return false;
  }

  bool NumberBroadcasts(const Node& node) const {
    const auto broadcasts = [&](int i) {
      const Tensor* tensor = ConstantOf(node.input(i));
      return tensor && tensor->size() == 1 && !IsScalarOperand(node, i, rewriter_);
    };
    return node.num_inputs() == 2 && HasTrait(node.op(), Trait::kElementwise) && node.input(0) &&
           node.input(1) && (broadcasts(0) || broadcasts(1));
  }

  bool IsSelfContained() const {
    for (const auto& [node, is_shared] : nodes_) {
      if (node == &root_ || is_shared) continue;
      for (const Use& use : node->output(0)->uses()) {
        if (std::ranges::count(nodes_, &use.user(), &Entered::node) == 0) return false;
      }
    }
    return true;
  }

  const Node& root_;
  const Rewriter& rewriter_;
  Match::Bindings bindings_;
  std::vector<Entered> nodes_;
};

}  // namespace

Pattern::Pattern() : Pattern(Expression{}) {}
Pattern::Pattern(double number) : Pattern(Expression{.form = Form::kNumber, .number = number}) {}
Pattern::Pattern(Expression expression)
    : expression_(std::make_shared<const Expression>(std::move(expression))) {}

Pattern Pattern::If(Predicate predicate) const {
  Expression refined = *expression_;
  refined.predicates.push_back(std::move(predicate));
  return Pattern(std::move(refined));
}

Pattern Pattern::WithInt(std::string_view attribute, int64_t value, int64_t by_default) const {
  return If([=](const Value* output, const Rewriter&) {
    return output->producer() && output->producer()->op().Int(attribute, by_default) == value;
  });
}

Pattern Pattern::With(Attribute attribute) const {
  return If([attribute = std::move(attribute)](const Value* output, const Rewriter&) {
    if (!output->producer()) return false;
    const Op& op = output->producer()->op();
    return op.ValueOrDefault(attribute.name) == Coerced(attribute, op).value;
  });
}

Pattern Pattern::WithMoreInputs() const {
  Expression refined = *expression_;
  refined.allows_more_inputs = true;
  return Pattern(std::move(refined));
}

Pattern Pattern::Shared() const {
  Expression refined = *expression_;
  refined.is_shared = true;
  return Pattern(std::move(refined));
}

Pattern Pattern::OrOmitted() const {
  Expression refined = *expression_;
  refined.may_be_omitted = true;
  return Pattern(std::move(refined));
}

std::vector<std::string> Pattern::Roots() const {
  const Expression& top = *expression_;
  if (top.form == Form::kProduct) return {"Mul", "Div"};
  if (top.form == Form::kCall && !top.op.empty()) return {top.op};
  if (top.form != Form::kEither) return {};
  std::vector<std::string> roots = top.parts[0].Roots();
  const std::vector<std::string> others = top.parts[1].Roots();
  if (roots.empty() || others.empty()) return {};
  for (const std::string& other : others) {
    if (!absl::c_linear_search(roots, other)) roots.push_back(other);
  }
  return roots;
}

std::optional<Match> Pattern::MatchAt(const Node& root, const Rewriter& rewriter,
                                      absl::FunctionRef<bool(const Match&)> accept) const {
  return Matcher(root, rewriter).Run(*expression_, accept);
}

std::optional<Match> Pattern::MatchAt(const Node& root, const Rewriter& rewriter) const {
  return MatchAt(root, rewriter, [](const Match&) { return true; });
}

Pattern AnyNumber() {
  return Pattern().If(
      [](const Value* value, const Rewriter&) { return NumberOf(value).has_value(); });
}

Pattern Call(std::string_view op, std::vector<Pattern> inputs) {
  return Pattern(Expression{Form::kCall, std::move(inputs), std::string(op)});
}

Pattern operator+(const Pattern& a, const Pattern& b) { return Call("Add", {a, b}); }
Pattern operator-(const Pattern& a, const Pattern& b) { return Call("Sub", {a, b}); }
Pattern operator|(const Pattern& a, const Pattern& b) {
  return Pattern(Expression{Form::kEither, {a, b}});
}

Pattern operator*(const Pattern& a, const Pattern& b) {
  Expression product{Form::kProduct};
  for (const Pattern& side : {a, b}) {
    if (side.expression().form == Form::kProduct && side.expression().predicates.empty()) {
      absl::c_copy(side.expression().parts, std::back_inserter(product.parts));
    } else {
      product.parts.push_back(side);
    }
  }
  return Pattern(std::move(product));
}

Pattern operator/(const Pattern& a, const Pattern& b) {
  if (b.expression().form == Form::kNumber) return a * (1 / b.expression().number);
  return a * Pattern(Expression{Form::kReciprocal, {b}});
}

const Value* Match::operator[](const Pattern& pattern) const {
  return Find(bindings_, pattern.expression());
}

}  // namespace tenon::core
