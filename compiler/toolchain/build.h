#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/toolchain/catalog.h"
#include "core/report.h"
#include "core/target.h"

// What every front end but the embedded compiler is asked, and answers. Each is one function,
// `void build_with_x(const BuildRequest&, Build&)`, that goes as far as PTX and leaves ptxas and nvdisasm to its
// caller. It fills the build as it goes and throws a Failure when it cannot go on.

namespace tilescope::toolchain {

struct BuildRequest {
  Toolchain toolchain;
  Target target;
  bool target_is_default = false;  ///< It was neither asked for nor the local GPU's, so a file's own may replace it.
  Launch launch;
  std::optional<SourcePosition> inside_string;  ///< See frontend::Resolved.
  std::map<std::string, std::string> unsaved;   ///< Texts that stand in for files, by absolute path.
  std::optional<int> driver_version;            ///< 13000 for a local driver of CUDA 13.0.
  bool passes = false;
  JobObserver observer;  ///< Only `progress` is for the front end to call.
};

struct Build {
  std::vector<Listing> stages;  ///< In order, "ptx" last; that is absent only from a cubin that holds none.
  std::vector<PassOutput> passes;
  std::vector<StageTime> timings;
  std::vector<ToolVersion> versions;
  std::vector<Diagnostic> diagnostics;

  /// The request's, completed where only the compiler knows better: the kernel, the order of `args`, the guesses.
  Launch launch;
  std::vector<std::string> kernel_names;  ///< Empty leaves the launch front end's list as it is.
  std::vector<SourceText> sources;        ///< The user's files that were read, imports and includes too.
  /// Other files whose change would change the result, such as a library's. Their size and time key the cache.
  std::vector<std::string> dependencies;

  Abi abi;
  /// `arch` is what the PTX is to be assembled for. `cubin` is empty unless the front end must make it itself.
  Binary binary;
  std::optional<Resources> resources;  ///< Set along with `binary.cubin`.
  /// The assembler that the id names, or else the one that this front end would really use. Absent: any that fits.
  std::optional<Tool> ptxas;
  /// All that this front end would pass to ptxas, the user's flags included, but for the target and the files.
  std::vector<std::string> ptxas_flags;
};

}  // namespace tilescope::toolchain
