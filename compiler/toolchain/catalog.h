#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compiler/toolchain/tools.h"
#include "core/launch.h"

namespace tilescope::toolchain {

enum class PartKind { Embedded, Triton, CuTile, Nvrtc, Ptxas };

/// A front end or an assembler on this machine.
struct Part {
  PartKind kind = PartKind::Embedded;
  std::string id;           ///< "triton@3.6.0", "triton@mine", "embedded".
  std::string version;      ///< "3.6.0".
  std::string path;         ///< The package's folder (triton, cuda/tile), libnvrtc.so, or ptxas.
  std::string python;       ///< Triton and cuTile: an interpreter that imports the package once `python_path` is set.
  std::string python_path;  ///< A folder to put first on that interpreter's path, or "".
};

struct Toolchain {
  Part front_end;
  std::optional<Tool> ptxas;  ///< Only if the id names one.
};

/// The toolchain that an id names. With no id, or only an assembler's, the front end is the language's default:
/// `embedded` where that reads it, else the newest installed. Throws InputError for a malformed id or a front end of
/// another language, and MachineError, listing the known ids, for one that is not installed.
Toolchain resolve(std::string_view id, Language language);

}  // namespace tilescope::toolchain
