#include "kernels/base/cores.h"

#include <sched.h>

#include <fstream>
#include <map>
#include <thread>

#include "kernels/base/thread_pool.h"
#include "tests/support/models.h"

namespace tenon::core::test {
namespace {

// `limits` are files under /sys/fs/cgroup.
std::optional<int> CoresWith(const std::string& memberships,
                             const std::map<std::string, std::string>& limits) {
  const TemporaryFolder root;
  const auto put = [&](const std::string& name, const std::string& content) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << content << "\n";
  };
  put("proc/self/cgroup", memberships);
  for (const auto& [name, content] : limits) put("sys/fs/cgroup/" + name, content);
  return CgroupCores(root / "");
}

TEST(CoresTest, TakesTheLeastQuotaOnTheWayUp) {
  EXPECT_EQ(CoresWith("0::/", {{"cpu.max", "150000 100000"}}), 2);
  EXPECT_EQ(CoresWith("0::/", {{"cpu.max", "1000 100000"}}), 1);
  EXPECT_EQ(CoresWith("0::/a/b/c", {{"a/b/c/cpu.max", "max 100000"},
                                    {"a/b/cpu.max", "800000 100000"},
                                    {"a/cpu.max", "150000 50000"}}),
            3);
}

TEST(CoresTest, ReadsVersion1InAContainerThatHasItsGroupAtTheMountPoint) {
  EXPECT_EQ(CoresWith("5:cpuset:/other\n4:cpu,cpuacct:/docker/1f\n0::/",
                      {{"cpu/cpu.cfs_quota_us", "400000"},
                       {"cpu/cpu.cfs_period_us", "100000"},
                       {"cpu/other/cpu.cfs_quota_us", "100000"},
                       {"cpu/other/cpu.cfs_period_us", "100000"}}),
            4);
}

TEST(CoresTest, FindsNoQuotaWhereThereIsNone) {
  EXPECT_EQ(CoresWith("0::/", {{"cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(
      CoresWith("1:cpu:/", {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100"}}),
      std::nullopt);
  EXPECT_EQ(CoresWith("garbage", {}), std::nullopt);
}

TEST(CoresTest, TheSharedPoolFollowsTheAffinity) {
  const std::shared_ptr<ThreadPool> shared = ThreadPool::For(0);
  EXPECT_EQ(ThreadPool::For(0), shared);
  EXPECT_NE(ThreadPool::For(shared->threads()), shared);
  const std::jthread pinned([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(ThreadPool::For(0)->threads(), 1);
  });
}

}  // namespace
}  // namespace tenon::core::test
