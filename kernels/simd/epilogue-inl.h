// Stores a tile of sums through its epilogue. This is included once for each instruction set.
#if defined(TENON_EPILOGUE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_EPILOGUE_INL
#undef TENON_EPILOGUE_INL
#else
#define TENON_EPILOGUE_INL
#endif

#include "kernels/simd/epilogue.h"
#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::core::simd::HWY_NAMESPACE {

// Whether a part of a vector is as cheap to load and to store as a whole one.
inline constexpr bool kHasMasks = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

// Whether FinishInRegisters can store so many columns of floats.
HWY_INLINE bool FitsRegisters(const Epilogue& e, int64_t columns) {
  return e.dtype == DType::kFloat && !e.gate && e.activation.function <= Activation::kHardSwish &&
         e.activation.function != Activation::kHardSigmoid && (kHasMasks || columns % kLanes == 0);
}

// `place` says where the tile lies in the output. Only its last vector may be partial.
template <int kRows, int kVectors>
HWY_INLINE void FinishInRegisters(Vec (&sums)[kRows][kVectors], int64_t rows, const Sums& place,
                                  const Epilogue& e) {
  const auto last = hn::FirstN(Tag(), place.columns - (kVectors - 1) * kLanes);
  const auto load = [&](const float* from, int v) TENON_INLINE {
    return kHasMasks && v == kVectors - 1 ? hn::MaskedLoad(last, Tag(), from + v * kLanes)
                                          : hn::LoadU(Tag(), from + v * kLanes);
  };
  const auto each = [&](const auto& f) TENON_INLINE {
    Unrolled<kRows * kVectors>([&](auto n) TENON_INLINE {
      sums[n / kVectors][n % kVectors] = f(sums[n / kVectors][n % kVectors]);
    });
  };
  Unrolled<kVectors>([&](auto v) TENON_INLINE {
    const Vec scale =
        e.column_scales ? load(e.column_scales + place.first_column, v) : Splat(e.scale);
    const Vec bias = e.bias ? load(e.bias + place.first_column, v) : Splat(0);
    Unrolled<kRows>([&](auto i) TENON_INLINE { sums[i][v] = hn::MulAdd(sums[i][v], scale, bias); });
  });
  const int64_t stride = e.stride;
  const int64_t corner = place.first_row * stride + place.first_column;
  if (const float* residual = e.residual) {
    Unrolled<kRows * kVectors>([&](auto n) TENON_INLINE {
      Vec& sum = sums[n / kVectors][n % kVectors];
      if (n / kVectors < rows)
        sum = hn::Add(sum, load(residual + corner + n / kVectors * stride, n % kVectors));
    });
  }
  const Vec alpha = Splat(e.activation.alpha);
  const Vec beta = Splat(e.activation.beta);
  if (e.activation.function == Activation::kClip) {
    each([&](Vec x) TENON_INLINE { return Clamp(x, alpha, beta); });
  } else if (e.activation.function == Activation::kLeakyRelu) {
    each([&](Vec x) TENON_INLINE { return LeakyReluOf(x, alpha); });
  } else if (e.activation.function == Activation::kHardSwish) {
    each([&](Vec x) TENON_INLINE { return HardSwishOf(x, alpha, beta); });
  }
  float* const y = static_cast<float*>(e.y) + corner;
  Unrolled<kRows * kVectors>([&](auto n) TENON_INLINE {
    constexpr int kRow = n / kVectors;
    constexpr int kVector = n % kVectors;
    if (kRow >= rows) return;
    float* to = y + kRow * stride + kVector * kLanes;
    if constexpr (kHasMasks && kVector == kVectors - 1) {
      hn::BlendedStore(sums[kRow][kVector], last, Tag(), to);
    } else {
      hn::StoreU(sums[kRow][kVector], Tag(), to);
    }
  });
}

// The same for any sums and any epilogue.
template <class V, int kRows, int kVectors>
HWY_INLINE void FinishInMemory(V (&sums)[kRows][kVectors], Sums place, const Epilogue& e,
                               Finisher finish) {
  HWY_ALIGN hn::TFromV<V> cells[kRows * kVectors * kLanes];
  Unrolled<kRows * kVectors>([&](auto n) TENON_INLINE {
    hn::Store(sums[n / kVectors][n % kVectors], hn::DFromV<V>(), cells + n * kLanes);
  });
  place.data = reinterpret_cast<const std::byte*>(cells);
  place.stride = kVectors * kLanes;
  finish(place, e);
}

}  // namespace tenon::core::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
