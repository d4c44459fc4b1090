#include "compiler/toolchain/cupti.h"

#include <fmt/core.h>

#include "compiler/toolchain/discovery.h"
#include "core/file.h"
#include "core/missing_part.h"
#include "core/paths.h"

namespace tilescope::toolchain {

std::vector<std::string> cupti_candidates() {
  if (const std::optional<std::string> chosen = paths::environment("TILESCOPE_CUPTI")) return {*chosen};
  const std::vector<std::string> names{"libcupti.so.13", "libcupti.so.12"};
  std::vector<Place> places = toolkit_places();
  if (!only_toolkits()) {
    for (const Place& place : other_places()) places.push_back(place);
  }
  std::vector<std::string> found;
  for (const Place& place : places) {
    for (const char* folder : {"/lib64/", "/lib/", "/extras/CUPTI/lib64/", "/lib/cupti/"}) {
      for (const std::string& name : names) {
        const std::string path = folder_of(place.programs) + folder + name;
        if (!place.is_bystander && is_file(path)) found.push_back(path);
      }
    }
  }
  if (!only_toolkits()) found.insert(found.end(), names.begin(), names.end());
  return found;
}

std::string cupti_cure(std::optional<int> driver_version) {
  constexpr int kOldest = 12060;
  constexpr int kDriverOnly = 12070;  // No toolkit had this number.
  if (paths::environment("TILESCOPE_CUPTI"))
    return "set TILESCOPE_CUPTI to a libcupti.so of 12.6 or newer, or unset it";
  if (only_toolkits()) return "install the CUDA toolkit's CUPTI, 12.6 or newer, or unset TILESCOPE_CUDA_PATH";
  if (driver_version.value_or(kOldest) < kOldest) return "update the driver to one for CUDA 12.6 or newer";
  std::string part = "cupti";
  if (driver_version) {
    const int release = *driver_version == kDriverOnly ? kOldest : *driver_version;
    part += fmt::format("@{}.{}", release / 1000, release % 1000 / 10);
  }
  return "install the CUDA toolkit's CUPTI, 12.6 or newer, or " + install_cure(part);
}

}  // namespace tilescope::toolchain
