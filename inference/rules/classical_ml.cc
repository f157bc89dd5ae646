// The operators of ai.onnx.ml. They take a vector of features for one row.
#include "graph/operators/classical_ml.h"

#include "graph/operators/axes.h"
#include "inference/facts/rule.h"
#include "inference/rules/support/common.h"

namespace tenon::core {
namespace {

Dim CountRows(const Fact& features) {
  if (features.rank() < 1) return Dim::Unknown();
  return features.rank() == 1 ? 1 : (*features.shape)[0];
}

Status ArrayFeatureExtractor(RuleContext& c) {
  Dims shape = c.shape(0);
  if (shape.empty()) return Invalid("its input is a scalar");
  if (shape.size() == 1) shape = {1, 1};
  shape.back() = c.input(1).shape ? Product(c.shape(1)) : Dim::Unknown();
  return c.SetShape(shape);
}

Status FeatureVectorizer(RuleContext& c) {
  Dim width = 0;
  for (const int64_t size : c.op().List<int64_t>("inputdimensions")) width = width + size;
  return c.SetShape(Dims{CountRows(c.input(0)), width});
}

Status Classifier(RuleContext& c) {
  const Tensor labels = ClassLabels(c.op());
  const Dim rows = CountRows(c.input(0));
  c.output(0) = Fact::OfTensor(labels.dtype(), Dims{rows});
  c.output(1).shape = Dims{rows, CountScores(c.op(), labels.size())};
  return OkStatus();
}

Status Regressor(RuleContext& c) {
  return c.SetShape(Dims{CountRows(c.input(0)), CountTargets(c.op())});
}

// From strings to integers, or back.
Status CategoryMapper(RuleContext& c) {
  const DType from = c.input(0).dtype;
  const DType to = from == DType::kString ? DType::kInt64 : DType::kString;
  c.output(0) = Fact::OfTensor(from == DType::kUnknown ? from : to, c.input(0).shape);
  return OkStatus();
}

Status LabelEncoder(RuleContext& c) {
  ASSIGN_OR_RETURN(const Tensor values, EncoderColumn(c.op(), "values"));
  c.output(0) = Fact::OfTensor(values.dtype(), c.input(0).shape);
  return OkStatus();
}

Status OneHotEncoder(RuleContext& c) {
  Dims shape = c.shape(0);
  shape.push_back(Labels(c.op(), "cats_strings", "cats_int64s").size());
  return c.SetShape(shape);
}

Status DictVectorizer(RuleContext& c) {
  const int64_t words = Labels(c.op(), "string_vocabulary", "int64_vocabulary").size();
  c.output(0) = Fact::OfTensor(c.input(0).dtype, Dims{1, words});
  return OkStatus();
}

Status CastMap(RuleContext& c) {
  ASSIGN_OR_RETURN(const DType dtype, CastMapType(c.op()));
  const bool is_sparse = c.op().String("map_form", "DENSE") == "SPARSE";
  c.output(0) =
      Fact::OfTensor(dtype, Dims{1, is_sparse ? c.op().Int("max_map", 1) : Dim::Unknown()});
  return OkStatus();
}

Status ZipMap(RuleContext& c) {
  c.output(0) = {
      .kind = Kind::kMapSequence, .dtype = DType::kFloat, .key = ClassLabels(c.op()).dtype()};
  return OkStatus();
}

constexpr Rule kRules[] = {
    {"ai.onnx.ml.ArrayFeatureExtractor", 1, ArrayFeatureExtractor},
    {"ai.onnx.ml.Binarizer ai.onnx.ml.Imputer ai.onnx.ml.Normalizer ai.onnx.ml.Scaler", 1,
     SameShape},
    {"ai.onnx.ml.CastMap", 1, CastMap, Rule::kNothing},
    {"ai.onnx.ml.CategoryMapper ai.onnx.ml.LabelEncoder", 1, CategoryMapper, Rule::kNothing},
    {"ai.onnx.ml.DictVectorizer", 1, DictVectorizer, Rule::kNothing},
    {"ai.onnx.ml.FeatureVectorizer", 1, FeatureVectorizer, Rule::kNothing},
    {"ai.onnx.ml.LabelEncoder", 2, LabelEncoder, Rule::kNothing},
    {"ai.onnx.ml.LinearClassifier ai.onnx.ml.SVMClassifier ai.onnx.ml.TreeEnsembleClassifier", 1,
     Classifier, Rule::kNothing},
    {"ai.onnx.ml.LinearRegressor ai.onnx.ml.SVMRegressor ai.onnx.ml.TreeEnsemble "
     "ai.onnx.ml.TreeEnsembleRegressor",
     1, Regressor, Rule::kNothing},
    {"ai.onnx.ml.OneHotEncoder", 1, OneHotEncoder},
    {"ai.onnx.ml.ZipMap", 1, ZipMap, Rule::kNothing},
};

}  // namespace

absl::Span<const Rule> ClassicalMlRules() { return kRules; }

}  // namespace tenon::core
