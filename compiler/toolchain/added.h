#pragma once

#include <string>
#include <vector>

#include "compiler/toolchain/catalog.h"

// The parts that the user named with `toolchains add`, kept in toolchains.json in the config folder. Only where they
// are is kept, so an environment that is upgraded is listed with its new version.

namespace tilescope::toolchain {

struct AddedPart {
  PartKind kind = PartKind::Triton;
  std::string name;  ///< Stands in for the version in the id, or "".
  /// The ptxas or the libnvrtc. For a Python package, a folder to import it from, or "" for the interpreter's own.
  std::string path;
  std::string python;

  bool operator==(const AddedPart&) const = default;
};

/// Throws InputError if the file is damaged, or a newer Tilescope's.
std::vector<AddedPart> added_parts();

/// Adds what is at `path`: a Python, an environment, a Triton checkout, a toolkit, a ptxas or a libnvrtc. `python`, if
/// not empty, is the interpreter for a checkout. Throws InputError, having changed nothing, if nothing usable is there.
std::vector<Part> add_parts(const std::string& path, const std::string& name, const std::string& python);

/// Forgets a part that was added, or deletes one that was installed, and gives it. Throws InputError if the id names
/// neither, or several.
Part remove_part(const std::string& id);

}  // namespace tilescope::toolchain
