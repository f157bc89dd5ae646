#include "graph/onnx/external_data.h"

#include "absl/strings/numbers.h"

namespace tenon::core {
namespace {

namespace fs = std::filesystem;

struct Reference {
  std::string location;
  int64_t offset = 0;
  std::optional<int64_t> length;
};

StatusOr<Reference> ParseReference(const onnx::TensorProto& proto) {
  Reference reference;
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == "location") reference.location = entry.value();
    if (entry.key() != "offset" && entry.key() != "length") continue;
    int64_t& number = entry.key() == "offset" ? reference.offset : reference.length.emplace();
    if (!absl::SimpleAtoi(entry.value(), &number) || number < 0) {
      return Invalid("the ", entry.key(), " of its external data is '", entry.value(), "'");
    }
  }
  if (reference.location.empty()) return Invalid("its external data has no location");
  return reference;
}

bool Escapes(const fs::path& relative) {
  return relative.empty() || relative.is_absolute() || *relative.begin() == "..";
}

fs::path Resolve(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

}  // namespace

// A link may lead only where the model itself is: in a Hugging Face cache, both are links into
// one folder of blobs.
bool ExternalReader::IsAllowed(const fs::path& location) const {
  if (Escapes(location.lexically_normal())) return false;
  const fs::path folder = Resolve(model_->parent_path() / ".");
  const fs::path target = Resolve(folder / location);
  return !Escapes(target.lexically_relative(folder)) ||
         target.parent_path() == Resolve(*model_).parent_path();
}

StatusOr<MappedFile> ExternalReader::Map(const std::string& location) {
  if (const auto found = files_.find(location); found != files_.end()) return found->second;
  if (!model_) return Invalid("a model that is read from memory has no folder to look in");
  if (!IsAllowed(location)) return Invalid("it is outside the model's folder");
  ASSIGN_OR_RETURN(MappedFile file, MapFile(model_->parent_path() / location));
  return files_[location] = std::move(file);
}

StatusOr<Tensor> ExternalReader::Take(onnx::TensorProto& proto) {
  if (proto.data_location() != onnx::TensorProto::EXTERNAL) return TakeTensor(proto);
  ASSIGN_OR_RETURN(Tensor header, TensorHeader(proto));
  ASSIGN_OR_RETURN(const Reference reference, ParseReference(proto));
  const int64_t bytes = header.byte_size();
  if (header.dtype() == DType::kString) return Invalid("strings cannot be external data");
  if (reference.length.value_or(bytes) != bytes) {
    return Invalid("its external data is ", *reference.length, " bytes long, and ",
                   ToString(header), " takes ", bytes);
  }
  const StatusOr<MappedFile> file = Map(reference.location);
  if (absl::IsNotFound(file.status()) && !require_weights_) return header;
  const std::string context = absl::StrCat("external data '", reference.location, "'");
  RETURN_IF_ERROR(Within(context, file.status()));
  const int64_t size = std::ssize(file->bytes);
  if (reference.offset > size || bytes > size - reference.offset) {
    return Invalid(context, " is too short: it has ", size, " bytes, and the tensor takes ", bytes,
                   " at offset ", reference.offset);
  }
  proto.clear_dims();
  proto.clear_data_type();
  proto.clear_external_data();
  proto.clear_data_location();
  const Tensor mapped(header.dtype(), header.shape(), file->bytes.data() + reference.offset,
                      file->owner);
  const bool aligned = reference.offset % ((BitWidth(header.dtype()) + 7) / 8) == 0;
  return aligned ? mapped : mapped.Clone();
}

Status ExternalWriter::Put(const Tensor& tensor, onnx::TensorProto& proto) {
  constexpr int64_t kAlignment = 64;
  if (!file_) {
    ASSIGN_OR_RETURN(file_, OutputFile::Create(path_));
  }
  RETURN_IF_ERROR(file_->Append(std::string(-file_->size() & (kAlignment - 1), '\0')));
  PutTensorHeader(tensor, proto);
  proto.set_data_location(onnx::TensorProto::EXTERNAL);
  const auto add = [&](std::string_view key, const std::string& value) {
    onnx::StringStringEntryProto* entry = proto.add_external_data();
    entry->set_key(key);
    entry->set_value(value);
  };
  add("location", path_.filename().string());
  add("offset", absl::StrCat(file_->size()));
  add("length", absl::StrCat(tensor.byte_size()));
  return file_->Append(std::string_view(tensor.data<char>(), tensor.byte_size()));
}

}  // namespace tenon::core
