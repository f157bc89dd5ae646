// The Rewriter's edits of subgraphs.
#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "graph/ir/signature.h"
#include "graph/onnx/metadata.h"
#include "inference/engine/control_flow.h"
#include "transformers/rewriting/rewriter.h"

namespace tenon::core {
namespace {

// A Loop's inputs, and its body's, start with the trip count and the condition.
constexpr int kFirstCarried = 2;

template <class T>
std::vector<T> Select(const std::vector<T>& all, const std::vector<bool>& flags) {
  std::vector<T> selected;
  for (size_t i = 0; i < all.size(); ++i) {
    if (flags[i]) selected.push_back(all[i]);
  }
  return selected;
}

// Only a node whose subgraphs are being built has no output.
bool IsUnfinished(const Node& node) {
  bool found = node.num_outputs() == 0;
  for (const Graph* graph : node.subgraphs())
    ForEachNode(*graph, [&](const Node& inner) { found |= inner.num_outputs() == 0; });
  return found;
}

// With the types that they have now.
std::vector<Declaration> Declare(absl::Span<const Value* const> results, const Graph& graph,
                                 const Rewriter& rewriter) {
  std::vector<Declaration> declarations;
  for (const Value* result : results) {
    const bool is_named =
        result && result->producer() && &result->graph() == &graph && !result->name().empty();
    declarations.push_back({is_named ? result->name() : graph.notes().attribute + "_result",
                            result ? ToType(rewriter.fact(result)) : Type()});
  }
  return declarations;
}

}  // namespace

// Maps the values of what it has copied to their copies.
class Rewriter::Copier {
 public:
  explicit Copier(Rewriter& rewriter)
      : rewriter_(rewriter), editor_(rewriter.transaction_.editor_) {}

  void Bind(const Value* value, const Value* copy) { copies_[value] = copy; }

  std::vector<const Value*> InputsOf(const Node& node) const {
    std::vector<const Value*> inputs = node.inputs();
    for (const Value*& input : inputs) {
      if (const auto copy = copies_.find(input); copy != copies_.end()) input = copy->second;
    }
    return inputs;
  }

  // At the rewriter's position, and inferred.
  const Node& Add(const Node& node, absl::Span<const Value* const> inputs) {
    const Node& copy = rewriter_.AddNode(node.op(), inputs, node.num_outputs());
    Status status = CheckCopyable(node, copy);
    if (status.ok()) {
      Complete(copy, node);
      status = CheckSignature(copy);
    }
    rewriter_.Infer(copy, status);
    return copy;
  }

 private:
  static Status CheckCopyable(const Node& node, const Node& copy) {
    const Graph* around = &copy.graph();
    while (around->owner() && around->owner() != &node) around = &around->owner()->graph();
    if (around->owner() || IsUnfinished(node))
      return Invalid("it would be a copy of the node that it is made in");
    // A callee has no input for an argument that its call omits.
    const auto is_omitted = std::logical_not();
    if (node.callee() &&
        !std::ranges::equal(node.inputs(), copy.inputs(), {}, is_omitted, is_omitted))
      return Invalid("a copy of a call must omit the same arguments");
    return OkStatus();
  }

  void Complete(const Node& copy, const Node& node) {
    editor_.SetName(copy, node.name().empty() ? copy.name() : node.name(), node.extras());
    for (const Value* output : node.outputs()) {
      Furnish(*copy.output(output->index()), *output);
    }
    for (const Graph* graph : node.subgraphs()) {
      const Graph& twin = editor_.AddGraph(&copy, graph->notes());
      for (const Value* input : graph->inputs())
        Furnish(*editor_.AddInput(twin, input->name()), *input);
      for (const Node& inner : graph->nodes()) {
        Complete(
            editor_.AddNode(inner.op(), InputsOf(inner), inner.num_outputs(), twin.return_node()),
            inner);
        for (const Value* output : inner.outputs())
          editor_.SetName(*copies_[output], output->name());
      }
      const std::vector<const Value*> results = InputsOf(graph->return_node());
      for (int i = 0; i < results.size(); ++i) editor_.SetInput(twin.return_node(), i, results[i]);
    }
  }

  void Furnish(const Value& copy, const Value& value) {
    Bind(&value, &copy);
    if (value.declaration()) editor_.Declare(copy, *value.declaration());
    if (value.tensor()) editor_.SetDefault(copy, *value.tensor());
    if (value.is_omitted()) editor_.Omit(copy);
  }

