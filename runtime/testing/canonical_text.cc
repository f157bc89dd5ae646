#include "runtime/testing/canonical_text.h"

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "kernels/base/convert.h"

namespace tenon::core {
namespace {

struct AttributeSpeller {
  std::string operator()(std::monostate /*nothing*/) const { return "?"; }
  std::string operator()(const Tensor& tensor) const { return SpellTensor(tensor); }
  std::string operator()(const Type& type) const { return ToString(type); }
  std::string operator()(const std::string& text) const { return text; }
  template <class T>
  std::string operator()(const T& value) const {
    if constexpr (std::is_arithmetic_v<T>) {
      return absl::StrCat(value);
    } else {
      return absl::StrCat("[", absl::StrJoin(value, ", "), "]");
    }
  }
};

std::vector<const Node*> InOrderOfNeed(const Graph& graph);

// What a node reads, also in its subgraphs.
void AddSources(const Node& node, const Graph& graph, std::vector<const Node*>& sources) {
  for (const Value* input : node.inputs()) {
    if (input && input->producer() && &input->graph() == &graph)
      sources.push_back(input->producer());
  }
  for (const Graph* subgraph : node.subgraphs()) {
    for (const Node* inner : InOrderOfNeed(*subgraph)) AddSources(*inner, graph, sources);
    AddSources(subgraph->return_node(), graph, sources);
  }
}

// Depth first from the results, which does not depend on how independent nodes are listed. Unused
// nodes come last.
std::vector<const Node*> InOrderOfNeed(const Graph& graph) {
  std::vector<const Node*> roots;
  AddSources(graph.return_node(), graph, roots);
  for (const Node& node : graph.nodes()) roots.push_back(&node);
  std::vector<const Node*> order;
  absl::flat_hash_set<const Node*> seen;
  // With whether its sources have been listed.
  std::vector<std::pair<const Node*, bool>> stack;
  const auto push = [&](const std::vector<const Node*>& nodes) {
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) stack.emplace_back(*node, false);
  };
  for (push(roots); !stack.empty();) {
    const auto [node, is_ready] = stack.back();
    stack.pop_back();
    if (is_ready) order.push_back(node);
    if (!seen.insert(node).second) continue;
    stack.emplace_back(node, true);
    std::vector<const Node*> sources;
    AddSources(*node, graph, sources);
    push(sources);
  }
  return order;
}

class CanonicalPrinter {
 public:
  std::string text;

  void Add(const Graph& graph, const std::string& indent) {
    absl::StrAppend(&text, indent, graph.notes().attribute, "(", List(graph.inputs()), ")\n");
    for (const Node* next : InOrderOfNeed(graph)) {
      const Node& node = *next;
      std::vector<std::string> attributes;
      for (const Attribute& attribute : node.op().attributes()) {
        attributes.push_back(absl::StrCat(" ", attribute.name, "=",
                                          std::visit(AttributeSpeller(), attribute.value)));
      }
      std::ranges::sort(attributes);
      const std::string inputs = List(node.inputs());
      absl::StrAppend(&text, indent, "  ", List(node.outputs()), " = ", node.op().name(),
                      absl::StrJoin(attributes, ""), " (", inputs, ")\n");
      for (const Graph* subgraph : node.subgraphs()) {
        if (!subgraph->is_callee()) Add(*subgraph, indent + "    ");
      }
    }
    absl::StrAppend(&text, indent, "  return ", List(graph.return_node().inputs()), "\n");
  }

 private:
  std::string List(absl::Span<const Value* const> values) {
    return absl::StrJoin(values, ", ", [&](std::string* out, const Value* value) {
      *out += !value ? "_"
              : value->is_constant()
                  ? SpellTensor(*value->tensor())
                  : absl::StrCat("%", numbers_.try_emplace(value, numbers_.size()).first->second);
    });
  }

  absl::flat_hash_map<const Value*, size_t> numbers_;
};

}  // namespace

std::string CanonicalText(const Model& model) {
  CanonicalPrinter printer;
  printer.Add(model.graph(), "");
  return printer.text;
}

std::string SpellTensor(const Tensor& tensor) {
  const std::string elements =
      tensor.dtype() == DType::kString ? absl::StrJoin(tensor.values<std::string_view>(), ", ")
      : tensor.dtype() == DType::kInt64 || tensor.dtype() == DType::kInt32
          ? absl::StrJoin(tensor.ToInts(), ", ")
          : absl::StrJoin(Convert(tensor, DType::kDouble).value_or(Tensor()).ToDoubles(), ", ");
  return absl::StrCat(ToString(tensor), " {", elements, "}");
}

}  // namespace tenon::core
