#include "compiler/toolchain/cutile/cutile.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/toolchain/assembler.h"
#include "compiler/toolchain/files/binding.h"
#include "compiler/toolchain/files/cubin.h"
#include "compiler/toolchain/files/files.h"
#include "compiler/toolchain/files/ptx_module.h"
#include "compiler/toolchain/python_helper.h"
#include "compiler/toolchain/scan.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

/// A cuTile whose calling convention we do not know must not be launched with a wrong one.
void check_abi(const KernelEntry& entry, const BuildRequest& request, Build& build) {
  const auto bytes_of = [](const AbiParameter& parameter) {
    return parameter.pointer ? 8 : byte_size(parameter.dtype);
  };
  if (std::ranges::equal(build.abi, entry.parameters, {}, bytes_of, &EntryParameter::bytes)) return;
  forbid_running(
      request.toolchain.front_end.id +
          " passes this kernel's arguments in a way that Tilescope does not know; run it with another version",
      {request.launch.source}, build);
}

bool uses_launch_data(const Listing& ptx) {
  return std::ranges::any_of(ptx.lines, [](const ListingLine& line) {
    return !line.text.starts_with('.') && contains(line.text, kTileKernelMark);
  });
}

/// From CUDA 13.3 on, a global may hold a copy of the cubin's host code, as a line of thousands of numbers.
void drop_host_code(Listing& ptx) {
  for (ListingLine& line : ptx.lines) {
    const size_t data = line.text.find(" = {");
    if (data != std::string::npos && contains(line.text, kTileKernelMark) && !uses_launch_data(ptx)) {
      line.text = line.text.substr(0, data) + ";  // Its contents are left out.";
    }
  }
}

/// Makes the PTX that of an ordinary kernel, in a version that the ptxas reads. Its lines keep their numbers.
void adapt(const Tool& ptxas, Listing& ptx, Build& build) {
  const int own = ptx_version_of(ptx);
  const int version = std::min(own, newest_ptx_version(ptxas));
  for (ListingLine& line : ptx.lines) {
    const bool declares_mark = line.text.starts_with('.') && contains(line.text, kTileKernelMark);
    const bool is_for_driver = line.text.starts_with(".language") || line.text == ".blocksareclusters";
    if (is_for_driver || (declares_mark && !uses_launch_data(ptx))) line.text.clear();
    if (line.text.starts_with(".version")) line.text = fmt::format(".version {}.{}", version / 10, version % 10);
  }
  if (version == own) return;
  build.diagnostics.push_back({Severity::Note, "ptx-version",
                               fmt::format("tileiras wrote PTX {:.1f}; it is given to ptxas {} as {:.1f}", own / 10.0,
                                           ptxas.version(), version / 10.0)});
}

void prepare_for_other_ptxas(const BuildRequest& request, const KernelEntry& entry, Build& build) {
  Listing& ptx = build.stages.back();
  const std::vector<KernelEntry> declared = read_ptx(ptx).entries;
  adapt(*request.toolchain.ptxas, ptx, build);
  build.binary.cubin.clear();
  if (entry.required_block && entry.required_block->front() != build.binary.threads) {
    build.binary.block = entry.required_block;
  }
  build.binary.cluster = entry.cluster.value_or(Extents{1, 1, 1});
  if (std::ranges::any_of(declared, &KernelEntry::hidden_parameters) || uses_launch_data(ptx)) {
    forbid_running(
        "this kernel's tensor maps are made by host code in tileiras's own cubin, so it cannot run once another ptxas "
        "has assembled it; leave ptxas out of the toolchain",
        {request.launch.source}, build);
  }
}

}  // namespace

void build_with_cutile(const BuildRequest& request, Build& build) {
  const std::string& id = request.toolchain.front_end.id;
  start_build(request, build);
  const TemporaryDirectory folder;
  auto texts = build_in_python({"build_cutile.py", {{"folder", folder.path()}}}, request, build);

  Cubin cubin;
  try {
    build.binary.cubin = read_file(texts["cubin"]);
    cubin = read_cubin(build.binary.cubin, "the cubin");
  } catch (const InputError& error) {
    throw MachineError("tool-failed", "the tileiras of " + id + " failed: " + error.what());
  }
  const auto entry = std::ranges::find(cubin.entries, texts["entry"], &KernelEntry::symbol);
  if (entry == cubin.entries.end() || !cubin.ptx) {
    throw MachineError("tool-failed", "the tileiras of " + id + " made a cubin without the kernel or its PTX");
  }
  drop_host_code(build.stages.emplace_back(std::move(*cubin.ptx)));
  build.binary.entry = entry->symbol;
  build.binary.arch = cubin.arch;
  const Extents block = entry->required_block.value_or(entry->largest_block.value_or(Extents{1, 1, 1}));
  build.binary.threads = static_cast<int>(volume(block));
  check_abi(*entry, request, build);
  if (request.toolchain.ptxas) {
    build.ptxas_flags.insert(build.ptxas_flags.begin(), "--opt-level=" + texts["opt_level"]);
    return prepare_for_other_ptxas(request, *entry, build);
  }
  // As cuTile's own launcher does: the driver knows a tile kernel, and puts in its block, cluster and tensor maps.
  build.binary.block = {1, 1, 1};
  build.resources = cubin.resources_of(entry->symbol);
  if (!build.ptxas_flags.empty()) {
    build.diagnostics.push_back({Severity::Warning,
                                 "argument",
                                 "tileiras takes no flags for its ptxas; add +ptxas to the toolchain to use them",
                                 {request.launch.file}});
  }
}

}  // namespace tilescope::toolchain
