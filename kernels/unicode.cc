#include "kernels/unicode.h"

#include <bit>
#include <clocale>
#include <cwctype>

namespace tenon::core {
namespace {

locale_t UnicodeLocale() {
  static const auto locale = [] {
    const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return unicode ? unicode : newlocale(LC_CTYPE_MASK, "C", nullptr);
  }();
  return locale;
}

}  // namespace

StatusOr<std::u32string> DecodeUtf8(std::string_view text) {
  std::u32string points;
  for (size_t i = 0; i < text.size();) {
    const size_t start = i;
    const auto lead = static_cast<uint8_t>(text[i++]);
    const int ones = std::countl_one(lead);
    char32_t point = lead & (0x7F >> ones);
    while (i < text.size() && (text[i] & 0xC0) == 0x80) point = point << 6 | (text[i++] & 0x3F);
    if (ones == 1 || ones > 4 || i - start != std::max(ones, 1)) {
      return Invalid("a string is not UTF-8 at byte ", start);
    }
    points.push_back(point);
  }
  return points;
}

std::string EncodeUtf8(std::u32string_view text) {
  std::string bytes;
  for (const char32_t point : text) {
    int rest = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    const int lead = rest == 0 ? 0 : 0xFF80 >> rest;
    bytes.push_back(static_cast<char>(lead | point >> (6 * rest)));
    while (rest-- > 0) bytes.push_back(static_cast<char>(0x80 | (point >> (6 * rest) & 0x3F)));
  }
  return bytes;
}

char32_t ToLower(char32_t point) { return towlower_l(point, UnicodeLocale()); }
char32_t ToUpper(char32_t point) { return towupper_l(point, UnicodeLocale()); }

}  // namespace tenon::core
