#include "transformers/checker/values/form.h"

#include "absl/algorithm/container.h"
#include "absl/hash/hash.h"

namespace tenon::core {
namespace {

// Up to here a size may be an axis, a stride or a kernel's side.
constexpr int64_t kMaxSmallSize = 7;
// A larger constant is told by its identity, not by its elements.
constexpr int64_t kMaxHashedBytes = 16 << 10;

class FormHasher {
 public:
  FormHasher(const Region& region, Effort effort, bool counts_floats)
      : is_exact_(effort == Effort::kThorough), counts_floats_(counts_floats) {
    numbers_.reserve(2 * region.operands().size() + 8);
    // Sizes first, so that those in constants and attributes can be recognized.
    for (const Region::Operand& operand : region.operands())
      AddValue(*operand.value, *operand.fact);
    for (const ModelSlice* side : {&region.before(), &region.after()}) {
      for (const Node* node : side->nodes()) AddNode(*node, side->view());
      for (const Value* result : side->results()) Add(numbers_[result]);
      Add(side->nodes().size());
    }
    for (const Region::Operand& operand : region.operands()) AddElements(operand);
  }

  size_t hash() const { return absl::HashOf(words_); }

 private:
  void Add(size_t word) { words_.push_back(word); }

  // With `is_size`, one that has not been seen is numbered.
  void AddDim(const Dim& dim, bool is_size) {
    const auto* seen = absl::c_find(sizes_, dim);
    const bool is_literal =
        dim.is_constant() && (dim.offset() <= kMaxSmallSize || (!is_size && seen == sizes_.end()));
    if (is_exact_ || is_literal || !dim.is_known()) {
      Add(dim.offset());
      Add(reinterpret_cast<size_t>(dim.polynomial()));
      return;
    }
    Add(seen - sizes_.begin());
    Add(dim.is_constant() ? 1 + dim.offset() % 2 : 3);
    if (seen == sizes_.end()) sizes_.push_back(dim);
  }

  void AddValue(const Value& value, const Fact& fact) {
    numbers_.insert_or_assign(&value, ++num_values_);
    Add(absl::HashOf(fact.kind, fact.presence, fact.dtype, fact.rank()));
    if (!fact.is_tensor()) AddDim(fact.length, true);
    if (!fact.shape) return;
    for (const Dim& dim : *fact.shape) AddDim(dim, true);
  }

  void AddNode(const Node& node, const ModelView& view) {
    Add(absl::HashOf(node.op().name(), node.op().opset(), node.num_inputs(), node.num_outputs()));
    if (!node.subgraphs().empty()) Add(node.id());
    for (const Attribute& attribute : node.op().attributes()) {
      if (attribute.name == "group") {
        AddDim(node.op().Int("group", 1), false);
      } else {
        Add(Hash(attribute));
      }
    }
    for (const Value* input : view.inputs(node)) Add(input ? numbers_[input] : 0);
    for (const Value* output : node.outputs()) AddValue(*output, view.fact(output));
  }

  void AddElements(const Region::Operand& operand) {
    const Fact& fact = *operand.fact;
    if (operand.is_data() && !is_exact_) return;
    if (!counts_floats_ && IsFloat(fact.dtype) && operand.value->is_constant()) {
      const Tensor& tensor = *operand.value->tensor();
      if (tensor.size() != 1 || !tensor.has_data()) return;
      const std::vector<double> number = tensor.ToDoubles();
      for (const double x : number)
        Add(absl::HashOf(x < 0, x == 0, std::abs(x) < 1, std::abs(x) == 1, std::isfinite(x)));
      if (!number.empty()) return;
    }
    for (const Dim& element : fact.contents) AddDim(element, false);
    if (!fact.constant) return;
    if (fact.constant->byte_size() <= kMaxHashedBytes && fact.constant->has_data() &&
        fact.dtype != DType::kString) {
      Add(absl::HashOf(fact.constant->bytes()));
    } else if (!operand.is_data()) {
      Add(operand.value->id());
    }
  }

  const bool is_exact_;
  const bool counts_floats_;
  absl::InlinedVector<size_t, 256> words_;
  absl::InlinedVector<Dim, 16> sizes_;
  absl::flat_hash_map<const Value*, size_t> numbers_;
  size_t num_values_ = 0;
};

}  // namespace

size_t HashForm(const Region& region, Effort effort) {
  return absl::HashOf(FormHasher(region, effort, /*counts_floats=*/true).hash(), effort);
}

size_t HashFormUpToFloats(const Region& region) {
  return FormHasher(region, Effort::kThorough, /*counts_floats=*/false).hash();
}

}  // namespace tenon::core
