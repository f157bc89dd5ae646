// Makes standard operators of any opset, in whichever way the model's opset spells them.
//
//   Builder b(rewriter);
//   b("ReduceMean", {x, b.List({-1})})      at opset 13 this is ReduceMean<axes = [-1]>(x)
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "transformers/rewriting/rewriter.h"

namespace tenon::core {

using ValueList = std::vector<const Value*>;

// A node that has yet to be made.
struct Draft {
  static Draft Of(const Node& node);

  // Null for an omitted input, and past the end.
  const Value* input(size_t i) const { return i < inputs.size() ? inputs[i] : nullptr; }
  bool IsWanted(int output) const { return output < num_outputs && (unused >> output & 1) == 0; }
  void SetInput(size_t i, const Value* value);
  void Set(std::string name, Attribute::Payload value);
  void Drop(std::string_view name);
  // The same attributes on a standard operator.
  void Become(std::string_view type, int opset);

  Op op;
  ValueList inputs;
  int num_outputs = 1;
  uint32_t unused = 0;  // a bit for each of the first outputs, if nothing reads it
};

class Builder {
 public:
  // That of the operators which are given by name.
  static constexpr int kOpset = 23;

  explicit Builder(Rewriter& rewriter) : rewriter_(rewriter) {}

  Rewriter& rewriter() const { return rewriter_; }
  const Fact& fact(const Value* x) const { return rewriter_.fact(x); }
  DType dtype(const Value* x) const { return fact(x).dtype; }
  // The value, if it is known. No tensor otherwise, and for a null one.
  Tensor Known(const Value* x) const { return x ? fact(x).AsTensor() : Tensor(); }
  // These fail unless it is a number.
  StatusOr<int> RankOf(const Value* x) const;
  StatusOr<int64_t> DimOf(const Value* x, int axis) const;

  // What the model's opset cannot express is made in its own, for a later rewrite or an error.
  ValueList Make(Draft draft);
  const Value* operator()(std::string_view type, absl::Span<const Value* const> inputs,
                          Attributes attributes = {});
  // With one attribute.
  const Value* operator()(std::string_view type, absl::Span<const Value* const> inputs,
                          std::string_view name, int64_t value);

  const Value* Constant(Tensor tensor) { return rewriter_.Constant(std::move(tensor)); }
  const Value* Int(int64_t value);
  const Value* List(absl::Span<const int64_t> values);
  const Value* Number(double value, DType dtype);
  const Value* Like(double value, const Value* x) { return Number(value, dtype(x)); }

  // These make no node where it would change nothing.
  const Value* Cast(const Value* x, DType to);
  const Value* Plus(const Value* x, const Value* addend_or_null);
  const Value* Times(const Value* x, double factor);

  const Value* Reshape(const Value* x, absl::Span<const int64_t> target);
  const Value* Unsqueeze(const Value* x, absl::Span<const int64_t> axes);
  const Value* Transpose(const Value* x, absl::Span<const int64_t> perm);
  const Value* Slice(const Value* x, int64_t axis, int64_t begin, int64_t end);
  const Value* Concat(absl::Span<const Value* const> parts, int64_t axis);
  ValueList Split(const Value* x, int64_t axis, absl::Span<const int64_t> sizes);
  // A dim of `x`, as a scalar.
  const Value* Size(const Value* x, int64_t axis);
  // 0, 1, ... up to a scalar.
  const Value* Iota(const Value* count);

 private:
  Rewriter& rewriter_;
};

// Gives a value for each output of a draft, or says why it cannot. It may be null for an output
// that nothing reads.
using Expander = StatusOr<ValueList> (*)(const Draft&, Builder&);

// Replaces the node by its expansion, or else declines with the reason.
Outcome ReplaceByExpansion(const Node& node, Expander expand, Rewriter& rewriter);

struct ExpansionRow {
  std::string_view ops;  // names, between spaces
  Expander expand;
};
// Whether `name` is among `names`, which have spaces between them.
bool IsAmong(std::string_view name, std::string_view names);
// A transformer of the operators in a table, which must outlive it.
Transformer Expanding(std::string name, std::string summary, absl::Span<const ExpansionRow> table);

}  // namespace tenon::core
