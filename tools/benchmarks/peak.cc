#include "tools/benchmarks/peak.h"

#include <algorithm>
#include <chrono>

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tools/benchmarks/peak.cc"
#include "hwy/foreach_target.h"  // compiles this file once per instruction set
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::core::HWY_NAMESPACE {

// Gives the count of operations.
double Spin(volatile float& seed) {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr int kChains = 12;
  constexpr int kRounds = 200'000;
  const hn::ScalableTag<float> tag;
  const auto factor = hn::Set(tag, seed);
  hn::Vec<decltype(tag)> chains[kChains];
  HWY_UNROLL(12)
  for (auto& chain : chains) chain = hn::Set(tag, seed);
  for (int round = 0; round < kRounds; ++round) {
    HWY_UNROLL(12)
    for (auto& chain : chains) chain = hn::MulAdd(factor, factor, chain);
  }
  HWY_UNROLL(12)
  for (const auto& chain : chains) seed = hn::GetLane(chain);
  return 2.0 * kChains * kRounds * static_cast<double>(hn::Lanes(tag));
}

}  // namespace tenon::core::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::core {

HWY_EXPORT(Spin);

double MeasuredPeak() {
  static const double peak = [] {
    double best = 0;
    for (int trial = 0; trial < 100; ++trial) {
      volatile float seed = 1;
      const auto start = std::chrono::steady_clock::now();
      const double operations = HWY_DYNAMIC_DISPATCH(Spin)(seed);
      best = std::max(
          best,
          operations /
              std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    return best;
  }();
  return peak;
}

}  // namespace tenon::core
#endif
