// Turns a function into the graph that one call of it runs.
#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "graph/onnx/proto.h"

namespace tenon::core {

// What calls have been expanded to.
struct Expansion {
  int64_t nodes = 0;
  int64_t bytes = 0;
};

// The graph has an input for each operand that `call` gives, in order and without the omitted
// ones, and a result for each of its outputs. References to attributes are replaced by their
// values. The bytes that it takes are added to `total`.
Status BindFunction(const onnx::FunctionProto& function, const Node& call, Expansion& total,
                    onnx::GraphProto& graph);

// A model's own functions.
class FunctionTable {
 public:
  void Add(const onnx::FunctionProto& function);
  // Null if there is none.
  const onnx::FunctionProto* Find(std::string_view domain, std::string_view name,
                                  std::string_view overload) const;

  // What one call makes, with the calls in it. Fails if that is past a limit. It makes nothing, and
  // so is quick where functions multiply.
  StatusOr<Expansion> Measure(const onnx::FunctionProto& function, int depth);

 private:
  Status AddNodes(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes, int depth,
                  Expansion& total);

  std::map<std::tuple<std::string_view, std::string_view, std::string_view>,
           const onnx::FunctionProto*>
      functions_;
  // Nothing for one that is being measured.
  std::map<const onnx::FunctionProto*, std::optional<Expansion>> measured_;
};

Status CheckExpansion(const Expansion& expansion);
Status NestedTooDeeply();

}  // namespace tenon::core
