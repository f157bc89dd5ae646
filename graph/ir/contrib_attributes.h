// The attributes that tenon knows of the operators that have a rule or a kernel but no ONNX schema:
// onnxruntime's contrib operators, with ONNX's experimental ones. These gain attributes without a
// change of opset, and a new one may change any shape or result. So a node that has one is taken
// for an unknown operator.
#pragma once

#include <optional>
#include <string>

#include "graph/ir/op.h"

namespace tenon::core {

// Of a contrib operator, the first attribute whose name, type or value tenon does not know, in
// words: "the attribute 'weight_prepacked' set to 1".
std::optional<std::string> DescribeUnknownAttribute(const Op& op);

// Those that tenon knows of a contrib operator, each with some value of its type.
Attributes ListContribAttributes(std::string_view op_name);

}  // namespace tenon::core
