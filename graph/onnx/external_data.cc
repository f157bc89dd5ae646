#include "graph/onnx/external_data.h"

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "graph/base/pages.h"
#include "graph/files/file.h"
#include "graph/files/file_kind.h"

namespace tenon::core {
namespace {

// A process may have only about 65,000 mappings, and a model may have a file for each weight.
constexpr size_t kLeastMappedBytes = size_t{1} << 20;

namespace fs = std::filesystem;

struct Reference {
  std::string location;
  int64_t offset = 0;
  int64_t length = 0;  // 0: as long as the tensor
};

StatusOr<Reference> ParseReference(const onnx::TensorProto& proto) {
  Reference reference;
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == "location") reference.location = entry.value();
    if (entry.key() != "offset" && entry.key() != "length") continue;
    int64_t& number = entry.key() == "offset" ? reference.offset : reference.length;
    if (!absl::SimpleAtoi(entry.value(), &number) || number < 0) {
      return Invalid("the ", entry.key(), " of its external data is '", entry.value(), "'");
    }
  }
  if (reference.location.empty()) return Invalid("its external data has no location");
  if (reference.location.find('\0') != std::string::npos)
    return Invalid("the location of its external data has a null character");
  return reference;
}

bool Escapes(const fs::path& relative) {
  return relative.empty() || relative.is_absolute() || *relative.begin() == "..";
}

fs::path Resolve(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

// Where one link leads, which may be to another. Empty if `path` is no link.
fs::path FollowOnce(const fs::path& path) {
  std::error_code error;
  const fs::path entry = EntryOf(path);
  const fs::path target = fs::read_symlink(entry, error);
  return error ? fs::path() : EntryOf(entry.parent_path() / target);
}

// In a Hugging Face cache, each file of a snapshot is a link into models--NAME/blobs. What it finds
// there may be a link to a store that all repositories share, blobs/2f/2f41... beside them.
bool IsBlobOfSameRepository(const fs::path& data, const fs::path& model) {
  const fs::path blobs = FollowOnce(model).parent_path();
  const fs::path repository = blobs.parent_path();
  if (blobs.filename() != "blobs" || FollowOnce(data).parent_path() != blobs ||
      !absl::StrContains(repository.filename().string(), "--"))
    return false;
  const fs::path target = Resolve(data);
  const std::string hash = target.filename().string();
  return target.parent_path() == blobs ||
         (hash.size() == 64 && absl::c_all_of(hash, absl::ascii_isxdigit) &&
          target == repository.parent_path() / "blobs" / hash.substr(0, 2) / hash);
}

}  // namespace

fs::path EntryOf(const fs::path& path) {
  return Resolve(path.parent_path() / ".") / path.filename();
}

ExternalReader::ExternalReader(fs::path model, const fs::path& folder, bool require_weights)
    : model_(std::move(model)), require_weights_(require_weights) {
  if (!folder.empty()) {
    folder_ = folder;
  } else if (!model_.empty()) {
    folder_ = model_.parent_path();
  }
}

// A link may lead only where the model itself is.
bool ExternalReader::IsAllowed(const fs::path& location) const {
  if (Escapes(location.lexically_normal())) return false;
  const fs::path folder = Resolve(*folder_ / ".");
  const fs::path target = Resolve(folder / location);
  if (!Escapes(target.lexically_relative(folder))) return true;
  return !model_.empty() && (target.parent_path() == Resolve(model_).parent_path() ||
                             IsBlobOfSameRepository(folder / location, model_));
}

StatusOr<SharedBytes> ExternalReader::Map(const std::string& location) {
  if (const auto found = files_.find(location); found != files_.end()) return found->second;
  if (!folder_ && !require_weights_) return absl::NotFoundError("no folder");
  if (!folder_) return Invalid("a model that is read from memory has no folder to look in");
  if (!IsAllowed(location)) return Invalid("it is outside the model's folder");
  ASSIGN_OR_RETURN(SharedBytes file, MapFile(*folder_ / location));
  if (file.bytes.size() < kLeastMappedBytes) file = Share(std::string(file.bytes));
  return files_[location] = std::move(file);
}

StatusOr<Tensor> ExternalReader::Take(onnx::TensorProto& proto) {
  ASSIGN_OR_RETURN(Tensor header, TensorHeader(proto));
  ASSIGN_OR_RETURN(const Reference reference, ParseReference(proto));
  const int64_t bytes = header.byte_size();
  if (header.dtype() == DType::kString) return Invalid("strings cannot be external data");
  if (reference.length != 0 && reference.length != bytes) {
    return Invalid("its external data is ", reference.length, " bytes long, and ", ToString(header),
                   " takes ", bytes);
  }
  const StatusOr<SharedBytes> file = bytes == 0 ? SharedBytes() : Map(reference.location);
  if (absl::IsNotFound(file.status()) && !require_weights_) return header;
  const std::string context = absl::StrCat("external data '", reference.location, "'");
  RETURN_IF_ERROR(Within(context, file.status()));
  // A pointer is longer than a small tensor, and would be read as its elements.
  if (IsLfsPointer(file->bytes)) {
    if (!require_weights_) return header;
    return Invalid(context, " is ", RecognizeForeignFile(file->bytes));
  }
  const int64_t size = std::ssize(file->bytes);
  const int64_t offset = bytes == 0 ? 0 : reference.offset;
  if (offset > size || bytes > size - offset) {
    return Invalid(context, " is too short: it has ", size, " bytes, and the tensor takes ", bytes,
                   " at offset ", offset);
  }
  proto.clear_external_data();
  proto.clear_data_location();
  SharedBytes part{file->bytes.substr(offset, bytes), file->owner};
  if (file->bytes.size() >= kLeastMappedBytes) {
    // A weight that has been packed or folded frees its pages, though others keep the file mapped.
    part.owner = {file->owner.get(), [held = part](const void*) { DropMappedPages(held.bytes); }};
  }
  return TakeTensorOver(part, proto);
}

void ExternalReader::NoteSources(onnx::ModelProto& proto) const {
  for (const auto& [location, file] : files_) {
    onnx::StringStringEntryProto& entry = *proto.add_metadata_props();
    if (!model_.empty()) entry.set_key(EntryOf(model_).string());
    entry.set_value(EntryOf(*folder_ / location).string());
  }
}

std::vector<Source> TakeSources(onnx::ModelProto& proto) {
  std::vector<Source> sources;
  for (const auto& entry : proto.metadata_props()) sources.push_back({entry.key(), entry.value()});
  proto.clear_metadata_props();
  return sources;
}

void ExternalWriter::Put(const Tensor& tensor, onnx::TensorProto& proto) {
  static constexpr char kPadding[64] = {};
  data_.push_back({{kPadding, -static_cast<size_t>(size_) % sizeof(kPadding)}});
  size_ += std::ssize(data_.back().bytes);
  PutTensorHeader(tensor, proto);
  proto.clear_external_data();
  proto.set_data_location(onnx::TensorProto::EXTERNAL);
  locations_.push_back(&AddExternalEntry("location", "", proto));
  AddExternalEntry("offset", absl::StrCat(size_), proto);
  AddExternalEntry("length", absl::StrCat(tensor.byte_size()), proto);
  data_.push_back(BytesOf(tensor));
  size_ += tensor.byte_size();
}

void ExternalWriter::SetLocation(const std::string& location) {
  for (onnx::StringStringEntryProto* entry : locations_) entry->set_value(location);
}

}  // namespace tenon::core
