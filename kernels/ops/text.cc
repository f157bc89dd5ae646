#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "graph/tensor/tensor_limit.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/prepared_kernel.h"
#include "kernels/loops/elementwise.h"
#include "kernels/math/regex.h"
#include "utf8proc.h"

namespace tenon::core {
namespace {

using Text = std::string_view;
using Strings = std::vector<std::string>;

Status StringConcat(KernelContext& c) {
  ASSIGN_OR_RETURN(const Shape shape, BroadcastInputs(c));
  ASSIGN_OR_RETURN(Tensor stretched, Tensor::Allocate(DType::kString, shape));
  Strings joined(stretched.size());
  for (int input = 0; input < 2; ++input) {
    CopyBroadcast(c.input(input), stretched, c.pool());
    RETURN_IF_ERROR(CheckCharacters(stretched));
    for (int64_t i = 0; i < stretched.size(); ++i) joined[i] += stretched.data<Text>()[i];
  }
  return c.SetOutput(0, Tensor::OfStrings(shape, joined));
}

Text SkipSpaces(Text text) {
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

// With no delimiter, at runs of spaces; as in onnxruntime, no other whitespace counts. A negative
// `max_splits` is no limit.
std::vector<Text> Split(Text text, Text delimiter, int64_t max_splits) {
  if (delimiter.empty()) text = SkipSpaces(text.substr(0, text.find_last_not_of(' ') + 1));
  std::vector<Text> pieces;
  if (text.empty()) return pieces;
  while (std::ssize(pieces) != max_splits) {
    const size_t end = text.find(delimiter.empty() ? " " : delimiter);
    if (end == Text::npos) break;
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + delimiter.size());
    if (delimiter.empty()) text = SkipSpaces(text);
  }
  pieces.push_back(text);
  return pieces;
}

Status StringSplit(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(Tensor counts, c.Output(1, DType::kInt64, x.shape()));
  std::vector<std::vector<Text>> rows(x.size());
  int64_t width = 0;
  for (int64_t i = 0; i < x.size(); ++i) {
    rows[i] = Split(x.data<Text>()[i], c.op().String("delimiter", ""), c.op().Int("maxsplit", -1));
    counts.mutable_data<int64_t>()[i] = std::ssize(rows[i]);
    width = std::max<int64_t>(width, std::ssize(rows[i]));
  }
  Shape shape = x.shape();
  shape.push_back(width);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kString, shape));
  for (int64_t i = 0; i < x.size(); ++i)
    std::ranges::copy(rows[i], y.mutable_data<Text>() + i * width);
  return OkStatus();
}

enum class CaseChange : uint8_t { kNone, kLower, kUpper };

StatusOr<std::string> ChangeCase(Text text, CaseChange change) {
  if (change == CaseChange::kNone) return std::string(text);
  const bool lowers = change == CaseChange::kLower;
  if (std::ranges::all_of(text, absl::ascii_isascii))
    return lowers ? absl::AsciiStrToLower(text) : absl::AsciiStrToUpper(text);
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  std::string changed;
  for (int64_t at = 0; at < std::ssize(text);) {
    int32_t point = 0;
    const int64_t length = utf8proc_iterate(bytes + at, std::ssize(text) - at, &point);
    if (length < 0) return Invalid("a string is not UTF-8 at byte ", at);
    at += length;
    // utf8proc alone gives the sharp s a capital.
    constexpr int32_t kSharpS = 0xDF;
    if (point != kSharpS) point = (lowers ? utf8proc_tolower : utf8proc_toupper)(point);
    uint8_t encoded[4];
    changed.append(encoded, encoded + utf8proc_encode_char(point, encoded));
  }
  return changed;
}

class StringNormalizer {
 public:
  Status Read(const Op& op) {
    ASSIGN_OR_RETURN(const int action,
                     Choice(op, "case_change_action", "NONE", {"NONE", "LOWER", "UPPER"}));
    action_ = static_cast<CaseChange>(action);
    folding_ = op.Flag("is_case_sensitive") ? CaseChange::kNone : CaseChange::kLower;
    for (const std::string& word : op.List<std::string>("stopwords")) {
      ASSIGN_OR_RETURN(std::string key, ChangeCase(word, folding_));
      stopwords_.insert(std::move(key));
    }
    return OkStatus();
  }

  Status Run(KernelContext& c) const {
    const Tensor& x = c.input(0);
    if (x.rank() != 1 && (x.rank() != 2 || x.dim(0) != 1))
      return Invalid("its input must be [C] or [1, C], not ", ToString(x.shape()));
    Strings kept;
    for (const Text word : x.values<Text>()) {
      if (!stopwords_.empty()) {
        ASSIGN_OR_RETURN(const std::string key, ChangeCase(word, folding_));
        if (stopwords_.contains(key)) continue;
      }
      ASSIGN_OR_RETURN(kept.emplace_back(), ChangeCase(word, action_));
    }
    if (kept.empty()) kept.emplace_back();
    Shape shape = x.shape();
    shape.back() = std::ssize(kept);
    return c.SetOutput(0, Tensor::OfStrings(shape, kept));
  }

 private:
  CaseChange action_ = CaseChange::kNone;
  CaseChange folding_ = CaseChange::kNone;
  absl::flat_hash_set<std::string> stopwords_;
};

struct RegexFullMatch {
  Status Read(const Op& op) {
    ASSIGN_OR_RETURN(regex, CompileRegex(op.String("pattern", ""), /*longest=*/false));
    return OkStatus();
  }

  Status Run(KernelContext& c) const {
    ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kBool, c.input(0).shape()));
    std::ranges::transform(c.input(0).values<Text>(), y.mutable_data<bool>(),
                           [&](Text text) { return RE2::FullMatch(text, *regex); });
    return OkStatus();
  }

  std::unique_ptr<const RE2> regex;
};

constexpr Kernel kKernels[] = {
    PreparedKernel<RegexFullMatch>("RegexFullMatch"),
    {"StringConcat", 1, StringConcat},
    PreparedKernel<StringNormalizer>("StringNormalizer"),
    {"StringSplit", 1, StringSplit},
};

}  // namespace

absl::Span<const Kernel> TextKernels() { return kKernels; }

}  // namespace tenon::core
