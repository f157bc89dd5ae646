// Graphs and tensors as text that tests can compare.
#pragma once

#include <string>

#include "graph/ir/graph.h"

namespace tenon::core {

// The nodes and results, with values numbered and constants spelled out. Two graphs that differ
// only in names, declared types and the order of independent nodes give the same text.
std::string CanonicalText(const Model& model);

// "int64[2] {1, 2}"
std::string SpellTensor(const Tensor& tensor);

}  // namespace tenon::core
