#include "graph/files/file_stamp.h"

#include <ctime>
#include <utility>

#include "graph/base/pages.h"
#include "graph/files/file.h"

namespace tenon::core {
namespace {

thread_local StampRecorder* current_recorder = nullptr;

// The coarsest file systems count in steps of two seconds.
bool IsJustWritten(const struct stat& status) { return std::time(nullptr) - status.st_ctime <= 2; }

// A piece at a time, so that the whole file is never resident.
Digest DigestOfMapped(std::string_view content) {
  constexpr size_t kPieceBytes = size_t{4} << 20;
  std::vector<Digest> digests;
  for (size_t at = 0; at < content.size(); at += kPieceBytes) {
    const std::string_view piece = content.substr(at, kPieceBytes);
    PrepareToRead(piece);
    digests.push_back(DigestOf(piece));
    DropMappedPages(piece);
  }
  return DigestOf({reinterpret_cast<const char*>(digests.data()), digests.size() * sizeof(Digest)});
}

}  // namespace

FileStamp::FileStamp(const std::filesystem::path& path, const struct stat& status,
                     std::string_view content)
    : path_(std::filesystem::absolute(path)), identity_(IdentityOf(status)) {
  if (IsJustWritten(status)) digest_ = DigestOfMapped(content);
}

// Unlike the time of modification, that of the last change cannot be set back.
FileStamp::Identity FileStamp::IdentityOf(const struct stat& status) {
  return {status.st_dev, status.st_ino, static_cast<uint64_t>(status.st_size),
          static_cast<uint64_t>(status.st_ctim.tv_sec),
          static_cast<uint64_t>(status.st_ctim.tv_nsec)};
}

bool FileStamp::IsCurrent() const {
  struct stat status{};
  if (stat(path_.c_str(), &status) != 0 || IdentityOf(status) != identity_) return false;
  if (!digest_) return true;
  const StatusOr<SharedBytes> file = MapFile(path_);
  return file.ok() && DigestOfMapped(file->bytes) == *digest_;
}

StampRecorder::StampRecorder() : outer_(std::exchange(current_recorder, this)) {}
StampRecorder::~StampRecorder() { current_recorder = outer_; }

void StampRecorder::Record(const std::filesystem::path& path, const struct stat& status,
                           std::string_view content) {
  if (current_recorder) current_recorder->stamps_.emplace_back(path, status, content);
}

}  // namespace tenon::core
