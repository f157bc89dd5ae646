#include "kernels/simd/epilogue.h"

#include <array>
#include <utility>

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/epilogue.cc"
#include "hwy/foreach_target.h"  // compiles this file once per instruction set
#include "kernels/simd/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::core::simd::HWY_NAMESPACE {
namespace {

template <Activation::Function kFunction>
HWY_INLINE Vec Activated(Vec x, Vec alpha, Vec beta) {
  if constexpr (kFunction == Activation::kClip) return Clamp(x, alpha, beta);
  if constexpr (kFunction == Activation::kLeakyRelu) return LeakyReluOf(x, alpha);
  if constexpr (kFunction == Activation::kHardSigmoid) return HardSigmoidOf(x, alpha, beta);
  if constexpr (kFunction == Activation::kHardSwish) return HardSwishOf(x, alpha, beta);
  if constexpr (kFunction == Activation::kSigmoid) return SigmoidOf(x);
  if constexpr (kFunction == Activation::kSwish) return hn::Mul(x, SigmoidOf(x));
  if constexpr (kFunction == Activation::kTanh) return TanhOf(x);
  if constexpr (kFunction == Activation::kGelu) return GeluOf(x);
  if constexpr (kFunction == Activation::kTanhGelu) return TanhGeluOf(x);
  return x;
}

using VectorizedFunctions = std::make_index_sequence<Activation::kAffine>;

HWY_INLINE auto AsIntegers(Vec sum, Sums::Kind kind) {
  return kind == Sums::kIntegers ? hn::BitCast(IntTag(), sum) : hn::ConvertInRangeTo(IntTag(), sum);
}

// For the vector that starts at column `j` of the rectangle.
HWY_INLINE auto Excess(const Sums& sums, int64_t j) {
  if (!sums.column_sums) return hn::Zero(IntTag());
  return hn::Mul(LoadSome(sums.column_sums + sums.first_column + j, sums.columns - j),
                 hn::Set(IntTag(), sums.left_zero));
}

// Takes one vector's width at a time, from the first row to the last. The fields are copied, so
// that no store can be thought to change them. kHasIntegers says that the sums or the output may.
template <Activation::Function kFunction, bool kHasIntegers>
void FinishWith(const Sums& given_sums, const Epilogue& given_epilogue) {
  const Sums sums = given_sums;
  const Epilogue e = given_epilogue;
  const Vec alpha = Splat(e.activation.alpha);
  const Vec beta = Splat(e.activation.beta);
  const Quantizer quantize(e.dtype == DType::kInt8, e.y_scale, e.y_zero);
  for (int64_t j = 0; j < sums.columns; j += kLanes) {
    const int64_t count = sums.columns - j;
    const int64_t column = sums.first_column + j;
    auto integer_bias = hn::Zero(IntTag());
    if constexpr (kHasIntegers) {
      if (e.integer_bias) integer_bias = LoadSome(e.integer_bias + column, count);
      integer_bias = hn::Sub(integer_bias, Excess(sums, j));
    }
    const Vec scale = e.column_scales ? LoadSome(e.column_scales + column, count) : Splat(e.scale);
    const Vec bias = e.bias ? LoadSome(e.bias + column, count) : Splat(0);
    const float* from = reinterpret_cast<const float*>(sums.data) + j;
    int64_t at = sums.first_row * e.stride + column;
    for (int64_t i = 0; i < sums.rows; ++i, at += e.stride) {
      Vec x = hn::LoadU(Tag(), from + i * sums.stride);
      if (kHasIntegers && sums.kind != Sums::kFloats)
        x = hn::ConvertTo(Tag(), hn::Add(AsIntegers(x, sums.kind), integer_bias));
      x = hn::MulAdd(x, scale, bias);
      if (e.residual) x = hn::Add(x, LoadSome(e.residual + at, count));
      x = Activated<kFunction>(x, alpha, beta);
      if (e.gate) x = hn::Mul(x, LoadSome(e.gate + at, count));
      if (!kHasIntegers || e.dtype == DType::kFloat) {
        StoreSome(x, static_cast<float*>(e.y) + at, count);
      } else {
        StoreSome(quantize(x), static_cast<uint8_t*>(e.y) + at, count);
      }
    }
  }
}

// FinishWith for the usual epilogue of an 8-bit network, which only scales and rounds.
template <Sums::Kind kKind>
void Requantize(const Sums& sums, const Epilogue& e) {
  const int64_t columns = sums.columns;
  if (columns != kLanes && columns != 2 * kLanes)
    return FinishWith<Activation::kNone, true>(sums, e);
  const Quantizer quantize(e.dtype == DType::kInt8, 1, e.y_zero);
  // Reads the vector that starts at column `j` of a row.
  const auto reader = [&](int64_t j) TENON_INLINE {
    const int64_t column = sums.first_column + j;
    const IntVec bias =
        hn::Sub(e.integer_bias ? hn::LoadU(IntTag(), e.integer_bias + column) : hn::Zero(IntTag()),
                Excess(sums, j));
    const Vec scale = e.column_scales ? hn::LoadU(Tag(), e.column_scales + column) : Splat(e.scale);
    return [=](const float* row) TENON_INLINE {
      const IntVec sum = hn::Add(AsIntegers(hn::LoadU(Tag(), row + j), kKind), bias);
      return hn::Mul(hn::ConvertTo(Tag(), sum), scale);
    };
  };
  const auto for_each_row = [&](const auto& store) TENON_INLINE {
    const auto* from = reinterpret_cast<const float*>(sums.data);
    auto* to = static_cast<uint8_t*>(e.y) + sums.first_row * e.stride + sums.first_column;
    for (int64_t rows = sums.rows, from_stride = sums.stride, to_stride = e.stride; rows > 0;
         --rows, from += from_stride, to += to_stride)
      store(from, to);
  };
  const auto first = reader(0);
  if (columns == kLanes) {
    return for_each_row([&](const float* from, uint8_t* to)
                            TENON_INLINE { StoreSome(quantize(first(from)), to, kLanes); });
  }
  const auto second = reader(kLanes);
  for_each_row([&](const float* from, uint8_t* to)
                   TENON_INLINE { quantize.Store(first(from), second(from), to); });
}

void StoreIntegers(const Sums& sums, const Epilogue& e) {
  for (int64_t j = 0; j < sums.columns; j += kLanes) {
    const auto excess = Excess(sums, j);
    const float* from = reinterpret_cast<const float*>(sums.data) + j;
    int32_t* to = static_cast<int32_t*>(e.y) + sums.first_row * e.stride + sums.first_column + j;
    for (int64_t i = 0; i < sums.rows; ++i) {
      StoreSome(hn::Sub(AsIntegers(hn::LoadU(Tag(), from + i * sums.stride), sums.kind), excess),
                to + i * e.stride, sums.columns - j);
    }
  }
}

template <size_t... kFunctions>
Finisher FinisherAmong(std::index_sequence<kFunctions...> /*all*/, int function,
                       bool has_integers) {
  // Beside an exponential, asking about integers costs nothing.
  static constexpr Finisher kTable[][2] = {
      {FinishWith<Activation::Function{kFunctions}, kFunctions >= Activation::kSigmoid>,
       FinishWith<Activation::Function{kFunctions}, true>}...};
  return kTable[function][has_integers];
}

Finisher ChooseFinisher(Sums::Kind kind, const Epilogue& e) {
  if (e.dtype == DType::kInt32) return StoreIntegers;
  if (kind != Sums::kFloats && e.dtype != DType::kFloat && e.y_scale == 1 && !e.bias &&
      !e.residual && !e.gate && e.activation.function == Activation::kNone)
    return kind == Sums::kIntegers ? Requantize<Sums::kIntegers> : Requantize<Sums::kWholeFloats>;
  return FinisherAmong(VectorizedFunctions(), e.activation.function,
                       kind != Sums::kFloats || e.dtype != DType::kFloat);
}

template <Activation::Function kFunction>
void ActivateWith(const Activation& activation, const float* x, float* y, int64_t count) {
  const Vec alpha = Splat(activation.alpha);
  const Vec beta = Splat(activation.beta);
  Apply(x, y, count, [=](Vec v) HWY_ATTR { return Activated<kFunction>(v, alpha, beta); });
}

template <size_t... kFunctions>
auto ActivatorAmong(std::index_sequence<kFunctions...> /*all*/, int function) {
  static constexpr std::array kTable = {ActivateWith<Activation::Function{kFunctions}>...};
  return kTable[function];
}

void ActivateRow(const Activation& activation, const float* x, float* y, int64_t count) {
  ActivatorAmong(VectorizedFunctions(), activation.function)(activation, x, y, count);
}

}  // namespace
}  // namespace tenon::core::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::core::simd {

HWY_EXPORT(ChooseFinisher);
HWY_EXPORT(ActivateRow);

Finisher FinisherFor(Sums::Kind kind, const Epilogue& epilogue) {
  return HWY_DYNAMIC_DISPATCH(ChooseFinisher)(kind, epilogue);
}

void Activate(const Activation& activation, const float* x, float* y, int64_t count) {
  HWY_DYNAMIC_DISPATCH(ActivateRow)(activation, x, y, count);
}

Epilogue Epilogue::From(int64_t row, int64_t column) const {
  const int64_t offset = row * stride + column;
  Epilogue part = *this;
  part.y = static_cast<std::byte*>(y) + offset * element_bytes();
  if (integer_bias) part.integer_bias += column;
  if (column_scales) part.column_scales += column;
  if (bias) part.bias += column;
  if (residual) part.residual += offset;
  if (gate) part.gate += offset;
  return part;
}

}  // namespace tenon::core::simd
#endif
