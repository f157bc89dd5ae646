// How many threads the process can keep busy.
#pragma once

#include <filesystem>
#include <optional>

namespace tenon::core {

// The CPUs in the calling thread's affinity mask, but no more than its cgroup's quota pays for.
int AvailableCores();

// The least CPU quota of the process's cgroup and those above it, in cores, rounded up. It reads
// either version of cgroups from the /proc and /sys under `root`.
std::optional<int> CgroupCores(const std::filesystem::path& root);

}  // namespace tenon::core
