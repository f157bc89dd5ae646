// Inference and the pipeline, on a chain of blocks like those that exporters write for attention.
#include <benchmark/benchmark.h>

#include "absl/strings/substitute.h"
#include "graph/model_io.h"
#include "inference/infer_shapes.h"
#include "runtime/kernel_evaluator.h"
#include "transformers/pipeline.h"
#include "transformers/rewriter.h"

namespace tenon::core {
namespace {

constexpr int kNodesPerBlock = 10;

std::unique_ptr<Model> MakeChain(int64_t nodes) {
  const int64_t blocks = nodes / kNodesPerBlock;
  std::string text = absl::Substitute(R"(<ir_version: 8, opset_import: ["" : 18]>
    chain (float[batch, seq, 8] x0) => (float[?, ?, ?] x$0)
    <int64[1] zero = {0}, int64[1] far = {9223372036854775807}, int64[1] two = {2}> {)",
                                      blocks);
  for (int64_t i = 0; i < blocks; ++i) {
    absl::SubstituteAndAppend(&text, R"(
      lead$0 = Shape <end = 2> (x$0)
      four$0 = Add (two, two)
      split$0 = Concat <axis = 0> (lead$0, two, four$0)
      heads$0 = Reshape (x$0, split$0)
      whole$0 = Slice (heads$0, zero, far, zero)
      soft$0 = Softmax (whole$0)
      same$0 = Identity (soft$0)
      size$0 = Shape (x$0)
      merged$0 = Reshape (same$0, size$0)
      x$1 = Add (x$0, merged$0))",
                              i, i + 1);
  }
  return ParseModelText(text + "}").value();
}

void FullInference(benchmark::State& state) {
  const std::unique_ptr<Model> model = MakeChain(state.range(0));
  const std::unique_ptr<Inference> inference = InferShapes(*model, KernelEvaluator()).value();
  while (state.KeepRunning()) inference->Restart();
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

// One rewrite, its re-inference, its check and its rollback.
void LocalRewrite(benchmark::State& state) {
  const std::unique_ptr<Model> model = MakeChain(state.range(0));
  const std::unique_ptr<Inference> inference = InferShapes(*model, KernelEvaluator()).value();
  const Checker checker(*inference, CheckMode::kTouched);
  Transaction transaction(*model, *inference);
  const Node* root = &*model->graph().nodes().begin();
  while (!root->Is("Softmax")) root = root->next();
  while (state.KeepRunning()) {
    Rewriter rewriter(transaction, *root);
    (void)rewriter.Replace(root->output(0), rewriter.Make("Softmax", {root->input(0)}));
    benchmark::DoNotOptimize(checker.Settle(transaction));
    transaction.Rollback();
  }
}

void Pipeline(benchmark::State& state) {
  const PipelineOptions options{.check = static_cast<CheckMode>(state.range(1))};
  std::unique_ptr<Model> model;
  std::unique_ptr<Inference> inference;
  while (state.KeepRunning()) {
    state.PauseTiming();
    model = MakeChain(state.range(0));
    inference = InferShapes(*model, KernelEvaluator()).value();
    state.ResumeTiming();
    benchmark::DoNotOptimize(RunPipeline(*model, *inference, options));
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

BENCHMARK(FullInference)->ArgName("nodes")->Arg(1'000)->Arg(100'000)->Unit(benchmark::kMillisecond);
BENCHMARK(LocalRewrite)
    ->ArgName("nodes")
    ->Arg(1'000)
    ->Arg(100'000)
    ->Iterations(20'000)
    ->Unit(benchmark::kMicrosecond);
BENCHMARK(Pipeline)
    ->ArgNames({"nodes", "checked"})
    ->ArgsProduct({{1'000, 100'000}, {0, 1}})
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace tenon::core
