// The files are described in Linux's admin-guide/cgroup-v2 and scheduler/sched-bwc, and in proc(5).
#include "os/cpu_quota.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <fstream>
#include <sstream>

namespace rnnt::os {
namespace {

bool lists_cpu(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

// No limit is written as "max" in version 2, and as -1 in version 1.
int cores_of_group(const std::string& folder, bool is_version_2) {
  double quota = 0;
  double period = 0;
  if (is_version_2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>(std::min<double>(std::ceil(quota / period), INT_MAX))
                                 : INT_MAX;
}

// This process's group, as a path within its hierarchy.
std::string own_group(const std::string& root, bool is_version_2) {
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (is_version_2 ? controllers.empty() : lists_cpu(controllers)) return path;
  }
  return "";
}

}  // namespace

int cores_in_quota(const std::string& root) {
  int cores = INT_MAX;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream fields(line);
    std::string field, mounted_group, folder, type, options;
    fields >> field >> field >> field >> mounted_group >> folder;
    while (fields >> field && field != "-") continue;
    fields >> type >> field >> options;
    const bool is_version_2 = type == "cgroup2";
    if (!is_version_2 && !(type == "cgroup" && lists_cpu(options))) continue;
    // A container may have only its own group mounted.
    std::string group = own_group(root, is_version_2);
    if (mounted_group != "/")
      group.erase(0, group.rfind(mounted_group, 0) == 0 ? mounted_group.size() : group.size());
    for (folder.insert(0, root);; group.erase(group.rfind('/'))) {
      cores = std::min(cores, cores_of_group(folder + group, is_version_2));
      if (group.find('/') == std::string::npos) break;
    }
  }
  return cores;
}

}  // namespace rnnt::os
