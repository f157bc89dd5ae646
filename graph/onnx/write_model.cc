#include "graph/file.h"
#include "graph/file_pair.h"
#include "graph/model_io.h"
#include "graph/onnx/exporter.h"
#include "graph/onnx/text_format.h"

namespace tenon::core {
namespace {

namespace fs = std::filesystem;

enum class External : uint8_t { kNone, kAsRead, kAll };

// A model that is ready to be written. Its large weights are not copied.
class Draft {
 public:
  Draft(const Model& model, const WriteOptions& options, bool is_text, External external)
      : is_text_(is_text) {
    ExportModel(model, options,
                {is_text ? nullptr : &embedded_, external == External::kNone ? nullptr : &external_,
                 external == External::kAll},
                *proto_);
    size_ = static_cast<int64_t>(proto_->ByteSizeLong()) + embedded_.size();
  }

  const Pieces& data() const { return external_.data(); }

  StatusOr<Pieces> Render(const std::string& data_name) {
    external_.SetLocation(data_name);
    if (is_text_) {
      ASSIGN_OR_RETURN(std::string text, PrintText(*proto_));
      return Pieces{Share(std::move(text))};
    }
    if (size_ > kMaxProtoBytes) return TooLargeForOnnx();
    Pieces pieces = embedded_.Serialize(*proto_);
    if (TotalSize(pieces) > kMaxProtoBytes) return TooLargeForOnnx();
    return pieces;
  }

  // Near enough, and known without rendering.
  int64_t size() const { return size_; }

 private:
  bool is_text_;
  int64_t size_ = 0;
  EmbeddedWriter embedded_;
  ExternalWriter external_;
  OnArena<onnx::ModelProto> proto_;
};

// The data files that the model's own file goes on needing after a save to `out`.
std::vector<fs::path> FilesToKeep(const Model& model, const fs::path& out) {
  onnx::ModelProto notes;
  Restore(model.notes().extras, notes);
  std::vector<fs::path> files;
  for (const Source& source : TakeSources(notes)) {
    if (source.model != EntryOf(out)) files.push_back(source.data);
  }
  return files;
}

}  // namespace

Status WriteModel(const Model& model, const fs::path& path, const WriteOptions& options) {
  const std::vector<fs::path> keep = FilesToKeep(model, path);
  if (!keep.empty() && std::ranges::count(keep, EntryOf(path)) > 0)
    return Invalid("cannot write ", path.string(),
                   ": it holds the weights of the model that was read");
  // A stream has no folder for a data file.
  const bool is_stream = IsStream(path);
  const bool is_text = HasTextExtension(path);
  std::optional<Draft> draft;
  draft.emplace(model, options, is_text, is_stream ? External::kNone : External::kAsRead);
  if (!is_stream && draft->size() > options.max_file_bytes)
    draft.emplace(model, options, is_text, External::kAll);

  const auto render = [&](const std::string& data_name) { return draft->Render(data_name); };
  if (!draft->data().empty()) return WriteFilePair(path, render, draft->data(), keep);
  ASSIGN_OR_RETURN(const Pieces content, render(""));
  return WriteFile(path, content);
}

StatusOr<std::string> ModelToText(const Model& model, const WriteOptions& options) {
  onnx::ModelProto proto;
  ExportModel(model, options, {}, proto);
  return PrintText(std::move(proto));
}

StatusOr<std::string> ModelToBytes(const Model& model, const WriteOptions& options) {
  ASSIGN_OR_RETURN(const Pieces pieces,
                   Draft(model, options, /*is_text=*/false, External::kNone).Render(""));
  return Join(pieces);
}

}  // namespace tenon::core
