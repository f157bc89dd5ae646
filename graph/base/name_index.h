// Finds a name among thousands.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graph/base/name_lookup.h"

namespace tenon::core {

class NameIndex {
 public:
  // `what` is a literal that says what the names stand for, such as "input".
  explicit NameIndex(std::string_view what) : what_(what) {}

  size_t size() const { return names_.size(); }
  void Add(std::string_view name) {
    indices_.emplace(name, names_.size());
    names_.emplace_back(name);
  }
  // Where it was first added, or else NoSuchName.
  StatusOr<int> Find(std::string_view name) const {
    const auto found = indices_.find(name);
    if (found == indices_.end()) return NoSuchName(what_, name, names_);
    return found->second;
  }

 private:
  std::string_view what_;
  std::vector<std::string> names_;
  absl::flat_hash_map<std::string, int> indices_;
};

}  // namespace tenon::core
