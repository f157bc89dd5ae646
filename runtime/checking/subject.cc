#include "runtime/checking/subject.h"

#include <bit>

#include "absl/algorithm/container.h"
#include "transformers/checker/values/region.h"

namespace tenon::core {
namespace {

std::vector<const Node*> RandomNodes(const Inference& inference) {
  std::vector<const Node*> nodes;
  const ModelView view(inference);
  ForEachNode(inference.model().graph(), [&](const Node& node) {
    if (node.is_used() && DrawsRandomly(node, view)) nodes.push_back(&node);
  });
  return nodes;
}

// Numbers each random node as its twin in the reference: that of the same output name, or else the
// next one that has no such twin.
absl::flat_hash_map<const Node*, uint32_t> NumberRandomNodes(const Inference& inference,
                                                             const Inference& reference) {
  std::vector<const Node*> twins = RandomNodes(reference);
  const std::vector<const Node*> nodes = RandomNodes(inference);
  absl::flat_hash_map<const Node*, uint32_t> numbers;
  for (const bool by_name : {true, false}) {
    for (const Node* node : nodes) {
      if (numbers.contains(node)) continue;
      const auto twin = absl::c_find_if(twins, [&](const Node* other) {
        return other && (!by_name || other->output(0)->name() == node->output(0)->name());
      });
      if (twin == twins.end() && by_name) continue;
      numbers[node] = twin == twins.end() ? twins.size() + numbers.size() : twin - twins.begin();
      if (twin != twins.end()) *twin = nullptr;
    }
  }
  return numbers;
}

absl::flat_hash_set<const Node*> NodesReadingData(const Graph& graph) {
  absl::flat_hash_set<const Node*> nodes;
  const auto is_data = [&](const Value* value) {
    return value && !value->is_constant() &&
           (!value->producer() || nodes.contains(value->producer()));
  };
  ForEachNode(graph, [&](const Node& node) {
    if (node.Is("Shape") || node.Is("Size")) return;
    if (!node.subgraphs().empty() || absl::c_any_of(node.inputs(), is_data)) nodes.insert(&node);
  });
  return nodes;
}

}  // namespace

Subject::Subject(const Runnable& runnable, const Inference& reference)
    : runnable_(runnable),
      reference_(reference.model().graph()),
      seeds_(NumberRandomNodes(runnable.inference, reference)),
      reading_data_(NodesReadingData(model().graph())) {}

StatusOr<DatumList> Subject::Run(std::vector<NamedDatum> inputs, RunOptions options,
                                 RoundingNoise* noise) const {
  const Graph& graph = model().graph();
  std::erase_if(inputs, [&](const NamedDatum& input) {
    return &graph != &reference_ &&
           std::ranges::count(graph.inputs(), input.name, &Value::name) == 0;
  });
  absl::flat_hash_map<const Node*, uint32_t> draws;
  options.seed_of = [&](const Node& node) {
    // Models whose own seeds differ do draw differently.
    const uint32_t own = std::bit_cast<uint32_t>(node.op().Float("seed", 0)) +
                         static_cast<uint32_t>(node.op().Int("seed", 0));
    const auto number = seeds_.find(&node);
    return own + (number == seeds_.end() ? 0 : number->second << 20) + draws[&node]++;
  };
  if (noise) {
    options.on_inputs = [&](const Node& node, absl::Span<Datum> data) {
      if (reading_data_.contains(&node)) noise->Apply(node.op(), node.inputs(), data);
    };
  }
  ASSIGN_OR_RETURN(const DatumList results, runnable_.run(inputs, options));
  DatumList outputs;
  for (const Declaration& wanted : reference_.notes().outputs) {
    const std::vector<Declaration>& own = graph.notes().outputs;
    const auto twin = std::ranges::find(own, wanted.name, &Declaration::name);
    if (twin == own.end()) return Invalid("there is no output '", wanted.name, "'");
    outputs.push_back(results[twin - own.begin()]);
  }
  return outputs;
}

}  // namespace tenon::core
