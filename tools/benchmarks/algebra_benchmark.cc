// The dimension algebra, on the sizes that convolutions, slices and reshapes give rise to.
#include <benchmark/benchmark.h>

#include "inference/algebra/pool.h"

namespace tenon::core {
namespace {

struct Sizes {
  DimPool pool;
  Dim batch = pool.Make(Symbol{.input = 0, .name = "batch"});
  Dim height = pool.Make(Symbol{.input = 1, .name = "height"});
  Dim width = pool.Make(Symbol{.input = 2, .name = "width"});
};

// Five convolutions of kernel 3, padding 1 and stride 2.
Dim Downsampled(Dim size) {
  for (int i = 0; i < 5; ++i) size = FloorDiv(size - 1, 2) + 1;
  return size;
}

Dim Positions(const Sizes& s) { return s.batch * Downsampled(s.height) * Downsampled(s.width); }

bool ProveSliceFits(const Sizes& s) {
  return SurelyAtMost(Max(Min(Downsampled(s.height), 512) - 1, 0), s.height);
}

// A pool remembers expressions and their bounds, so a new one shows the cost of a first meeting.
template <auto kWork>
void AlgebraAnew(benchmark::State& state) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(kWork(Sizes()));
}

template <auto kWork>
void AlgebraAgain(benchmark::State& state) {
  const Sizes sizes;
  while (state.KeepRunning()) benchmark::DoNotOptimize(kWork(sizes));
}

void AlgebraDivide(benchmark::State& state) {
  const Sizes sizes;
  const Dim total = Positions(sizes) * 256;
  while (state.KeepRunning()) benchmark::DoNotOptimize(ExactQuotient(total, sizes.batch * 64));
}

void AlgebraEvaluate(benchmark::State& state) {
  const Sizes sizes;
  const Dim positions = Positions(sizes);
  const auto value_of = [](const Symbol& symbol) {
    return std::optional<int64_t>(224 + symbol.input);
  };
  while (state.KeepRunning()) benchmark::DoNotOptimize(Evaluate(positions, value_of));
}

void AlgebraPrint(benchmark::State& state) {
  const Sizes sizes;
  const Dim positions = Positions(sizes);
  while (state.KeepRunning()) benchmark::DoNotOptimize(ToString(positions));
}

BENCHMARK(AlgebraAnew<Positions>);
BENCHMARK(AlgebraAgain<Positions>);
BENCHMARK(AlgebraAnew<ProveSliceFits>);
BENCHMARK(AlgebraAgain<ProveSliceFits>);
BENCHMARK(AlgebraDivide);
BENCHMARK(AlgebraEvaluate);
BENCHMARK(AlgebraPrint);

}  // namespace
}  // namespace tenon::core
