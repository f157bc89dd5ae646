// Tells whether a file is still what was read.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/base/digest.h"

namespace tenon::core {

class FileStamp {
 public:
  FileStamp(const std::filesystem::path& path, const struct stat& status, std::string_view content);

  // Whether the path leads to the same file, unchanged.
  bool IsCurrent() const;

 private:
  using Identity = std::array<uint64_t, 5>;
  static Identity IdentityOf(const struct stat& status);

  std::filesystem::path path_;
  Identity identity_;
  // Of a file that had just been written, and so might change again within one tick of its clock.
  std::optional<Digest> digest_;
};

// While it lives, it collects a stamp of each file that MapFile reads on its thread.
class StampRecorder {
 public:
  StampRecorder();
  StampRecorder(const StampRecorder&) = delete;
  StampRecorder& operator=(const StampRecorder&) = delete;
  ~StampRecorder();

  static void Record(const std::filesystem::path& path, const struct stat& status,
                     std::string_view content);

  const std::vector<FileStamp>& stamps() const { return stamps_; }

 private:
  StampRecorder* outer_;
  std::vector<FileStamp> stamps_;
};

}  // namespace tenon::core
