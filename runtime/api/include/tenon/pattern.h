// Patterns that read like the arithmetic they match. tenon's own fusions are written with them.
//
//   const tenon::Pattern x;
//   const tenon::Pattern swish = x * tenon::Call("Sigmoid", {x});
//   if (const tenon::Match match = swish.MatchAt(node)) Use(match[x]);
//
// A pattern that appears twice stands for one value. A commutative operator matches in either
// order. A product matches in any order and grouping, and dividing is multiplying by the
// reciprocal. A step that may be absent is an alternative: `Call("Relu", {x}) | x`.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/graph.h"

namespace tenon {

class Match;

// Copies are cheap, and stand for the same value. It may be kept, and shared between threads.
class TENON_API Pattern {
 public:
  // Any value.
  Pattern();
  // A constant that is this number, as nearly as exporters write it, and that broadcasts nothing.
  Pattern(double number);

  // These give a new pattern, which stands for a value of its own.

  // Only a value that the predicate accepts.
  Pattern If(std::function<bool(Value)> predicate) const;
  // Of a Call: the node may have further inputs.
  Pattern WithMoreInputs() const;
  // Of a Call: the node may have readers outside the match, and may lie in an outer graph.
  Pattern Shared() const;
  // As an input of a Call: it may be omitted.
  Pattern OrOmitted() const;

  // The operators at which it can match, or none if it can at any.
  std::vector<std::string> roots() const;

  // Matches the first output of `root`. Unless they are shared, the other nodes lie in its graph,
  // and nothing outside the match reads them. If `accept` refuses a match, the search goes on.
  Match MatchAt(Node root, const std::function<bool(const Match&)>& accept = {}) const;

 private:
  friend Access;
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

// The first output of a node with these inputs, and with at least these attributes. One that the
// node lacks counts as ONNX's default.
TENON_API Pattern Call(std::string_view op_name, const std::vector<Pattern>& inputs,
                       const Attributes& attributes = {});
TENON_API Pattern operator+(const Pattern& a, const Pattern& b);
TENON_API Pattern operator-(const Pattern& a, const Pattern& b);
TENON_API Pattern operator*(const Pattern& a, const Pattern& b);
TENON_API Pattern operator/(const Pattern& a, const Pattern& b);
// One or the other.
TENON_API Pattern operator|(const Pattern& a, const Pattern& b);

// The values that the parts of a pattern stand for. It is a handle, as they are.
class TENON_API Match {
 public:
  explicit operator bool() const { return referent_.pointer != nullptr; }
  // Empty for an omitted input, and for a part of an alternative that was not taken.
  Value operator[](const Pattern& part) const;
  Node node(const Pattern& call) const { return (*this)[call].producer(); }

 private:
  friend Access;
  Referent referent_;
};

}  // namespace tenon
