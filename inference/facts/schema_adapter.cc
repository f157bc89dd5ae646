#include "inference/facts/schema_adapter.h"

#include "absl/algorithm/container.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "graph/onnx/proto.h"
#include "graph/onnx/schema.h"

namespace tenon::core {
namespace {

constexpr int64_t kMaxSharedConstant = 1024;

// Presents facts as protos. An expression goes in as the name "#k", and comes back by that name.
class Context : public onnx::InferenceContext {
 public:
  explicit Context(const RuleContext& c)
      : facts_(c), inputs_(c.num_inputs()), data_(c.num_inputs()), outputs_(c.num_outputs()) {
    PutOp(c.op(), node_);
    for (int i = 0; i < c.num_inputs(); ++i) {
      const Fact& fact = c.input(i);
      Type type{fact.kind, fact.presence != Presence::kNotOptional, fact.dtype};
      if (fact.shape) {
        type.shape.emplace();
        for (const Dim& dim : *fact.shape) type.shape->push_back(Present(dim));
      }
      PutType(type, inputs_[i]);
      const Tensor value = fact.AsTensor();
      if (value && value.size() <= kMaxSharedConstant) PutTensor(value, data_[i]);
    }
  }

  Fact Output(int i) const {
    return Fact::OfType(ToType(outputs_[i]), [&](const TypeDim& dim, int /*axis*/) {
      std::string_view name = dim.name;
      size_t index = 0;
      const bool ours = absl::ConsumePrefix(&name, "#") && absl::SimpleAtoi(name, &index);
      return ours && index < dims_.size() ? dims_[index] : Dim::Unknown();
    });
  }

  const onnx::AttributeProto* getAttribute(const std::string& name) const override {
    const auto found =
        absl::c_find_if(node_.attribute(), [&](const auto& a) { return a.name() == name; });
    return found == node_.attribute().end() ? nullptr : &*found;
  }
  size_t getNumInputs() const override { return inputs_.size(); }
  size_t getNumOutputs() const override { return outputs_.size(); }
  const onnx::TypeProto* getInputType(size_t i) const override {
    return facts_.Has(static_cast<int>(i)) ? &inputs_[i] : nullptr;
  }
  const onnx::TensorProto* getInputData(size_t i) const override {
    return data_.at(i).has_data_type() ? &data_[i] : nullptr;
  }
  onnx::TypeProto* getOutputType(size_t i) override { return &outputs_.at(i); }
  bool hasOutput(size_t i) override { return i < outputs_.size(); }
  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string& /*name*/) override {
    return nullptr;
  }
  const onnx::SparseTensorProto* getInputSparseData(size_t /*i*/) const override { return nullptr; }
  const onnx::TensorShapeProto* getSymbolicInput(size_t /*i*/) const override { return nullptr; }

 private:
  TypeDim Present(const Dim& dim) {
    if (dim.is_constant()) return {dim.offset()};
    if (!dim.is_known()) return {};
    const auto index = absl::c_find(dims_, dim) - dims_.begin();
    if (index == dims_.size()) dims_.push_back(dim);
    return {-1, absl::StrCat("#", index)};
  }

  const Operands& facts_;
  onnx::NodeProto node_;
  std::vector<onnx::TypeProto> inputs_;
  std::vector<onnx::TensorProto> data_;
  std::vector<onnx::TypeProto> outputs_;
  std::vector<Dim> dims_;
};

}  // namespace

void InferThroughSchema(RuleContext& c) {
  const Op& op = c.op();
  if (op.is_hidden()) return;
  const onnx::OpSchema* schema = FindOnnxSchema(op.domain(), op.type(), op.opset());
  if (!schema || !schema->has_type_and_shape_inference_function()) return;
  Context context(c);
  try {
    schema->GetTypeAndShapeInferenceFunction()(context);
  } catch (const std::exception&) {
    return;
  }
  for (int i = 0; i < c.num_outputs(); ++i) {
    Fact found = context.Output(i);
    if (found.kind == Kind::kUnknown) continue;
    if (found.dtype == DType::kUnknown) found.dtype = c.output(i).dtype;
    c.output(i) = std::move(found);
  }
}

}  // namespace tenon::core
