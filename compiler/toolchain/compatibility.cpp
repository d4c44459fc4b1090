#include "compiler/toolchain/compatibility.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "compiler/toolchain/discovery.h"
#include "compiler/toolchain/release.h"
#include "compiler/toolchain/scan.h"
#include "core/process.h"

namespace tilescope::toolchain {
namespace {

/// A CUDA release without its patch number: 1208 for 12.8.
int series_of(const Tool& tool) { return tool.release[0] * 100 + tool.release[1]; }

/// Those that PyPI has, which are the ones that the table below was checked against.
constexpr std::array kSeries{1107, 1108, 1200, 1201, 1202, 1203, 1204, 1205, 1206,
                             1208, 1209, 1300, 1301, 1302, 1303, 1304, 1305};

struct ArchSupport {
  std::string_view archs;  ///< Each with a blank after it.
  int first;               ///< The first series whose ptxas has them.
  int last = 9999;
};

constexpr std::array<ArchSupport, 9> kArchs{{
    {"sm_50 sm_52 sm_53 sm_60 sm_61 sm_62 sm_70 sm_72 ", 0, 1209},
    {"sm_75 sm_80 sm_86 sm_87 ", 1104},
    {"sm_89 sm_90 ", 1108},
    {"sm_90a ", 1200},
    {"sm_100 sm_100a sm_120 sm_120a ", 1208},
    {"sm_101 sm_101a ", 1208, 1209},
    {"sm_100f sm_103 sm_103a sm_103f sm_120f sm_121 sm_121a sm_121f ", 1209},
    {"sm_88 sm_110 sm_110a sm_110f ", 1300},
    {"sm_107 sm_107a sm_107f ", 1304},
}};

/// What a ptxas prints for one option, or "".
std::string ask(const Tool& ptxas, const std::string& option) {
  constexpr double kAnswerSeconds = 30;
  static std::mutex mutex;
  static std::map<std::string, std::string> known;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = known.try_emplace(ptxas.path + ptxas.version() + option);
  if (!is_new || ptxas.path.empty()) return entry->second;
  try {
    const ProcessResult result = run_process({{ptxas.path, option}}, {}, deadline_in(kAnswerSeconds));
    if (result.succeeded()) entry->second = result.out;
  } catch (const MachineError&) {
    return {};
  }
  return entry->second;
}

/// The table answers for what it knows, which saves a process on every compile. The tool answers for the rest.
bool has_arch(const Tool& ptxas, std::string_view arch) {
  const std::string word = std::string(arch) + " ";
  const auto* entry = std::ranges::find_if(kArchs, [&](const ArchSupport& row) { return contains(row.archs, word); });
  const int series = series_of(ptxas);
  if (entry == kArchs.end() || series < kSeries.front() || series > kSeries.back()) {
    const std::string help = ask(ptxas, "--help");
    if (contains(help, "'sm_")) return contains(help, fmt::format("'{}'", arch));
  }
  if (entry == kArchs.end()) return !ptxas.path.empty();  // Nobody knows, so let it try.
  return entry->first <= series && series <= entry->last;
}

bool reads_ptx(const Tool& ptxas, int version) {
  if (version != 0 && series_of(ptxas) > kSeries.back()) {
    const std::string list = ask(ptxas, "--list-version");
    if (contains(list, "9.0")) return contains(list, fmt::format("{}.{}", version / 10, version % 10));
  }
  return version <= newest_ptx_version(ptxas);
}

/// A driver loads the cubins of every release of its own major version, even a later one.
bool driver_loads(std::optional<int> driver_version, const Tool& ptxas) {
  return !driver_version || ptxas.release[0] <= *driver_version / 1000;
}

std::string driver_text(int version) { return fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10); }

std::string update_driver(int major) {
  const char* branch = major == 11   ? " (450 or newer)"
                       : major == 12 ? " (525 or newer)"
                       : major == 13 ? " (580 or newer)"
                                     : "";
  return fmt::format("update the driver to one for CUDA {}{}", major, branch);
}

struct Need {
  std::string_view arch;
  int ptx_version = 0;
  std::optional<int> driver_version;

  bool is_met_by(const Tool& ptxas) const {
    return driver_loads(driver_version, ptxas) && reads_ptx(ptxas, ptx_version) && has_arch(ptxas, arch);
  }
};

/// The index of the tool that meets the need and is nearest to the series `near`.
std::optional<size_t> nearest(const std::vector<Tool>& tools, const Need& need, int near) {
  std::optional<size_t> best;
  const auto distance = [&](size_t i) { return std::abs(series_of(tools[i]) - near); };
  for (size_t i = 0; i < tools.size(); ++i) {
    if ((!best || distance(i) < distance(*best)) && need.is_met_by(tools[i])) best = i;
  }
  return best;
}

std::optional<std::string> installable_release(const Need& need, int near) {
  std::vector<Tool> tools;
  for (const int series : kSeries) tools.push_back({{}, {series / 100, series % 100, 0}});
  const std::optional<size_t> best = nearest(tools, need, near);
  if (!best) return std::nullopt;
  return fmt::format("{}.{}", tools[*best].release[0], tools[*best].release[1]);
}

/// How to get a ptxas that meets the need; "" if there is none.
std::string ptxas_cure(const Need& need, int near) {
  std::vector<Found> parts = identified_parts(PartKind::Ptxas);
  std::erase_if(parts, [](const Found& found) { return !found.part.problem.empty(); });
  std::vector<Tool> tools;
  for (const Found& found : parts)
    tools.push_back(tool_of(found.is_bystander ? "" : found.part.path, found.part.version));
  if (const std::optional<size_t> best = nearest(tools, need, near)) {
    return fmt::format("end the toolchain's id in `+{}`, which is installed", parts[*best].part.id);
  }
  const std::optional<std::string> release = installable_release(need, near);
  if (!release) return {};
  return fmt::format("run `tilescope toolchains install ptxas@{0}` and end the toolchain's id in `+ptxas@{0}`",
                     *release);
}

}  // namespace

