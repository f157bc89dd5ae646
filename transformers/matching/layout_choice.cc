#include "transformers/matching/layout_choice.h"

#include <deque>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/min_cut.h"
#include "transformers/matching/producers.h"

namespace tenon::core {
namespace {

constexpr size_t kMaxNodes = 512;
// Of the readers of a value, and of the inputs or the outputs of a node.
constexpr int kMaxDegree = 64;

constexpr int kTransposeCost = 4;
// An Unsqueeze, or a Gather of a few sizes.
constexpr int kSmallCost = 1;
constexpr int kProhibitiveCost = FlowNetwork::kUnbounded / kMaxDegree;

constexpr int kTransposed = FlowNetwork::kSource;
constexpr int kAsItIs = FlowNetwork::kSink;

// The producer and then the readers. Null stands for no producer, and for too many readers.
std::vector<const Node*> Neighbours(const Value* value) {
  std::vector<const Node*> neighbours = {value->producer()};
  for (const Use& use : value->uses()) {
    if (neighbours.size() > kMaxDegree) return {value->producer(), nullptr};
    if (use.user().is_return() || use.user().is_used()) neighbours.push_back(&use.user());
  }
  // The order of uses depends on earlier edits.
  std::ranges::sort(neighbours.begin() + 1, neighbours.end(), {}, &Node::id);
  return neighbours;
}

class Search {
 public:
  Search(const Node& root, const Rewriter& rewriter)
      : root_(root), rewriter_(rewriter), budget_(rewriter.weight_budget()) {}

  std::vector<PermutedNode> From(const Value* start, const Ints& perm) {
    NetOf(start, perm);
    // The list grows meanwhile.
    for (size_t next = 0; next < nets_.size();) {
      if (!Explore(nets_[next++])) return {};
    }
    if (nodes_.empty()) return {};
    for (const Net& net : nets_) Price(net);
    const std::vector<bool> is_transposed = network_.SourceSide();
    std::erase_if(
        nodes_, [&](const PermutedNode& node) { return !is_transposed[vertices_[node.original]]; });
    absl::c_sort(nodes_, [](const PermutedNode& a, const PermutedNode& b) {
      return a.original->IsBefore(*b.original);
    });
    return std::move(nodes_);
  }

 private:
  // A value in the network. The edge from its entry to its exit is cut if it has pins on both
  // sides.
  struct Net {
    const Value* value;
    Ints perm;
    int entry;
    int exit;
    std::vector<const Node*> members;     // that make or read it in their own layout
    std::vector<const Node*> transposes;  // that make or read it
    bool is_quantized = false;  // it comes from a DequantizeLinear, or goes to a QuantizeLinear
  };

  Net& NetOf(const Value* value, const Ints& perm) {
    Net*& net = net_of_[value];
    if (!net)
      net = &nets_.emplace_back(Net{value, perm, network_.AddVertex(), network_.AddVertex()});
    return *net;
  }

  void Pin(const Net& net, int vertex) {
    if (vertex != kAsItIs) network_.AddEdge(vertex, net.entry, FlowNetwork::kUnbounded);
    if (vertex != kTransposed) network_.AddEdge(net.exit, vertex, FlowNetwork::kUnbounded);
  }

  bool Cancels(const Node& transpose, const Net& net) const {
    return PermutationOf(&transpose, rewriter_) ==
           (net.value == transpose.input(0) ? net.perm : Inverse(net.perm));
  }

  bool IsLocal(const Node* node) const {
    return node && !node->is_return() && &node->graph() == &root_.graph();
  }

  bool IsMadeByMember(const Net& net) const {
    return absl::c_linear_search(net.members, net.value->producer());
  }

  // Gives false if the search is another root's.
  bool Explore(Net& net) {
    const Node* producer = net.value->producer();
    for (const Node* node : Neighbours(net.value)) {
      if (node && node->Is(node == producer ? "DequantizeLinear" : "QuantizeLinear"))
        net.is_quantized = true;
      if (!IsLocal(node)) {
        Pin(net, kAsItIs);
      } else if (PermutationOf(node, rewriter_)) {
        if (node->IsBefore(root_) && Cancels(*node, net)) return false;
        net.transposes.push_back(node);
      } else if (node->Is("Shape") && IsMadeByMember(net)) {
        // It can read either layout, or the input of a Transpose, and put the dims in order.
        network_.AddEdge(vertices_[producer], kAsItIs, kSmallCost);
      } else if (!node->Is("Shape") || !absl::c_linear_search(net.transposes, producer)) {
        if (!vertices_.contains(node)) Admit(*node, net);
        if (!absl::c_linear_search(net.members, node)) Pin(net, kAsItIs);
      }
    }
    return true;
  }

