// How much processor time a container may use, which the number of visible cores does not show.
#pragma once

#include <string>

namespace rnnt::os {

// The lowest quota of this process's control groups, in cores, rounded up. INT_MAX if it has none, as on
// systems other than Linux. Paths are taken under `root`.
int cores_in_quota(const std::string& root = "");

}  // namespace rnnt::os
