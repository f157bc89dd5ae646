// Weights that stay in 16, 8 or 4 bits, against the same weights as floats.
#include <cmath>

#include "absl/strings/substitute.h"
#include "kernels/product/block_quantized.h"
#include "kernels/product/packed_weights.h"
#include "tests/support/each_instruction_set.h"

namespace tenon::core::test {
namespace {

class CompressedWeightsTest : public EachInstructionSet {
 protected:
  Tensor Bytes(const Shape& shape) {
    Tensor bytes = Must(Tensor::Allocate(DType::kUint8, shape));
    for (int64_t i = 0; i < bytes.size(); ++i)
      bytes.mutable_data()[i] = static_cast<std::byte>(random_());
    return bytes;
  }

  // `w` has a row for each column of the product.
  static void ExpectProduct(const Tensor& a, const PackedRight& b, const Tensor& w, bool rounds) {
    const Tensor expected = Must(RunNodeOn("y = Gemm <transB = 1> (a, w)", {a, w}))[0];
    Tensor y = Must(Tensor::Allocate(DType::kFloat, expected.shape()));
    ThreadPool pool(2);
    const Matrix left = Matrix::Of(a.data<float>(), a.dim(0), a.dim(1));
    if (rounds) {
      MultiplyRounded(left, b, {y.mutable_data(), y.dim(1)}, pool);
    } else {
      Multiply(left, b, {y.mutable_data(), y.dim(1)}, pool);
    }
    EXPECT_TRUE(IsClose(y, expected)) << ToString(a) << " and " << ToString(w);
    std::vector<float> last(w.dim(1));
    b.ReadColumn(w.dim(0) - 1, last.data());
    EXPECT_THAT(last, testing::ElementsAreArray(w.values<float>().last(last.size())));
  }

  // Whole numbers with a 127 in every eight, so that rounding them to int8 changes nothing.
  Tensor Activations(int64_t rows, int64_t depth) {
    std::vector<float> a(rows * depth);
    for (int64_t i = 0; i < std::ssize(a); ++i)
      a[i] = static_cast<float>(i % depth % 8 == 0 ? -127 : Between(-127, 127));
    return Tensor::Of<float>({rows, depth}, a);
  }
};
TENON_FOR_EACH_INSTRUCTION_SET(CompressedWeightsTest);

TEST_P(CompressedWeightsTest, HalvesGiveWhatFloatsGive) {
  for (const int64_t rows : {1, 3, 4, 5, 13}) {
    const Tensor halves = Must(Convert(Floats({Between(1, 70), Between(1, 40)}), DType::kFloat16));
    const WeightLayout layout = WeightLayout::OfMatrix(halves.dim(1), halves.dim(0), true);
    ExpectProduct(Floats({rows, halves.dim(1)}), Pack({halves}, layout, PackedRight::kKept),
                  Must(Convert(halves, DType::kFloat)), false);
  }
}

TEST_P(CompressedWeightsTest, CodesGiveWhatFloatsGive) {
  for (int trial = 0; trial < 24; ++trial) {
    const BlockedMatrix m{Between(1, 150), Between(1, 40), 2 << trial % 3, 8 * Between(1, 8)};
    const bool is_signed = trial % 4 == 1;
    const Tensor codes = Bytes({m.columns * m.rows + 1});
    const Tensor scales = Floats({m.columns, m.blocks()});
    const Tensor zeros = Floats({m.columns, m.blocks()});
    const BlockQuantized::Strides by_block{1, m.blocks()};
    const BlockQuantized w{
        m,
        codes.data<uint8_t>(),
        trial % 2 == 0 ? BlockQuantized::Strides{1, m.rows} : BlockQuantized::Strides{m.columns, 1},
        is_signed,
        scales.data<float>(),
        by_block,
        trial % 4 == 2 ? zeros.data<float>() : nullptr,
        by_block,
        1};
    std::vector<float> real;
    for (int64_t j = 0; j < m.columns; ++j) {
      for (int64_t k = 0; k < m.rows; ++k) {
        const int64_t bit = w.code_strides.At(k, j) * m.bits;
        int code = w.codes[bit / 8] >> bit % 8 & ((1 << m.bits) - 1);
        if (is_signed && code >> (m.bits - 1) != 0) code -= 1 << m.bits;
        const int64_t block = by_block.At(k / m.block_size, j);
        real.push_back((static_cast<float>(code) - (w.zeros ? w.zeros[block] : 1)) *
                       w.scales[block]);
      }
    }
    for (const bool rounds : {false, true}) {
      ExpectProduct(Activations(Between(1, 9), m.rows), Pack(w, PackedRight::kKept),
                    Tensor::Of<float>({m.columns, m.rows}, real), rounds);
    }
  }
}

TEST_P(CompressedWeightsTest, OnlyAnAccuracyLevelOf4RoundsTheActivations) {
  const auto run = [](int level, std::string_view second) {
    return RunNode(
        absl::Substitute("y = com.microsoft.MatMulNBits <K = 2, N = 1, bits = 4, block_size = 16, "
                         "accuracy_level = $0> (a, b, s)",
                         level),
        {absl::StrCat("float[1, 2] {127, ", second, "}"),
         "uint8[1, 1, 8] {153, 0, 0, 0, 0, 0, 0, 0}", "float[1] {1}"});
  };
  EXPECT_EQ(run(0, "1.25"), "float[1, 1] {128.25}");
  EXPECT_EQ(run(4, "1.25"), "float[1, 1] {128}");
  EXPECT_THAT(run(4, "nan"), testing::HasSubstr("nan"));
}

TEST_P(CompressedWeightsTest, HalvesConvertAsDoublesDo) {
  std::vector<uint16_t> bits;
  for (int i = 0; i < 1 << 16; i += i % 1024 < 4 || i % 1024 > 1000 ? 1 : 19) bits.push_back(i);
  const Tensor halves(DType::kFloat16, {std::ssize(bits)}, bits.data(), nullptr);
  const auto by_doubles = [](const Tensor& x, DType dtype) {
    return Must(Convert(Must(Convert(x, DType::kDouble)), dtype));
  };
  const Tensor wide = Must(Convert(halves, DType::kFloat));
  const Tensor expected = by_doubles(halves, DType::kFloat);
  std::vector<float> near = {1e30F, -1e-30F, 65519.99F, 65520};
  for (int64_t i = 0; i < wide.size(); ++i) {
    const float x = wide.data<float>()[i];
    ASSERT_THAT(x, testing::NanSensitiveFloatEq(expected.data<float>()[i])) << bits[i];
    if (!std::isnan(x)) near.insert(near.end(), {x, x * (1 + 0x1p-11F), x * (1 + 0x1.1p-11F)});
  }
  const Tensor floats = Tensor::Vector<float>(near);
  EXPECT_TRUE(Must(Convert(floats, DType::kFloat16)) == by_doubles(floats, DType::kFloat16));
  EXPECT_TRUE(
      std::isnan(*by_doubles(Must(Convert(Tensor::Scalar(NAN), DType::kFloat16)), DType::kFloat)
                      .data<float>()));
}

}  // namespace
}  // namespace tenon::core::test
