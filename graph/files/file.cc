#include "graph/files/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <random>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "graph/base/pages.h"
#include "graph/files/file_stamp.h"

namespace tenon::core {
namespace {

namespace fs = std::filesystem;

std::string LastError() { return std::generic_category().message(errno); }

fs::path TemporaryBeside(const fs::path& path) {
  std::random_device random;
  return path.parent_path() /
         absl::StrCat(".tenon-", absl::Hex(random()), absl::Hex(random()), ".tmp");
}

bool WriteBatch(int descriptor, std::vector<iovec> parts) {
  for (size_t next = 0; next < parts.size();) {
    ssize_t written = writev(descriptor, &parts[next], static_cast<int>(parts.size() - next));
    if (written < 0 && errno != EINTR) return false;
    while (written > 0) {
      iovec& part = parts[next];
      const auto taken = static_cast<ssize_t>(std::min<size_t>(written, part.iov_len));
      part = {static_cast<char*>(part.iov_base) + taken, part.iov_len - taken};
      written -= taken;
      if (part.iov_len == 0) ++next;
    }
  }
  return true;
}

// A write that meets a page which is not mapped yet goes on in much smaller steps. So each batch is
// mapped first. A batch of several megabytes would be cached in huge pages, and a virtual machine
// may have to fetch those from its host.
bool WriteAll(int descriptor, const Pieces& content) {
  constexpr size_t kBatchBytes = size_t{512} << 10;
  std::vector<iovec> batch;
  size_t room = kBatchBytes;
  for (const SharedBytes& piece : content) {
    for (std::string_view rest = piece.bytes; !rest.empty();) {
      const std::string_view part = rest.substr(0, room);
      PrepareToRead(part);
      batch.push_back({const_cast<char*>(part.data()), part.size()});
      rest.remove_prefix(part.size());
      room -= part.size();
      if (room > 0 && batch.size() < IOV_MAX) continue;
      if (!WriteBatch(descriptor, std::exchange(batch, {}))) return false;
      room = kBatchBytes;
    }
  }
  return WriteBatch(descriptor, std::move(batch));
}

}  // namespace

StatusOr<SharedBytes> MapFile(const std::filesystem::path& path) {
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
  if (size == 0) return SharedBytes{};
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) return Invalid(LastError());
  SharedBytes file{{static_cast<const char*>(data), size},
                   std::shared_ptr<void>(data, [size](void* start) { munmap(start, size); })};
  StampRecorder::Record(path, info, file.bytes);
  return file;
}

bool IsStream(const fs::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (!fs::exists(status)) return false;
  // /dev/stdout leads to a regular file when the output is redirected.
  const fs::path folder = path.lexically_normal().parent_path();
  return !fs::is_regular_file(status) || folder == "/dev" || folder == "/dev/fd" ||
         folder == "/proc/self/fd";
}

void SyncFolderOf(const fs::path& path) {
  const int folder = open((path.parent_path() / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

StatusOr<std::unique_ptr<StagedFile>> StagedFile::Write(const fs::path& path, const Pieces& content,
                                                        bool durable) {
  std::unique_ptr<StagedFile> file(new StagedFile);
  file->path_ = path;
  const bool is_stream = IsStream(path);
  file->durable_ = durable && !is_stream;
  if (is_stream) {
    file->descriptor_ = open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC);
  } else {
    RETURN_IF_ERROR(file->Open(TotalSize(content)));
  }
  if (file->descriptor_ < 0 || !WriteAll(file->descriptor_, content)) return file->Failure();
  if (file->durable_ && fsync(file->descriptor_) != 0) return file->Failure();
  // A network file system may report a full disk only now.
  if ((is_stream || !file->temporary_.empty()) && close(std::exchange(file->descriptor_, -1)) != 0)
    return file->Failure();
  return file;
}

Status StagedFile::Open(int64_t size) {
  constexpr int kFlags = O_WRONLY | O_CLOEXEC;
  struct stat old{};
  const bool replaces = stat(path_.c_str(), &old) == 0;
  const mode_t mode = replaces ? old.st_mode & 0777 : 0666;
  // A file with no name can be given one only through /proc.
  if (access("/proc/self/fd", X_OK) == 0)
    descriptor_ = open((path_.parent_path() / ".").c_str(), kFlags | O_TMPFILE, mode);
  if (descriptor_ < 0) {
    const fs::path name = TemporaryBeside(path_);
    descriptor_ = open(name.c_str(), kFlags | O_CREAT | O_EXCL, mode);
    if (descriptor_ < 0) return Failure();
    temporary_ = name;
  }
  if (replaces) fchmod(descriptor_, mode);
  // Reserving the space makes writing faster.
  fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, 0, size);
  return OkStatus();
}

StagedFile::~StagedFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

Status StagedFile::CommitAs(const fs::path& path) {
  path_ = path;
  RETURN_IF_ERROR(TakeName());
  if (durable_) SyncFolderOf(path_);
  return OkStatus();
}

Status StagedFile::TakeName() {
  if (descriptor_ >= 0) {
    const auto link_as = [self =
                              absl::StrCat("/proc/self/fd/", descriptor_)](const fs::path& name) {
      return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    };
    if (link_as(path_)) return OkStatus();
    const fs::path name = TemporaryBeside(path_);
    if (!link_as(name)) return Failure();
    temporary_ = name;
  }
  if (!temporary_.empty() && rename(temporary_.c_str(), path_.c_str()) != 0) return Failure();
  temporary_.clear();
  return OkStatus();
}

Status StagedFile::Failure() const {
  const std::string reason = LastError();
  return absl::UnavailableError(absl::StrCat("cannot write ", path_.string(), ": ", reason));
}

Status WriteFile(const fs::path& path, const Pieces& content) {
  std::error_code ignored;
  ASSIGN_OR_RETURN(const std::unique_ptr<StagedFile> file,
                   StagedFile::Write(path, content, /*durable=*/fs::exists(path, ignored)));
  return file->Commit();
}

Status WriteFile(const fs::path& path, std::string_view bytes) {
  return WriteFile(path, Pieces(1, {bytes, nullptr}));
}

}  // namespace tenon::core
