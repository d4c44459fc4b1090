#include "compiler/toolchain/cupti.h"

#include "compiler/toolchain/discovery.h"
#include "core/file.h"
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

}  // namespace tilescope::toolchain
