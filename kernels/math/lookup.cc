#include "kernels/math/lookup.h"

#include <bit>
#include <cmath>

namespace tenon::core {
namespace {

// For each number, an integer that equal ones share.
Ints Codes(const Tensor& x) {
  if (!IsFloat(x.dtype())) return x.ToInts();
  Ints codes;
  for (const double value : x.ToDoubles())
    codes.push_back(std::isnan(value) ? -1 : value == 0 ? 0 : std::bit_cast<int64_t>(value));
  return codes;
}

template <class Key>
void Fill(absl::flat_hash_map<Key, int64_t>& map, absl::Span<const Key> keys, bool replaces) {
  map.reserve(keys.size());
  for (int64_t i = 0; i < std::ssize(keys); ++i) {
    if (const auto [entry, is_new] = map.try_emplace(keys[i], i); replaces) entry->second = i;
  }
}

template <class Key>
Ints FindAll(const absl::flat_hash_map<Key, int64_t>& map, absl::Span<const Key> keys) {
  Ints positions(keys.size());
  std::ranges::transform(keys, positions.begin(), [&](const Key& key) {
    const auto found = map.find(key);
    return found == map.end() ? KeyIndex::kAbsent : found->second;
  });
  return positions;
}

}  // namespace

KeyIndex::KeyIndex(Tensor keys, Winner winner) : keys_(std::move(keys)) {
  if (keys_.dtype() == DType::kString) {
    Fill(words_, keys_.values<std::string_view>(), winner == kLast);
  } else {
    Fill<int64_t>(numbers_, Codes(keys_), winner == kLast);
  }
}

StatusOr<Ints> KeyIndex::Find(const Tensor& x) const {
  if (x.dtype() != keys_.dtype() && !(IsInteger(x.dtype()) && IsInteger(keys_.dtype())))
    return Invalid("its keys are ", keys_.dtype(), ", not ", x.dtype());
  return x.dtype() == DType::kString ? FindAll(words_, x.values<std::string_view>())
                                     : FindAll<int64_t>(numbers_, Codes(x));
}

Status OutputValuesAt(KernelContext& c, int i, const Shape& shape, const Tensor& values,
                      absl::Span<const int64_t> positions, const Tensor& fallback) {
  ASSIGN_OR_RETURN(Tensor y, c.Output(i, values.dtype(), shape));
  const int64_t width = BitWidth(y.dtype()) / 8;
  std::byte* out = y.mutable_data();
  for (const int64_t at : positions)
    out = std::copy_n(at < 0 ? fallback.data() : values.data() + at * width, width, out);
  // Tables that were built for this one call go with it, and their characters too.
  if (y.dtype() != DType::kString || c.is_prepared()) return OkStatus();
  ASSIGN_OR_RETURN(y, y.Clone());
  return c.SetOutput(i, y);
}

}  // namespace tenon::core
