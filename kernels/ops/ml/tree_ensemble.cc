// TreeEnsemble, and the classifier and the regressor that it replaces.
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "graph/operators/classical_ml.h"
#include "kernels/base/convert.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/prepared_kernel.h"
#include "kernels/base/scratch.h"
#include "kernels/math/forest.h"
#include "kernels/math/lookup.h"
#include "kernels/math/scores.h"

namespace tenon::core {
namespace {

using Link = ForestDescription::Link;
using Scores = absl::Span<Forest::Score>;
using List = absl::Span<const int64_t>;

// An attribute of floats or a tensor, or its twin NAME_as_tensor.
std::vector<double> Reals(const Op& op, std::string_view name) {
  const Tensor twin = op.AsTensor(absl::StrCat(name, "_as_tensor"));
  const Tensor given = twin.size() > 0 ? twin : op.AsTensor(name);
  return given ? Convert(given, DType::kDouble).value_or(Tensor()).ToDoubles()
               : std::vector<double>();
}

Status CheckLengths(std::string_view prefix, size_t length, absl::Span<const List> lists) {
  for (const List& list : lists) {
    if (list.size() != length) return Invalid("its ", prefix, "_ attributes differ in length");
  }
  return OkStatus();
}

// TreeEnsemble numbers its branches and its leaves apart, and a leaf has one vote.
StatusOr<Forest> ReadNumberedForest(const Op& op) {
  const std::vector<double> splits = Reals(op, "nodes_splits");
  const std::vector<double> members = Reals(op, "membership_values");
  const Ints modes = op.AsTensor("nodes_modes").ToInts();
  const Ints missing = op.IntList("nodes_missing_value_tracks_true", Ints(splits.size()));
  const List features = op.List<int64_t>("nodes_featureids");
  const List yes = op.List<int64_t>("nodes_truenodeids");
  const List yes_leaf = op.List<int64_t>("nodes_trueleafs");
  const List no = op.List<int64_t>("nodes_falsenodeids");
  const List no_leaf = op.List<int64_t>("nodes_falseleafs");
  RETURN_IF_ERROR(
      CheckLengths("nodes", splits.size(), {features, modes, missing, yes, yes_leaf, no, no_leaf}));
  ForestDescription forest{.targets = op.Int("n_targets", 0)};
  absl::Span<const double> sets = members;
  for (size_t i = 0; i < splits.size(); ++i) {
    forest.branches.push_back({features[i],
                               modes[i],
                               splits[i],
                               missing[i] != 0,
                               {yes[i], yes_leaf[i] != 0},
                               {no[i], no_leaf[i] != 0}});
    if (modes[i] != ForestDescription::kMember) continue;
    // A NaN ends each set.
    const size_t size =
        std::ranges::find_if(sets, [](double x) { return std::isnan(x); }) - sets.begin();
    forest.branches.back().members = sets.first(size);
    sets.remove_prefix(std::min(size + 1, sets.size()));
  }
  for (const int64_t root : op.List<int64_t>("tree_roots")) forest.roots.push_back({root, false});
  const std::vector<double> weights = Reals(op, "leaf_weights");
  const List targets = op.List<int64_t>("leaf_targetids");
  RETURN_IF_ERROR(CheckLengths("leaf", weights.size(), {targets}));
  for (const double weight : weights) {
    forest.votes.push_back({forest.leaves, targets[forest.leaves], weight});
    ++forest.leaves;
  }
  return Forest::Of(std::move(forest));
}

// The older operators name each node by its tree and an id. `prefix` is that of the votes.
StatusOr<Forest> ReadNamedForest(const Op& op, std::string_view prefix, int64_t targets) {
  constexpr std::string_view kModes[] = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                         "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
  const absl::Span<const std::string> modes = op.List<std::string>("nodes_modes");
  const std::vector<double> splits = Reals(op, "nodes_values");
  const List trees = op.List<int64_t>("nodes_treeids");
  const List ids = op.List<int64_t>("nodes_nodeids");
  const List features = op.List<int64_t>("nodes_featureids");
  const List yes = op.List<int64_t>("nodes_truenodeids");
  const List no = op.List<int64_t>("nodes_falsenodeids");
  const List missing = op.List<int64_t>("nodes_missing_value_tracks_true");
  if (splits.size() != modes.size()) return Invalid("its nodes_ attributes differ in length");
  RETURN_IF_ERROR(CheckLengths("nodes", modes.size(), {trees, ids, features, yes, no}));

  ForestDescription forest{.targets = targets};
  absl::flat_hash_map<std::pair<int64_t, int64_t>, Link> links(modes.size());
  int64_t branches = 0;
  for (size_t i = 0; i < modes.size(); ++i) {
    const Link link = modes[i] == "LEAF" ? Link{forest.leaves++, true} : Link{branches++, false};
    if (!links.try_emplace({trees[i], ids[i]}, link).second)
      return Invalid("the tree ", trees[i], " has two nodes with the id ", ids[i]);
    if (i == 0 || trees[i] != trees[i - 1]) forest.roots.push_back(link);
  }
  const auto find = [&](int64_t tree, int64_t id) {
    const auto found = links.find(std::pair(tree, id));
    return found == links.end() ? Link{-1, false} : found->second;
  };
  for (size_t i = 0; i < modes.size(); ++i) {
    if (modes[i] == "LEAF") continue;
    const auto* mode = std::ranges::find(kModes, modes[i]);
    if (mode == std::end(kModes)) return Invalid("there is no mode '", modes[i], "'");
    forest.branches.push_back({features[i], mode - kModes, splits[i],
                               i < missing.size() && missing[i] == 1, find(trees[i], yes[i]),
                               find(trees[i], no[i])});
  }

  const auto list = [&](std::string_view name) {
    return op.List<int64_t>(absl::StrCat(prefix, name));
  };
  const std::vector<double> weights = Reals(op, absl::StrCat(prefix, "_weights"));
  const List vote_trees = list("_treeids");
  const List vote_ids = list("_nodeids");
  const List vote_targets = list("_ids");
  RETURN_IF_ERROR(CheckLengths(prefix, weights.size(), {vote_trees, vote_ids, vote_targets}));
  for (size_t i = 0; i < weights.size(); ++i) {
    const Link link = find(vote_trees[i], vote_ids[i]);
    if (link.index < 0) return Invalid("the tree ", vote_trees[i], " has no node ", vote_ids[i]);
    // Old converters give votes to branches too.
    if (link.is_leaf) forest.votes.push_back({link.index, vote_targets[i], weights[i]});
  }
  return Forest::Of(std::move(forest));
}

StatusOr<Tensor> ReadFeatures(const KernelContext& c, const Forest& forest) {
  ASSIGN_OR_RETURN(Tensor x, FeatureRows(c, c.input(0).dtype() == DType::kDouble ? DType::kDouble
                                                                                 : DType::kFloat));
  if (x.dim(1) < forest.features())
    return Invalid("the feature ", forest.features() - 1, " is out of range");
  return x;
}

// Gives `finish` the scores of each row of `x`, in parallel.
void ScoreAll(const Forest& forest, Forest::Aggregate aggregate, const Tensor& x, ThreadPool& pool,
              absl::FunctionRef<void(int64_t row, Scores)> finish) {
  // All these rows go through a tree while it is in the cache.
  constexpr int64_t kRowsAtOnce = 128;
  const int64_t targets = forest.targets();
  pool.ParallelFor(x.dim(0), 30 * forest.trees(), [&](int64_t begin, int64_t end) {
    const Scratch<Forest::Score> scores(std::min(kRowsAtOnce, end - begin) * targets);
    for (int64_t first = begin; first < end; first += kRowsAtOnce) {
      const int64_t last = std::min(end, first + kRowsAtOnce);
      forest.ScoreRows(x, first, last, aggregate, scores.data());
      for (int64_t row = first; row < last; ++row)
        finish(row, scores.span().subspan((row - first) * targets, targets));
    }
  });
}

class Regressor {
 public:
  Status Read(const Op& op) {
    const bool is_numbered = op.type() == "TreeEnsemble";
    ASSIGN_OR_RETURN(forest_, is_numbered ? ReadNumberedForest(op)
                                          : ReadNamedForest(op, "target", CountTargets(op)));
    ASSIGN_OR_RETURN(const int named,
                     Choice(op, "aggregate_function", "SUM", {"AVERAGE", "SUM", "MIN", "MAX"}));
    const int64_t aggregate = op.Int("aggregate_function", named);
    if (aggregate < 0 || aggregate > Forest::kMax)
      return Invalid("there is no aggregate_function ", aggregate);
    aggregate_ = static_cast<Forest::Aggregate>(aggregate);
    ASSIGN_OR_RETURN(transform_, ReadPostTransform(op));
    if (!is_numbered && forest_.targets() == 1) transform_ = ForOneScore(transform_);
    base_ = Reals(op, "base_values");
    if (base_.size() != forest_.targets()) base_.clear();
    return OkStatus();
  }

