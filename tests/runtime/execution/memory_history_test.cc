#include "runtime/execution/memory_history.h"

#include <gmock/gmock.h>

namespace tenon::core {
namespace {

using testing::ElementsAre;

// The runs after which memory is freed.
std::vector<int> FreedAfter(const std::vector<int64_t>& megabytes) {
  MemoryHistory history;
  std::vector<int> runs;
  for (int i = 0; i < megabytes.size(); ++i) {
    if (history.ShouldFreeAfter(megabytes[i] << 20)) runs.push_back(i);
  }
  return runs;
}

TEST(MemoryHistoryTest, FreesWhatOneHugeRunNeededAtOnce) {
  EXPECT_THAT(FreedAfter({1, 1, 500, 1, 1}), ElementsAre(2));
  EXPECT_THAT(FreedAfter({1, 30, 1, 1}), ElementsAre());
}

TEST(MemoryHistoryTest, KeepsWhatIsNeededAgainUntilItIsNoLonger) {
  EXPECT_THAT(FreedAfter({500, 500, 600, 700, 1, 400, 1, 700, 1}), ElementsAre(0));
  EXPECT_THAT(FreedAfter({500, 500, 1, 1, 1, 1, 1, 1, 1, 1, 1}), ElementsAre(0, 8));
}

}  // namespace
}  // namespace tenon::core