AssemblerChoice choose_assembler(std::string_view arch, int ptx_version, std::optional<int> driver_version) {
  const Need compiles{arch, ptx_version};
  const ToolSearch usual = search_tool("ptxas", [&](const Tool& tool) { return compiles.is_met_by(tool); });
  if (!usual.suitable && !usual.newest) {
    const int near = series_of(tool_of({}, kUsualRelease));
    const std::optional<std::string> release = installable_release({arch, ptx_version, driver_version}, near);
    throw missing_tool("ptxas", usual.broken, release.value_or(std::string(kUsualRelease)));
  }
  if (!usual.suitable) {
    throw MachineError("toolchain-mismatch", *why_ptxas_refuses(*usual.newest, arch, ptx_version, driver_version));
  }
  const Tool& first = *usual.suitable;
  if (driver_loads(driver_version, first)) return {first};

  const Need loads{arch, ptx_version, driver_version};
  const ToolSearch other = search_tool("ptxas", [&](const Tool& tool) { return loads.is_met_by(tool); });
  if (!other.suitable) {
    const std::string cure = ptxas_cure(loads, series_of(first));
    return {first, Diagnostic{Severity::Warning, "toolchain-mismatch",
                              fmt::format("the driver is for {}, and will not load this cubin of ptxas {}; {}{}",
                                          driver_text(*driver_version), first.version(),
                                          cure.empty() ? "" : cure + ", or ", update_driver(first.release[0]))}};
  }
  return {*other.suitable,
          Diagnostic{Severity::Note, "assembler-chosen",
                     fmt::format("assembled with ptxas {} ({}), because the driver is for {} and would not load the "
                                 "cubins of ptxas {}",
                                 other.suitable->version(), other.suitable->path, driver_text(*driver_version),
                                 first.version())}};
}

AssemblerChoice choose_assembler(const Target& target, std::optional<int> driver_version) {
  return choose_assembler(target.chip_name(), target.min_ptx_version, driver_version);
}

std::optional<std::string> why_ptxas_refuses(const Tool& ptxas, std::string_view arch, int ptx_version,
                                             std::optional<int> driver_version) {
  if (Need{arch, ptx_version}.is_met_by(ptxas)) return std::nullopt;
  const int newest = newest_ptx_version(ptxas);
  const std::string fault = !has_arch(ptxas, arch)
                                ? fmt::format("does not know {}", arch)
                                : fmt::format("reads PTX up to {}.{}, and this is PTX {}.{}", newest / 10, newest % 10,
                                              ptx_version / 10, ptx_version % 10);
  std::string cure = ptxas_cure({arch, ptx_version, driver_version}, series_of(ptxas));
  if (cure.empty() && driver_version) {
    cure = ptxas_cure({arch, ptx_version}, series_of(ptxas));
    if (!cure.empty())
      cure +=
          fmt::format(", though its cubins need a newer driver than this one, for {}", driver_text(*driver_version));
  }
  if (cure.empty())
    cure = "`tilescope toolchains available ptxas` lists the releases, of which a later one may take it";
  return fmt::format("ptxas {}{} {}; {}", ptxas.version(), ptxas.path.empty() ? "" : " (" + ptxas.path + ")", fault,
                     cure);
}

std::optional<std::string> why_driver_refuses(int driver_version, std::string_view ptxas_version,
                                              std::string_view arch) {
  const Tool maker = tool_of({}, ptxas_version);
  if (driver_loads(driver_version, maker)) return std::nullopt;
  const std::string cure = ptxas_cure({arch, 0, driver_version}, series_of(maker));
  return fmt::format("the driver is for {}, and cannot load cubins of ptxas {}; {}{}", driver_text(driver_version),
                     ptxas_version, cure.empty() ? "" : cure + ", or ", update_driver(maker.release[0]));
}

std::optional<std::string> fitting_release(std::string_view arch, std::optional<int> driver_version,
                                           std::string_view near) {
  return installable_release({arch, 0, driver_version}, series_of(tool_of({}, near)));
}

std::optional<std::string> why_gpu_refuses(int gpu_sm, std::string_view arch) {
  const int sm = number_after(arch, "sm_").value_or(0);
  // CUDA 13 renamed sm_101 to sm_110.
  if (sm == gpu_sm || sm == 0 || (sm == 101 && gpu_sm == 110)) return std::nullopt;
  const bool is_for_one_chip = arch.ends_with('a');
  if (!is_for_one_chip && sm / 10 == gpu_sm / 10 && sm < gpu_sm) return std::nullopt;
  const std::string reach = is_for_one_chip
                                ? fmt::format("sm_{}", sm)
                                : fmt::format("sm_{} and later GPUs of compute capability {}.x", sm, sm / 10);
  return fmt::format("a cubin for {} runs only on {}, and this GPU is sm_{}; build it with --arch sm_{}", arch, reach,
                     gpu_sm, gpu_sm);
}

}  // namespace tilescope::toolchain
