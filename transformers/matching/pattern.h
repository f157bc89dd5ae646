// Patterns that read like the arithmetic they match.
//
//   const Pattern x;
//   const Pattern swish = x * Call("Sigmoid", {x});
//   if (const std::optional<Match> match = swish.MatchAt(root, rewriter)) use((*match)[x]);
//
// A pattern that appears twice stands for one value. A commutative operator matches in either
// order. A product matches in any order and grouping, and dividing is multiplying by the
// reciprocal. A step that may be absent is an alternative: `Call("Relu", {x}) | x`.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "transformers/rewriting/rewriter.h"

namespace tenon::core {

class Match;

class Pattern {
 public:
  struct Expression;
  using Predicate = std::function<bool(const Value*, const Rewriter&)>;

  // Any value.
  Pattern();
  // A constant that is this number, as nearly as exporters write it, and that broadcasts nothing.
  Pattern(double number);  // NOLINT: implicit
  explicit Pattern(Expression expression);

  const Expression& expression() const { return *expression_; }

  // These give a new pattern, which stands for a value of its own.

  // Only a value that the predicate accepts.
  Pattern If(Predicate predicate) const;
  // Of a Call: only a node with this attribute, where an absent one counts as `by_default`.
  Pattern WithInt(std::string_view attribute, int64_t value, int64_t by_default = 0) const;
  // The same for any type, where an absent one counts as the default of ONNX's schema.
  Pattern With(Attribute attribute) const;
  // Of a Call: the node may have further inputs.
  Pattern WithMoreInputs() const;
  // Of a Call: the node may have readers outside the match, and may lie in an outer graph.
  Pattern Shared() const;
  // As an input of a Call: it may be omitted.
  Pattern OrOmitted() const;

  // The operators at which it can match, or none if it can at any.
  std::vector<std::string> Roots() const;

  // Unless they are shared, matches only nodes of the root's graph that nothing outside the match
  // reads. `accept` may refuse a match, and the search then goes on.
  std::optional<Match> MatchAt(const Node& root, const Rewriter& rewriter,
                               absl::FunctionRef<bool(const Match&)> accept) const;
  std::optional<Match> MatchAt(const Node& root, const Rewriter& rewriter) const;

 private:
  std::shared_ptr<const Expression> expression_;
};

// A float or double constant with one element.
Pattern AnyNumber();
// The first output of a node whose inputs match. An empty `op` is any operator.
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

  // Null for an omitted input, and for a part of an alternative that was not taken.
  const Value* operator[](const Pattern& pattern) const;
  // For a Call that was matched.
  const Node& node(const Pattern& call) const { return *(*this)[call]->producer(); }

 private:
  Bindings bindings_;
};

}  // namespace tenon::core
