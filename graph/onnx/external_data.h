// Weights that live in files beside the model.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "graph/file.h"
#include "graph/onnx/proto.h"

namespace tenon::core {

class ExternalReader {
 public:
  // For a model that did not come from a file, and so can have no external data.
  ExternalReader() = default;
  ExternalReader(const std::filesystem::path& model, bool require_weights)
      : model_(model), require_weights_(require_weights) {}

  // As TakeTensor, for inline and external data alike. If the file is absent and may be, the
  // tensor has no data and `proto` keeps the reference.
  StatusOr<Tensor> Take(onnx::TensorProto& proto);

 private:
  StatusOr<MappedFile> Map(const std::string& location);
  bool IsAllowed(const std::filesystem::path& location) const;

  std::optional<std::filesystem::path> model_;
  bool require_weights_ = true;
  absl::flat_hash_map<std::string, MappedFile> files_;
};

class ExternalWriter {
 public:
  explicit ExternalWriter(const std::filesystem::path& model) : path_(model.string() + ".data") {}

  // As PutTensor, but the elements go to the data file, which is made on first use.
  Status Put(const Tensor& tensor, onnx::TensorProto& proto);
  Status Commit() { return file_ ? file_->Commit() : OkStatus(); }

 private:
  std::filesystem::path path_;
  std::unique_ptr<OutputFile> file_;
};

}  // namespace tenon::core
