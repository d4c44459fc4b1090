#include "compiler/toolchain/files/files.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/toolchain/assembler.h"
#include "compiler/toolchain/files/binding.h"
#include "compiler/toolchain/files/cubin.h"
#include "compiler/toolchain/files/ptx_module.h"
#include "compiler/toolchain/scan.h"
#include "core/file.h"
#include "core/source_file.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

int sm_of(std::string_view arch) { return number_after(arch, "sm_").value_or(0); }

/// Its limits, for an arch that Tilescope may not know.
Target target_of(const std::string& arch, const Target& otherwise) {
  const auto known = std::ranges::find(known_targets(), sm_of(arch), &Target::sm);
  return known == known_targets().end() ? otherwise : *known;
}

void keep_own_arch(const std::string& arch, const BuildRequest& request, Build& build) {
  build.binary.arch = arch;
  if (request.target_is_default || sm_of(arch) == request.target.sm) return;
  build.diagnostics.push_back({Severity::Warning,
                               "target",
                               fmt::format("{} is for {} and cannot be built for {}, so the code shown is for {}",
                                           file_name_of(request.launch.source), arch, request.target.name(), arch),
                               {request.launch.source}});
}

/// PTX for "sm_80" also serves later chips, and for "sm_100f" those of its family; for "sm_90a", no other.
void choose_arch(const std::string& own, const BuildRequest& request, Build& build) {
  const int wanted = request.target.sm;
  const bool is_portable = own.ends_with('f') ? sm_of(own) / 10 == wanted / 10 : !own.ends_with('a');
  // Compilers default to targets, such as sm_52, that neither Tilescope nor a recent ptxas builds for.
  const bool is_retired = sm_of(own) < known_targets().front().sm;
  if (is_portable && sm_of(own) < wanted && (!request.target_is_default || is_retired)) {
    build.binary.arch = request.target.chip_name();
  } else {
    keep_own_arch(own, request, build);
  }
}

Listing linked_to_itself(std::string_view text, const std::string& file) {
  Listing listing{"ptx"};
  for (const std::string_view line : split_lines(text)) {
    listing.lines.push_back({std::string(line)});
    if (!trim(line).empty() && !trim(line).starts_with("//")) {
      listing.lines.back().source = {file, static_cast<int>(listing.lines.size())};
    }
  }
  return listing;
}

void use_ptx(Listing listing, const BuildRequest& request, Build& build) {
  const std::string& file = request.launch.source;
  const PtxModule module = read_ptx(build.stages.emplace_back(std::move(listing)));
  if (sm_of(module.arch) == 0) {
    throw InputError("syntax", file_name_of(file) + " is not PTX: it has no `.target sm_...` directive", {file, 1});
  }
  choose_arch(module.arch, request, build);
  KernelEntry entry = choose_entry(module.entries, build);
  if (entry.position.file.empty()) entry.position = {file};
  // Only tileiras's own cubin holds the host code with which the driver prepares the launch of a tile kernel.
  if (entry.is_tile_kernel) build.launch.args.clear();
  bind_launch(entry, target_of(build.binary.arch, request.target), build);
  if (entry.is_tile_kernel) {
    build.diagnostics.back().message = "this PTX is from tileiras, and runs only as the cubin that tileiras makes";
  }
}

void open_ptx(const BuildRequest& request, Build& build) {
  const std::string& file = request.launch.source;
  const std::string text = read_source(request, file);
  if (text.find('\0') < text.find_last_not_of('\0')) {
    throw InputError("syntax", file_name_of(file) + " is not text; if it is a cubin, end its name with .cubin", {file});
  }
  build.sources.push_back({file, text});
  // What NVRTC gives ends with a zero byte, which programs often save with it.
  use_ptx(linked_to_itself(text.c_str(), file), request, build);
}

void open_cubin(const BuildRequest& request, Build& build) {
  const std::string& file = request.launch.source;
  std::string bytes = read_file(file);
  build.dependencies.push_back(file);
  Cubin cubin = read_cubin(bytes, file);
  if (request.toolchain.ptxas) {
    if (cubin.ptx) return use_ptx(std::move(*cubin.ptx), request, build);
    throw InputError("usage",
                     file_name_of(file) +
                         " holds no PTX for another ptxas to assemble; leave ptxas out of the "
                         "toolchain, or build the cubin with -lineinfo",
                     {file});
  }
  if (cubin.ptx) build.stages.push_back(std::move(*cubin.ptx));
  if (!cubin.ptxas_version.empty()) build.versions.push_back({"ptxas", cubin.ptxas_version});
  keep_own_arch(cubin.arch, request, build);
  const KernelEntry entry = choose_entry(cubin.entries, build);
  build.binary.cubin = std::move(bytes);
  build.resources = cubin.resources_of(entry.symbol);
  if (!cubin.marks_spills && build.resources->spill_bytes > 0) {
    build.diagnostics.push_back({Severity::Note,
                                 "cubin",
                                 "this cubin does not mark its spills, so every store to local memory counts as one",
                                 {file}});
  }
  if (!build.ptxas_flags.empty()) {
    build.diagnostics.push_back(
        {Severity::Warning, "cubin", "the options for ptxas have no effect on a finished cubin", {file}});
  }
  bind_launch(entry, target_of(cubin.arch, request.target), build);
}

}  // namespace

std::string read_source(const BuildRequest& request, const std::string& path) {
  const auto unsaved = request.unsaved.find(path);
  return unsaved != request.unsaved.end() ? unsaved->second : read_source_file(path, {request.launch.file});
}

void start_build(const BuildRequest& request, Build& build) {
  build.launch = request.launch;
  build.binary.arch = request.target.chip_name();
  build.ptxas = request.toolchain.ptxas;
  build.ptxas_flags = ptxas_flags_of(request.launch.options);
}

void build_from_file(const BuildRequest& request, Build& build) {
  const Language language = request.launch.language;
  check(language == Language::Ptx || language == Language::Cubin, "only PTX and cubins are opened as they are");
  start_build(request, build);
  if (language == Language::Ptx) {
    open_ptx(request, build);
  } else {
    open_cubin(request, build);
  }
}

}  // namespace tilescope::toolchain