  // Gives the node a vertex of its own, if it can run in either layout.
  void Admit(const Node& node, const Net& from) {
    if (nodes_.size() == kMaxNodes || std::max(node.num_inputs(), node.num_outputs()) > kMaxDegree)
      return;
    std::optional<PermutedNode> permuted = Permute(node, from.value, from.perm, rewriter_);
    if (!permuted) return;
    int cost = 0;
    std::vector<std::pair<const Value*, const Ints*>> pins;
    for (int i = 0; i < permuted->num_data; ++i) {
      const Value* input = node.input(i);
      if (IsIndifferent(input, permuted->input_perm, rewriter_)) continue;
      if (input->is_constant() || rewriter_.fact(input).rank() < std::ssize(permuted->input_perm)) {
        cost += CostOfOperand(input);
      } else {
        pins.emplace_back(input, &permuted->input_perm);
      }
    }
    for (const Value* output : node.outputs()) {
      if (!IsIndifferent(output, permuted->output_perm, rewriter_))
        pins.emplace_back(output, &permuted->output_perm);
    }
    for (const auto& [value, perm] : pins) {
      if (net_of_.contains(value) && net_of_[value]->perm != *perm) return;
    }
    const int vertex = vertices_[&node] = network_.AddVertex();
    for (const auto& [value, perm] : pins) {
      Net& net = NetOf(value, *perm);
      net.members.push_back(&node);
      Pin(net, vertex);
    }
    for (const PermutedNode::List& list : permuted->lists)
      cost += list.replacement || ConstantOf(node.input(list.input)) ? 0 : kSmallCost;
    if (cost > 0) network_.AddEdge(vertex, kAsItIs, cost);
    nodes_.push_back(*std::move(permuted));
  }

  // Of transposing a constant, or an operand that is broadcast from a lower rank.
  int CostOfOperand(const Value* input) {
    const Fact& fact = rewriter_.fact(input);
    if (!IsClassicNumber(fact.dtype) || ProducerIf(input, "DequantizeLinear"))
      return kProhibitiveCost;
    if (!input->is_constant()) return fact.rank() == 1 ? kSmallCost : kSmallCost + kTransposeCost;
    if (!input->has_one_use()) budget_ -= input->tensor()->byte_size();
    return ConstantOf(input) && (input->has_one_use() || budget_ >= 0) ? 0 : kProhibitiveCost;
  }

  void Price(const Net& net) {
    bool is_cut = false;
    for (const Node* transpose : net.transposes) {
      // With both of its ends in the region, a Transpose cannot be a border.
      const bool is_inside =
          net_of_.contains(transpose->input(0)) && net_of_.contains(transpose->output(0));
      if (!is_inside && Cancels(*transpose, net)) {
        Pin(net, kTransposed);
        is_cut = true;
      } else if (is_inside || (transpose != net.value->producer() && !IsMadeByMember(net))) {
        Pin(net, kAsItIs);
      }
    }
    // Runtimes look for an operator right between its DequantizeLinear and its QuantizeLinear.
    const bool may_cut = !net.is_quantized && IsClassicNumber(rewriter_.fact(net.value).dtype);
    network_.AddEdge(net.entry, net.exit,
                     is_cut || may_cut ? kTransposeCost : FlowNetwork::kUnbounded);
  }

  const Node& root_;
  const Rewriter& rewriter_;
  int64_t budget_;
  FlowNetwork network_;
  std::deque<Net> nets_;
  absl::flat_hash_map<const Value*, Net*> net_of_;
  std::vector<PermutedNode> nodes_;
  absl::flat_hash_map<const Node*, int> vertices_;
};

}  // namespace

std::vector<PermutedNode> ChooseLayout(const Node& root, const Value* value, const Ints& perm,
                                       const Rewriter& rewriter) {
  if (value->is_constant() || IsIndifferent(value, perm, rewriter)) return {};
  return Search(root, rewriter).From(value, perm);
}

}  // namespace tenon::core
