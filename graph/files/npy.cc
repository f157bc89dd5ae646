#include "graph/files/npy.h"

#include <cstring>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graph/files/file.h"
#include "graph/files/file_kind.h"
#include "utf8proc.h"

namespace tenon::core {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

constexpr std::pair<std::string_view, DType> kCodes[] = {
    {"b1", DType::kBool},      {"i1", DType::kInt8},        {"i2", DType::kInt16},
    {"i4", DType::kInt32},     {"i8", DType::kInt64},       {"u1", DType::kUint8},
    {"u2", DType::kUint16},    {"u4", DType::kUint32},      {"u8", DType::kUint64},
    {"f2", DType::kFloat16},   {"f4", DType::kFloat},       {"f8", DType::kDouble},
    {"c8", DType::kComplex64}, {"c16", DType::kComplex128},
};

struct Header {
  DType dtype = DType::kUnknown;
  Shape shape;
  bool big_endian = false;
  bool column_major = false;
  // Of strings: how many characters each has room for, and the bytes of one.
  int64_t length = 0;
  int64_t character_bytes = 0;
};

// The header is a Python dict. Gives what follows `'key':`.
std::string_view Entry(std::string_view dict, std::string_view key) {
  const size_t at = dict.find(':', dict.find(key));
  return at == std::string_view::npos ? "" : absl::StripLeadingAsciiWhitespace(dict.substr(at + 1));
}

StatusOr<Header> ParseHeader(std::string_view dict) {
  const std::string_view descr = Entry(dict, "descr");
  const std::string_view code =
      descr.size() > 2 ? descr.substr(2, descr.find(descr[0], 1) - 2) : "";
  const auto* known =
      absl::c_find_if(kCodes, [&](const auto& entry) { return entry.first == code; });
  int32_t length = 0;
  const bool is_text = (code.starts_with('U') || code.starts_with('S')) &&
                       absl::SimpleAtoi(code.substr(1), &length) && length > 0;
  if (known == std::end(kCodes) && !is_text) {
    return Unsupported("its dtype, ", descr.substr(0, descr.find(',')),
                       ", is not a plain number, a boolean or a string of fixed length");
  }
  Header header{is_text ? DType::kString : known->second,         {},     descr[1] == '>',
                Entry(dict, "fortran_order").starts_with("True"), length, code[0] == 'U' ? 4 : 1};
  std::string_view shape = Entry(dict, "shape");
  if (!absl::ConsumePrefix(&shape, "(")) return Invalid("its header has no shape");
  if (shape.find(')') == std::string_view::npos)
    return Invalid("the shape in its header has no closing parenthesis");
  for (const std::string_view dim :
       absl::StrSplit(shape.substr(0, shape.find(')')), ',', absl::SkipWhitespace())) {
    // Python 2 wrote an L after a long integer.
    if (!absl::SimpleAtoi(absl::StripSuffix(dim, "L"), &header.shape.emplace_back()))
      return Invalid("its shape has the dim '", dim, "'");
  }
  return header;
}

void CopyColumnMajor(std::string_view from, Tensor& to) {
  const int64_t width = BitWidth(to.dtype()) / 8;
  for (int64_t source = 0; source < to.size(); ++source) {
    int64_t rest = source;
    int64_t target = 0;
    for (const int64_t dim : to.shape()) {
      target = target * dim + rest % dim;
      rest /= dim;
    }
    std::memcpy(to.mutable_data() + target * width, &from[source * width], width);
  }
}

// Each is padded with zeros, and holds bytes or UTF-32.
StatusOr<Tensor> ParseStrings(const Header& header, std::string_view data) {
  ASSIGN_OR_RETURN(const int64_t count, ByteSize(DType::kUint8, header.shape));
  if (count > std::ssize(data) / (header.length * header.character_bytes))
    return Invalid("it is truncated: it has ", data.size(), " bytes for ", count, " strings");
  std::vector<std::string> strings(count);
  for (std::string& text : strings) {
    for (int64_t i = 0; i < header.length; ++i, data.remove_prefix(header.character_bytes)) {
      if (header.character_bytes == 1) {
        text += data[0];
        continue;
      }
      uint32_t point = 0;
      std::memcpy(&point, data.data(), sizeof(point));
      if (header.big_endian) point = __builtin_bswap32(point);
      if (point > INT32_MAX || !utf8proc_codepoint_valid(static_cast<int32_t>(point)))
        return Invalid("a string has the character ", point, ", which Unicode lacks");
      uint8_t encoded[4];
      text.append(encoded, encoded + utf8proc_encode_char(static_cast<int32_t>(point), encoded));
    }
    text.erase(text.find_last_not_of('\0') + 1);
  }
  Tensor stored = Tensor::OfStrings(header.shape, strings);
  if (!header.column_major) return stored;
  ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(DType::kString, header.shape));
  CopyColumnMajor(stored.bytes(), tensor);
  return tensor.Clone();
}

}  // namespace

