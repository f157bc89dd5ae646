// Reads a model as another one: a part of it, or in a later opset.
#pragma once

#include <vector>

#include "graph/model_io.h"

namespace tenon::core {

struct Revision {
  // Tensors of the main graph that become inputs, with their types.
  std::vector<Declaration> inputs;
  // If not empty, the tensors of the main graph that become the only outputs.
  std::vector<Declaration> outputs;
  // If not 0, the opset to convert to, with ONNX's version converter.
  int opset = 0;
};

// If inputs or outputs are named, whatever the outputs then do not need is left out, inputs too.
StatusOr<std::unique_ptr<Model>> ReadRevisedModel(const std::filesystem::path& path,
                                                  const Revision& revision);

}  // namespace tenon::core