  Rewriter& rewriter_;
  Editor& editor_;
  absl::flat_hash_map<const Value*, const Value*> copies_;
};

const Node& Rewriter::Copy(const Node& node, absl::Span<const Value* const> inputs) {
  return Copier(*this).Add(node, inputs);
}

std::vector<const Value*> Rewriter::Copy(const Graph& graph,
                                         absl::Span<const Value* const> arguments) {
  if (arguments.size() != graph.inputs().size() || std::ranges::count(arguments, nullptr) > 0) {
    (void)Fail(Invalid("a copy of ", Path(graph), " needs a value for each of its ",
                       graph.inputs().size(), " inputs"));
    return std::vector<const Value*>(graph.num_results());
  }
  Copier copier(*this);
  for (const Value* input : graph.inputs()) copier.Bind(input, arguments[input->index()]);
  for (const Node* node : NodesOf(graph)) {
    if (node->num_outputs() == 0) {
      (void)Fail(Invalid(Path(graph), " cannot be copied into a node of its own"));
      break;
    }
    copier.Add(*node, copier.InputsOf(*node));
  }
  return copier.InputsOf(graph.return_node());
}

const Node& Rewriter::MakeNode(Op op, absl::Span<const Value* const> inputs,
                               absl::Span<const SubgraphBuilder> subgraphs) {
  Editor& editor = transaction_.editor_;
  const Node& node = AddNode(std::move(op), inputs, 0);
  for (const SubgraphBuilder& builder : subgraphs) BuildSubgraph(node, builder);
  // A Loop's body gives its condition first.
  const int num_outputs =
      subgraphs.empty() ? 1 : node.subgraphs()[0]->num_results() - (node.Is("Loop") ? 1 : 0);
  for (int i = 0; i < std::max(num_outputs, 1); ++i) editor.AddOutput(node);
  Infer(node, defect().ok() ? CheckLegal(node) : defect());
  if (!defect().ok() || !node.Is("Loop")) return node;
  // After no trip, its scan outputs have the shapes that the body declares.
  const Graph& body = *node.subgraphs()[0];
  editor.DeclareResults(body, Declare(body.return_node().inputs(), body, *this));
  Infer(node, OkStatus());
  return node;
}

void Rewriter::BuildSubgraph(const Node& owner, const SubgraphBuilder& builder) {
  Editor& editor = transaction_.editor_;
  const Graph& graph = editor.AddGraph(
      &owner, {.attribute = builder.attribute, .extras = GraphNamed(builder.attribute)});
  for (Fact& fact : BodyInputFacts(operands(owner))) {
    const Value* input = editor.AddInput(graph, builder.attribute + "_input");
    transaction_.inference_.Add(*input, std::move(fact));
  }
  // The transformer may catch what the builder throws.
  bool is_built = false;
  const absl::Cleanup leave = [&, outside = std::exchange(position_, &graph.return_node())] {
    position_ = outside;
    if (!is_built) (void)Fail(Invalid(Path(graph), " was left unfinished"));
  };
  const std::vector<const Value*> results = builder.build(graph.inputs());
  is_built = true;
  editor.DeclareResults(graph, Declare(results, graph, *this));
  for (int i = 0; i < results.size(); ++i) {
    if (!results[i]) (void)Fail(Invalid("result ", i, " of ", Path(graph), " is missing"));
    editor.SetInput(graph.return_node(), i, results[i]);
  }
}

Outcome Rewriter::Inline(const Graph& body) {
  Editor& editor = transaction_.editor_;
  transaction_.inlined_ = &body;
  // A callee has no input for an argument that the call omits.
  std::vector<const Value*> arguments = root_.inputs();
  std::erase(arguments, nullptr);
  for (const Value* input : body.inputs()) editor.Redirect(*input, arguments[input->index()]);
  for (const Node* node : NodesOf(body)) {
    editor.Move(*node, root_);
    // The names of one graph's nodes must differ.
    if (!node->name().empty())
      editor.Rename(*node, root_.name().empty() ? "" : root_.name() + ">" + node->name());
  }
  (void)Replace(root_, body.return_node().inputs());
  return Erase(root_);
}

Outcome Rewriter::Narrow(const std::vector<bool>& inputs, const std::vector<bool>& outputs,
                         absl::FunctionRef<bool(const Node&)> stay) {
  Editor& editor = transaction_.editor_;
  const std::vector<const Value*> operands = root_.inputs();
  const Node& narrow = editor.AddNode(root_.op(), Select(operands, inputs),
                                      static_cast<int>(std::ranges::count(outputs, true)), root_);
  editor.SetName(narrow, root_.name(), root_.extras());
  for (const Graph* graph : root_.subgraphs()) MoveSubgraph(*graph, narrow, inputs, outputs, stay);

  std::vector<Replacement> replacements;
  int kept = 0;
  for (const Value* output : root_.outputs()) {
    if (outputs[output->index()]) {
      const Value* heir = narrow.output(kept++);
      if (output->declaration()) editor.Declare(*heir, *output->declaration());
      replacements.push_back({output, heir});
    } else if (output->is_used()) {
      replacements.push_back({output, root_.input(output->index() + kFirstCarried)});
    }
  }
  // What is left of the old subgraphs reads the moved nodes, so it goes before they are inferred.
  editor.Remove(root_);
  transaction_.inference_.Add(narrow);
  for (const auto& [old_value, new_value] : replacements) (void)Replace(old_value, new_value);
  return kRewrote;
}

void Rewriter::MoveSubgraph(const Graph& from, const Node& owner, const std::vector<bool>& inputs,
                            const std::vector<bool>& outputs,
                            absl::FunctionRef<bool(const Node&)> stay) {
  Editor& editor = transaction_.editor_;
  // A Loop's body gives its condition first.
  std::vector<bool> results(from.num_results() - outputs.size(), true);
  results.insert(results.end(), outputs.begin(), outputs.end());
  GraphNotes notes = from.notes();
  notes.outputs = Select(notes.outputs, results);
  const Graph& to = editor.AddGraph(&owner, std::move(notes));
  for (const Value* input : from.inputs()) {
    const Value* heir = root_.input(input->index());
    if (input->index() < kFirstCarried || inputs[input->index()]) {
      heir = editor.AddInput(to, input->name());
      editor.SetOrigin(*heir, input->origin());
      if (input->declaration()) editor.Declare(*heir, *input->declaration());
    }
    editor.Redirect(*input, heir);
  }
  for (const Node* node : NodesOf(from)) {
    if (stay(*node)) editor.Move(*node, to.return_node());
  }
  const std::vector<const Value*> values = Select(from.return_node().inputs(), results);
  for (int i = 0; i < values.size(); ++i) editor.SetInput(to.return_node(), i, values[i]);
}

}  // namespace tenon::core
