#include <fnmatch.h>

#include <cstdlib>
#include <fstream>

#include "absl/strings/match.h"
#include "graph/ir/editor.h"
#include "graph/onnx/data_set.h"
#include "kernels/base/convert.h"
#include "runtime/execution/input_binding.h"
#include "runtime/execution/kernel_evaluator.h"
#include "runtime/execution/shape_check.h"
#include "tests/support/running.h"
#include "tests/support/seeds.h"

namespace tenon::core::test {
namespace {

namespace fs = std::filesystem;

// The node tests that tenon does not pass, but for the random ones. docs/operators.md says why.
constexpr const char* kLeftOut[] = {
    "test_averagepool_1d_dilations_same_*",
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
    "test_cast*_FLOAT*_to_*INT[24]*",
    "test_flexattention_causal_mask",
    "test_flexattention_prob_mod",
    "test_flexattention_relative_positional",
    "test_flexattention_score_mod",
    "test_flexattention_soft_cap",
    "test_image_decoder_*",
};

struct NodeTest {
  std::unique_ptr<Model> Load() const { return Must(ReadModel(folder / "model.onnx")); }

  fs::path folder;
  std::vector<NamedDatum> inputs;
  std::vector<Datum> outputs;
  double tolerance = 0;
};

NodeTest ReadNodeTest(const fs::path& folder) {
  NodeTest test{folder};
  std::ifstream(folder / "tolerance.txt") >> test.tolerance;
  const auto model = test.Load();
  const auto read = [&](std::string_view kind, size_t i, const Type& type) {
    return Must(ReadDatum(folder / "test_data_set_0" / absl::StrCat(kind, "_", i, ".pb"), type))
        .datum;
  };
  for (const Value* input : model->graph().inputs()) {
    test.inputs.push_back(
        {input->name(), read("input", input->index(), input->declaration()->type)});
  }
  for (const Declaration& output : model->graph().notes().outputs)
    test.outputs.push_back(read("output", test.outputs.size(), output.type));
  KeepSeed(*model, test.inputs);
  return test;
}

// Calls `check` for each test, and reports what it returns or throws.
void ForEachNodeTest(const std::function<Status(const NodeTest&)>& check,
                     absl::Span<const char* const> left_out = {}) {
  const char* root = std::getenv("ONNX_NODE_TESTS");
  ASSERT_NE(root, nullptr)
      << "ONNX_NODE_TESTS must name a folder that write_node_tests.py has filled";
  std::vector<fs::path> folders(fs::directory_iterator(root), {});
  std::ranges::sort(folders);
  ASSERT_EQ(folders.size(), 2228);
  for (const fs::path& folder : folders) {
    const std::string name = folder.filename().string();
    Status status;
    try {
      status = check(ReadNodeTest(folder));
    } catch (const std::runtime_error& error) {
      status = Invalid(error.what());
    }
    const bool excused = std::ranges::any_of(
        left_out, [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; });
    if (status.ok() == excused)
      ADD_FAILURE() << name << ": "
                    << (excused ? "it passes, and is listed as left out" : status.message());
  }
}

// With the tolerances of ONNX's own test runner, which are for each element.
Status Compare(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual == expected) return OkStatus();
  if (ToString(actual) != ToString(expected))
    return Invalid("got ", ToString(actual), " for ", ToString(expected));
  if (expected.dtype() == DType::kString) return Invalid("got other strings");
  const double relative = expected.dtype() == DType::kBfloat16 ? 0x1p-6 : tolerance;
  const std::vector<double> got = Must(Convert(actual, DType::kDouble)).ToDoubles();
  const std::vector<double> want = Must(Convert(expected, DType::kDouble)).ToDoubles();
  for (size_t i = 0; i < want.size(); ++i) {
    const bool same = got[i] == want[i] || (std::isnan(got[i]) && std::isnan(want[i]));
    const bool near =
        std::isfinite(want[i]) && std::abs(got[i] - want[i]) <= 1e-6 + relative * std::abs(want[i]);
    if (!same && !near) return Invalid("got ", got[i], " for ", want[i], " at element ", i);
  }
  return OkStatus();
}

Status CheckOutputs(const NodeTest& test, bool check_shapes) {
  const auto outputs =
      Must(Must(Session::Create(test.Load(), CheckedOptions(Level::kAll, check_shapes)))
               ->Run(test.inputs));
  // These expect NumPy's own draws, which tenon's match only by chance.
  if (test.folder.filename().string().starts_with("test_bernoulli")) {
    EXPECT_EQ(ToString(outputs[0].datum), ToString(test.outputs[0]));
    return OkStatus();
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const absl::Span<const Tensor> got = TensorsOf(outputs[i].datum);
    const absl::Span<const Tensor> want = TensorsOf(test.outputs[i]);
    if (got.size() != want.size()) return Invalid("got ", got.size(), " tensors for ", want.size());
    for (size_t k = 0; k < got.size(); ++k)
      RETURN_IF_ERROR(Compare(got[k], want[k], test.tolerance));
  }
  return OkStatus();
}

TEST(ConformanceTest, GivesTheExpectedOutputs) {
  ForEachNodeTest(
      [](const NodeTest& test) -> Status {
        RETURN_IF_ERROR(CheckOutputs(test, /*check_shapes=*/true));
        return CheckOutputs(test, /*check_shapes=*/false);
      },
      kLeftOut);
}

// The inputs that are of the type `from` become of the type `to`.
Status CheckRefusal(const NodeTest& test, DType from, DType to) {
  auto model = test.Load();
  Editor editor(*model, Editor::Journal::kOff);
  std::vector<NamedDatum> inputs = test.inputs;
  for (const Value* input : model->graph().inputs()) {
    auto* tensor = std::get_if<Tensor>(&inputs[input->index()].datum);
    if (!tensor || tensor->dtype() != from) continue;
    const StatusOr<Tensor> converted = Convert(*tensor, to);
    *tensor = converted.value_or(Must(Tensor::Allocate(to, tensor->shape())));
    if (!converted.ok() && to != DType::kString)
      std::fill_n(tensor->mutable_data(), tensor->byte_size(), std::byte{0});
    Declaration declaration = *input->declaration();
    declaration.type.dtype = to;
    editor.Declare(*input, declaration);
  }
  const auto session =
      Session::Create(std::move(model), {.pipeline = {.level = Level::kDisabled}, .threads = 1});
  if (!session.ok()) return OkStatus();
  const Status ran = (*session)->Run(inputs).status();
  return absl::IsUnimplemented(ran) ? Within(Name(to), ran) : OkStatus();
}

TEST(ConformanceTest, ATypeThatAKernelLacksIsRefusedBeforeAnyRun) {
  absl::flat_hash_set<std::string> seen;
  ForEachNodeTest([&](const NodeTest& test) {
    Status status;
    if (test.inputs.empty() || absl::StrContains(test.folder.string(), "expanded")) return status;
    const auto model = test.Load();
    const Op& op =
        model->graph().result(0)->producer() ? model->graph().result(0)->producer()->op() : Op();
    if (!op.schema() || !seen.insert(absl::StrCat(op.name(), op.schema()->since)).second)
      return status;
    const DType from = model->graph().inputs()[0]->declaration()->type.dtype;
    for (int code = 1; DTypeFromCode(code) != DType::kUnknown; ++code) {
      if (op.schema()->input(0).Allows(Kind::kTensor, false, DTypeFromCode(code)))
        status.Update(CheckRefusal(test, from, DTypeFromCode(code)));
    }
    return status;
  });
  EXPECT_GT(seen.size(), 190);
}

// Holds the facts of the outputs, which never rest on their declared shapes, against the expected
// ones. With `symbolic`, each input dim is a symbol. With `frozen`, small inputs are constants.
Status CheckClaims(const NodeTest& test, bool symbolic, bool frozen) {
  const auto model = test.Load();
  Editor editor(*model, Editor::Journal::kOff);
  std::vector<NamedDatum> inputs;
  for (const NamedDatum& input : test.inputs) {
    const Value& value = *model->graph().inputs()[inputs.size()];
    const auto* tensor = std::get_if<Tensor>(&input.datum);
    Declaration declaration = *value.declaration();
    if (frozen && tensor && !declaration.type.optional && tensor->rank() <= 1 &&
        tensor->size() <= 8) {
      editor.SetDefault(value, *tensor);
      editor.Freeze(value);
      continue;
    }
    if (symbolic && declaration.type.shape) std::ranges::fill(*declaration.type.shape, TypeDim());
    editor.Declare(value, declaration);
    inputs.push_back(input);
  }
  const auto inference = Must(InferShapes(*model, KernelEvaluator()));
  BoundInputs bound = Must(BindInputs(inputs, model->graph(), inference->constraints()));
  for (int i = 0; i < model->graph().num_results(); ++i) {
    const Value& result = *model->graph().result(i);
    Fact fact = inference->fact(&result);
    // The expected floats come from other code, which rounds in its own way.
    if (IsFloat(fact.dtype)) fact.contents.clear();
    RETURN_IF_ERROR(CheckAgainstFact(test.outputs[i], result, fact, bound.sizes));
  }
  return OkStatus();
}

TEST(ConformanceTest, ClaimsNoFalseShape) {
  ForEachNodeTest([](const NodeTest& test) -> Status {
    for (const bool symbolic : {false, true}) {
      for (const bool frozen : {false, true}) {
        RETURN_IF_ERROR(
            Within(absl::StrCat(symbolic ? "symbolic" : "static", frozen ? ", frozen" : ""),
                   CheckClaims(test, symbolic, frozen)));
      }
    }
    return OkStatus();
  });
}

}  // namespace
}  // namespace tenon::core::test
