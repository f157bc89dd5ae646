// ./dev sanitize also runs these under ThreadSanitizer.
#include <malloc.h>

#include <latch>
#include <thread>

#include "tests/support/running.h"

namespace tenon::core::test {
namespace {

constexpr int kThreads = 8;

// It packs weights on first use, plans memory from sizes, has a size that depends on data, calls a
// standard function, branches and loops.
constexpr std::string_view kGraph = R"(
  g (float[N, 2, L] x) => (y, z)
  <float[2, 2, 3] kernel = {1, -2, 3, 0.5, 1, -1, 2, 0, 1, -1, 1, 0.25}, float[2, 2] w = {1, 2, -3, 4},
   int64[2] rows = {-1, 2}, int64 trips = {2}, float zero = {0}> {
    c = Conv <pads = [1, 1]> (x, kernel)
    r = Relu (c)
    t = Transpose <perm = [0, 2, 1]> (r)
    flat = Reshape (t, rows)
    m = MatMul (flat, w)
    s = Softmax (m)
    total = ReduceSum <keepdims = 0> (x)
    positive = Greater (total, zero)
    chosen = If (positive) <then_branch = a () => (p) { p = Mish (s) }, else_branch = b () => (q) { q = Neg (s) }>
    y = Loop (trips, "", chosen) <body = l (int64 i, bool go, v) => (go, next) { next = MatMul (v, w) }>
    above = Greater (x, zero)
    z = NonZero (above)
  })";

struct Case {
  std::vector<NamedDatum> inputs;
  std::vector<NamedDatum> outputs;
};

// The first is the largest, and is large enough for the thread pool.
std::vector<Case> MakeCases() {
  const auto plain = Must(Session::Create(Parse(kGraph), CheckedOptions(Level::kDisabled)));
  std::vector<Case> cases(100);
  Random random;
  for (int64_t i = 0; i < std::ssize(cases); ++i) {
    const Shape shape = i == 0 ? Shape{4, 2, 2000} : Shape{1 + i % 4, 2, 1 + i / 4};
    cases[i].inputs = {{"x", RandomTensor(DType::kFloat, shape, random)}};
    cases[i].outputs = Must(plain->Run(cases[i].inputs));
  }
  return cases;
}

void ExpectRight(const Session& session, const Case& c, const RunOptions& options = {}) {
  const StatusOr<std::vector<NamedDatum>> outputs = session.Run(c.inputs, options);
  ASSERT_THAT(outputs, IsOk());
  for (size_t i = 0; i < c.outputs.size(); ++i)
    ASSERT_TRUE(IsClose((*outputs)[i].datum, c.outputs[i].datum, 1e-4));
}

void OnEachThread(const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  for (int i = 0; i < kThreads; ++i) threads.emplace_back(work, i);
}

int64_t HeapInUse() {
  // mallinfo2 is newer than the oldest glibc that tenon is built for.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  const struct mallinfo heap = mallinfo();
  return int64_t{heap.uordblks} + heap.hblkhd;
}

// This comes first, so that the threads also meet in whatever is set up on first use.
TEST(ConcurrencyTest, SessionsAreCreatedInParallel) {
  std::vector<std::unique_ptr<Session>> sessions(kThreads);
  std::latch start(kThreads);
  OnEachThread([&](int i) {
    start.arrive_and_wait();
    sessions[i] = Must(Session::Create(Parse(kGraph, 18 + i % 4), {.threads = 2}));
  });
  const std::vector<Case> cases = MakeCases();
  OnEachThread([&](int i) { ExpectRight(*sessions[i], cases[i]); });
}

TEST(ConcurrencyTest, EightThreadsRunOneSessionWithChangingShapesInFlatMemory) {
  constexpr int kRuns = 1000;
  const std::vector<Case> cases = MakeCases();
  const auto session = Must(Session::Create(Parse(kGraph), {.threads = 2}));
  // All are inside the first run at once, so the session makes all the arenas that it will need.
  std::latch inside(kThreads);
  OnEachThread([&](int) {
    bool arrived = false;
    const auto meet = [&](const Node&, RunOptions::Time, RunOptions::Time) {
      if (!std::exchange(arrived, true)) inside.arrive_and_wait();
    };
    ExpectRight(*session, cases[0], {.on_node = meet});
    if (!arrived) inside.count_down();
  });

  const int64_t before = HeapInUse();
  OnEachThread([&](int i) {
    Random random(i);
    for (int run = 0; run < kRuns && !HasFailure(); ++run)
      ExpectRight(*session, cases[random() % cases.size()]);
  });
  // Half of what the least leak in every run would take.
  EXPECT_LT(HeapInUse() - before, 16 * kThreads * kRuns);
}

TEST(ConcurrencyTest, ARunThatFailsDisturbsNoOther) {
  const auto session = Must(
      Session::Create(Parse("g (float[N] x, int64 i) => (y) { t = Neg (x) y = Gather (t, i) }")));
  const Tensor x = ParseTensor("float[4] {0, 1, 2, 3}");
  OnEachThread([&](int64_t i) {
    for (int run = 0; run < 100; ++run) {
      const auto outputs = session->Run({{"x", x}, {"i", Tensor::Scalar(i)}});
      if (i >= x.size()) {
        EXPECT_THAT(outputs, FailsWith("out of range"));
      } else {
        EXPECT_TRUE(IsClose(Must(outputs)[0].datum, Tensor::Scalar(-static_cast<float>(i))));
      }
    }
  });
}

}  // namespace
}  // namespace tenon::core::test
