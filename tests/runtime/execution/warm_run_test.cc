// What a run at level `all` is spared: shape arithmetic, and allocation.
#include <cstdlib>
#include <new>

#include "absl/strings/str_join.h"
#include "tests/support/running.h"

namespace {
thread_local int64_t allocations = 0;
}

// A tensor's memory counts too, by the shared_ptr that owns it.
void* operator new(size_t size) {
  ++allocations;
  if (void* block = std::malloc(std::max<size_t>(size, 1))) return block;
  throw std::bad_alloc();
}
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(std::max<size_t>(size, 1));
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { std::free(block); }

namespace tenon::core::test {
namespace {

std::vector<std::string> OperatorsRun(Level level) {
  const auto session =
      Must(Session::Create(Parse(R"(
    g (float[N, 3] x) => (float[?] y) <int64[1] two = {2}> {
      twice = Concat <axis = 0> (x, x)
      rows = Shape <end = 1> (twice)
      size = Mul (rows, two)
      y = ConstantOfShape (size)
    })"),
                           {.pipeline = {.level = level, .only = {"DeadCodeElimination"}}}));
  Random random(1);
  std::vector<std::string> operators;
  const auto record = [&](const Node& node, auto /*start*/, auto /*end*/) {
    operators.push_back(node.op().name());
  };
  const std::vector<NamedDatum> y =
      Must(session->Run({{"x", RandomTensor(DType::kFloat, {5, 3}, random)}}, {.on_node = record}));
  EXPECT_EQ(ToString(y[0].datum), "float[20]");
  return operators;
}

TEST(WarmRunTest, ShapeArithmeticComesFromFacts) {
  EXPECT_THAT(OperatorsRun(Level::kAll), testing::ElementsAre("Mul", "ConstantOfShape"));
  EXPECT_THAT(OperatorsRun(Level::kExtended),
              testing::ElementsAre("Concat", "Shape", "Mul", "ConstantOfShape"));
}

TEST(WarmRunTest, ResultOfABranchLastsUntilItIsRead) {
  const auto session = Must(Session::Create(Parse(R"(
    g (float[2] x, bool c) => (float[2] y) {
      outer = Neg (x)
      picked = If (c) <then_branch = t () => (float[2] a) { a = Add (outer, outer) },
                       else_branch = e () => (float[2] b) { b = Identity (outer) }>
      first = Abs (x)
      second = Mul (first, first)
      third = Add (second, first)
      y = Sub (picked, third)
    })"),
                                            CheckedOptions(Level::kDisabled)));
  const auto run = [&](bool c) {
    return Spell(std::get<Tensor>(
        Must(session->Run({{"x", ParseTensor("float[2] {1, 2}")}, {"c", Tensor::Scalar(c)}}))[0]
            .datum));
  };
  EXPECT_EQ(run(true), "float[2] {-4, -10}");
  EXPECT_EQ(run(false), "float[2] {-3, -8}");
}

// Ones times a matrix of halves, whose other reader, if any, adds to the result.
// Unless `rows` is 1, N gets two sizes, and the unoptimized graph runs.
std::string RunWithLargeWeight(std::string_view nodes, int64_t rows) {
  const std::string halves = absl::StrJoin(std::vector<float>(size_t{64} * 32, 0.5F), ", ");
  const SessionOptions options{.threads = 1};
  const auto session = Must(Session::Create(
      Parse(absl::StrCat("g (float[N, 64] x, float[N] other) => (float y) <float[64, 32] w = {",
                         halves, "}> {\n p = MatMul (x, w)\n", nodes, "\n}")),
      options));
  const std::vector<float> ones(rows * 64, 1);
  const Datum y = Must(session->Run(
      {{"x", Tensor::Of<float>({rows, 64}, ones)}, {"other", ParseTensor("float[1] {0}")}}))[0]
                      .datum;
  const bool kept = FindValue(session->inference().model(), "w")->tensor()->has_data();
  return absl::StrCat(Spell(std::get<Tensor>(y)), kept ? ", kept" : ", freed");
}

TEST(WarmRunTest, FreesAWeightThatIsOnlyReadPacked) {
  EXPECT_EQ(RunWithLargeWeight("y = ReduceSum <keepdims = 0> (p)", 1), "float[] {1024}, freed");
  EXPECT_EQ(RunWithLargeWeight("y = ReduceSum <keepdims = 0> (p)", 3), "float[] {3072}, freed");
  EXPECT_EQ(RunWithLargeWeight("q = Add (p, w)\n y = ReduceMax <keepdims = 0> (q)", 1),
            "float[] {32.5}, kept");
}

int64_t WarmAllocations(std::string_view text) {
  const auto session = Must(Session::Create(Parse(text), {.threads = 1}));
  const Requirements requirements(session->inference());
  const DataHints none;
  const std::vector<NamedDatum> inputs =
      Must(InputSearch(session->inference(), requirements, none, {}).Draw({.sizes = {5}}));
  Must(session->Run(inputs));
  const int64_t before = allocations;
  Must(session->Run(inputs));
  return allocations - before;
}

TEST(WarmRunTest, AllocatesOnlyItsOutputs) {
  const int64_t for_one_output = WarmAllocations("g (float[N] x) => (float[N] y) { y = Neg (x) }");
  EXPECT_EQ(for_one_output, 2) << "the tensor, and the list that holds it";
  EXPECT_EQ(WarmAllocations(R"(
    g (float[N, 1, H, W] x, float[2, 2] m, bool c) => (float[?, ?, ?] y)
    <float[2, 1, 1, 3] w = {1, 2, 3, 4, 5, 6}, float[4] scales = {1, 1, 2, 2}, float[2] gain = {1, 2},
     int64[3] target = {0, 2, -1}, float[1, 8, 2] r = {1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8}> {
      a = Conv <pads = [0, 1, 0, 1]> (x, w)
      b = If (c) <then_branch = t () => (float[?, ?, ?, ?] p) { p = Relu (a) },
                  else_branch = e () => (float[?, ?, ?, ?] q) { q = Tanh (a) }>
      pooled = MaxPool <kernel_shape = [2, 2]> (b)
      large = Resize <mode = "linear"> (pooled, "", scales)
      flat = Reshape (large, target)
      tokens = Transpose <perm = [0, 2, 1]> (flat)
      scores = MatMul (tokens, flat)
      weights = Softmax (scores)
      mixed = MatMul (weights, tokens)
      projected = MatMul (mixed, m)
      normal = LayerNormalization (projected, gain)
      steps, last = LSTM <hidden_size = 2> (normal, r, r)
      y = Softmax <axis = 1> (last)
    })"),
            for_one_output);
}

TEST(WarmRunTest, ALoopAppendsToASequenceWithoutCopyingIt) {
  const auto allocations_for = [](int trips) {
    return WarmAllocations(absl::StrCat("g (float[N] x) => (int64 y) <int64 n = {", trips, R"(}> {
      empty = SequenceEmpty ()
      item = Neg (x)
      all = Loop (n, "", empty) <body = b (int64 i, bool go, so_far) => (go, longer) {
        longer = SequenceInsert (so_far, item) }>
      y = SequenceLength (all) })"));
  };
  // A trip allocates its number and its item. A copy of the list would be a third allocation.
  EXPECT_LT(allocations_for(300) - allocations_for(100), 200 * 2 + 5);
}

TEST(WarmRunTest, ASequenceThatIsReadAgainKeepsItsLength) {
  const auto session = Must(Session::Create(Parse(R"(
    g (float[1] x, bool c) => (int64[3] y) <int64 n = {2}> {
      one = SequenceConstruct (x)
      two = SequenceInsert (one, x)
      lengths = Loop (n, "") <body = b (int64 i, bool go) => (go, length) {
        three = If (c) <then_branch = t () => (p) { p = SequenceInsert (two, x) },
                        else_branch = e () => (q) { q = SequenceErase (two) }>
        length = SequenceLength (three) }>
      first = SequenceLength (one)
      axis = Constant <value_ints = [0]> ()
      head = Unsqueeze (first, axis)
      y = Concat <axis = 0> (head, lengths)
    })"),
                                            CheckedOptions(Level::kDisabled)));
  const Datum y =
      Must(session->Run({{"x", ParseTensor("float[1] {1}")}, {"c", Tensor::Scalar(true)}}))[0]
          .datum;
  EXPECT_EQ(Spell(std::get<Tensor>(y)), "int64[3] {1, 3, 3}");
}

}  // namespace
}  // namespace tenon::core::test
