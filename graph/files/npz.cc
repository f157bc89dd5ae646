#include "graph/files/npz.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/strip.h"
#include "graph/files/npy.h"
#include "miniz.h"

namespace tenon::core {
namespace {

const char* LastError(mz_zip_archive& zip) {
  return mz_zip_get_error_string(mz_zip_get_last_error(&zip));
}

StatusOr<Tensor> Extract(mz_zip_archive& zip, const mz_zip_archive_file_stat& entry) {
  // Deflate shrinks nothing by more, so a damaged size is not allocated.
  constexpr uint64_t kMaxRatio = 1100;
  if (entry.m_uncomp_size / kMaxRatio > zip.m_archive_size) return Invalid("its size is damaged");
  std::string npy(entry.m_uncomp_size, '\0');
  if (!mz_zip_reader_extract_to_mem(&zip, entry.m_file_index, npy.data(), npy.size(), 0))
    return Invalid(LastError(zip));
  return ParseNpy(npy);
}

}  // namespace

StatusOr<std::vector<NamedDatum>> ParseNpz(std::string_view bytes,
                                           absl::FunctionRef<bool(std::string_view)> wanted) {
  mz_zip_archive zip{};
  if (!mz_zip_reader_init_mem(&zip, bytes.data(), bytes.size(), 0))
    return Invalid("it is not a folder or a whole .npz file: ", LastError(zip));
  const absl::Cleanup closer = [&] { mz_zip_reader_end(&zip); };
  std::vector<NamedDatum> arrays;
  for (mz_uint i = 0; i < mz_zip_reader_get_num_files(&zip); ++i) {
    mz_zip_archive_file_stat entry;
    if (!mz_zip_reader_file_stat(&zip, i, &entry)) return Invalid(LastError(zip));
    std::string_view name = entry.m_filename;
    if (!absl::ConsumeSuffix(&name, ".npy") || !wanted(name)) continue;
    ASSIGN_OR_RETURN(Tensor tensor, Within(entry.m_filename, Extract(zip, entry)));
    arrays.push_back({std::string(name), std::move(tensor)});
  }
  return arrays;
}

}  // namespace tenon::core
