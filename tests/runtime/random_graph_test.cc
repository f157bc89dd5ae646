#include "tests/support/random_graph.h"

#include <cstdlib>
#include <numeric>

#include "inference/explain/root_causes.h"
#include "runtime/checking/checked_pipeline.h"
#include "runtime/optimize.h"
#include "tests/runtime/random_graph_findings.h"
#include "tests/support/running.h"

namespace tenon::core::test {
namespace {

constexpr uint32_t kInputsPerGraph = 8;
// One graph in so many has its rewrites tested thoroughly.
constexpr uint32_t kThoroughEvery = 32;

// The same for every run, unlike a hash table's.
uint32_t SeedOf(const std::string& text) {
  return std::accumulate(text.begin(), text.end(), uint32_t{0},
                         [](uint32_t seed, char c) { return 31 * seed + c; });
}

// Small sizes, 0 among them. Every other case has ordinary data.
std::vector<TestCase> CasesFor(const std::string& text) {
  std::vector<TestCase> cases;
  for (uint32_t i = 0; i < kInputsPerGraph; ++i) {
    const uint32_t seed = SeedOf(text) + i;
    const auto kind = static_cast<DataKind>(i % 2 == 0 ? 0 : seed / 2 % kNumDataKinds);
    cases.push_back(
        {{kind, DataKind::kTiny, seed}, {.size = 0, .spread = 7, .least = 0, .seed = seed}});
  }
  return cases;
}

Status CheckCauses(const Inference& inference) {
  const RootCauses causes(inference);
  Status status;
  ForEachNode(inference.model().graph(), [&](const Node& node) {
    for (const Value* output : node.outputs()) {
      const Fact& fact = inference.fact(output);
      if (CountsAsTensor(*output, fact) && causes.Of(*output).empty() != fact.is_exact()) {
        status.Update(Invalid("the causes of '", output->name(), "' do not fit its fact"));
      }
    }
  });
  return status;
}

// Rewriting may show that, and the saved model is then refused as a mistake.
bool RunsOnlyOnEmptyInputs(const Inference& inference) {
  bool found = false;
  ForEachNode(inference.model().graph(), [&](const Node& node) {
    found |=
        !inference.report(node).failure_unless_empty.ok() && inference.AlwaysRuns(node.graph());
  });
  return found;
}

// The graph at each level, and as it is saved. Facts are compared with fresh ones after each
// rewrite.
StatusOr<std::vector<std::unique_ptr<Session>>> OpenOptimized(const std::string& text) {
  std::vector<std::unique_ptr<Session>> sessions;
  for (const Level level : {Level::kBasic, Level::kExtended, Level::kAll}) {
    std::optional<Violation> stale;
    SessionOptions options = CheckedOptions(level);
    if (SeedOf(text) % kThoroughEvery == 0) options.pipeline.check = Check::kFull;
    options.pipeline.after_rewrite = [&](const Inference& inference) {
      if (!stale && level == Level::kAll) stale = CheckFromScratch(inference);
    };
    ASSIGN_OR_RETURN(sessions.emplace_back(), Session::Create(Parse(text), options));
    if (stale) return Invalid(ToString(*stale, false));
    if (const auto& doubted = sessions.back()->report().doubted; !doubted.empty())
      return Invalid(doubted[0].transformer, " is doubted: ", doubted[0].reason);
  }
  ASSIGN_OR_RETURN(
      sessions.emplace_back(),
      Session::Create(Parse(text), CheckedOptions(Level::kAll, /*check_shapes=*/false)));
  const SessionOptions portable = CheckedOptions(Level::kExtended);
  SessionOptions both = CheckedOptions(Level::kAll);
  both.evaluate_shapes = true;
  ASSIGN_OR_RETURN(sessions.emplace_back(), Session::Create(Parse(text), both));
  ASSIGN_OR_RETURN(const Analysis analysis, Analyze(Parse(text), portable));
  RETURN_IF_ERROR(
      RunCheckedPipeline(*analysis.model, *analysis.inference, portable.pipeline).status());
  if (RunsOnlyOnEmptyInputs(*analysis.inference)) return sessions;
  ASSIGN_OR_RETURN(
      const std::string bytes,
      ModelToBytes(*analysis.model, PrepareToSave(analysis, /*keep_constant_nodes=*/false)));
  ASSIGN_OR_RETURN(std::unique_ptr<Model> saved, ParseModelBytes(bytes));
  ASSIGN_OR_RETURN(sessions.emplace_back(),
                   Session::Create(std::move(saved), CheckedOptions(Level::kDisabled)));
  return sessions;
}

// Gives on how many inputs the graph ran.
StatusOr<int> CheckGraph(const std::string& text) {
  SessionOptions general = CheckedOptions(Level::kDisabled);
  general.guess = false;
  ASSIGN_OR_RETURN(const auto plain, Session::Create(Parse(text), general));
  RETURN_IF_ERROR(CheckCauses(plain->inference()));
  const ComparisonOptions options{.tolerance = Tolerance::ForModels(1e-4), .only = CasesFor(text)};
  // A run may fail on its sizes, and rewriting may then well expose that none can succeed.
  if (const Status ran = CompareSessions(*plain, {}, options).status(); !ran.ok())
    return absl::IsInternal(ran) ? ran : StatusOr<int>(0);
  ASSIGN_OR_RETURN(const auto optimized, OpenOptimized(text));
  std::vector<const Session*> others;
  for (const std::unique_ptr<Session>& session : optimized) others.push_back(session.get());
  const StatusOr<Agreement> agreement = CompareSessions(*plain, others, options);
  // Every output was empty or NaN, and of the right shape.
  if (absl::IsFailedPrecondition(agreement.status())) return 1;
  RETURN_IF_ERROR(agreement.status());
  if (!agreement->mismatch.empty()) return Invalid(agreement->mismatch);
  return agreement->tried.size();
}

int Setting(const char* name, int fallback) {
  const char* text = std::getenv(name);
  return text ? std::stoi(text) : fallback;
}

// TENON_GRAPHS and TENON_FIRST_SEED ask for a longer search. TENON_GRAPH_FOLDER gets the graphs.
TEST(RandomGraphTest, FactsHoldAndOptimizingChangesNoResult) {
  const int graphs = Setting("TENON_GRAPHS", 1000);
  const int first = Setting("TENON_FIRST_SEED", 0);
  int64_t runs = 0;
  for (int seed = first; seed < first + graphs; ++seed) {
    Random random(seed);
    const RandomGraph graph = RandomGraph::Make(2 + seed % 7, random);
    if (const char* folder = std::getenv("TENON_GRAPH_FOLDER")) {
      ASSERT_THAT(WriteModel(*Parse(graph.Text()), absl::StrCat(folder, "/", seed, ".onnxtxt")),
                  IsOk());
    }
    const StatusOr<int> ran = CheckGraph(graph.Text());
    runs += ran.value_or(0);
    if (ran.ok()) continue;
    const RandomGraph small =
        graph.Shrunk([](const RandomGraph& g) { return !CheckGraph(g.Text()).ok(); });
    ADD_FAILURE() << CheckGraph(small.Text()).status().message() << "\nseed " << seed
                  << " shrinks to\n"
                  << small.Text();
  }
  EXPECT_GT(runs, 3 * graphs);
}

TEST(RandomGraphTest, GraphsThatOnceFailedPass) {
  for (const std::string_view text : kRandomGraphFindings) {
    SCOPED_TRACE(text);
    EXPECT_GT(Must(CheckGraph(std::string(text))), 0);
  }
}

TEST(RandomGraphTest, ShrinksToTheStepThatFails) {
  const auto has_loop = [](const RandomGraph& graph) {
    return graph.Text().find("Loop") != std::string::npos;
  };
  Random random;
  RandomGraph graph;
  while (!has_loop(graph)) graph = RandomGraph::Make(8, random);
  EXPECT_EQ(std::ranges::count(graph.Shrunk(has_loop).Text(), '\n'), 2);
}

}  // namespace
}  // namespace tenon::core::test
