#include "kernels/base/cores.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_split.h"

namespace tenon::core {
namespace {

namespace fs = std::filesystem;

// Without a limit, the quota reads "max" in version 2 and -1 in version 1.
std::optional<int> QuotaOf(const fs::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<int64_t>((quota - 1) / period + 1, INT32_MAX));
}

}  // namespace

std::optional<int> CgroupCores(const fs::path& root) {
  std::optional<int> least;
  std::ifstream memberships(root / "proc/self/cgroup");
  // Each line is "id:controllers:path". That of version 2 names no controllers.
  for (std::string line; std::getline(memberships, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3) continue;
    const std::vector<std::string> controllers = absl::StrSplit(fields[1], ',');
    if (!fields[1].empty() && !absl::c_linear_search(controllers, "cpu")) continue;
    const fs::path mount = root / "sys/fs/cgroup" / (fields[1].empty() ? "" : "cpu");
    // A container may have its own group at the mount point, where the longer paths lead nowhere.
    for (fs::path group = fs::path(fields[2]).relative_path();; group = group.parent_path()) {
      const std::optional<int> cores = QuotaOf(mount / group);
      if (cores && (!least || cores < least)) least = cores;
      if (group.empty()) break;
    }
  }
  return least;
}

int AvailableCores() {
  cpu_set_t masks[8];  // for as many CPUs as Linux supports
  const int allowed =
      sched_getaffinity(0, sizeof(masks), masks) == 0 ? CPU_COUNT_S(sizeof(masks), masks) : 1;
  return std::min(allowed, CgroupCores("/").value_or(allowed));
}

}  // namespace tenon::core
