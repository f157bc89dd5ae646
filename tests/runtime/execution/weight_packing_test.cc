#include "graph/ir/editor.h"
#include "tests/support/lowering_fixture.h"
#include "tests/support/running.h"

namespace tenon::core::test {
namespace {

struct Row {
  std::string_view inputs;  // those named w... are weights
  std::string_view nodes;
  bool is_freed = true;
};

// The weights are constants, or else inputs with a default, for which no node is prepared.
std::unique_ptr<Session> Open(const Row& row, bool constant, Level level) {
  auto model = ParseLowered(absl::StrCat("g (", row.inputs, ") => (y) {", row.nodes, "}"), 22);
  Editor editor(*model, Editor::Journal::kOff);
  Random random;
  for (const Value* input : model->graph().inputs()) {
    const Type& type = input->declaration()->type;
    Shape shape;
    for (const TypeDim& dim : *type.shape) shape.push_back(dim.size);
    if (input->name().starts_with('w'))
      editor.SetDefault(*input, RandomTensor(type.dtype, shape, random));
  }
  SessionOptions options = CheckedOptions(level, /*check_shapes=*/false);
  options.overrides.freeze_initializers = constant;
  return Must(Session::Create(std::move(model), options));
}

TEST(WeightPackingTest, APreparedNodeGivesTheSameWithoutItsWeights) {
  constexpr Row kRows[] = {
      {"float[N, 64] x, float[64, 32] w", "y = MatMul (x, w)"},
      {"float[N, 64] x, float[1, 64, 32] w", "y = MatMul (x, w)"},
      {"float[N, 1024] x, float[1024] w", "y = MatMul (x, w)"},
      {"bfloat16[N, 64] x, bfloat16[64, 64] w", "y = MatMul (x, w)"},
      {"float[N, 64] x, float[64, 64] w", "h = Gemm <transB = 1> (x, w)  y = MatMul (h, w)"},
      {"float[N, 64] x, float[64, 64] w", "h = MatMul (x, w)  y = Concat <axis = 0> (h, w)", false},
      {"float[2, 64, N] x, float[64, 32] w", "y = com.microsoft.FusedMatMul <transA = 1> (x, w)",
       false},
      {"uint8[N, 64] x, uint8[64, 64] w, uint8[64] wz", R"(y = MatMulInteger (x, w, "", wz))"},
      {"uint8[N, 64] x, uint8[64, 64] w, uint8[64] z", R"(y = MatMulInteger (x, w, "", z))", false},
      {"float[N, 16, 5, 5] x, float[16, 8, 3, 3] w", "y = Conv <group = 2> (x, w)"},
      {"uint8[N, 32, 5, 5] x, int8[16, 32, 3, 3] w", "y = ConvInteger (x, w)"},
      {"float[N, 16, 3, 3] x, float[16, 8, 3, 3] w", "y = ConvTranspose <group = 2> (x, w)"},
      {"float[3, N, 32] x, float[2, 96, 32] w, float[2, 96, 32] wr",
       R"(y = GRU <hidden_size = 32, direction = "bidirectional"> (x, w, wr))"},
      {"float[N, 128] x, uint8[64, 4, 16] w, float[256] ws",
       "y = com.microsoft.MatMulNBits <K = 128, N = 64, bits = 4, block_size = 32> (x, w, ws)"},
  };
  for (const Row& row : kRows) {
    SCOPED_TRACE(absl::StrCat(row.inputs, ": ", row.nodes));
    const auto prepared = Open(row, true, Level::kDisabled);
    const auto lowered = Open(row, true, Level::kAll);
    EXPECT_EQ(
        Must(CompareSessions(*Open(row, false, Level::kDisabled), {prepared.get(), lowered.get()}))
            .mismatch,
        "");
    const Value& w = *(*prepared->inference().model().graph().nodes().begin()).input(1);
    EXPECT_EQ(!w.tensor() || !w.tensor()->has_data(), row.is_freed);
  }
}

TEST(WeightPackingTest, ATiedTableIsHeldOnceAndComesBackForTheFallback) {
  // ConstantFolding would transpose or widen smaller tables.
  constexpr Row kRows[] = {
      {"int64[N] ids, int64[N] more, float[9000, 33] w",
       "e = Gather (w, ids)  t = Transpose (w)  y = MatMul (e, t)"},
      {"int64[N] ids, int64[N] more, float[33, 9000] w",
       "t = Transpose (w)  e = Gather (t, ids)  y = MatMul (e, w)"},
      {"int64[N] ids, int64[N] more, float16[600, 33] w",
       "e = Gather (w, ids)  y = Gemm <transB = 1> (e, w)"},
      {"int64[N] ids, int64[N] more, float[70, 70] words, float16[70, 300] w",
       "e = Gather (words, ids)  t = Cast <to = 1> (w)  y = MatMul (e, t)"},
      {"int64[N] ids, int64[N] more, uint8[130, 32] w, float[130, 2] ws",
       "e = com.microsoft.GatherBlockQuantized <block_size = 32> (w, ids, ws)"
       "y = com.microsoft.MatMulNBits <K = 64, N = 130, bits = 4, block_size = 32> (e, w, ws)"},
  };
  for (const Row& row : kRows) {
    SCOPED_TRACE(row.inputs);
    const auto plain = Open(row, false, Level::kDisabled);
    const auto lowered = Open(row, true, Level::kAll);
    const Value* w = FindValue(lowered->inference().model(), "w");
    ASSERT_TRUE(w && w->tensor());
    EXPECT_FALSE(w->tensor()->has_data());
    // With two sizes for N, the unoptimized graph runs.
    for (const std::string_view more : {"int64[3] {0, 0, 0}", "int64[1] {0}"}) {
      const std::vector<NamedDatum> inputs = {{"ids", ParseTensor("int64[3] {69, -70, 33}")},
                                              {"more", ParseTensor(more)}};
      EXPECT_TRUE(
          IsClose(Must(lowered->Run(inputs))[0].datum, Must(plain->Run(inputs))[0].datum, 1e-3));
    }
  }
}

}  // namespace
}  // namespace tenon::core::test
