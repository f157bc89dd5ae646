// Runs a region of operators in the layout that leaves the fewest Transposes around it.
//
//   a = Elu(Transpose(x))                                    a = Elu(x)
//   b = Transpose(Conv(Transpose(Pad(a))))             ->    b = Conv(Pad(a))
//   y = Conv(Transpose(Concat<axis = 3>(a, b)))              y = Conv(Concat<axis = 1>(a, b))
#include <ranges>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graph/operators/axes.h"
#include "transformers/matching/builders.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/layout_choice.h"

namespace tenon::core {
namespace {

constexpr std::string_view kNoGain = "no fewer Transposes would be left";
// Many regions may read one value, so none looks at more of its other readers.
constexpr size_t kMaxReaders = 64;

// In an order that does not depend on earlier edits, as that of the uses does. None if there are
// more than `limit`.
std::vector<const Node*> Readers(const Value* value, size_t limit = SIZE_MAX) {
  std::vector<const Node*> readers;
  for (const Use& use : value->uses()) {
    if (readers.size() == limit) return {};
    readers.push_back(&use.user());
  }
  absl::c_sort(readers, [](const Node* a, const Node* b) { return a->id() < b->id(); });
  return readers;
}

class RegionRewrite {
 public:
  RegionRewrite(const std::vector<PermutedNode>& region, Rewriter& rewriter)
      : region_(region), rewriter_(rewriter) {
    for (const PermutedNode& node : region) inside_[node.original] = &node;
  }

  Outcome Apply() {
    for (const PermutedNode& node : region_) Remake(node);
    // Latest first, since a view that falls away may leave an earlier one's old output as a
    // replacement.
    absl::flat_hash_set<const Node*> removed;
    for (const auto& [old_value, new_value] : std::views::reverse(replacements_)) {
      (void)rewriter_.Replace(old_value, new_value);
      if (old_value->producer()->Is("Transpose")) removed.insert(old_value->producer());
    }
    for (const PermutedNode& node : region_) (void)rewriter_.Erase(*node.original);
    for (const Node* transpose : skipped_) {
      if (IsStillRead(transpose->output(0))) continue;
      (void)rewriter_.Erase(*transpose);
      removed.insert(transpose);
    }
    // The cut only estimates the count, and this is what makes the rewrites end.
    return num_made_ < removed.size() ? kRewrote : rewriter_.Abandon(std::string(kNoGain));
  }

 private:
  bool IsStillRead(const Value* value) const {
    for (const Use& use : value->uses()) {
      const Node& reader = use.user();
      if (!inside_.contains(&reader) && (!reader.Is("Shape") || reader.is_used())) return true;
    }
    return false;
  }

  const Value* Transpose(const Value* x, const Ints& perm) {
    if (!absl::c_is_sorted(perm)) ++num_made_;
    return Permuted(x, perm, rewriter_);
  }

  void Remake(const PermutedNode& permuted) {
    const Node& node = *permuted.original;
    rewriter_.InsertBefore(node);
    std::vector<const Value*> data = node.inputs();
    data.resize(permuted.num_data);
    for (const Value*& input : data) input = Transposed(input, permuted.input_perm);
    const std::vector<const Value*> twins = permuted.Make(data, rewriter_);
    for (const Value* output : node.outputs()) {
      const Value* twin = twins[output->index()];
      if (IsIndifferent(output, permuted.output_perm, rewriter_)) {
        replacements_.emplace_back(output, twin);
      } else {
        twins_[{output, permuted.output_perm}] = twin;
        ServeReaders(output, twin, permuted.output_perm);
      }
    }
  }

  const Value* Transposed(const Value* value, const Ints& perm) {
    if (IsIndifferent(value, perm, rewriter_)) return value;
    const Value*& twin = twins_[{value, perm}];
    return twin ? twin : twin = Enter(value, perm);
  }

