#include "kernels/thread_pool.h"

#include <atomic>

#include "tests/support/models.h"

namespace tenon::core::test {
namespace {

TEST(ThreadPoolTest, CoversEachIndexOnceEvenWhenNested) {
  ThreadPool pool(4);
  std::vector<std::atomic<int>> visits(size_t{37} * 11);
  pool.ParallelFor(37, 1'000'000, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      pool.ParallelFor(11, 1'000'000, [&](int64_t first, int64_t last) {
        for (int64_t j = first; j < last; ++j) ++visits[i * 11 + j];
      });
    }
  });
  for (const std::atomic<int>& count : visits) EXPECT_EQ(count, 1);
}

}  // namespace
}  // namespace tenon::core::test
