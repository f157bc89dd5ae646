// What the ONNX standard says of an operator's signature, without ONNX's heavy headers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graph/tensor/type.h"

namespace tenon::core {

// The opsets of the default domain that tenon knows.
inline constexpr int kFirstOpset = 7;
inline constexpr int kLastOpset = 29;

// The last opset of one of the standard's domains that tenon knows. Others have no last one.
inline int LastOpset(std::string_view domain) {
  return domain.empty()                          ? kLastOpset
         : domain == "ai.onnx.ml"                ? 5
         : domain.starts_with("ai.onnx.preview") ? 1
                                                 : INT32_MAX;
}

struct Schema {
  struct Parameter {
    std::string name;
    bool optional = false;
    // Parameters with the same variable have one type. -1 where each operand may have its own.
    int variable = -1;
    // A bit per DType, indexed by [is optional][is sequence].
    uint32_t allowed[2][2] = {};
    bool allows_other = false;
    // The one type that is allowed, if there is just one.
    Type only;

    bool Allows(Kind kind, bool is_optional, DType dtype) const;
  };

  struct AttributeSpec {
    std::string name;
    int type = 0;  // AttributeProto.AttributeType
    bool required = false;
  };

  // The last parameter stands for all later operands.
  const Parameter& input(size_t i) const { return inputs[std::min(i, inputs.size() - 1)]; }
  const Parameter& output(size_t i) const { return outputs[std::min(i, outputs.size() - 1)]; }

  int since = 0;
  int min_inputs = 0;
  int max_inputs = 0;
  int min_outputs = 0;
  int max_outputs = 0;
  std::vector<Parameter> inputs;
  std::vector<Parameter> outputs;
  std::vector<AttributeSpec> attributes;
};

// Null if the standard has no such operator in that opset. Thread-safe; a result lives for ever.
const Schema* FindSchema(std::string_view domain, std::string_view type, int opset);

}  // namespace tenon::core
