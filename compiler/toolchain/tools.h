#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "core/target.h"

// Finds NVIDIA's tools one by one, since a toolkit may be partial. The order is CUDA_HOME, CUDA_PATH, PATH, the
// system's toolkits from /usr/local/cuda on, then Tilescope's own folders. TILESCOPE_CUDA_PATH, a list of toolkit
// folders, replaces all of those. Each `find` throws MachineError, with the cure, when there is none.

namespace tilescope::toolchain {

struct Tool {
  std::string path;
  std::array<int, 3> release{};  ///< {13, 0, 88}.

  /// "13.0.88".
  std::string version() const;
};

/// The first ptxas that runs and, if a target is given, is new enough for it.
Tool find_ptxas(std::optional<Target> target = {});

/// The first nvdisasm that is at least as new as the ptxas whose cubins it must read; failing that, the newest.
Tool find_nvdisasm(std::string_view ptxas_version = {});

/// The path of libdevice.10.bc.
std::string find_libdevice();

/// The newest PTX ISA that this ptxas reads: 90 for 9.0.
int newest_ptx_version(const Tool& ptxas);

/// Reads the release from the output of `--version`.
std::optional<std::array<int, 3>> parse_release(std::string_view banner);

}  // namespace tilescope::toolchain
