#include "compiler/toolchain/health.h"

#include <fmt/core.h>

#include "compiler/toolchain/compatibility.h"
#include "compiler/toolchain/discovery.h"
#include "compiler/toolchain/environments.h"
#include "compiler/toolchain/release.h"
#include "compiler/toolchain/scan.h"
#include "compiler/toolchain/version.h"
#include "core/file.h"
#include "core/paths.h"

namespace tilescope::toolchain {
namespace {

MachineError mismatch(std::string message) { return {"toolchain-mismatch", std::move(message)}; }

/// Goes by the version alone, since the file may be in a folder whose programs we do not run.
std::optional<std::string> why_unfit(const std::string& ptxas_version, const Machine& machine) {
  const std::string arch = machine.gpu.value_or(known_targets().front()).chip_name();
  if (machine.gpu) {
    if (auto why = why_ptxas_refuses(tool_of({}, ptxas_version), arch, 0, machine.driver_version)) return why;
  }
  return machine.driver_version ? why_driver_refuses(*machine.driver_version, ptxas_version, arch) : std::nullopt;
}

/// Some Tritons have a second ptxas for newer GPUs. Where it takes over differs between versions, so their source is
/// asked.
bool uses_second_ptxas(std::string_view backend, int sm) {
  std::string_view function = after(backend, "def get_ptxas(");
  function = function.substr(0, function.find("\ndef "));
  const auto below = number_after(function, "arch < ");
  return contains(function, "blackwell") && sm >= below.value_or(number_after(function, "arch >= ").value_or(100));
}

std::string check_triton(const Part& triton, const Machine& machine) {
  const int sm = machine.gpu ? machine.gpu->sm : 0;
  if (sm >= 100 && triton.version != "unknown" && compare_versions(triton.version, "3.3.0.dev0") < 0) {
    throw mismatch(
        fmt::format("it cannot build for sm_{}; run `tilescope toolchains install triton@3.3`, or a newer one", sm));
  }
  const std::string backend = head_of(triton.path + "/backends/nvidia/compiler.py");
  const bool is_second = uses_second_ptxas(backend, sm);
  const char* variable = is_second ? "TRITON_PTXAS_BLACKWELL_PATH" : "TRITON_PTXAS_PATH";
  // Older Tritons spell the second variable with a hyphen, which a shell cannot set.
  const bool is_read = !is_second || contains(head_of(triton.path + "/knobs.py"), "PTXAS_BLACKWELL");
  const std::optional<std::string> chosen = is_read ? paths::environment(variable) : std::nullopt;
  const std::string path =
      chosen.value_or(triton.path + "/backends/nvidia/bin/" + (is_second ? "ptxas-blackwell" : "ptxas"));
  const std::optional<Tool> ptxas = chosen ? ask_release(path) : read_release(path);
  if (!ptxas && chosen) {
    throw mismatch(
        fmt::format("{} names {}, which is no ptxas that runs, and Triton would silently take another; "
                    "correct or unset it",
                    variable, path));
  }
  if (!ptxas) throw mismatch(fmt::format("it has no ptxas at {}; set {} to one", path, variable));

  const std::string use = fmt::format("assembles with ptxas {} ({})", ptxas->version(), chosen ? variable : "its own");
  const std::string or_unset = chosen ? fmt::format(", or unset {}", variable) : "";
  if (const auto why = why_unfit(ptxas->version(), machine)) throw mismatch(use + ": " + *why + or_unset);
  const bool knows_cuda_13 = contains(backend, "major >= 13") || contains(backend, "major == 13");
  if (ptxas->release[0] >= 13 && contains(backend, "major == 12") && !knows_cuda_13) {
    throw mismatch(use + ", but knows CUDA only up to 12; use a newer Triton or an older ptxas" + or_unset);
  }
  return use;
}

std::optional<std::string> tileiras_version(const Part& cutile) {
  if (auto version = distribution_version(folder_of(folder_of(cutile.path)), "nvidia_cuda_tileiras")) return version;
  for (const Place& place : toolkit_places()) {
    if (const auto tool = ask_release(place.programs + "/tileiras")) return tool->version();
  }
  return std::nullopt;
}

std::string check_cutile(const Part& cutile, const Machine& machine) {
  const std::string cure = fmt::format(
      "run `{} -m pip install -U 'cuda-tile[tileiras]'`, or `tilescope toolchains "
      "install cutile`",
      cutile.python);
  const std::optional<std::string> version = tileiras_version(cutile);
  if (!version) throw MachineError("missing-tool", "it has no tileiras, the compiler behind it; " + cure);
  const std::string use = "compiles with tileiras " + *version;
  const int sm = machine.gpu ? machine.gpu->sm : 100;
  const char* oldest = sm >= 100 ? "13.1" : sm == 90 ? "13.3" : "13.2";
  if (compare_versions(*version, oldest) < 0)
    throw mismatch(fmt::format("{}, and sm_{} needs {}; {}", use, sm, oldest, cure));
  if (machine.driver_version && *machine.driver_version / 1000 < tool_of({}, *version).release[0]) {
    throw mismatch(use + ", whose cubins this driver cannot load; update the driver to one for CUDA 13 (580 or newer)");
  }
  return use;
}

/// Its PTX is of its own release, so no older ptxas can stand in.
std::string check_nvrtc(const Part& nvrtc, const Machine& machine) {
  if (const auto why = why_unfit(nvrtc.version, machine)) {
    const std::optional<std::string> release = fitting_release(
        machine.gpu.value_or(known_targets().front()).chip_name(), machine.driver_version, nvrtc.version);
    throw mismatch(
        fmt::format("it goes with the ptxas of its release: {}; {}", why->substr(0, why->find("; ")),
                    release ? "run `tilescope toolchains install nvrtc@" + *release + "`" : "update the driver"));
  }
  const int ptx = newest_ptx_version(tool_of({}, nvrtc.version));
  return fmt::format("writes PTX {}.{}", ptx / 10, ptx % 10);
}

std::string check_ptxas(const Part& ptxas, const Machine& machine) {
  if (const auto why = why_unfit(ptxas.version, machine)) throw mismatch(*why);
  const int ptx = newest_ptx_version(tool_of({}, ptxas.version));
  return fmt::format("reads PTX up to {}.{}", ptx / 10, ptx % 10);
}

}  // namespace

std::string check_part(const Part& part, const Machine& machine) {
  if (!part.problem.empty()) throw MachineError("broken-toolchain", part.problem);
  switch (part.kind) {
    case PartKind::Triton: return check_triton(part, machine);
    case PartKind::CuTile: return check_cutile(part, machine);
    case PartKind::Nvrtc: return check_nvrtc(part, machine);
    case PartKind::Ptxas: return check_ptxas(part, machine);
    case PartKind::Cupti:
    case PartKind::Sanitizer: return part.path;
    case PartKind::Embedded: break;
  }
  return "assembles with the ptxas that suits";
}

}  // namespace tilescope::toolchain