bool IsNpy(std::string_view bytes) { return bytes.starts_with(kMagic); }

StatusOr<Tensor> ParseNpy(std::string_view bytes) {
  std::string_view rest = bytes;
  if (rest.empty()) return Invalid("the file is empty");
  if (!absl::ConsumePrefix(&rest, kMagic)) {
    const std::string_view kind = RecognizeForeignFile(rest);
    return Invalid("it is not a .npy file", kind.empty() ? "" : ": it is ", kind);
  }
  if (rest.size() < 6) return Invalid("it is truncated in its header");
  const size_t length_bytes = rest[0] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, rest.data() + 2, length_bytes);
  rest.remove_prefix(2 + length_bytes);
  if (length > rest.size()) return Invalid("it is truncated in its header");
  ASSIGN_OR_RETURN(const Header header, ParseHeader(rest.substr(0, length)));
  rest.remove_prefix(length);
  if (header.dtype == DType::kString) return ParseStrings(header, rest);
  ASSIGN_OR_RETURN(const int64_t size, ByteSize(header.dtype, header.shape));
  if (size > rest.size())
    return Invalid("it is truncated: it has ", rest.size(), " bytes of data, and needs ", size);

  ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(header.dtype, header.shape));
  char* data = tensor.mutable_data<char>();
  if (header.column_major) {
    CopyColumnMajor(rest, tensor);
  } else {
    rest.copy(data, size);
  }
  const bool is_complex = header.dtype == DType::kComplex64 || header.dtype == DType::kComplex128;
  const int64_t word = BitWidth(header.dtype) / (is_complex ? 16 : 8);
  for (int64_t at = 0; header.big_endian && at < size; at += word)
    std::reverse(data + at, data + at + word);
  if (header.dtype == DType::kBool)
    std::replace_if(data, data + size, [](char byte) { return byte != 0; }, 1);
  return tensor;
}

StatusOr<Tensor> ReadNpy(const std::filesystem::path& path) {
  const StatusOr<SharedBytes> file = MapFile(path);
  return Within(path.string(), file.ok() ? ParseNpy(file->bytes) : file.status());
}

Status WriteNpy(const Tensor& tensor, const std::filesystem::path& path) {
  const auto* known =
      absl::c_find_if(kCodes, [&](const auto& entry) { return entry.second == tensor.dtype(); });
  if (known == std::end(kCodes))
    return Unsupported(path.string(), ": a .npy file cannot hold ", tensor.dtype());
  std::string dict =
      absl::StrCat("{'descr': '<", known->first, "', 'fortran_order': False, 'shape': (");
  for (const int64_t dim : tensor.shape()) absl::StrAppend(&dict, dim, ", ");
  dict += ")}";
  // The data starts at a multiple of 64, after the magic, the version, the length and a newline.
  dict.append(-(kMagic.size() + 4 + dict.size() + 1) % 64, ' ') += '\n';
  const char lead[] = {1, 0, static_cast<char>(dict.size() % 256),
                       static_cast<char>(dict.size() / 256)};
  const std::string_view elements(tensor.data<char>(), tensor.byte_size());
  return WriteFile(path, Pieces{Share(absl::StrCat(kMagic, std::string_view(lead, 4), dict)),
                                SharedBytes{elements}});
}

}  // namespace tenon::core