  // Transposes an operand that comes from outside.
  const Value* Enter(const Value* value, const Ints& perm) {
    const int rank = rewriter_.fact(value).rank();
    const int missing = static_cast<int>(perm.size()) - rank;
    if (const Tensor* tensor = ConstantOf(value)) {
      Shape shape = tensor->shape();
      shape.insert(shape.begin(), missing, 1);
      const Value* lifted = missing > 0 ? rewriter_.Constant(tensor->Reshaped(shape)) : value;
      return MakeFolded("Transpose", {lifted}, {{"perm", perm}}, rewriter_);
    }
    if (missing > 0) {
      Ints own;
      Ints added;
      for (int64_t axis = 0; axis < std::ssize(perm); ++axis)
        perm[axis] < missing ? added.push_back(axis) : own.push_back(perm[axis] - missing);
      return MakeWithList("Unsqueeze", Transpose(value, own), "axes", added, rewriter_).output(0);
    }
    const std::optional<Ints> first = LocalPermutation(value->producer());
    const Value* source = first ? value->producer()->input(0) : nullptr;
    const std::vector<const Node*> readers = Readers(value, kMaxReaders);
    if (!first || inside_.contains(source->producer())) {
      const Value* twin = Transpose(value, perm);
      for (const Node* reader : readers) {
        if (!inside_.contains(value->producer()) && LocalPermutation(reader) == perm)
          replacements_.emplace_back(reader->output(0), twin);
      }
      return twin;
    }
    skipped_.push_back(rewriter_.Inspect(value));
    for (const Node* reader : readers) {
      if (reader->Is("Shape")) ServeShape(*reader, source, *first);
    }
    return Transpose(source, Composed(*first, perm));
  }

  std::optional<Ints> LocalPermutation(const Node* node) const {
    const bool is_local = node && &node->graph() == &rewriter_.position().graph();
    return is_local ? PermutationOf(node, rewriter_) : std::nullopt;
  }

  // `twin` is `value` transposed by `perm`.
  void ServeReaders(const Value* value, const Value* twin, const Ints& perm) {
    const Ints back = Inverse(perm);
    bool is_needed = false;
    for (const Node* reader : Readers(value)) {
      if (const std::optional<Ints> second = LocalPermutation(reader)) {
        replacements_.emplace_back(reader->output(0), Transpose(twin, Composed(back, *second)));
      } else if (reader->Is("Shape")) {
        ServeShape(*reader, twin, back);
      } else {
        is_needed |= !inside_.contains(reader) || inside_[reader]->input_perm != perm;
      }
    }
    if (is_needed) replacements_.emplace_back(value, Transpose(twin, back));
  }

  // The Shape reads what is `twin` transposed by `back`.
  void ServeShape(const Node& shape, const Value* twin, const Ints& back) {
    const Value* axes = rewriter_.Constant(Tensor::Vector<int64_t>(SelectDims(shape.op(), back)));
    replacements_.emplace_back(shape.output(0),
                               rewriter_.Make("Gather", {rewriter_.Make("Shape", {twin}), axes}));
  }

  const std::vector<PermutedNode>& region_;
  Rewriter& rewriter_;
  absl::flat_hash_map<const Node*, const PermutedNode*> inside_;
  absl::flat_hash_map<std::pair<const Value*, Ints>, const Value*> twins_;
  std::vector<std::pair<const Value*, const Value*>> replacements_;
  std::vector<const Node*> skipped_;  // Transposes whose input the region now reads
  size_t num_made_ = 0;               // Transposes
};

Outcome Propagate(const Node& transpose, Rewriter& rewriter) {
  const std::optional<Ints> given = PermutationOf(&transpose, rewriter);
  if (!given || absl::c_is_sorted(*given)) return Decline("it is not known to move an axis");
  for (const auto& [value, perm] :
       {std::pair(transpose.output(0), Inverse(*given)), {transpose.input(0), *given}}) {
    const std::vector<PermutedNode> region = ChooseLayout(transpose, value, perm, rewriter);
    if (!region.empty()) return RegionRewrite(region, rewriter).Apply();
  }
  return Decline(kNoGain);
}

}  // namespace

Transformer TransposePropagation() {
  return {"Cancels Transposes across regions of operators that work in any layout",
          {"Transpose"},
          Propagate};
}

}  // namespace tenon::core
