#include "transformers/passes/support/pattern.h"

#include <cmath>

#include "absl/algorithm/container.h"
#include "transformers/passes/support/nodes.h"

namespace tenon::core {

struct Pattern::Expression {
  enum class Form : uint8_t { kAny, kNumber, kCall, kProduct, kReciprocal, kEither };

  Form form = Form::kAny;
  std::vector<Pattern> parts;
  std::string_view op;
  double number = 0;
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

// A backtracking search. Each step calls `rest` for every way in which its own part matches, until
// one succeeds; a step that fails leaves no trace.
class Matcher {
 public:
  using Rest = absl::FunctionRef<bool()>;

  Matcher(const Node& root, const Rewriter& rewriter) : root_(root), rewriter_(rewriter) {}

  std::optional<Match> Run(const Expression& expression) {
    if (!Bind(expression, root_.output(0), [&] { return IsSelfContained(); })) return std::nullopt;
    return Match(std::move(bindings_));
  }

 private:
  bool Bind(const Expression& expression, const Value* value, Rest rest) {
    if (!value) return false;
    if (const Value* bound = Find(bindings_, expression)) return bound == value && rest();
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
        return Enter(value, expression.op, [&](const Node& node) {
          return Inputs(expression, node, 0, false, rest) ||
                 (node.Is("Add") && Inputs(expression, node, 0, true, rest));
        });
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
  bool Enter(const Value* value, std::string_view op, absl::FunctionRef<bool(const Node&)> inside) {
    const Node* node = ProducerIf(value, op);
    if (!node || &node->graph() != &root_.graph() || NumberBroadcasts(*node)) return false;
    nodes_.push_back(node);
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
    return node.input(0) && node.input(1) && (broadcasts(0) || broadcasts(1));
  }

  bool IsSelfContained() const {
    for (const Node* node : nodes_) {
      if (node == &root_) continue;
      for (const Use& use : node->output(0)->uses()) {
        if (!absl::c_linear_search(nodes_, &use.user())) return false;
      }
    }
    return true;
  }

  const Node& root_;
  const Rewriter& rewriter_;
  Match::Bindings bindings_;
  std::vector<const Node*> nodes_;
};

}  // namespace

Pattern::Pattern() : Pattern(Expression{}) {}
Pattern::Pattern(double number) : Pattern(Expression{.form = Form::kNumber, .number = number}) {}
Pattern::Pattern(Expression expression)
    : expression_(std::make_shared<const Expression>(std::move(expression))) {}

std::optional<Match> Pattern::MatchAt(const Node& root, const Rewriter& rewriter) const {
  return Matcher(root, rewriter).Run(*expression_);
}

Pattern Call(std::string_view op, std::vector<Pattern> inputs) {
  return Pattern(Expression{Form::kCall, std::move(inputs), op});
}

Pattern operator+(const Pattern& a, const Pattern& b) { return Call("Add", {a, b}); }
Pattern operator-(const Pattern& a, const Pattern& b) { return Call("Sub", {a, b}); }
Pattern operator|(const Pattern& a, const Pattern& b) {
  return Pattern(Expression{Form::kEither, {a, b}});
}

Pattern operator*(const Pattern& a, const Pattern& b) {
  Expression product{Form::kProduct};
  for (const Pattern& side : {a, b}) {
    if (side.expression().form == Form::kProduct) {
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
