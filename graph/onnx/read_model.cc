#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "graph/base/pages.h"
#include "graph/files/file.h"
#include "graph/files/file_kind.h"
#include "graph/onnx/extract.h"
#include "graph/onnx/format.h"
#include "graph/onnx/function_body.h"
#include "graph/onnx/importer.h"
#include "graph/onnx/interface.h"
#include "graph/onnx/model_io.h"
#include "graph/onnx/old_opsets.h"
#include "graph/onnx/wire.h"

namespace tenon::core {
namespace {

// Every writer starts a model with its IR version, which is field 1.
bool StartsAsBinaryModel(std::string_view bytes) { return bytes.starts_with('\x08'); }

bool NestsTooDeeply(std::string_view message, int depth) {
  while (const std::optional<WireField> field = TakeField(message)) {
    if (depth > kMaxMessageDepth || NestsTooDeeply(field->content, depth + 1)) return true;
  }
  return false;
}

// Why the bytes are not a model.
Status Diagnose(std::string_view bytes) {
  constexpr size_t kTail = 64;
  if (bytes.empty()) return Invalid("the file is empty");
  if (const std::string_view kind = RecognizeForeignFile(bytes); !kind.empty())
    return Invalid("it is not an ONNX model: it is ", kind);
  if (bytes.size() > kMaxProtoBytes) return TooLargeForOnnx();
  if (bytes.size() > kTail &&
      bytes.find_first_not_of('\0', bytes.size() - kTail) == std::string_view::npos)
    return Invalid("it is incomplete: it ends in zeros, as a download that did not finish does");
  if (!StartsAsBinaryModel(bytes)) {
    const std::string_view start = bytes.substr(0, bytes.find_first_of("\r\n")).substr(0, 60);
    const bool is_text = !start.empty() && std::ranges::all_of(start, absl::ascii_isprint);
    return Invalid("it is not an ONNX model",
                   is_text ? absl::StrCat(": it is text that starts with \"", start, "\"") : "");
  }
  if (const std::optional<uint64_t> size = UntruncatedSize(bytes))
    return Invalid("it is truncated: it has ", bytes.size(), " bytes of at least ", *size);
  if (NestsTooDeeply(bytes, 1)) return NestedTooDeeply();
  return Invalid("it is not an ONNX model, or it is damaged or truncated");
}

bool ParseModel(std::string_view bytes, onnx::ModelProto& proto) {
  return ParseMessage(bytes, kMaxMessageDepth, proto) && proto.has_graph();
}

Status ParseSkeleton(std::string_view bytes, const ReadOptions& options, EmbeddedReader& embedded,
                     onnx::ModelProto& proto) {
  const Pieces skeleton = options.raise_old_opset ? Pieces{{bytes}} : embedded.Lift(bytes);
  const bool parsed =
      skeleton.size() == 1 ? ParseModel(bytes, proto) : ParseModel(Join(skeleton), proto);
  return parsed ? OkStatus() : Diagnose(bytes);
}

// The name decides only which parser gets to say what is wrong with a file.
Format FormatOfFile(const std::filesystem::path& path, std::string_view bytes) {
  if (StartsAsBinaryModel(bytes)) return Format::kBinary;
  return TextFormatOfContent(bytes).value_or(
      RecognizeForeignFile(bytes).empty() ? FormatOfName(path) : Format::kBinary);
}

Status ParseFile(const std::filesystem::path& path, const ReadOptions& options,
                 EmbeddedReader& embedded, onnx::ModelProto& proto) {
  ASSIGN_OR_RETURN(const SharedBytes file, MapFile(path));
  const std::string_view bytes = file.bytes;
  if (const Format format = FormatOfFile(path, bytes); format != Format::kBinary)
    return ParseModelAs(format, bytes, proto);
  RETURN_IF_ERROR(ParseSkeleton(bytes, options, embedded, proto));
  if (options.map_weights) {
    embedded.Keep(file.owner);
    return OkStatus();
  }
  // Finding the weights has touched a page of each, and the system maps the pages around it too.
  DropMappedPages(bytes);
  return embedded.Copy(/*mapped=*/true);
}

TensorReader ReaderFor(const std::filesystem::path& path, const ReadOptions& options) {
  return {.external = ExternalReader(path, options.data_folder, options.require_weights)};
}

StatusOr<std::unique_ptr<Model>> Import(onnx::ModelProto& proto, TensorReader& tensors,
                                        const ReadOptions& options) {
  if (!options.new_inputs.empty() || !options.new_outputs.empty())
    RETURN_IF_ERROR(Extract(options.new_inputs, options.new_outputs, proto));
  if (options.raise_old_opset) RETURN_IF_ERROR(RaiseToFirstOpset(proto));
  return ImportModel(proto, tensors, options);
}

StatusOr<std::unique_ptr<Model>> Read(const std::filesystem::path& path,
                                      const ReadOptions& options) {
  const OnArena<onnx::ModelProto> proto;
  TensorReader tensors = ReaderFor(path, options);
  RETURN_IF_ERROR(ParseFile(path, options, tensors.embedded, *proto));
  return Import(*proto, tensors, options);
}

Interface InterfaceOf(const onnx::GraphProto& graph) {
  absl::flat_hash_set<std::string_view> stored;
  for (const auto& tensor : graph.initializer()) stored.insert(tensor.name());
  for (const auto& sparse : graph.sparse_initializer()) stored.insert(sparse.values().name());
  Interface interface;
  for (const auto& input : graph.input()) {
    interface.inputs.push_back(ToDeclaration(input));
    interface.has_default.push_back(stored.contains(input.name()));
  }
  for (const auto& output : graph.output()) interface.outputs.push_back(ToDeclaration(output));
  return interface;
}

}  // namespace

StatusOr<Interface> ReadInterface(const std::filesystem::path& path) {
  const OnArena<onnx::ModelProto> proto;
  EmbeddedReader embedded;
  RETURN_IF_ERROR(Within(path.string(), ParseFile(path, {.map_weights = true}, embedded, *proto)));
  return InterfaceOf(proto->graph());
}

StatusOr<Interface> ParseInterface(std::string_view bytes) {
  const OnArena<onnx::ModelProto> proto;
  EmbeddedReader embedded;
  const std::optional<Format> format = TextFormatOfContent(bytes);
  RETURN_IF_ERROR(format ? ParseModelAs(*format, bytes, *proto)
                         : ParseSkeleton(bytes, {}, embedded, *proto));
  return InterfaceOf(proto->graph());
}

StatusOr<std::unique_ptr<Model>> ReadModel(const std::filesystem::path& path,
                                           const ReadOptions& options) {
  return Within(path.string(), Read(path, options));
}

StatusOr<std::unique_ptr<Model>> ParseModelText(std::string_view text, const ReadOptions& options) {
  const OnArena<onnx::ModelProto> proto;
  RETURN_IF_ERROR(
      ParseModelAs(TextFormatOfContent(text).value_or(Format::kOnnxText), text, *proto));
  TensorReader tensors = ReaderFor({}, options);
  return Import(*proto, tensors, options);
}

StatusOr<std::unique_ptr<Model>> ParseModelBytes(std::string_view bytes,
                                                 const ReadOptions& options) {
  if (TextFormatOfContent(bytes)) return ParseModelText(bytes, options);
  const OnArena<onnx::ModelProto> proto;
  TensorReader tensors = ReaderFor({}, options);
  RETURN_IF_ERROR(ParseSkeleton(bytes, options, tensors.embedded, *proto));
  RETURN_IF_ERROR(tensors.embedded.Copy(/*mapped=*/false));
  return Import(*proto, tensors, options);
}

}  // namespace tenon::core
