#include "inference/explain/dot.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace tenon::core {
namespace {

constexpr int kFocusRadius = 3;
constexpr size_t kLineWidth = 40;
constexpr std::string_view kInexactColor = "\"#c62828\"";

// A quoted string in which no name from the model can be anything but text.
std::string Quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c == '\n'                ? "\\n"
              : c == '&'               ? "&amp;"
              : absl::ascii_iscntrl(c) ? " "
                                       : std::string(1, c);
  }
  return quoted + "\"";
}

std::string Wrap(std::string_view text) {
  std::vector<std::string> lines(1);
  for (const std::string_view word : absl::StrSplit(text, ' ')) {
    if (!lines.back().empty() && lines.back().size() + word.size() > kLineWidth)
      lines.emplace_back();
    absl::StrAppend(&lines.back(), lines.back().empty() ? "" : " ", word);
  }
  return absl::StrJoin(lines, "\n");
}

absl::flat_hash_set<const Node*> Neighbourhood(const Value& focus) {
  absl::flat_hash_set<const Node*> nodes;
  for (const bool upwards : {true, false}) {
    std::vector<const Value*> frontier = {&focus};
    absl::flat_hash_set<const Node*> reached;
    for (int step = 0; step < kFocusRadius; ++step) {
      std::vector<const Value*> next;
      for (const Value* value : frontier) {
        if (!value) continue;
        if (upwards && value->producer() && reached.insert(value->producer()).second) {
          for (const Value* input : value->producer()->inputs()) next.push_back(input);
        }
        for (const Use& use : value->uses()) {
          if (upwards || !reached.insert(&use.user()).second) continue;
          next.insert(next.end(), use.user().outputs().begin(), use.user().outputs().end());
        }
      }
      frontier = std::move(next);
    }
    nodes.insert(reached.begin(), reached.end());
  }
  return nodes;
}

class Drawing {
 public:
  Drawing(const Inference& inference, const RootCauses& causes, const Value* focus)
      : inference_(inference), focus_(focus) {
    if (focus) shown_ = Neighbourhood(*focus);
    for (const RootCause* cause : causes.All()) causes_[cause->node] = cause;
  }

  std::string Draw() {
    const std::string nodes = DrawNodes(inference_.model().graph());
    return absl::StrCat("digraph model {\n",
                        "graph [fontname=Helvetica, fontsize=10, labeljust=l]\n",
                        "node [fontname=Helvetica, fontsize=10, shape=box, "
                        "style=\"rounded,filled\", fillcolor=\"#eceff1\"]\n",
                        "edge [fontname=Helvetica, fontsize=9]\n", nodes, stubs_, edges_, "}\n");
  }

 private:
  bool IsShown(const Node& node) const { return !focus_ || shown_.contains(&node); }

  static std::string Terminal(const std::string& id, std::string_view name) {
    return absl::StrCat(id, " [shape=ellipse, fillcolor=\"#e3f2fd\", label=", Quote(name), "]\n");
  }

  std::string DrawNodes(const Graph& graph) {
    std::string text;
    for (const Value* input : graph.inputs()) {
      bool read = !focus_ || input == focus_;
      for (const Use& use : input->uses()) read |= IsShown(use.user());
      if (read) text += Terminal(absl::StrCat("v", input->id()), input->name());
    }
    for (const Node& node : graph.nodes()) {
      for (const Graph* subgraph : node.subgraphs()) {
        const std::string inner = subgraph->is_callee() ? "" : DrawNodes(*subgraph);
        if (inner.empty()) continue;
        absl::StrAppend(&text, "subgraph cluster", subgraph->id(), " {\nlabel=",
                        Quote(absl::StrCat(node.op().type(), ": ", subgraph->notes().attribute)),
                        "\n", inner, "}\n");
      }
      if (IsShown(node)) text += DrawNode(node);
    }
    for (int i = 0; !graph.owner() && IsShown(graph.return_node()) && i < graph.num_results();
         ++i) {
      text += Terminal(absl::StrCat("out", i), graph.notes().outputs[i].name);
      DrawEdge(graph.result(i), absl::StrCat("out", i), false);
    }
    return text;
  }

  std::string DrawNode(const Node& node) {
    const std::string id = absl::StrCat("n", node.id());
    for (const Value* input : node.inputs()) DrawEdge(input, id, false);
    for (const Graph* subgraph : node.subgraphs()) {
      if (subgraph->is_callee()) continue;
      for (const Value* result : subgraph->return_node().inputs()) DrawEdge(result, id, true);
    }
    const std::string& name =
        node.name().empty() && node.num_outputs() > 0 ? node.output(0)->name() : node.name();
    const std::string label = absl::StrCat(node.op().type(), "\n", name);
    const auto cause = causes_.find(&node);
    if (cause == causes_.end()) return absl::StrCat(id, " [label=", Quote(label), "]\n");
    return absl::StrCat(id, " [fillcolor=\"#ffcdd2\", color=", kInexactColor,
                        ", penwidth=2, label=",
                        Quote(absl::StrCat(label, "\n\n", Wrap(cause->second->reason))), "]\n");
  }

  void DrawEdge(const Value* value, const std::string& to, bool is_result) {
    if (!value || value->is_constant()) return;
    const Node* producer = value->producer();
    const bool hidden = producer ? !IsShown(*producer) : is_result && focus_;
    const std::string from = hidden     ? absl::StrCat("far", value->id())
                             : producer ? absl::StrCat("n", producer->id())
                                        : absl::StrCat("v", value->id());
    if (hidden) absl::StrAppend(&stubs_, from, " [shape=plaintext, style=\"\", label=\"...\"]\n");
    const Fact& fact = inference_.fact(value);
    std::string label = " " + ToString(fact);
    if (!fact.contents.empty() && fact.contents.size() <= 6)
      absl::StrAppend(&label, "\n {", absl::StrJoin(fact.contents, ", "), "}");
    absl::StrAppend(&edges_, from, " -> ", to, " [label=", Quote(label),
                    is_result ? ", style=dashed" : "", value == focus_ ? ", penwidth=3" : "",
                    fact.is_exact()
                        ? ""
                        : absl::StrCat(", color=", kInexactColor, ", fontcolor=", kInexactColor),
                    "]\n");
  }

  const Inference& inference_;
  const Value* focus_;
  absl::flat_hash_set<const Node*> shown_;
  absl::flat_hash_map<const Node*, const RootCause*> causes_;
  std::string stubs_;
  std::string edges_;  // after all nodes, since an edge inside a cluster would pull its ends in
};

}  // namespace

std::string ToDot(const Inference& inference, const RootCauses& causes, const Value* focus) {
  return Drawing(inference, causes, focus).Draw();
}

}  // namespace tenon::core
