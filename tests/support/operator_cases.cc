#include "tests/support/operator_cases.h"

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "graph/ir/input_overrides.h"
#include "runtime/execution/kernel_evaluator.h"
#include "runtime/testing/transformer_check.h"
#include "tests/support/running.h"
#include "tests/support/seeds.h"

namespace tenon::core::test {
namespace {

constexpr int kRuns = 16;
constexpr int kMaxRuns = 1000;

StatusOr<std::unique_ptr<Model>> ParseFrozen(const std::string& text, int opset) {
  ASSIGN_OR_RETURN(std::unique_ptr<Model> model, TryParse(text, opset));
  RETURN_IF_ERROR(ApplyOverrides({.freeze_initializers = true}, *model));
  return model;
}

// A run may fail on its random data, but never because a fact or the memory plan is wrong.
void ExpectFactsHold(std::unique_ptr<Model> model) {
  SessionOptions options = CheckedOptions(Level::kDisabled);
  options.guess = false;
  const auto session = Session::Create(std::move(model), options);
  ASSERT_THAT(session, IsOk());
  Random random(1);
  Status last = Invalid("no inputs meet the constraints");
  int succeeded = 0;
  for (int run = 0; run < kRuns || (succeeded == 0 && run < kMaxRuns); ++run) {
    const auto inputs = RandomInputs((*session)->inference(), random);
    if (!inputs) continue;
    last = (*session)->Run(*inputs).status();
    EXPECT_FALSE(absl::IsInternal(last)) << last;
    succeeded += last.ok() ? 1 : 0;
  }
  EXPECT_GT(succeeded, 0) << "the facts were held against no run: " << last;
}

StatusOr<std::string> Infer(const std::string& text, int opset) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, ParseFrozen(text, opset));
  ASSIGN_OR_RETURN(const std::unique_ptr<Inference> inference,
                   InferShapes(*model, KernelEvaluator()));
  const Fact& fact = inference->fact(model->graph().result(0));
  return ToString(fact) +
         (fact.contents.empty() ? "" : absl::StrCat(" {", absl::StrJoin(fact.contents, ", "), "}"));
}

std::string GraphOf(std::string_view inputs, std::string_view nodes) {
  return absl::StrCat("g (", inputs, ") => (y) {", nodes, "}");
}

// The names in a list such as `a, "", c`.
std::vector<std::string> Names(std::string_view list) {
  return absl::StrSplit(list, absl::ByAnyChar(", \"()\n"), absl::SkipEmpty());
}

}  // namespace

std::string InferYWithoutRunning(std::string_view inputs, std::string_view nodes, int opset) {
  const StatusOr<std::string> fact = Infer(GraphOf(inputs, nodes), opset);
  return fact.ok() ? *fact : absl::StrCat("error: ", fact.status().message());
}

std::string InferY(std::string_view inputs, std::string_view nodes, int opset) {
  SCOPED_TRACE(nodes);
  std::string fact = InferYWithoutRunning(inputs, nodes, opset);
  if (!fact.starts_with("error: "))
    ExpectFactsHold(Must(ParseFrozen(GraphOf(inputs, nodes), opset)));
  return fact;
}

StatusOr<std::vector<Tensor>> RunNodeOn(std::string_view node, const std::vector<Tensor>& inputs,
                                        int opset, int threads) {
  const std::vector<std::string> names = Names(node.substr(node.rfind('(')));
  std::vector<NamedDatum> feeds;
  std::vector<std::string> declarations;
  for (size_t i = 0; i < inputs.size(); ++i) {
    feeds.push_back({names.at(i), inputs[i]});
    // The rank is left unknown, so that it is the kernel that meets a bad shape.
    declarations.push_back(absl::StrCat(inputs[i].dtype(), "[] ", names[i]));
  }
  std::string text =
      absl::StrCat("g (", absl::StrJoin(declarations, ", "), ") => (",
                   absl::StrJoin(Names(node.substr(0, node.find('='))), ", "), ") {", node, "}");
  if (node.find("= tenon.") != std::string_view::npos) text = WithHeader(text, opset, {"tenon"});
  SessionOptions options = CheckedOptions(Level::kDisabled);
  options.threads = threads;
  const auto run = [&]() -> StatusOr<std::vector<NamedDatum>> {
    ASSIGN_OR_RETURN(std::unique_ptr<Model> model, TryParse(text, opset));
    KeepSeed(*model, feeds);
    ASSIGN_OR_RETURN(const std::unique_ptr<Session> session,
                     Session::Create(std::move(model), options));
    return session->Run(feeds);
  };
  ASSIGN_OR_RETURN(const std::vector<NamedDatum> outputs, run());

  // Again with the shapes declared, which holds the rule against the kernel.
  for (const NamedDatum& feed : feeds) {
    std::vector<TypeDim>& dims = options.overrides.shapes.emplace_back(feed.name, 0).second;
    for (const int64_t size : std::get<Tensor>(feed.datum).shape()) dims.push_back({size});
  }
  EXPECT_THAT(run(), IsOk());
  std::vector<Tensor> tensors;
  tensors.reserve(outputs.size());
  for (const NamedDatum& output : outputs) tensors.push_back(std::get<Tensor>(output.datum));
  return tensors;
}

std::string RunNode(std::string_view node, const std::vector<std::string_view>& inputs, int opset) {
  std::vector<Tensor> tensors;
  tensors.reserve(inputs.size());
  for (const std::string_view input : inputs) tensors.push_back(ParseTensor(input));
  const StatusOr<std::vector<Tensor>> outputs = RunNodeOn(node, tensors, opset);
  if (!outputs.ok()) return absl::StrCat("error: ", outputs.status().message());
  return absl::StrJoin(*outputs, "; ",
                       [](std::string* out, const Tensor& tensor) { *out += Spell(tensor); });
}

}  // namespace tenon::core::test
