#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/toolchain/tools.h"
#include "core/launch.h"

// What is on this machine (docs/toolchains.md). Each call looks at the disk afresh, so a long-lived process sees what
// another one installs or removes.

namespace tilescope::toolchain {

enum class PartKind { Embedded, Triton, CuTile, Nvrtc, Ptxas, Cupti, Sanitizer };

/// As ids spell it: "embedded", "triton", "cutile", "nvrtc", "ptxas", "cupti" or "sanitizer".
std::string_view name_of(PartKind kind);

/// These watch a run and compile nothing. They are listed only if `install` fetched them.
inline bool is_instrument(PartKind kind) { return kind == PartKind::Cupti || kind == PartKind::Sanitizer; }

/// A front end, an assembler or an instrument on this machine.
struct Part {
  PartKind kind = PartKind::Embedded;
  std::string id;           ///< "triton@3.6.0", "triton@mine", "embedded".
  std::string version;      ///< "3.6.0".
  std::string path;         ///< The package's folder (triton, cuda/tile), or the library or program.
  std::string python;       ///< Triton and cuTile: an interpreter that imports the package once `python_path` is set.
  std::string python_path;  ///< A folder to put first on that interpreter's path, or "".
  std::string origin;       ///< "built in", "installed", "added", or where it was found: "CUDA_HOME", "triton@3.6.0".
  std::string problem;      ///< Why it cannot be used, and the cure; "" if it can.
  bool removable = false;   ///< `add` or `install` put it there.
};

struct Toolchain {
  Part front_end;
  std::optional<Tool> ptxas;  ///< Only if the id names one.
};

/// One part of an id: "triton@3.6".
struct PartSpec {
  PartKind kind = PartKind::Embedded;
  std::string version;  ///< A version, the start of one, a name, or "" for the newest.

  std::string text() const;
};

/// An id taken apart. It has at least one of the two.
struct ToolchainSpec {
  std::optional<PartSpec> front_end;
  std::optional<PartSpec> ptxas;
};

/// Both throw InputError for a malformed text. The "+" of a local version, as in "triton@3.0.0+dedb7bd", is no joint.
PartSpec parse_part(std::string_view text);
ToolchainSpec parse_toolchain(std::string_view id);

/// Every part, broken ones too: by kind, the newest first. No two have one id.
std::vector<Part> list_parts();

/// The part whose id this is, even if it has a problem; else the newest match that has none, else the newest match.
std::optional<Part> find_part(const PartSpec& spec);

/// Whether `find_part` gives a part that can be used.
bool is_installed(const PartSpec& spec);

/// The toolchain that an id names. With no id, or only an assembler's, the front end is the language's default:
/// `embedded` where that reads it, else the newest installed. Throws InputError for a malformed id or a front end of
/// another language, and MachineError, listing the known ids, for one that is not installed.
Toolchain resolve(std::string_view id, Language language);

}  // namespace tilescope::toolchain
