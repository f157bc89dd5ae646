#include "graph/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <system_error>

#include "absl/cleanup/cleanup.h"

namespace tenon::core {
namespace {

std::string LastError() { return std::generic_category().message(errno); }

}  // namespace

StatusOr<MappedFile> MapFile(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) {
    return errno == ENOENT ? absl::NotFoundError("no such file") : Invalid(LastError());
  }
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  struct stat info{};
  if (fstat(descriptor, &info) != 0) return Invalid(LastError());
  if (S_ISDIR(info.st_mode)) return Invalid("it is a directory, not a file");
  if (!S_ISREG(info.st_mode)) return Invalid("it is not a regular file");
  const size_t size = info.st_size;
  if (size == 0) return MappedFile{};
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) return Invalid(LastError());
  return MappedFile{{static_cast<const char*>(data), size},
                    std::shared_ptr<void>(data, [size](void* start) { munmap(start, size); })};
}

StatusOr<std::unique_ptr<OutputFile>> OutputFile::Create(const std::filesystem::path& path) {
  static std::atomic<int> serial = 0;
  std::unique_ptr<OutputFile> file(new OutputFile);
  file->path_ = path;
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    file->descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    file->temporary_ = absl::StrCat(path.string(), ".", getpid(), "-", serial++, ".tmp");
    file->descriptor_ = open(file->temporary_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC,
                             exists ? old.st_mode & 0777 : 0666);
  }
  if (file->descriptor_ < 0) return file->Failure();
  return file;
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

Status OutputFile::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return Failure();
    bytes.remove_prefix(written);
    size_ += written;
  }
  return OkStatus();
}

Status OutputFile::Commit() {
  if (close(std::exchange(descriptor_, -1)) != 0) return Failure();
  if (!temporary_.empty() && rename(temporary_.c_str(), path_.c_str()) != 0) return Failure();
  temporary_.clear();
  return OkStatus();
}

Status OutputFile::Failure() const {
  const std::string reason = LastError();
  return absl::UnavailableError(absl::StrCat("cannot write ", path_.string(), ": ", reason));
}

Status WriteFile(const std::filesystem::path& path, std::string_view bytes) {
  ASSIGN_OR_RETURN(const std::unique_ptr<OutputFile> file, OutputFile::Create(path));
  RETURN_IF_ERROR(file->Append(bytes));
  return file->Commit();
}

}  // namespace tenon::core
