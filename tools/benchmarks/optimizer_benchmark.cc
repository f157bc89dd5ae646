// Inference, the checker and the pipeline, on a chain of blocks like those that exporters write for
// attention.
#include <benchmark/benchmark.h>

#include "absl/strings/substitute.h"
#include "graph/onnx/model_io.h"
#include "inference/engine/infer_shapes.h"
#include "runtime/checking/checked_pipeline.h"
#include "runtime/execution/kernel_evaluator.h"
#include "transformers/checker/fact_comparison.h"
#include "transformers/checker/structure.h"
#include "transformers/rewriting/rewriter.h"

namespace tenon::core {
namespace {

constexpr int kNodesPerBlock = 10;

std::string ChainText(int64_t nodes) {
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
  return text + "}";
}

struct Blocks {
  explicit Blocks(int64_t nodes) : model(ParseModelText(ChainText(nodes)).value()) {}

  const Node& Middle(std::string_view op) const {
    const Node* node = model->value(model->num_values() / 2).producer();
    while (!node->Is(op)) node = node->next();
    return *node;
  }

  std::unique_ptr<Model> model;
  std::unique_ptr<Inference> inference = InferShapes(*model, KernelEvaluator()).value();
};

void CountInferred(benchmark::State& state, int64_t nodes) {
  state.counters["inferred"] = {static_cast<double>(nodes), benchmark::Counter::kAvgIterations};
}

void FullInference(benchmark::State& state) {
  const Blocks chain(state.range(0));
  while (state.KeepRunning()) chain.inference->Restart();
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

// One rewrite, its re-inference, its check if there is one, and its rollback.
void LocalRewrite(benchmark::State& state) {
  const Blocks chain(state.range(0));
  const Checker checker(*chain.inference, static_cast<Check>(state.range(1)));
  Transaction transaction(*chain.model, *chain.inference);
  const Node& root = chain.Middle("Softmax");
  const int64_t before = chain.inference->nodes_inferred();
  while (state.KeepRunning()) {
    Rewriter rewriter(transaction, root);
    (void)rewriter.Replace(root.output(0), rewriter.Make("Softmax", {root.input(0)}));
    if (checker.Settle(transaction)) state.SkipWithError("the rewrite was refuted");
    transaction.Rollback();
  }
  CountInferred(state, chain.inference->nodes_inferred() - before);
}

// Swaps the two last dims of a Reshape's target, which changes facts to the end of the block.
void SpreadingChange(benchmark::State& state) {
  const Blocks chain(state.range(0));
  Transaction transaction(*chain.model, *chain.inference);
  const Node& root = chain.Middle("Concat");
  const int64_t before = chain.inference->nodes_inferred();
  while (state.KeepRunning()) {
    Rewriter rewriter(transaction, root);
    (void)rewriter.Replace(root.output(0),
                           rewriter.Make("Concat", {root.input(0), root.input(2), root.input(1)},
                                         root.op().attributes()));
    transaction.FinishEdits();
    transaction.Propagate();
    transaction.Rollback();
  }
  CountInferred(state, chain.inference->nodes_inferred() - before);
}

// What the default check does once, before the first rewrite.
void CheckerStart(benchmark::State& state) {
  const Blocks chain(state.range(0));
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(CheckStructure(*chain.model));
    benchmark::DoNotOptimize(Checker(*chain.inference, Check::kTouched));
  }
}

// What `--check full` does after each transformer.
void CheckerFromScratch(benchmark::State& state) {
  const Blocks chain(state.range(0));
  while (state.KeepRunning()) benchmark::DoNotOptimize(CheckFromScratch(*chain.inference));
}

// Tells `seq` from `min(seq, 1024)`, which takes a search among samples.
void CheckerWitness(benchmark::State& state) {
  const Blocks chain(1'000);
  const Graph& graph = chain.model->graph();
  const Requirements requirements(*chain.inference);
  const Fact& was = chain.inference->fact(graph.inputs()[0]);
  Fact became = was;
  (*became.shape)[1] = Min((*was.shape)[1], 1024);
  while (state.KeepRunning()) {
    if (!CompareFacts(was, became, graph, requirements))
      state.SkipWithError("no witness was found");
  }
}

void Pipeline(benchmark::State& state) {
  const PipelineOptions options{.check = static_cast<Check>(state.range(1))};
  std::optional<Blocks> chain;
  while (state.KeepRunning()) {
    state.PauseTiming();
    chain.emplace(state.range(0));
    state.ResumeTiming();
    benchmark::DoNotOptimize(RunCheckedPipeline(*chain->model, *chain->inference, options));
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

void BySize(benchmark::Benchmark* b) {
  b->ArgName("nodes")->Arg(1'000)->Arg(100'000)->Unit(benchmark::kMicrosecond);
}

void BySizeAndCheck(benchmark::Benchmark* b) {
  b->ArgNames({"nodes", "checked"})
      ->ArgsProduct({{1'000, 100'000}, {0, 1}})
      ->Unit(benchmark::kMicrosecond);
}

// A model keeps the nodes of rewrites that were rolled back, so there must not be too many.
constexpr int kRewrites = 50'000;

BENCHMARK(FullInference)->Apply(BySize);
BENCHMARK(SpreadingChange)->Apply(BySize)->Iterations(kRewrites);
BENCHMARK(LocalRewrite)->Apply(BySizeAndCheck)->Iterations(kRewrites);
BENCHMARK(CheckerStart)->Apply(BySize);
BENCHMARK(CheckerFromScratch)->Apply(BySize);
BENCHMARK(CheckerWitness)->Unit(benchmark::kMicrosecond);
BENCHMARK(Pipeline)->Apply(BySizeAndCheck);

}  // namespace
}  // namespace tenon::core
