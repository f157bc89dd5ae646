#include "graph/operators/ngrams.h"

#include "absl/container/flat_hash_map.h"
#include "graph/operators/classical_ml.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/prepared_kernel.h"
#include "kernels/math/lookup.h"

namespace tenon::core {
namespace {

// A token goes by its first position in the pool, and the n-grams are paths in a trie.
class TfIdfVectorizer {
 public:
  Status Read(const Op& op) {
    ASSIGN_OR_RETURN(mode_, Choice(op, "mode", "", {"TF", "IDF", "TFIDF"}));
    ASSIGN_OR_RETURN(const Shape shape, NgramCountDims(op, Shape{1}));
    width_ = shape.back();
    pool_ = KeyIndex(Labels(op, "pool_strings", "pool_int64s"), KeyIndex::kFirst);
    ASSIGN_OR_RETURN(const Ints tokens, pool_.Find(pool_.keys()));
    const absl::Span<const int64_t> columns = op.List<int64_t>("ngram_indexes");
    const absl::Span<const float> weights = op.List<float>("weights");
    const bool is_weighted = mode_ != kCounts && op.Has("weights");
    if (is_weighted && weights.size() != columns.size())
      return Invalid("it must have ", columns.size(), " weights, one for each n-gram");
    Ints starts = op.IntList("ngram_counts");
    starts.push_back(std::ssize(tokens));
    if (starts[0] < 0 || !std::ranges::is_sorted(starts))
      return Invalid("its ngram_counts must be rising positions in the pool");
    nodes_.resize(tokens.size());
    size_t gram = 0;
    for (int64_t n = 1; n < std::ssize(starts); ++n) {
      for (int64_t at = starts[n - 1]; at < starts[n]; at += n, ++gram) {
        if (at + n > starts[n]) return Invalid("its pool of n-grams ends within a ", n, "-gram");
        if (gram == columns.size()) return Invalid("it has more n-grams than ngram_indexes");
        Node& end = nodes_[Insert(absl::MakeSpan(tokens).subspan(at, n))];
        if (end.column < 0) end = {columns[gram], is_weighted ? weights[gram] : 1};
      }
    }
    shortest_ = op.Int("min_gram_length", 1);
    longest_ = op.Int("max_gram_length", 1);
    skips_ = op.Int("max_skip_count", 0);
    return OkStatus();
  }

  Status Run(KernelContext& c) const {
    const Tensor& x = c.input(0);
    if (x.rank() > 2) return Invalid("its input must have a rank of at most 2");
    if ((x.dtype() == DType::kString) != (pool_.keys().dtype() == DType::kString))
      return Invalid("its pool is not of its input's type");
    ASSIGN_OR_RETURN(const Ints tokens, pool_.Find(x));
    ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kFloat,
                                        x.rank() == 2 ? Shape{x.dim(0), width_} : Shape{width_}));
    const int64_t length = x.rank() == 0 ? 1 : x.dim(-1);
    c.pool().ParallelFor(y.size() / width_, width_ / 8 + 20 * length,
                         [&](int64_t begin, int64_t end) {
                           for (int64_t row = begin; row < end; ++row)
                             Count(absl::MakeSpan(tokens).subspan(row * length, length),
                                   y.mutable_data<float>() + row * width_);
                         });
    return OkStatus();
  }

 private:
  enum Mode : uint8_t { kCounts, kWeights, kWeightedCounts };

  // Of the n-gram that ends there, if one does. The first nodes are those of the single tokens.
  struct Node {
    int64_t column = -1;
    float weight = 0;
  };

  int64_t Insert(absl::Span<const int64_t> gram) {
    int64_t node = gram[0];
    for (const int64_t token : gram.subspan(1)) {
      const auto [edge, is_new] = edges_.try_emplace({node, token}, nodes_.size());
      if (is_new) nodes_.emplace_back();
      node = edge->second;
    }
    return node;
  }

  void Count(absl::Span<const int64_t> tokens, float* counts) const {
    std::fill_n(counts, width_, 0.0F);
    const int64_t length = std::ssize(tokens);
    for (int64_t step = 1; step <= std::min(skips_, length) + 1; ++step) {
      for (int64_t start = 0; start < length; ++start) {
        int64_t node = tokens[start];
        for (int64_t n = 1; node != KeyIndex::kAbsent && n <= longest_; ++n) {
          // One token is the same at every skip, and counts once.
          if (const auto [column, weight] = nodes_[node];
              column >= 0 && n >= shortest_ && (n > 1 || step == 1))
            counts[column] = (mode_ == kWeights ? 0 : counts[column]) + weight;
          if (n == longest_ || start + n * step >= length) break;
          const auto edge = edges_.find(std::pair(node, tokens[start + n * step]));
          node = edge == edges_.end() ? KeyIndex::kAbsent : edge->second;
        }
      }
    }
  }

  int mode_ = kCounts;
  int64_t width_ = 0;
  int64_t shortest_ = 1;
  int64_t longest_ = 1;
  int64_t skips_ = 0;
  KeyIndex pool_;
  std::vector<Node> nodes_;
  absl::flat_hash_map<std::pair<int64_t, int64_t>, int64_t> edges_;  // from a node, by a token
};

constexpr Kernel kKernels[] = {PreparedKernel<TfIdfVectorizer>("TfIdfVectorizer")};

}  // namespace

absl::Span<const Kernel> NgramsKernels() { return kKernels; }

}  // namespace tenon::core