  Status Run(KernelContext& c) const {
    ASSIGN_OR_RETURN(const Tensor x, ReadFeatures(c, forest_));
    const DType dtype = c.op().type() == "TreeEnsemble" ? x.dtype() : DType::kFloat;
    ASSIGN_OR_RETURN(Tensor y, c.Output(0, dtype, {x.dim(0), forest_.targets()}));
    ASSIGN_OR_RETURN(Tensor wide, Temporary(DType::kDouble, y.shape()));
    ScoreAll(forest_, aggregate_, x, c.pool(), [&](int64_t row, Scores scores) {
      const absl::Span<double> out(wide.mutable_data<double>() + row * scores.size(),
                                   scores.size());
      for (size_t k = 0; k < out.size(); ++k)
        out[k] = scores[k].value + (base_.empty() ? 0 : base_[k]);
      Apply(transform_, out);
    });
    return ConvertInto(wide, y);
  }

 private:
  Forest forest_;
  Forest::Aggregate aggregate_ = Forest::kSum;
  PostTransform transform_ = PostTransform::kNone;
  std::vector<double> base_;
};

class Classifier {
 public:
  Status Read(const Op& op) {
    labels_ = ClassLabels(op);
    ASSIGN_OR_RETURN(forest_, ReadNamedForest(op, "class", labels_.size()));
    ASSIGN_OR_RETURN(transform_, ReadPostTransform(op));
    base_ = Reals(op, "base_values");
    if (base_.size() > labels_.size()) return Invalid("it has more base_values than classes");
    const List classes = op.List<int64_t>("class_ids");
    scores_one_class_ =
        !classes.empty() && std::ranges::count(classes, classes[0]) == classes.size();
    has_probabilities_ =
        std::ranges::none_of(Reals(op, "class_weights"), [](double w) { return w < 0; });
    // Where both of two classes get votes, onnxruntime numbers them from 0.
    if (labels_.size() == 2 && !scores_one_class_ && labels_.dtype() == DType::kInt64)
      labels_ = Tensor::Vector<int64_t>({0, 1});
    return OkStatus();
  }

