#include "kernels/math/forest.h"

#include <cmath>
#include <limits>
#include <numeric>

namespace tenon::core {
namespace {

using enum ForestDescription::Mode;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// So many walks are under way at once, so that one's loads overlap with the others'.
constexpr int kWalks = 8;

bool IsBelow(int64_t index, int64_t count) { return index >= 0 && index < count; }

// The values that pass a test, or that fail kUnequal. No value lies between NaNs.
std::pair<double, double> IntervalOf(int64_t mode, double split) {
  const auto beside = [&](double end) { return split == end ? NAN : std::nextafter(split, end); };
  if (mode == kAtMost || mode == kBelow)
    return {-kInfinity, mode == kBelow ? beside(-kInfinity) : split};
  if (mode == kAtLeast || mode == kAbove)
    return {mode == kAbove ? beside(kInfinity) : split, kInfinity};
  return {split, split};
}

}  // namespace

StatusOr<Forest> Forest::Of(ForestDescription description) {
  auto& [roots, branches, leaves, votes, targets] = description;
  if (targets < 1) return Invalid("it must have at least one target");
  Forest forest;
  forest.targets_ = targets;
  forest.leaves_ = leaves;
  forest.nodes_.resize(leaves + branches.size());
  for (uint32_t i = 0; i < leaves; ++i)
    forest.nodes_[i].next[0] = forest.nodes_[i].next[1] = forest.nodes_[i].next[2] = i;

  bool is_dangling = false;
  const auto follow = [&](const ForestDescription::Link& link) {
    is_dangling |=
        !IsBelow(link.index, link.is_leaf ? description.leaves : std::ssize(description.branches));
    return static_cast<uint32_t>(link.index) + (link.is_leaf ? 0 : forest.leaves_);
  };
  for (const ForestDescription::Link& root : roots) forest.roots_.push_back(follow(root));
  if (is_dangling) return Invalid("a root is not a node");
  for (size_t i = 0; i < branches.size(); ++i) {
    RETURN_IF_ERROR(
        forest.AddTests(branches[i], leaves + i, follow(branches[i].yes), follow(branches[i].no)));
  }
  if (is_dangling) return Invalid("a branch refers to a node or a leaf that does not exist");
  if (forest.HasCycle()) return Invalid("a tree has a cycle");

  std::ranges::stable_sort(votes, {}, &ForestDescription::Vote::leaf);
  forest.first_votes_.resize(leaves + 1);
  for (const auto& [leaf, target, weight] : votes) {
    if (!IsBelow(target, targets)) return Invalid("the target ", target, " is out of range");
    ++forest.first_votes_[leaf + 1];
    forest.votes_.push_back({target, weight});
  }
  std::partial_sum(forest.first_votes_.begin(), forest.first_votes_.end(),
                   forest.first_votes_.begin());
  return forest;
}

Status Forest::AddTests(const ForestDescription::Branch& branch, uint32_t at, uint32_t yes,
                        uint32_t no) {
  if (!IsBelow(branch.feature, INT32_MAX))
    return Invalid("the feature ", branch.feature, " is out of range");
  if (!IsBelow(branch.mode, kMember + 1)) return Invalid("there is no mode ", branch.mode);
  features_ = std::max(features_, branch.feature + 1);
  const auto feature = static_cast<uint32_t>(branch.feature);
  // As in onnxruntime, a missing value is unequal to every split.
  const uint32_t missing = branch.missing_passes || branch.mode == kUnequal ? yes : no;
  if (branch.mode == kUnequal) std::swap(yes, no);
  double split = branch.split;
  if (branch.mode == kMember) {
    // A chain of tests for equality.
    split = branch.members.empty() ? NAN : branch.members[0];
    for (size_t i = 1; i < branch.members.size(); ++i) {
      nodes_.push_back({branch.members[i], branch.members[i], feature, {no, yes, missing}});
      no = nodes_.size() - 1;
    }
  }
  const auto [low, high] = IntervalOf(branch.mode, split);
  nodes_[at] = {low, high, feature, {no, yes, missing}};
  return OkStatus();
}

// Takes away the tests that nothing leads to, until only cycles are left.
bool Forest::HasCycle() const {
  std::vector<int64_t> sources(nodes_.size());
  for (const Node& node : nodes_) {
    for (const uint32_t next : node.next) ++sources[next];
  }
  std::vector<uint32_t> freed;
  for (uint32_t i = leaves_; i < nodes_.size(); ++i) {
    if (sources[i] == 0) freed.push_back(i);
  }
  for (size_t i = 0; i < freed.size(); ++i) {
    for (const uint32_t next : nodes_[freed[i]].next) {
      if (--sources[next] == 0) freed.push_back(next);
    }
  }
  return leaves_ + freed.size() < nodes_.size();
}

template <class T>
void Forest::Walk(const T* x, int64_t rows, int64_t stride, Aggregate aggregate,
                  Score* scores) const {
  const Node* nodes = nodes_.data();
  int64_t tree = 0;
  int64_t row = 0;
  for (int64_t left = trees() * rows; left > 0; left -= kWalks) {
    // Spare walks stay at the first leaf.
    uint32_t at[kWalks] = {};
    const T* features[kWalks];
    Score* targets[kWalks];
    const int64_t walks = std::min<int64_t>(left, kWalks);
    for (int i = 0; i < kWalks; ++i) {
      features[i] = x + row * stride;
      targets[i] = scores + row * targets_;
      if (i < walks) at[i] = roots_[tree];
      if (++row == rows) row = 0, ++tree;
    }
    for (uint32_t last = std::ranges::max(at); last >= leaves_;) {
      last = 0;
#pragma GCC unroll 8
      for (int i = 0; i < kWalks; ++i) {
        const Node& node = nodes[at[i]];
        const double value = features[i][node.feature];
        at[i] = node.next[((value >= node.low) & (value <= node.high)) + 2 * std::isnan(value)];
        last = std::max(last, at[i]);
      }
    }
    for (int i = 0; i < walks; ++i) {
      for (uint32_t k = first_votes_[at[i]]; k < first_votes_[at[i] + 1]; ++k) {
        const auto& [target, weight] = votes_[k];
        Score& score = targets[i][target];
        if (aggregate <= kSum) {
          score.value = static_cast<T>(score.value + weight);
        } else if (!score.has_vote || (weight < score.value) == (aggregate == kMin)) {
          score.value = weight;
        }
        score.has_vote = true;
      }
    }
  }
}

void Forest::ScoreRows(const Tensor& x, int64_t first, int64_t end, Aggregate aggregate,
                       Score* scores) const {
  const absl::Span<Score> all(scores, (end - first) * targets_);
  std::ranges::fill(all, Score());
  const int64_t stride = x.dim(1);
  if (x.dtype() == DType::kFloat) {
    Walk(x.data<float>() + first * stride, end - first, stride, aggregate, scores);
  } else {
    Walk(x.data<double>() + first * stride, end - first, stride, aggregate, scores);
  }
  if (aggregate != kAverage || roots_.empty()) return;
  for (Score& score : all) score.value /= static_cast<double>(trees());
}

}  // namespace tenon::core
