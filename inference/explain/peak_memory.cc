#include "inference/explain/peak_memory.h"

#include <random>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "graph/operators/axes.h"
#include "graph/operators/traits.h"

namespace tenon::core {
namespace {

constexpr int kSamples = 64;
constexpr int64_t kSizes[] = {1, 4, 32, 256, 2048};
constexpr int64_t kImageSides[] = {128, 224, 640, 1024};

class Liveness {
 public:
  explicit Liveness(const Inference& inference) : inference_(inference) {}

  PeakMemory Run() {
    Visit(inference_.model().graph(), 0);
    // Formulas with floor divisions can seldom be proved to be in order.
    std::minstd_rand random;
    for (int sample = 0; sample < kSamples; ++sample) {
      Ints sizes;
      for (const Constraints::InputDim& dim : inference_.constraints().dims()) {
        sizes.push_back(dim.is_image_side ? kImageSides[random() % std::size(kImageSides)]
                                          : kSizes[random() % std::size(kSizes)]);
      }
      const Dim largest = *std::ranges::max_element(moments_, {}, [&](const Dim& bytes) {
        return Evaluate(bytes, [&](const Symbol& s) { return SizeNear(sizes[s.input], s); });
      });
      if (!absl::c_linear_search(peak_.bytes, largest)) peak_.bytes.push_back(largest);
    }
    return std::move(peak_);
  }

 private:
  using Buffers = absl::flat_hash_map<const Value*, Dim>;

  // The value whose memory it lies in, or null if it is no activation.
  const Value* OwnerOf(const Value& value) const {
    const auto found = owners_.find(&value);
    return found != owners_.end() ? found->second : value.tensor() ? nullptr : &value;
  }

  Dim CountBytes(const Value& value) const {
    const Fact& fact = inference_.fact(&value);
    if (fact.is_never() || value.is_omitted()) return 0;
    if (!fact.shape || fact.dtype == DType::kString) return {};
    const Dim items = fact.kind == Kind::kSequence ? fact.length : 1;
    return FloorDiv(items * Product(*fact.shape) * BitWidth(fact.dtype) + 7, 8);
  }

  void FindOwners(const Node& node) {
    bool reads_activation = HasTrait(node.op(), Trait::kRandom);
    ForEachRead(node, [&](const Value& value) { reads_activation |= OwnerOf(value) != nullptr; });
    for (const Value* output : node.outputs()) {
      const bool is_view = HasTrait(node.op(), Trait::kView);
      owners_[output] = is_view ? OwnerOf(*node.input(0)) : reads_activation ? output : nullptr;
    }
  }

  // `around` is what the graphs around this one hold meanwhile.
  void Visit(const Graph& graph, const Dim& around) {
    absl::flat_hash_map<const Value*, const Node*> last_readers;
    const auto read_by = [&](const Node& node) {
      ForEachRead(node, [&](const Value& value) { last_readers[OwnerOf(value)] = &node; });
    };
    for (const Node& node : graph.nodes()) {
      FindOwners(node);
      for (const Value* output : node.outputs()) last_readers[OwnerOf(*output)] = &node;
      read_by(node);
    }
    read_by(graph.return_node());

    Buffers live;
    Dim total = around;
    const auto allocate = [&](const Value* value) {
      if (OwnerOf(*value) != value) return;
      const Dim bytes = CountBytes(*value);
      if ((total + bytes).is_exact()) {
        total = total + (live[value] = bytes);
      } else if (value->producer()) {
        peak_.uncounted.push_back(value->producer());
      }
    };
    const auto release = [&](const Value* owner, const Node& node) {
      const auto buffer = live.find(owner);
      if (buffer == live.end() || last_readers[owner] != &node) return;
      total = total - buffer->second;
      live.erase(buffer);
    };
    if (!graph.is_callee()) absl::c_for_each(graph.inputs(), allocate);
    Note(total);
    for (const Node& node : graph.nodes()) {
      for (const Graph* subgraph : node.subgraphs()) Visit(*subgraph, total);
      absl::c_for_each(node.outputs(), allocate);
      Note(total);
      ForEachRead(node, [&](const Value& value) { release(OwnerOf(value), node); });
      for (const Value* output : node.outputs()) release(output, node);
    }
  }

  void Note(const Dim& bytes) {
    if (bytes.is_exact() && seen_.insert(bytes).second) moments_.push_back(bytes);
  }

  const Inference& inference_;
  absl::flat_hash_map<const Value*, const Value*> owners_;
  std::vector<Dim> moments_;
  absl::flat_hash_set<Dim> seen_;
  PeakMemory peak_;
};

}  // namespace

PeakMemory FindPeakMemory(const Inference& inference) { return Liveness(inference).Run(); }

int64_t SizeNear(int64_t size, const Symbol& symbol) {
  return std::clamp((size + symbol.scale - 1) / symbol.scale, symbol.lower, symbol.upper) *
         symbol.scale;
}

}  // namespace tenon::core
