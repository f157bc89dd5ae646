// Reads and writes ONNX files.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "graph/base/status.h"
#include "graph/ir/graph.h"
#include "graph/tensor/tensor.h"

namespace tenon::core {

struct ReadOptions {
  // If false, a weight whose external file is absent loads with its type and shape alone.
  bool require_weights = true;
  // If true, the weights in the model's own file are not copied, so that file must not be changed
  // in place while the model lives.
  bool map_weights = false;
  // If set, it is asked about each node but a Constant, in subgraphs and functions too. Null leaves
  // the operator to tenon. A defined one does not call the model's function of its name.
  std::function<std::shared_ptr<const Definition>(const Op&)> define;
  // Where external data is, if not beside the model. A model in memory can have none without it.
  std::filesystem::path data_folder;

  // Tensors of the main graph to cut the model at; see Extract.
  std::vector<Declaration> new_inputs;
  std::vector<Declaration> new_outputs;
  // Converts a model from before kFirstOpset to that opset.
  bool raise_old_opset = false;
};

// Reads whichever of ONNX's formats the file holds. External weights stay mapped.
// Nodes are sorted if they need it, and checked against their signatures.
StatusOr<std::unique_ptr<Model>> ReadModel(const std::filesystem::path& path,
                                           const ReadOptions& options = {});
StatusOr<std::unique_ptr<Model>> ParseModelText(std::string_view text,
                                                const ReadOptions& options = {});
StatusOr<std::unique_ptr<Model>> ParseModelBytes(std::string_view bytes,
                                                 const ReadOptions& options = {});

struct WriteOptions {
  // The type to write for a value. If unset, or where it gives Kind::kUnknown, the declared one.
  std::function<Type(const Value&)> type_of;
  // If false, what was a Constant node is written as an initializer.
  bool keep_constant_nodes = true;
  // If the model's file would be larger, all large weights become external.
  int64_t max_file_bytes = 2'000'000'000;
  // If set, it is told of the doc strings and metadata that the format has no place for.
  std::function<void(const std::string&)> warn;
};

// The name picks the format, as in `onnx.save`. Weights that were external go to `<path>.data`.
// Either both files are saved or neither changes, and a data file that the model was read with is
// replaced only along with that model.
Status WriteModel(const Model& model, const std::filesystem::path& path,
                  const WriteOptions& options = {});
StatusOr<std::string> ModelToText(const Model& model, const WriteOptions& options = {});
StatusOr<std::string> ModelToBytes(const Model& model, const WriteOptions& options = {});

}  // namespace tenon::core
