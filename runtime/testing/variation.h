// Random changes to a small model, of the kinds that transformers overlook.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "graph/ir/editor.h"
#include "inference/engine/inference.h"

namespace tenon::core {

// Only its raw bits are used, so that a seed gives the same choices on every platform.
class Chooser {
 public:
  explicit Chooser(uint32_t seed) : bits_(seed) {}

  int Below(size_t count) { return static_cast<int>(bits_() % count); }
  bool OneIn(int count) { return Below(count) == 0; }
  template <class Items>
  auto Among(const Items& items) {
    return *(std::begin(items) + Below(std::size(items)));
  }
  template <class T>
  T Among(std::initializer_list<T> items) {
    return items.begin()[Below(items.size())];
  }

 private:
  std::mt19937 bits_;
};

// Edits a model in place. Each change may do nothing, or leave the model invalid.
class Variation {
 public:
  // `inference` is that of the model as it is now. The changes gather around one of its nodes.
  Variation(Model& model, const Inference& inference, Chooser& chooser);

  // In variation_of_tensors.cc.
  void VarySize();
  void VaryRank();
  void VaryBroadcasting();
  void VaryElementType();
  void VaryConstant();
  void VaryAttribute();
  // All the lists that one node takes as inputs at once, since some mean little on their own.
  void VaryLists();

  // In variation_of_structure.cc.
  void VaryOperands();
  void VaryOperator(const std::vector<std::string>& op_names);
  // Turns a constant or a computed value into an input, or an input into a constant.
  void VarySource();
  void Bypass();
  void VaryOutputs();
  // Moves the later nodes into a branch or a loop body.
  void Nest();
  // Makes the model of one of its subgraphs.
  void Unnest();

  // Removes what no output needs, and forgets what is declared of the outputs.
  void Finish();

 private:
  std::vector<const Node*> Nodes() const;
  // The inputs, and the constants in use.
  std::vector<const Value*> Sources() const;
  // Most often the one that the changes gather around. Null if there is none.
  const Node* ChooseNode();
  const Value* ChooseInput(const Node* node);
  // Of a computed value, as it was before the changes.
  Type TypeOf(const Value* value) const;

  const Value* AddInput(Type type);
  const Value* AddConstant(const Type& type);
  // An input gets this type, and a constant gives way to one of it.
  void Retype(const Value& source, const Type& type);
  void Replace(const Value& constant, Tensor tensor);
  // Puts another node in its place, unless it has subgraphs.
  void Remake(const Node& node, std::string_view op_name, Attributes attributes,
              const std::vector<const Value*>& inputs, int num_outputs);
  void SetResults(const Graph& graph, const std::vector<const Value*>& results);
  // Visits the lists of integers in attributes and small constants, and keeps what it changes.
  void EditLists(absl::FunctionRef<void(std::string_view attribute, Ints& list)> edit);

  int64_t OtherInteger(int64_t value, int rank);
  double OtherFloat(double value);
  Ints OtherList(Ints list, int rank);

  Model& model_;
  Editor editor_;
  const Inference& inference_;
  const int num_inferred_;
  Chooser& chooser_;
  const Node* focus_ = nullptr;
};

}  // namespace tenon::core
