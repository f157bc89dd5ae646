// Transformers written on the public API, each with a model on which it fires.
#pragma once

#include <cmath>

#include "tests/runtime/api/support.h"

namespace tenon::gallery {

using Ints = std::vector<int64_t>;

struct Case {
  std::string name;
  std::string note;
  std::vector<std::string> roots;
  Transformer transformer;
  std::string model;
  std::vector<Input> witness;  // shows whether the transformer is right
};

// Unchecked, it changes the witness's result. By default it is blamed alone, and undone.
void ExpectCaught(const std::vector<Case>& cases);
// It fires, and there is no violation, by default or with the whole model run.
void ExpectQuiet(const std::vector<Case>& cases);

std::string Opset(int version, const std::string& graph);
Tensor Uniform(const Shape& shape, float bound = 1);
Tensor Floats(const Shape& shape, const std::vector<float>& values);
Tensor List(const Ints& values);

Value List(Rewriter& r, const Ints& values);
Value Number(Rewriter& r, float value);
Value CastTo(Rewriter& r, Value value, DType dtype);
// The only element of a float constant, or else NaN.
float FloatOf(Value value);

Outcome Drop(Node n, Rewriter& r);
// The same node without one attribute, or with others in its place.
Outcome Without(Node n, Rewriter& r, const std::string& name, const Attributes& instead = {});
Transformer Forget(const std::string& name);

}  // namespace tenon::gallery
