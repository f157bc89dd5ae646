// Decides what each value is called in a saved file, and where each constant stands.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graph/graph.h"

namespace tenon::core {

// The main graph's inputs and outputs keep their names. Every other value keeps its own unless
// that is taken in its scope. Callees are not saved, and get no names.
class Naming {
 public:
  struct Result {
    std::string name;
    // The value cannot carry the name itself, being an input, an outer value or another result.
    bool needs_identity = false;
  };

  explicit Naming(const Model& model);

  const std::string& name(const Value& value) const { return names_[value.id()]; }
  const std::vector<Result>& results(const Graph& graph) const { return results_[graph.id()]; }
  const std::vector<const Value*>& constants(const Graph& graph) const {
    return constants_[graph.id()];
  }

 private:
  void PlaceConstants(const Model& model);
  void NameGraph(const Graph& graph);
  Result NameResult(const Graph& graph, int index);
  void NameValue(const Value& value, const std::string& wanted);
  std::string Claim(const std::string& wanted);

  std::vector<std::string> names_;
  std::vector<const Graph*> homes_;
  std::vector<std::vector<Result>> results_;
  std::vector<std::vector<const Value*>> constants_;
  absl::flat_hash_set<std::string> taken_;
  std::vector<std::string> claimed_in_subgraphs_;
  absl::flat_hash_map<std::string, int> last_suffix_;
  int depth_ = 0;
};

}  // namespace tenon::core
