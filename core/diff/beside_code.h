#pragma once

#include <string>
#include <vector>

#include "core/report.h"

namespace tilescope {

/// What differs between two builds without showing in a listing of their code, each as a phrase such as "constant
/// data": the target, the resources, the launch's shape, and what the cubins hold for the kernel beside its
/// instructions. Where the builds do not both end in SASS, the whole cubins count.
std::vector<std::string> differences_beside_code(const Report& left, const Report& right);

}  // namespace tilescope
