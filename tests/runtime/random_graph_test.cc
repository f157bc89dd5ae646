#include "tests/support/random_graph.h"

#include <cstdlib>

#include "inference/annotation.h"
#include "inference/explain/root_causes.h"
#include "tests/support/running.h"

namespace tenon::test {
namespace {

void ExpectFreshFacts(const Inference& inference) {
  const std::optional<Violation> violation = CheckFromScratch(inference);
  ASSERT_EQ(violation ? ToString(*violation, false) : "", "");
}

void ExpectEveryInexactTensorHasACause(const Inference& inference) {
  const RootCauses causes(inference);
  ForEachNode(inference.model().graph(), [&](const Node& node) {
    for (const Value* output : node.outputs()) {
      const Fact& fact = inference.fact(output);
      if (!CountsAsTensor(*output, fact)) continue;
      EXPECT_EQ(causes.Of(*output).empty(), fact.is_exact()) << output->name();
    }
  });
}

// Returns on how many inputs the graph ran.
int CheckGraph(const std::string& text, Random& random) {
  const auto plain = Must(Session::Create(Parse(text), CheckedOptions(Level::kDisabled)));
  ExpectEveryInexactTensorHasACause(plain->inference());
  SessionOptions options = CheckedOptions(Level::kAll);
  options.pipeline.after_rewrite = ExpectFreshFacts;
  const auto optimized = Must(Session::Create(Parse(text), options));
  const std::string bytes =
      Must(ModelToBytes(optimized->inference().model(), Annotated(optimized->inference())));
  const auto reloaded =
      Must(Session::Create(Must(ParseModelBytes(bytes)), CheckedOptions(Level::kDisabled)));
  int runs = 0;
  for (int attempt = 0; attempt < 8; ++attempt) {
    const auto inputs = RandomInputs(plain->inference(), random);
    if (!inputs) break;
    const StatusOr<std::vector<NamedDatum>> expected = plain->Run(*inputs);
    // A run may fail on its sizes, but never because a fact or the memory plan is wrong.
    EXPECT_FALSE(absl::IsInternal(expected.status())) << expected.status().message();
    if (!expected.ok()) continue;
    ++runs;
    for (const Session* session : {optimized.get(), reloaded.get()}) {
      const std::vector<NamedDatum> actual = Must(session->Run(*inputs));
      for (size_t i = 0; i < actual.size(); ++i)
        EXPECT_TRUE(IsClose(actual[i].datum, (*expected)[i].datum, 1e-4));
    }
  }
  return runs;
}

// TENON_RANDOM_GRAPHS asks for a longer search.
TEST(RandomGraphTest, FactsHoldAndOptimizingChangesNoResult) {
  const char* asked = std::getenv("TENON_RANDOM_GRAPHS");
  const int graphs = asked ? std::stoi(asked) : 600;
  int runs = 0;
  for (int seed = 0; seed < graphs; ++seed) {
    Random random(seed);
    const std::string text = RandomGraph(2 + seed % 7, random);
    SCOPED_TRACE(absl::StrCat("seed ", seed, "\n", text));
    try {
      runs += CheckGraph(text, random);
    } catch (const std::runtime_error& error) {
      ADD_FAILURE() << error.what();
    }
  }
  EXPECT_GT(runs, 3 * graphs);
}

}  // namespace
}  // namespace tenon::test
