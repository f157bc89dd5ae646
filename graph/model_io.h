// Reads and writes ONNX files.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "graph/graph.h"
#include "graph/status.h"
#include "graph/tensor.h"

namespace tenon::core {

struct ReadOptions {
  // If false, a weight whose external file is absent loads with its type and shape alone.
  bool require_weights = true;
  // If set, it is asked about each operator. Null leaves the operator to tenon.
  std::function<std::shared_ptr<const Definition>(const Op&)> define;
};

// Reads the text format if the name ends in .onnxtxt, and the binary one otherwise. External
// weights are mapped. Nodes are sorted if they need it, and checked against their signatures.
StatusOr<std::unique_ptr<Model>> ReadModel(const std::filesystem::path& path,
                                           const ReadOptions& options = {});
StatusOr<std::unique_ptr<Model>> ParseModelText(std::string_view text);
StatusOr<std::unique_ptr<Model>> ParseModelBytes(std::string_view bytes);

struct WriteOptions {
  // The type to write for a value. If unset, or where it gives Kind::kUnknown, the declared one.
  std::function<Type(const Value&)> type_of;
  // If false, what was a Constant node is written as an initializer.
  bool keep_constant_nodes = true;
};

// The name picks the format, as in ReadModel. Weights that were external, and all large ones if
// the model would pass 2 GB, go to `<path>.data`.
Status WriteModel(const Model& model, const std::filesystem::path& path,
                  const WriteOptions& options = {});
StatusOr<std::string> ModelToText(const Model& model, const WriteOptions& options = {});
StatusOr<std::string> ModelToBytes(const Model& model, const WriteOptions& options = {});

// What a saved model holds.
struct Census {
  std::map<std::string, int> ops;  // with the Identity nodes that saving adds, without constants
  int nodes = 0;
  int64_t weight_bytes = 0;
};
Census TakeCensus(const Model& model);

// The .pb files of ONNX's test data sets.
struct NamedDatum {
  std::string name;
  Datum datum;
};
// The bytes do not say whether they are a tensor, a sequence or an optional, so `type` does.
StatusOr<NamedDatum> ReadDatum(const std::filesystem::path& path, const Type& type);
Status WriteDatum(const NamedDatum& datum, const Type& type, const std::filesystem::path& path);

}  // namespace tenon::core
