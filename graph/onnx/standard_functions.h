// The operators that ONNX defines in terms of others.
#pragma once

#include "graph/base/status.h"
#include "graph/ir/editor.h"

namespace tenon::core {

struct StandardOperator {
  std::string name;  // as Op::name()
  int opset;         // the last in which it changed
  bool has_body;
};

// The oldest that may import this opset of the default domain.
int64_t LeastIrVersion(int opset);

// Every operator of ONNX's own domains.
std::vector<StandardOperator> ListStandardOperators();

// Gives `node` the standard's body for its operator as its callee. False if there is none for these
// attributes and input types.
StatusOr<bool> AttachStandardBody(Editor& editor, const Node& node,
                                  absl::Span<const Type> input_types);

}  // namespace tenon::core
