// Decision trees, laid out to be walked without branching on the data.
#pragma once

#include <vector>

#include "graph/base/status.h"
#include "graph/tensor/tensor.h"

namespace tenon::core {

// Trees as a model lists them.
struct ForestDescription {
  // The numbers are those of TreeEnsemble's attribute.
  enum Mode : uint8_t { kAtMost, kBelow, kAtLeast, kAbove, kEqual, kUnequal, kMember };

  struct Link {
    int64_t index;
    bool is_leaf;
  };
  struct Branch {
    int64_t feature;
    int64_t mode;
    double split;
    bool missing_passes;
    Link yes;
    Link no;
    absl::Span<const double> members;
  };
  struct Vote {
    int64_t leaf;
    int64_t target;
    double weight;
  };

  std::vector<Link> roots;
  std::vector<Branch> branches;
  int64_t leaves = 0;
  std::vector<Vote> votes;
  int64_t targets = 0;
};

class Forest {
 public:
  // The numbers are those of TreeEnsemble's attribute.
  enum Aggregate : uint8_t { kAverage, kSum, kMin, kMax };

  // Of one target in one row.
  struct Score {
    double value = 0;
    bool has_vote = false;
  };

  // Fails on a cycle, and on an index that is out of range.
  static StatusOr<Forest> Of(ForestDescription description);

  int64_t trees() const { return std::ssize(roots_); }
  int64_t targets() const { return targets_; }
  // The least that a row must have.
  int64_t features() const { return features_; }

  // Fills the scores of the rows [first, end) of `x`, a matrix of floats or doubles. Votes are
  // added in the order of the trees and in the type of `x`, since rounding decides ties.
  void ScoreRows(const Tensor& x, int64_t first, int64_t end, Aggregate aggregate,
                 Score* scores) const;

 private:
  // Every test asks whether a feature lies in an interval. A leaf leads to itself.
  struct Node {
    double low;
    double high;
    uint32_t feature;
    uint32_t next[3];  // if it lies outside, lies inside, or is missing
  };
  struct Vote {
    int64_t target;
    double weight;
  };

  Status AddTests(const ForestDescription::Branch& branch, uint32_t at, uint32_t yes, uint32_t no);
  bool HasCycle() const;
  template <class T>
  void Walk(const T* x, int64_t rows, int64_t stride, Aggregate aggregate, Score* scores) const;

  std::vector<Node> nodes_;  // the leaves come first
  uint32_t leaves_ = 0;
  std::vector<uint32_t> roots_;
  std::vector<Vote> votes_;
  std::vector<uint32_t> first_votes_;  // of each leaf, and one more
  int64_t targets_ = 0;
  int64_t features_ = 0;
};

}  // namespace tenon::core
