#include "graph/files/npz.h"

#include <cstdio>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/strip.h"
#include "graph/files/npy.h"
#include "minizip/unzip.h"

namespace tenon::core {
namespace {

unzFile OpenInMemory(std::string_view bytes) {
  zlib_filefunc64_def functions;
  fill_fopen64_filefunc(&functions);
  functions.zopen64_file = [](void* /*opaque*/, const void* name, int /*mode*/) -> void* {
    const auto& content = *static_cast<const std::string_view*>(name);
    return fmemopen(const_cast<char*>(content.data()), content.size(), "rb");
  };
  return unzOpen2_64(&bytes, &functions);
}

// Of the archive's current entry.
StatusOr<Tensor> Extract(unzFile zip, uint64_t size, uint64_t archive_size) {
  // Deflate shrinks nothing by more, so a damaged size is not allocated.
  constexpr uint64_t kMaxRatio = 1100;
  constexpr uint64_t kMaxRead = uint64_t{1} << 30;
  if (size / kMaxRatio > archive_size) return Invalid("its size is damaged");
  if (unzOpenCurrentFile(zip) != UNZ_OK)
    return Invalid("its header is damaged, or it is compressed other than by deflate");
  std::string npy(size, '\0');
  for (uint64_t done = 0; done < size;) {
    const int count = unzReadCurrentFile(zip, &npy[done], std::min(size - done, kMaxRead));
    if (count <= 0) return Invalid("its data is damaged");
    done += count;
  }
  if (unzCloseCurrentFile(zip) != UNZ_OK) return Invalid("its checksum does not match");
  return ParseNpy(npy);
}

}  // namespace

StatusOr<std::vector<NamedDatum>> ParseNpz(std::string_view bytes,
                                           absl::FunctionRef<bool(std::string_view)> wanted) {
  const unzFile zip = OpenInMemory(bytes);  // NOLINT(misc-misplaced-const)
  if (!zip) return Invalid("it is not a folder or a whole .npz file");
  const absl::Cleanup closer = [&] { unzClose(zip); };
  unz_global_info64 directory{};
  unzGetGlobalInfo64(zip, &directory);
  std::vector<NamedDatum> arrays;
  std::string buffer(UINT16_MAX, '\0');  // for the longest name
  for (uint64_t i = 0; i < directory.number_entry; ++i) {
    unz_file_info64 entry;
    if ((i > 0 && unzGoToNextFile(zip) != UNZ_OK) ||
        unzGetCurrentFileInfo64(zip, &entry, buffer.data(), buffer.size(), nullptr, 0, nullptr,
                                0) != UNZ_OK)
      return Invalid("its list of arrays is damaged");
    const std::string_view file(buffer.data(), entry.size_filename);
    std::string_view name = file;
    if (!absl::ConsumeSuffix(&name, ".npy") || !wanted(name)) continue;
    ASSIGN_OR_RETURN(Tensor tensor,
                     Within(file, Extract(zip, entry.uncompressed_size, bytes.size())));
    arrays.push_back({std::string(name), std::move(tensor)});
  }
  return arrays;
}

}  // namespace tenon::core
