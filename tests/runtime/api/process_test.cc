// What a session does to the process that it is in: threads, signals, forks and exit.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <latch>
#include <thread>

#include "tests/runtime/api/support.h"

namespace tenon {
namespace {

namespace fs = std::filesystem;

// Large enough for the workers and for the pool of tensors.
constexpr std::string_view kSquare = "g (float[N, N] x) => (y) { y = MatMul (x, x) }";
constexpr int64_t kSide = 96;

constexpr std::string_view kEndless = R"(g (float x) => (y) <bool go = {1}> {
  y = Loop ("", go, x) <body = b (int64 i, bool on, v) => (on, next) { next = Sin (v) }>
})";

bool SquaresOnes(const Session& session) {
  const std::vector<float> ones(kSide * kSide, 1);
  const auto outputs = session.Run({{"x", Tensor::View({kSide, kSide}, ones)}});
  return outputs.ok() && Floats((*outputs)[0]) == std::vector<float>(ones.size(), kSide);
}

// The folders in /proc of the threads that pools have started. One that ends may linger there.
std::vector<fs::path> AwaitWorkers(size_t count) {
  std::vector<fs::path> workers;
  for (int turn = 0; turn < 1000; ++turn, usleep(5000)) {
    workers.clear();
    for (const auto& task : fs::directory_iterator("/proc/self/task")) {
      std::string name;
      std::ifstream(task.path() / "comm") >> name;
      if (name == "tenon") workers.push_back(task.path());
    }
    if (workers.size() == count) break;
  }
  return workers;
}

// The exit status of a child that does `work`, or -1 if it crashes or hangs.
int InChild(const std::function<int()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(work());
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST(ProcessTest, WorkersTakeNoSignalsAndEndWithTheirSession) {
  Session session = Take(Open(kSquare, SessionOptions().SetThreads(3)));
  const std::vector<fs::path> workers = AwaitWorkers(2);
  ASSERT_EQ(workers.size(), 2);
  std::ifstream status(workers[0] / "status");
  for (std::string word; status >> word && word != "SigBlk:";) continue;
  uint64_t blocked = 0;
  status >> std::hex >> blocked;
  EXPECT_TRUE(blocked >> (SIGINT - 1) & 1);
  EXPECT_FALSE(blocked >> (SIGSEGV - 1) & 1);
  session = {};
  EXPECT_THAT(AwaitWorkers(0), testing::IsEmpty());
}

TEST(ProcessTest, AChildUsesOrFreesAnInheritedSession) {
  for (const int threads : {0, 3}) {
    Session session = Take(Open(kSquare, SessionOptions().SetThreads(threads)));
    ASSERT_TRUE(SquaresOnes(session));
    const auto free = [&] {
      session = {};
      return 0;
    };
    EXPECT_EQ(InChild(free), 0);
    EXPECT_EQ(InChild([&] { return SquaresOnes(session) ? InChild(free) + free() : 1; }), 0);
    EXPECT_EQ(InChild([&] { return SquaresOnes(Take(Open(kSquare))) ? 0 : 1; }), 0);
    EXPECT_TRUE(SquaresOnes(session));
  }
}

TEST(ProcessTest, AChildHasWorkersOfItsOwn) {
  const Session session = Take(Open(kSquare, SessionOptions().SetThreads(3)));
  EXPECT_EQ(InChild([&] { return SquaresOnes(session) ? std::ssize(AwaitWorkers(2)) : -1; }), 2);
}

TEST(ProcessTest, AForkMayComeWhileOtherThreadsRun) {
  const Session session = Take(Open(kSquare, SessionOptions().SetThreads(2)));
  ASSERT_TRUE(SquaresOnes(session));
  const auto keep_running = [&](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_TRUE(SquaresOnes(session));
  };
  const std::jthread first(keep_running);
  const std::jthread second(keep_running);
  for (int i = 0; i < 30; ++i) ASSERT_EQ(InChild([&] { return SquaresOnes(session) ? 0 : 1; }), 0);
}

TEST(ProcessTest, ChildrenDrawDifferentNumbers) {
  const Session session = Take(Open("g () => (y) { y = RandomUniform <shape = [1]> () }"));
  const auto draw = [&] { return static_cast<int>(Floats(Take(session.Run({}))[0])[0] * 255); };
  draw();
  std::vector<int> drawn(8);
  for (int& number : drawn) number = InChild(draw);
  EXPECT_LT(std::ranges::count(drawn, drawn[0]), drawn.size());
}

[[noreturn]] void ExitWhileAnotherThreadWorks() {
  static std::latch started(1);
  // It runs after the destructors of all that is first used below.
  std::atexit([] { usleep(200'000); });
  std::thread([] {
    for (int turn = 0;; ++turn) {
      const bool refuses = !Open("g (float[2] x) => (y) { y = Cast <to = 99> (x) }").ok();
      const bool explains = Tensor().status().message() == "the Tensor is null";
      if (!refuses || !explains || !SquaresOnes(Take(Open(kSquare)))) _exit(1);
      if (turn == 0) started.count_down();
    }
  }).detach();
  started.wait();
  std::exit(0);
}

TEST(ProcessTest, MayExitWhileAnotherThreadIsInTheLibrary) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // a new process, in which nothing was used yet
  EXPECT_EXIT(ExitWhileAnotherThreadWorks(), testing::ExitedWithCode(0), "");
}

TEST(ProcessTest, TheApplicationIsAskedWhetherToCancel) {
  std::vector<std::thread::id> askers;
  const auto third_time = [&] {
    askers.push_back(std::this_thread::get_id());
    return askers.size() == 3;
  };
  const Session session = Take(Open(kEndless, SessionOptions().CancelWhen(third_time)));
  EXPECT_EQ(session.Run({{"x", Tensor::Scalar(1.0F)}}).status().code(), StatusCode::kCancelled);
  EXPECT_EQ(askers, std::vector(3, std::this_thread::get_id()));
}

}  // namespace
}  // namespace tenon
