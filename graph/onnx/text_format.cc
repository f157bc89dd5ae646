#include "graph/onnx/text_format.h"

#include <charconv>
#include <limits>
#include <locale>
#include <sstream>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "graph/tensor/packed_bits.h"
#include "onnx/defs/parser.h"
#include "onnx/defs/printer.h"
#include "re2/re2.h"

namespace tenon::core {
namespace {

// ONNX's printer skips complex numbers and the types narrower than a byte. So each tensor is
// printed as a reference to external data under this key, and its elements are put in afterwards.
constexpr std::string_view kPlaceholder = "tenon.elements";

// Reads the tensor's bytes as the entries of the typed field that would hold them.
template <class T>
std::string JoinEntries(const Tensor& tensor) {
  const absl::Span<const T> entries(tensor.data<T>(), tensor.byte_size() / sizeof(T));
  return absl::StrJoin(entries, ", ", [](std::string* out, T entry) {
    char digits[32];
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(entry)) entry = std::numeric_limits<T>::quiet_NaN();
    }
    out->append(digits, std::to_chars(digits, std::end(digits), entry).ptr);
  });
}

std::string JoinElements(const Tensor& tensor) {
  const bool is_signed = IsSignedInteger(tensor.dtype());
  switch (tensor.dtype()) {
    case DType::kString:
      return absl::StrJoin(
          tensor.values<std::string_view>(), ", ", [](std::string* out, auto text) {
            absl::StrAppend(out, "\"", absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}),
                            "\"");
          });
    case DType::kFloat:
    case DType::kComplex64:
      return JoinEntries<float>(tensor);
    case DType::kDouble:
    case DType::kComplex128:
      return JoinEntries<double>(tensor);
    default:
      break;
  }
  switch (BitWidth(tensor.dtype())) {
    case 6: {
      Ints codes(tensor.size());
      for (int64_t i = 0; i < tensor.size(); ++i) codes[i] = ReadCode(tensor.data<uint8_t>(), i, 6);
      return absl::StrJoin(codes, ", ");
    }
    case 64:
      return is_signed ? JoinEntries<int64_t>(tensor) : JoinEntries<uint64_t>(tensor);
    case 32:
      return is_signed ? JoinEntries<int32_t>(tensor) : JoinEntries<uint32_t>(tensor);
    case 16:
      return is_signed ? JoinEntries<int16_t>(tensor) : JoinEntries<uint16_t>(tensor);
    default:
      return tensor.dtype() == DType::kInt8 ? JoinEntries<int8_t>(tensor)
                                            : JoinEntries<uint8_t>(tensor);
  }
}

class Placeholders {
 public:
  Status Hide(onnx::TensorProto& proto) {
    if (proto.data_location() == onnx::TensorProto::EXTERNAL) return OkStatus();
    ASSIGN_OR_RETURN(tensors_.emplace_back(), TakeTensor(proto));
    PutTensorHeader(tensors_.back(), proto);
    proto.set_data_location(onnx::TensorProto::EXTERNAL);
    AddExternalEntry(kPlaceholder, absl::StrCat(tensors_.size() - 1), proto);
    return OkStatus();
  }

  std::string Reveal(std::string_view text) const {
    const std::string opening = absl::StrCat("[\"", kPlaceholder, "\": \"");
    std::string result;
    for (size_t at = 0; (at = text.find(opening)) != std::string_view::npos;) {
      size_t index = 0;
      std::from_chars(text.data() + at + opening.size(), text.data() + text.size(), index);
      absl::StrAppend(&result, text.substr(0, at), "{",
                      index < tensors_.size() ? JoinElements(tensors_[index]) : "", "}");
      text.remove_prefix(std::min(text.find(']', at), text.size() - 1) + 1);
    }
    return absl::StrCat(result, text, "\n");
  }

 private:
  std::vector<Tensor> tensors_;
};

// Turns `alpha: float = 1` into `1.0`, outside of strings. The parser of ONNX 1.22 would store the
// first in the field for integers too, which its checker refuses.
std::string AddDecimalPoints(re2::StringPiece text) {
  const RE2 pattern(R"((?s)((?:[^"]|"(?:[^"\\]|\\.)*")*?: float = -?\d+)([,>]))", RE2::Latin1);
  std::string result;
  for (std::string before, after; RE2::Consume(&text, pattern, &before, &after);)
    absl::StrAppend(&result, before, ".0", after);
  return result.append(text.data(), text.size());
}

Status ForEachPrintedTensor(onnx::ModelProto& proto, TensorVisitor visit) {
  RETURN_IF_ERROR(ForEachTensor(*proto.mutable_graph(), visit));
  for (auto& function : *proto.mutable_functions()) RETURN_IF_ERROR(ForEachTensor(function, visit));
  return OkStatus();
}

}  // namespace

Status ParseText(std::string_view text, onnx::ModelProto& proto) {
  if (text.find('\0') != std::string_view::npos)
    return Invalid("it is not valid ONNX text: it has a null character");
  const std::string terminated(text);
  try {
    const onnx::Common::Status status = onnx::OnnxParser::Parse(proto, terminated.c_str());
    if (status.IsOK()) return OkStatus();
    return Invalid("it is not valid ONNX text: ", status.ErrorMessage());
  } catch (const std::exception& error) {
    return Invalid("ONNX's text parser cannot read one of its numbers (", error.what(), ")");
  }
}

StatusOr<std::string> PrintText(onnx::ModelProto proto) {
  Placeholders placeholders;
  const auto hide = [&](onnx::TensorProto& tensor) { return placeholders.Hide(tensor); };
  RETURN_IF_ERROR(ForEachPrintedTensor(proto, hide));
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  stream << proto;
  return placeholders.Reveal(AddDecimalPoints(stream.view()));
}

Status SpellOutTensors(onnx::ModelProto& proto) {
  return ForEachPrintedTensor(proto, [](onnx::TensorProto& stored) -> Status {
    if (stored.data_location() == onnx::TensorProto::EXTERNAL) return OkStatus();
    ASSIGN_OR_RETURN(const Tensor tensor, TakeTensor(stored));
    PutTensorHeader(tensor, stored);
    stored.set_raw_data(JoinElements(tensor));
    return OkStatus();
  });
}

}  // namespace tenon::core
