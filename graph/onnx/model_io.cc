#include "graph/model_io.h"

#include <limits>

#include "absl/strings/ascii.h"
#include "google/protobuf/io/coded_stream.h"
#include "graph/file_kind.h"
#include "graph/onnx/exporter.h"
#include "graph/onnx/importer.h"
#include "graph/onnx/revise.h"
#include "graph/onnx/text_format.h"

namespace tenon::core {
namespace {

constexpr size_t kMaxProtoBytes = std::numeric_limits<int>::max();

bool IsText(const std::filesystem::path& path) {
  return absl::AsciiStrToLower(path.extension().string()) == ".onnxtxt";
}

Status ParseBytes(std::string_view bytes, onnx::ModelProto& proto) {
  // Each level of subgraphs is three levels of messages.
  constexpr int kMaxMessageDepth = 400;
  if (bytes.empty()) return Invalid("the file is empty");
  if (bytes.size() > kMaxProtoBytes)
    return Invalid("it is larger than the 2 GB that an ONNX file can be");
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  stream.SetRecursionLimit(kMaxMessageDepth);
  const bool parsed = proto.ParseFromCodedStream(&stream) && stream.ConsumedEntireMessage();
  if (parsed && proto.has_graph()) return OkStatus();
  if (const std::string_view kind = RecognizeForeignFile(bytes); !kind.empty())
    return Invalid("it is not an ONNX model: it is ", kind);
  return Invalid("it is not an ONNX model, or it is truncated");
}

StatusOr<std::string> Serialize(const onnx::ModelProto& proto) {
  if (proto.ByteSizeLong() > kMaxProtoBytes) {
    return Unsupported("the model does not fit in the 2 GB that an ONNX file can be");
  }
  return proto.SerializeAsString();
}

StatusOr<std::unique_ptr<Model>> Read(const std::filesystem::path& path, const ReadOptions& options,
                                      const Revision& revision) {
  onnx::ModelProto proto;
  {
    ASSIGN_OR_RETURN(const MappedFile file, MapFile(path));
    RETURN_IF_ERROR(IsText(path) ? ParseText(file.bytes, proto) : ParseBytes(file.bytes, proto));
  }
  RETURN_IF_ERROR(Revise(revision, proto));
  ExternalReader external(path, options.require_weights);
  return ImportModel(proto, external);
}

}  // namespace

StatusOr<std::unique_ptr<Model>> ReadModel(const std::filesystem::path& path,
                                           const ReadOptions& options) {
  StatusOr<std::unique_ptr<Model>> model = Read(path, options, {});
  RETURN_IF_ERROR(Within(path.string(), model.status()));
  return model;
}

StatusOr<std::unique_ptr<Model>> ReadRevisedModel(const std::filesystem::path& path,
                                                  const Revision& revision) {
  StatusOr<std::unique_ptr<Model>> model = Read(path, {}, revision);
  RETURN_IF_ERROR(Within(path.string(), model.status()));
  return model;
}

StatusOr<std::unique_ptr<Model>> ParseModelText(std::string_view text) {
  onnx::ModelProto proto;
  RETURN_IF_ERROR(ParseText(text, proto));
  ExternalReader none;
  return ImportModel(proto, none);
}

StatusOr<std::unique_ptr<Model>> ParseModelBytes(std::string_view bytes) {
  onnx::ModelProto proto;
  RETURN_IF_ERROR(ParseBytes(bytes, proto));
  ExternalReader none;
  return ImportModel(proto, none);
}

Status WriteModel(const Model& model, const std::filesystem::path& path,
                  const WriteOptions& options) {
  ExternalWriter external(path);
  onnx::ModelProto proto;
  RETURN_IF_ERROR(ExportModel(model, options, &external, proto));
  ASSIGN_OR_RETURN(const std::string bytes, IsText(path) ? PrintText(proto) : Serialize(proto));
  // Both files are complete before either replaces an old one.
  ASSIGN_OR_RETURN(const std::unique_ptr<OutputFile> file, OutputFile::Create(path));
  RETURN_IF_ERROR(file->Append(bytes));
  RETURN_IF_ERROR(external.Commit());
  return file->Commit();
}

StatusOr<std::string> ModelToText(const Model& model, const WriteOptions& options) {
  onnx::ModelProto proto;
  RETURN_IF_ERROR(ExportModel(model, options, nullptr, proto));
  return PrintText(proto);
}

StatusOr<std::string> ModelToBytes(const Model& model, const WriteOptions& options) {
  onnx::ModelProto proto;
  RETURN_IF_ERROR(ExportModel(model, options, nullptr, proto));
  return Serialize(proto);
}

}  // namespace tenon::core
