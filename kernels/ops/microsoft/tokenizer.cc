#include "kernels/base/input_checks.h"
#include "kernels/base/prepared_kernel.h"
#include "kernels/math/regex.h"
#include "utf8proc.h"

namespace tenon::core {
namespace {

using Text = std::string_view;
using Texts = std::vector<Text>;

bool ContinuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

// Where the character at `at` ends. Past the text, one more.
size_t EndOfCharacter(Text text, size_t at) {
  ++at;
  while (at < text.size() && ContinuesCharacter(text[at])) ++at;
  return at;
}

bool IsUtf8(Text text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  for (int64_t at = 0; at < std::ssize(text);) {
    int32_t point = 0;
    const int64_t length =
        bytes[at] < 0x80 ? 1 : utf8proc_iterate(bytes + at, std::ssize(text) - at, &point);
    if (length < 0) return false;
    at += length;
  }
  return true;
}

// The first match from `from` on, as its place and its length.
std::optional<std::pair<size_t, size_t>> Search(const RE2& regex, Text text, size_t from) {
  re2::StringPiece match;
  if (!regex.Match({text.data(), text.size()}, from, text.size(), RE2::UNANCHORED, &match, 1))
    return std::nullopt;
  return std::pair(match.data() - text.data(), match.size());
}

class Tokenizer {
 public:
  Status Read(const Op& op) {
    least_characters_ = op.Int("mincharnum", 0);
    if (least_characters_ < 1) return Invalid("mincharnum must be given, and positive");
    const absl::Span<const std::string> separators = op.List<std::string>("separators");
    const Text expression = op.String("tokenexp", "");
    if (separators.empty() && expression.empty())
      return Invalid("it needs separators or a tokenexp");
    if (separators.empty() ? expression == "." : separators.size() == 1 && separators[0].empty())
      return least_characters_ == 1 ? OkStatus()
                                    : Invalid("single characters need a mincharnum of 1");
    for (const std::string& separator : separators) {
      ASSIGN_OR_RETURN(separators_.emplace_back(), CompileRegex(separator, /*longest=*/true));
    }
    if (separators.empty()) {
      ASSIGN_OR_RETURN(expression_, CompileRegex(expression, /*longest=*/true));
    }
    return OkStatus();
  }

  Status Run(KernelContext& c) const {
    RETURN_IF_ERROR(CheckType(c, 0, "X", DType::kString));
    const Tensor& x = c.input(0);
    if (x.rank() != 1 && x.rank() != 2)
      return Invalid("its input must be [C] or [N, C], not ", ToString(x.shape()));
    const absl::Span<const Text> texts = x.values<Text>();
    if (!std::ranges::all_of(texts, IsUtf8)) return Invalid("a string is not UTF-8");
    std::vector<Texts> rows(texts.size());
    c.pool().ParallelFor(x.size(), 2000, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) rows[i] = Tokenize(texts[i]);
    });
    int64_t width = 0;
    for (const Texts& row : rows) width = std::max<int64_t>(width, std::ssize(row));
    const bool marks = c.op().Flag("mark") && width > 0;
    if (marks) width += 2;
    // As in onnxruntime, an empty input gets no axis for the tokens.
    Shape shape = x.shape();
    if (x.size() == 0) shape.pop_back();
    shape.push_back(width);
    ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kString, shape));
    std::fill_n(y.mutable_data<Text>(), y.size(), c.op().String("pad_value", ""));
    for (int64_t i = 0; i < x.size(); ++i) {
      Text* out = y.mutable_data<Text>() + i * width;
      if (marks) *out++ = "\x02";
      out = std::ranges::copy(rows[i], out).out;
      if (marks) *out = "\x03";
    }
    return OkStatus();
  }

 private:
  bool IsLongEnough(Text token) const {
    return std::ssize(token) - std::ranges::count_if(token, ContinuesCharacter) >=
           least_characters_;
  }

  Texts Tokenize(Text text) const {
    Texts tokens;
    if (text.empty()) return tokens;
    if (!separators_.empty()) {
      tokens.push_back(text);
      for (const auto& separator : separators_) {
        for (const Text piece : std::exchange(tokens, {})) Split(piece, *separator, tokens);
      }
      return tokens;
    }
    for (size_t from = 0; from < text.size();) {
      const auto match = expression_ ? Search(*expression_, text, from)
                                     : std::pair(from, EndOfCharacter(text, from) - from);
      if (!match) break;
      const Text token = text.substr(match->first, match->second);
      if (IsLongEnough(token)) tokens.push_back(token);
      from = IsLongEnough(token) ? match->first + token.size() : EndOfCharacter(text, match->first);
    }
    return tokens;
  }

  // As in onnxruntime, a separator that matches nothing takes the next character.
  void Split(Text text, const RE2& separator, Texts& tokens) const {
    for (size_t from = 0; from < text.size();) {
      const auto [at, length] = Search(separator, text, from).value_or(std::pair(text.size(), 1));
      if (const Text token = text.substr(from, at - from); IsLongEnough(token))
        tokens.push_back(token);
      from = length > 0 ? at + length : EndOfCharacter(text, at);
    }
  }

  int64_t least_characters_ = 1;
  // With neither, each character is a token.
  std::vector<std::unique_ptr<const RE2>> separators_;
  std::unique_ptr<const RE2> expression_;
};

constexpr Kernel kKernels[] = {PreparedKernel<Tokenizer>("com.microsoft.Tokenizer")};

}  // namespace

absl::Span<const Kernel> MicrosoftTokenizerKernels() { return kKernels; }

}  // namespace tenon::core
