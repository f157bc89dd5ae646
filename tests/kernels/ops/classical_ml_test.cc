#include "runtime/session.h"
#include "tests/support/models.h"
#include "tests/support/running.h"

namespace tenon::core::test {
namespace {

using testing::HasSubstr;

// `nodes` define `y` from `x`.
std::string Apply(std::string_view nodes, std::string_view input) {
  const Tensor x = ParseTensor(input);
  const std::string text =
      absl::StrCat(R"(<ir_version: 10, opset_import: ["" : 18, "ai.onnx.ml" : 5]> g ()",
                   ToString(x), " x) => (y) {", nodes, "}");
  const auto session = Session::Create(Parse(text), CheckedOptions(Level::kDisabled));
  if (!session.ok()) return absl::StrCat("refused: ", session.status().message());
  const auto outputs = (*session)->Run(std::vector<NamedDatum>{{"x", x}});
  return outputs.ok() ? Spell(std::get<Tensor>(outputs->front().datum))
                      : std::string(outputs.status().message());
}

TEST(ClassicalMlKernelTest, ExtractsARowFromAVector) {
  const std::string_view nodes =
      "i = Constant <value_ints = [2, 0]> () y = ai.onnx.ml.ArrayFeatureExtractor (x, i)";
  EXPECT_EQ(Apply(nodes, "float[3] {1, 2, 3}"), "float[1, 2] {3, 1}");
  EXPECT_THAT(Apply(nodes, "float[2] {1, 2}"), HasSubstr("the index 2 is out of range"));
}

TEST(ClassicalMlKernelTest, EncodesNumbersAsStrings) {
  EXPECT_EQ(
      Apply(
          R"(y = ai.onnx.ml.LabelEncoder <keys_floats = [0.0, 1.5], values_strings = ["a", "b"]> (x))",
          "float[3] {1.5, -0.0, 2}"),
      "string[3] {b, a, _Unused}");
}

TEST(ClassicalMlKernelTest, WalksTreesAndRefusesCycles) {
  const auto tree = [](int false_is_leaf) {
    return absl::StrCat(
        R"(y = ai.onnx.ml.TreeEnsemble <n_targets = 2, post_transform = 3, tree_roots = [0],
      nodes_featureids = [0], nodes_modes = uint8[1] {1}, nodes_splits = float[1] {5},
      nodes_truenodeids = [0], nodes_trueleafs = [1], nodes_falsenodeids = [0],
      leaf_targetids = [1], leaf_weights = float[1] {3}, nodes_falseleafs = [)",
        false_is_leaf, "]> (x)");
  };
  EXPECT_EQ(Apply(tree(1), "float[1, 1] {4}"), "float[1, 2] {0, 1}");
  EXPECT_EQ(Apply(tree(0), "float[1, 1] {4}"),
            "refused: main/TreeEnsemble 'y': a tree has a cycle");
}

}  // namespace
}  // namespace tenon::core::test
