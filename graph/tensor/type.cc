#include "graph/tensor/type.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace tenon::core {

std::string ToString(const Type& type) {
  if (type.kind == Kind::kUnknown) return "unknown";
  if (type.kind == Kind::kOther) return "non-tensor";
  if (type.kind == Kind::kNever) return "never produced";
  const auto format = [](std::string* out, const TypeDim& dim) {
    *out += dim.size >= 0 ? absl::StrCat(dim.size) : dim.name.empty() ? "?" : dim.name;
  };
  std::string text =
      HoldsMaps(type.kind)
          ? absl::StrCat("map(", type.key, ", ", type.dtype, ")")
          : absl::StrCat(type.dtype, "[",
                         type.shape ? absl::StrJoin(*type.shape, ", ", format) : "...", "]");
  if (type.kind == Kind::kSequence || type.kind == Kind::kMapSequence)
    text = absl::StrCat("seq(", text, ")");
  return type.optional ? absl::StrCat("optional(", text, ")") : text;
}

}  // namespace tenon::core
