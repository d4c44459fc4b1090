#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compiler/toolchain/added.h"
#include "compiler/toolchain/catalog.h"
#include "compiler/toolchain/store.h"
#include "core/diagnostic.h"

// Where parts and tools are looked for, and what is there. catalog.h gives them their ids.

namespace tilescope::toolchain {

inline bool is_python_package(PartKind kind) { return kind == PartKind::Triton || kind == PartKind::CuTile; }

/// A folder laid out like a CUDA toolkit, however little of one it holds.
struct Place {
  std::string programs;  ///< Its `bin`.
  std::string origin;
  std::string label;          ///< A short name that tells it from others.
  bool is_bundled = false;    ///< It came with something else, so it is listed only if it has a release of its own.
  bool is_bystander = false;  ///< See Environment.
};

/// Set if TILESCOPE_CUDA_PATH allows no tool to be chosen from anywhere else.
std::optional<std::string> only_toolkits();

/// In the order of tools.h.
std::vector<Place> toolkit_places();

/// Those inside installed parts, added ones and Python environments.
std::vector<Place> other_places();

struct Found {
  Part part;  ///< With no id yet.
  std::string label;
  bool is_bundled = false;
  bool is_bystander = false;
  std::optional<StoredPart> stored;
  std::optional<AddedPart> added;
};

Found examine(const StoredPart& stored);
Found examine(const AddedPart& added);

/// The parts of one kind, ptxas or NVRTC, in a place.
std::vector<Found> parts_in(const Place& place, PartKind kind);

/// The parts of one kind that were installed or added. This is quick.
std::vector<Found> managed_parts(PartKind kind);

/// All parts of one kind, each once: the managed ones first, and then in the order of search.
std::vector<Found> all_parts(PartKind kind);

/// The same with their ids, the newest first.
std::vector<Found> identified_parts(PartKind kind);

struct ToolSearch {
  std::optional<Tool> suitable;
  std::optional<Tool> newest;  ///< Of those that were passed over.
  std::string broken;          ///< The path of one that does not run.
};

/// Looks for "ptxas" or "nvdisasm" in the toolkits, in order, and then among the others, from the newest.
ToolSearch search_tool(std::string_view name, const std::function<bool(const Tool&)>& suits);

/// The CUDA that Tilescope is tested with.
inline constexpr std::string_view kUsualRelease = "13.0";

/// Says that there is no "ptxas", "nvdisasm" or "libdevice", and to get one by installing that release of ptxas.
MachineError missing_tool(std::string_view name, const std::string& broken = {},
                          std::string_view release = kUsualRelease);

}  // namespace tilescope::toolchain
