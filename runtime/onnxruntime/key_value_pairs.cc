#include "runtime/onnxruntime/key_value_pairs.h"

#include <memory>

struct OrtKeyValuePairs {
  // Allocates only if there are more entries than it has reserved room for.
  void List() {
    keys.clear();
    values.clear();
    for (const auto& [key, value] : entries) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
  }

  tenon::ort::Entries entries;
  // The entries again, as GetKeyValuePairs lends them.
  std::vector<const char*> keys;
  std::vector<const char*> values;
};

namespace tenon::ort {

const char* Find(const Entries& entries, std::string_view key) {
  const auto entry = entries.find(key);
  return entry == entries.end() ? nullptr : entry->second.c_str();
}

OrtKeyValuePairs* NewKeyValuePairs(const Entries& entries) {
  auto pairs = std::make_unique<OrtKeyValuePairs>(OrtKeyValuePairs{entries});
  pairs->List();
  return pairs.release();
}

// None of these can report a failure, so a call that is given null does nothing.
void DefineKeyValuePairs(OrtApi& api) {
  api.CreateKeyValuePairs = [](OrtKeyValuePairs** out) {
    if (out) *out = new (std::nothrow) OrtKeyValuePairs;
  };
  api.ReleaseKeyValuePairs = Delete;
  api.AddKeyValuePair = [](OrtKeyValuePairs* pairs, const char* key, const char* value) {
    if (!pairs || !key || !value) return;
    try {
      pairs->keys.reserve(pairs->entries.size() + 1);
      pairs->values.reserve(pairs->entries.size() + 1);
      pairs->entries.insert_or_assign(key, std::string(value));
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the entries are unchanged
    }
    pairs->List();
  };
  api.RemoveKeyValuePair = [](OrtKeyValuePairs* pairs, const char* key) {
    if (!pairs || !key || !Find(pairs->entries, key)) return;
    pairs->entries.erase(pairs->entries.find(key));
    pairs->List();
  };
  api.GetKeyValue = [](const OrtKeyValuePairs* pairs, const char* key) {
    return pairs && key ? Find(pairs->entries, key) : nullptr;
  };
  api.GetKeyValuePairs = [](const OrtKeyValuePairs* pairs, const char* const** keys,
                            const char* const** values, size_t* count) {
    if (keys) *keys = pairs ? pairs->keys.data() : nullptr;
    if (values) *values = pairs ? pairs->values.data() : nullptr;
    if (count) *count = pairs ? pairs->keys.size() : 0;
  };
}

}  // namespace tenon::ort
