// A container's CPU quota, read from made-up files of /proc and /sys.
#include "os/cpu_quota.h"

#include <climits>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include "support/catch.h"

namespace {

int cores_with(const std::map<std::string, std::string>& files) {
  namespace fs = std::filesystem;
  const fs::path root = fs::temp_directory_path() / ("rnnt-quota-" + std::to_string(std::random_device()()));
  for (const auto& [name, content] : files) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name, std::ios::binary) << content;
  }
  const int cores = rnnt::os::cores_in_quota(root.string());
  fs::remove_all(root);
  return cores;
}

}  // namespace

TEST_CASE("CPU quota: version 2 of control groups, where any ancestor may set it", "[cpu]") {
  const auto cores = [](const char* of_pod, const char* of_container) {
    return cores_with({{"proc/self/mountinfo",
                        "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                        "29 20 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"},
                       {"proc/self/cgroup", "0::/pod/container\n"},
                       {"sys/fs/cgroup/pod/cpu.max", of_pod},
                       {"sys/fs/cgroup/pod/container/cpu.max", of_container}});
  };
  CHECK(cores("max 100000\n", "max 100000\n") == INT_MAX);
  CHECK(cores("max 100000\n", "250000 100000\n") == 3);
  CHECK(cores("200000 100000\n", "800000 100000\n") == 2);
  CHECK(cores("max 100000\n", "1000 100000\n") == 1);
  CHECK(cores_with({}) == INT_MAX);
}

TEST_CASE("CPU quota: version 1, with only the container's own group mounted", "[cpu]") {
  const auto cores = [](const char* quota) {
    return cores_with({{"proc/self/mountinfo",
                        "31 20 0:28 /docker/1f /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
                        "32 20 0:29 /docker/1f /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"},
                       {"proc/self/cgroup", "5:cpuset:/docker/1f\n4:cpu,cpuacct:/docker/1f\n"},
                       {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota},
                       {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n"}});
  };
  CHECK(cores("200000\n") == 4);
  CHECK(cores("-1\n") == INT_MAX);
}
