#include "graph/file_kind.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace tenon::core {
namespace {

struct Magic {
  size_t offset;
  std::string_view bytes;
  std::string_view kind;
};

constexpr Magic kMagics[] = {
    {0, "version https://git-lfs", "a Git LFS pointer; fetch the real file with `git lfs pull`"},
    {0, "PK\x03\x04", "a zip archive, such as a PyTorch checkpoint or an .npz file"},
    {0, "\x1f\x8b", "compressed with gzip; unpack it first"},
    {4, "ORTM", "in onnxruntime's own ORT format; use the .onnx file that it was made from"},
    {4, "TFL3", "a TensorFlow Lite model"},
    {0, "GGUF", "a GGUF model"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model"},
    {0, "\x93NUMPY", "a NumPy array"},
    {8, "{\"", "a safetensors file, which holds weights but no graph"},
};

}  // namespace

std::string_view RecognizeForeignFile(std::string_view bytes) {
  for (const auto& [offset, magic, kind] : kMagics) {
    if (bytes.size() > offset && bytes.substr(offset).starts_with(magic)) return kind;
  }
  const std::string_view text = absl::StripLeadingAsciiWhitespace(bytes);
  if (absl::StartsWithIgnoreCase(text, "<!doctype html") ||
      absl::StartsWithIgnoreCase(text, "<html")) {
    return "an HTML page, perhaps from a download that failed";
  }
  if (text.starts_with('<') && absl::StrContains(text.substr(0, 100), "ir_version")) {
    return "in ONNX's text format, which is read only from a name that ends in .onnxtxt";
  }
  return "";
}

}  // namespace tenon::core
