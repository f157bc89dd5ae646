// The float matrix product with a packed right operand, as MatMul runs it with a weight.
#include <benchmark/benchmark.h>

#include <vector>

#include "kernels/gemm.h"

namespace tenon::core {
namespace {

void Gemm(benchmark::State& state) {
  const int64_t m = state.range(0);
  const int64_t k = state.range(1);
  const int64_t n = state.range(2);
  ThreadPool pool(static_cast<int>(state.range(3)));
  const std::vector<float> a(m * k, 0.5F);
  const std::vector<float> b(k * n, 0.25F);
  std::vector<float> c(m * n);
  const PackedRight packed(Matrix::Of(b.data(), k, n));
  while (state.KeepRunning()) {
    Multiply(Matrix::Of(a.data(), m, k), packed, {c.data(), n}, pool);
    benchmark::ClobberMemory();
  }
  state.counters["flops"] = {static_cast<double>(2 * m * k * n),
                             benchmark::Counter::kIsIterationInvariantRate};
}

BENCHMARK(Gemm)
    ->ArgNames({"m", "k", "n", "threads"})
    ->ArgsProduct({{1, 128}, {384}, {1536}, {1, 2}})
    ->ArgsProduct({{1024}, {1024}, {1024}, {1, 2}})
    ->UseRealTime()
    ->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace tenon::core
