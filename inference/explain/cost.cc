#include "inference/explain/cost.h"

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "inference/explain/flops.h"
#include "inference/explain/peak_memory.h"

namespace tenon::core {
namespace {

// Layers are ranked with every open dim at this size.
constexpr int64_t kNominalSize = 256;

double Nominal(const Dim& dim) {
  const auto size = [](const Symbol& symbol) { return SizeNear(kNominalSize, symbol); };
  return static_cast<double>(Evaluate(dim, size).value_or(0));
}

TypeDim Spell(const Dim& dim) {
  return dim.is_constant() ? TypeDim{dim.offset()} : TypeDim{-1, ToString(dim)};
}

// One term, unless that would be too long for a Dim.
class Sum {
 public:
  void Add(const Dim& term) {
    const Dim sum = terms_.back() + term;
    if (sum.is_known()) {
      terms_.back() = sum;
    } else {
      terms_.push_back(term);
    }
  }
  void Add(const Sum& other) {
    for (const Dim& term : other.terms_) Add(term);
  }
  double nominal() const {
    return absl::c_accumulate(terms_, 0.0,
                              [](double sum, const Dim& d) { return sum + Nominal(d); });
  }
  TypeDim spelled() const {
    return terms_.size() == 1 ? Spell(terms_[0]) : TypeDim{-1, absl::StrJoin(terms_, " + ")};
  }

 private:
  Dims terms_ = {0};
};

// Sizes, indices and masks are no parameters.
int64_t CountParameters(const Value& value, const Node& reader) {
  const Tensor* tensor = value.tensor().get();
  if (!tensor || !(IsFloat(tensor->dtype()) || IsInteger(tensor->dtype()))) return 0;
  if (IsInteger(tensor->dtype()) && BitWidth(tensor->dtype()) >= 32)
    return reader.op().type().starts_with("Q") || reader.op().type() == "DequantizeLinear"
               ? tensor->size()
               : 0;
  const bool is_packed = tensor->dtype() == DType::kUint8 && reader.op().Has("block_size") &&
                         reader.op().domain() == "com.microsoft";
  return tensor->size() *
         (is_packed ? 8 / std::clamp<int64_t>(reader.op().Int("bits", 4), 1, 8) : 1);
}

class Counter {
 public:
  explicit Counter(const Inference& inference) : inference_(inference) {}

  Cost Run() {
    const Graph& graph = inference_.model().graph();
    absl::flat_hash_set<const Value*> seen;
    ForEachNode(graph, [&](const Node& node) {
      for (const Value* input : node.inputs()) {
        if (input && seen.insert(input).second) cost_.parameters += CountParameters(*input, node);
      }
    });
    const Sum flops = Count(graph, 1);
    cost_.flops = flops.spelled();
    for (Cost::Layer& layer : cost_.layers) layer.share /= std::max(flops.nominal(), 1.0);
    std::ranges::stable_sort(cost_.layers, std::greater(), &Cost::Layer::share);

    const PeakMemory peak = FindPeakMemory(inference_);
    cost_.peak_bytes =
        peak.bytes.size() == 1
            ? Spell(peak.bytes[0])
            : TypeDim{-1, absl::StrCat("max(", absl::StrJoin(peak.bytes, ", "), ")")};
    absl::c_copy(peak.uncounted, std::back_inserter(cost_.uncounted));
    std::ranges::sort(cost_.uncounted, {}, &Node::id);
    cost_.uncounted.erase(std::ranges::unique(cost_.uncounted).begin(), cost_.uncounted.end());
    return std::move(cost_);
  }

 private:
  // The graph runs so many times.
  Sum Count(const Graph& graph, const Dim& times) {
    Sum sum;
    for (const Node& node : graph.nodes()) {
      if (!node.subgraphs().empty()) {
        sum.Add(CountSubgraphs(node, times));
        continue;
      }
      const Dim once = CountFlops(node, inference_);
      if (once == 0) continue;
      const Dim flops = once * times;
      if (!flops.is_exact()) {
        cost_.uncounted.push_back(&node);
        continue;
      }
      sum.Add(flops);
      int64_t parameters = 0;
      for (const Value* input : node.inputs())
        parameters += input ? CountParameters(*input, node) : 0;
      cost_.layers.push_back({&node, Spell(flops), Nominal(flops), parameters});
    }
    return sum;
  }

  // An If costs as much as its costlier branch.
  Sum CountSubgraphs(const Node& node, const Dim& times) {
    const Graph* certain = inference_.report(node).certain_subgraph;
    std::vector<Cost::Layer> before = std::exchange(cost_.layers, {});
    std::vector<Cost::Layer> costliest;
    Sum most;
    for (const Graph* body : node.subgraphs()) {
      if (node.Is("If") && certain && body != certain) continue;
      const Sum sum = Count(*body, times * CountRuns(node));
      if (sum.nominal() >= most.nominal()) std::tie(most, costliest) = std::pair(sum, cost_.layers);
      cost_.layers.clear();
    }
    absl::c_copy(costliest, std::back_inserter(before));
    cost_.layers = std::move(before);
    return most;
  }

  // Of a node's subgraph.
  Dim CountRuns(const Node& node) const {
    if (node.callee() || node.Is("If")) return 1;
    if (node.Is("SequenceMap")) return inference_.fact(node.input(0)).length;
    if (node.Is("Scan")) {
      const Fact& scanned = inference_.fact(node.input(node.num_inputs() - 1));
      const Ints axes = node.op().IntList("scan_input_axes", {0});
      const int64_t axis = axes.empty() ? 0 : axes.back() + (axes.back() < 0 ? scanned.rank() : 0);
      return axis >= 0 && axis < scanned.rank() ? (*scanned.shape)[axis] : Dim();
    }
    const bool may_stop = node.input(1) &&
                          inference_.fact(node.subgraphs()[0]->result(0)).Scalar() != 1 &&
                          node.subgraphs()[0]->result(0) != node.subgraphs()[0]->inputs()[1];
    return node.Is("Loop") && node.input(0) && !may_stop
               ? Max(0, inference_.fact(node.input(0)).Scalar())
               : Dim();
  }

  const Inference& inference_;
  Cost cost_;
};

}  // namespace

Cost EstimateCost(const Inference& inference) { return Counter(inference).Run(); }

}  // namespace tenon::core
