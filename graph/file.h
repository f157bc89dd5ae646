// Mapped reading and all-or-nothing writing of files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include "graph/status.h"

namespace tenon::core {

// A whole file, mapped read-only for as long as a copy of `owner` lives.
struct MappedFile {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

// Errors do not repeat the path.
StatusOr<MappedFile> MapFile(const std::filesystem::path& path);

// Writes beside `path`, and takes its place only on Commit. Until then an old file is untouched.
class OutputFile {
 public:
  static StatusOr<std::unique_ptr<OutputFile>> Create(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  int64_t size() const { return size_; }
  Status Append(std::string_view bytes);
  Status Commit();

 private:
  OutputFile() = default;
  Status Failure() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;  // empty when writing straight to a device or a pipe
  int descriptor_ = -1;
  int64_t size_ = 0;
};

Status WriteFile(const std::filesystem::path& path, std::string_view bytes);

}  // namespace tenon::core
