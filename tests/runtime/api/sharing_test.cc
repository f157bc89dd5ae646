#include <fstream>
#include <thread>

#include "tests/runtime/api/support.h"

namespace tenon {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

std::string Scaling(int factor) {
  return "g (float[N] x) => (float[N] y) <float w = {" + std::to_string(factor) +
         "}> { t = Identity (x) y = Mul (t, w) }";
}

bool Share(const Session& a, const Session& b) { return &a.report() == &b.report(); }

float RunOnOne(const Session& session) {
  return Floats(Take(session.Run({{"x", Tensor::Copy({1}, {1.0F})}}))[0])[0];
}

TEST(SharingTest, SessionsShareAModelWhateverTheirThreadsAndLoggers) {
  Session first = Take(Open(Scaling(2)));
  const Session second = Take(Open(
      Scaling(2), SessionOptions().SetThreads(3).SetLogger([](Severity, std::string_view) {})));
  EXPECT_TRUE(Share(first, second));
  first = {};
  EXPECT_EQ(RunOnOne(second), 2);
  EXPECT_EQ(RunOnOne(Take(Open(Scaling(3)))), 3);
}

TEST(SharingTest, OptionsThatChangeTheModelKeepSessionsApart) {
  const Session plain = Take(Open(Scaling(2)));
  const SessionOptions rows[] = {
      SessionOptions().SetLevel(Level::kBasic),
      SessionOptions().SetValue("x", Tensor::Copy({1}, {1.0F})),
      SessionOptions().SetInputShape("x", {3}),
      SessionOptions().SetDim("N", 3),
      SessionOptions().FreezeInitializers(),
      SessionOptions().Assume("N <= 8"),
      SessionOptions().Assume("none"),
      SessionOptions().SetOpset(20),
      SessionOptions().StandardOps(),
      SessionOptions().SetPrecision(DType::kFloat16),
      SessionOptions().CutAt({"t"}),
      SessionOptions().OutputsOnly({"t"}),
      SessionOptions().Disable("ConstantFolding"),
      SessionOptions().RunOnly({"ConstantFolding"}),
      SessionOptions().SetCheck(Check::kOff),
      SessionOptions().CheckOn({{"x", Tensor::Copy({1}, {1.0F})}}),
      SessionOptions().FailOnViolation(),
      SessionOptions().CheckShapes(),
      SessionOptions().ListRewrites(),
      SessionOptions().StopAfter(0),
      SessionOptions().MapWeights(),
      SessionOptions().AddTransformer("Idle", {}, [](Node, Rewriter&) { return Decline("no"); })};
  for (size_t i = 0; i < std::size(rows); ++i)
    EXPECT_FALSE(Share(plain, Take(Open(Scaling(2), rows[i])))) << i;
}

TEST(SharingTest, AFileThatIsRewrittenAtOnceIsReadAgain) {
  const fs::path path = fs::path(testing::TempDir()) / "rewritten.onnxtxt";
  std::vector<Session> sessions;
  for (int i = 0; i < 50; ++i) {
    std::ofstream(path) << WithImports(Scaling(i % 7 + 2));
    sessions.push_back(Take(Session::Create(path)));
    EXPECT_EQ(RunOnOne(sessions.back()), i % 7 + 2);
  }
  EXPECT_TRUE(Share(sessions.back(), Take(Session::Create(path))));
  fs::remove(path);
  EXPECT_FALSE(Session::Create(path).ok());
}

TEST(SharingTest, ExternalDataThatChangesIsReadAgain) {
  const fs::path folder = fs::path(testing::TempDir()) / "changing_data";
  fs::create_directories(folder);
  std::ofstream(folder / "model.onnxtxt") << WithImports(
      R"(g (float[N] x) => (float[N] y) <float[1] w = ["location" : "w.bin"]> { y = Mul (x, w) })");
  std::vector<Session> sessions;
  for (const float factor : {2.0F, 3.0F}) {
    std::ofstream(folder / "w.bin").write(reinterpret_cast<const char*>(&factor), sizeof(factor));
    sessions.push_back(Take(Session::Create(folder / "model.onnxtxt")));
    EXPECT_EQ(RunOnOne(sessions.back()), factor);
  }
  fs::remove_all(folder);
}

TEST(SharingTest, EachSessionStartsASeededSequenceAnew) {
  constexpr std::string_view kDraw =
      "g (float[N] x) => (float[N] y) { y = RandomUniformLike <seed = 5.0> (x) }";
  const Session first = Take(Open(kDraw));
  const float drawn = RunOnOne(first);
  EXPECT_NE(RunOnOne(first), drawn);
  EXPECT_EQ(RunOnOne(Take(Open(kDraw))), drawn);
}

TEST(SharingTest, EachSessionGetsTheWarnings) {
  constexpr std::string_view kCannotBeCompared =
      "g (int64 i) => (y) <int64 zero = {0}> { t = Identity (i) y = Range (t, i, zero) }";
  std::vector<std::string> logs[2];
  std::vector<Session> sessions;
  for (auto& log : logs) {
    const auto logger = [&](Severity, std::string_view message) { log.emplace_back(message); };
    sessions.push_back(Take(
        Open(kCannotBeCompared, SessionOptions().SetCheck(Check::kNumeric).SetLogger(logger))));
  }
  EXPECT_TRUE(Share(sessions[0], sessions[1]));
  EXPECT_THAT(logs[0], ElementsAre(testing::HasSubstr("could not be compared")));
  EXPECT_EQ(logs[1], logs[0]);
}

TEST(SharingTest, ASharedModelKeepsNoCallbackAlive) {
  auto captured = std::make_shared<int>();
  const std::weak_ptr<int> watched = captured;
  Session first =
      Take(Open(Scaling(2), SessionOptions().SetLogger([captured](Severity, std::string_view) {})));
  const Session second = Take(Open(Scaling(2)));
  captured = nullptr;
  first = {};
  EXPECT_TRUE(watched.expired());
}

TEST(SharingTest, SessionsThatAreCreatedAtOnceEndUpSharing) {
  Session sessions[4];
  {
    std::vector<std::jthread> threads;
    for (Session& session : sessions)
      threads.emplace_back([&] { session = Take(Open(Scaling(9))); });
  }
  for (const Session& session : sessions) EXPECT_TRUE(Share(session, sessions[0]));
}

}  // namespace
}  // namespace tenon
