// Patterns that read like the arithmetic they match.
//
//   const Pattern x;
//   const Pattern swish = x * Call("Sigmoid", {x});
//   if (const std::optional<Match> match = swish.MatchAt(root, rewriter)) use((*match)[x]);
//
// A pattern that appears twice stands for one value. A sum matches in either order. A product
// matches in any order and grouping, and dividing is multiplying by the reciprocal.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "transformers/rewriter.h"

namespace tenon::core {

class Match;

class Pattern {
 public:
  struct Expression;

  // Any value.
  Pattern();
  // A constant that is this number, as nearly as exporters write it, and that broadcasts nothing.
  Pattern(double number);  // NOLINT: implicit
  explicit Pattern(Expression expression);

  const Expression& expression() const { return *expression_; }

  // Matches only nodes of the root's graph that nothing outside the match needs.
  std::optional<Match> MatchAt(const Node& root, const Rewriter& rewriter) const;

 private:
  std::shared_ptr<const Expression> expression_;
};

// An operator whose first inputs match. Its other inputs and its attributes are up to the caller.
Pattern Call(std::string_view op, std::vector<Pattern> inputs);
Pattern operator+(const Pattern& a, const Pattern& b);
Pattern operator-(const Pattern& a, const Pattern& b);
Pattern operator*(const Pattern& a, const Pattern& b);
Pattern operator/(const Pattern& a, const Pattern& b);
// One or the other.
Pattern operator|(const Pattern& a, const Pattern& b);

class Match {
 public:
  using Bindings = std::vector<std::pair<const Pattern::Expression*, const Value*>>;

  explicit Match(Bindings bindings) : bindings_(std::move(bindings)) {}

  // Null for a part of an alternative that was not taken.
  const Value* operator[](const Pattern& pattern) const;
  // For a Call that was matched.
  const Node& node(const Pattern& call) const { return *(*this)[call]->producer(); }

 private:
  Bindings bindings_;
};

}  // namespace tenon::core