  Status Run(KernelContext& c) const {
    ASSIGN_OR_RETURN(const Tensor x, ReadFeatures(c, forest_));
    ASSIGN_OR_RETURN(Tensor z, c.Output(1, DType::kFloat, {x.dim(0), labels_.size()}));
    const Scratch<int64_t> winners(x.dim(0));
    ScoreAll(forest_, Forest::kSum, x, c.pool(), [&](int64_t row, Scores scores) {
      float* out = z.mutable_data<float>() + row * scores.size();
      winners[row] = scores.size() == 2 ? DecideBetweenTwo(scores, out) : Decide(scores, out);
    });
    return OutputValuesAt(c, 0, {x.dim(0)}, labels_, winners.span());
  }

 private:
  // These fill the row of the output, and give the class.

  int64_t Decide(Scores scores, float* out) const {
    for (size_t k = 0; k < base_.size(); ++k) scores[k] = {scores[k].value + base_[k], true};
    int64_t best = 0;
    for (int64_t k = 0; k < std::ssize(scores); ++k) {
      out[k] = static_cast<float>(scores[k].value);
      if (scores[k].has_vote && (!scores[best].has_vote || scores[k].value > scores[best].value))
        best = k;
    }
    Apply(transform_, {out, scores.size()});
    return best;
  }

  // The standard is silent, so all this is as in onnxruntime. Converters give all votes to the
  // first class, and mean the second.
  int64_t DecideBetweenTwo(Scores scores, float* out) const {
    Forest::Score& first = scores[0];
    Forest::Score& second = scores[1];
    if (base_.size() == 2 && second.has_vote) {
      second.value = first.value + base_[1];
      first.value = -second.value;
    } else {
      for (size_t k = 0; k < base_.size(); ++k) scores[k].value += base_[k];
    }
    const double score = second.has_vote ? second.value : first.has_vote ? first.value : 0;
    const bool is_probability = scores_one_class_ && has_probabilities_;
    if (second.has_vote || base_.size() == 2) {
      for (const int k : {0, 1})
        out[k] = scores[k].has_vote ? static_cast<float>(scores[k].value) : 0;
      Apply(transform_, {out, 2});
    } else {
      SpreadOverTwoClasses(static_cast<float>(first.value), is_probability, transform_, out);
    }
    return score > (is_probability ? 0.5 : 0) ? 1 : 0;
  }

  Tensor labels_;
  Forest forest_;
  PostTransform transform_ = PostTransform::kNone;
  std::vector<double> base_;
  bool scores_one_class_ = false;
  bool has_probabilities_ = false;
};

constexpr Kernel kKernels[] = {
    PreparedKernel<Regressor>("ai.onnx.ml.TreeEnsemble ai.onnx.ml.TreeEnsembleRegressor"),
    PreparedKernel<Classifier>("ai.onnx.ml.TreeEnsembleClassifier"),
};

}  // namespace

absl::Span<const Kernel> MlTreeEnsembleKernels() { return kKernels; }

}  // namespace tenon::core
