#include "compiler/toolchain/install.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/toolchain/discovery.h"
#include "compiler/toolchain/pip.h"
#include "compiler/toolchain/release.h"
#include "compiler/toolchain/scan.h"
#include "compiler/toolchain/version.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

constexpr int kOldestPython = 9;

/// A release on the index, and the first Python here that it has a wheel for.
struct Offer {
  std::string version;
  std::string package;
  Interpreter python;
};

/// Up to CUDA 12, the name of each of NVIDIA's wheels ends with the major version.
std::string wheel_name(std::string_view tool, int64_t major) {
  return fmt::format("nvidia-cuda-{}{}", tool, major < 13 ? fmt::format("-cu{}", major) : "");
}

/// The tool in the name of the wheel of one of NVIDIA's programs or libraries.
std::string_view wheel_tool(PartKind kind) {
  return kind == PartKind::Ptxas ? "nvcc" : kind == PartKind::Sanitizer ? "sanitizer-api" : name_of(kind);
}

/// The oldest release that Tilescope can drive.
std::string_view oldest_version(PartKind kind) {
  switch (kind) {
    case PartKind::Triton: return "3.0.0.dev0";
    case PartKind::CuTile: return "1.3.0.dev0";
    case PartKind::Cupti: return "12.6";
    case PartKind::Sanitizer: return "13.4.92";  // Older wheels lack the programs that start its target.
    default: return "11";
  }
}

class Index {
 public:
  explicit Index(PartKind kind) : kind_(kind), pythons_(find_interpreters()), pip_(pythons_) {
    std::erase_if(pythons_, [](const Interpreter& python) { return python.minor < kOldestPython; });
    if (pythons_.empty() && is_python_package(kind)) {
      throw MachineError("no-python",
                         fmt::format("{} needs Python 3.{} or newer; install one", name_of(kind), kOldestPython));
    }
  }

  const Pip& pip() const { return pip_; }

  /// Oldest first. With a version, only as much of the index is read as could hold its newest match.
  std::vector<Offer> offers(const std::optional<Version>& wanted) const {
    std::vector<Offer> offers;
    const bool with_prereleases = wanted && wanted->is_prerelease();
    if (is_python_package(kind_)) {
      const std::string package = kind_ == PartKind::Triton ? "triton" : "cuda-tile";
      std::vector<Offer> sources;
      for (const Interpreter& python : pythons_) sources.push_back({{}, package, python});
      if (wanted && std::ranges::count(wanted->text(), '.') >= 2) {
        read({sources.front()}, with_prereleases, offers);
        if (std::ranges::count(offers, wanted->text(), &Offer::version) > 0) return offers;
        sources.erase(sources.begin());
      }
      read(sources, with_prereleases, offers);
    } else {
      std::vector<Offer> sources;
      for (const int major : {11, 12, 13}) {
        if (wanted && major != std::clamp<int64_t>(wanted->number(0), 11, 13)) continue;
        sources.push_back({{}, wheel_name(wheel_tool(kind_), major)});
      }
      read(sources, with_prereleases, offers);
    }
    return offers;
  }

 private:
  void read(const std::vector<Offer>& sources, bool with_prereleases, std::vector<Offer>& offers) const {
    std::vector<IndexQuery> queries;
    for (const Offer& source : sources) queries.push_back({source.package, source.python.minor});
    const auto answers = pip_.versions(queries, with_prereleases);
    for (size_t i = 0; i < sources.size(); ++i) {
      for (const std::string& version : answers[i]) {
        if (compare_versions(version, oldest_version(kind_)) < 0) continue;
        if (std::ranges::count(offers, version, &Offer::version) > 0) continue;
        offers.push_back({version, sources[i].package, sources[i].python});
      }
    }
    std::ranges::sort(offers,
                      [](const Offer& a, const Offer& b) { return compare_versions(a.version, b.version) < 0; });
  }

  PartKind kind_;
  std::vector<Interpreter> pythons_;
  Pip pip_;
};

std::vector<std::string> versions_of(PartKind kind, const std::vector<Offer>& offers) {
  if (offers.empty()) {
    throw MachineError("install-failed",
                       fmt::format("the package index has no {} for this machine and its Pythons; check "
                                   "the network and pip's index settings",
                                   name_of(kind)));
  }
  std::vector<std::string> versions;
  for (const Offer& offer : offers) versions.push_back(offer.version);
  return versions;
}

Offer choose_offer(const Index& index, const PartSpec& spec) {
  const std::vector<Offer> offers = index.offers(Version::parse(spec.version));
  for (auto offer = offers.rbegin(); offer != offers.rend(); ++offer) {
    if (version_matches(offer->version, spec.version)) return *offer;
  }
  const bool is_whole_index = is_python_package(spec.kind) || spec.version.empty();
  const std::vector<std::string> versions = versions_of(spec.kind, is_whole_index ? offers : index.offers({}));
  throw InputError("unknown-version", fmt::format("there is no {} to install on this machine; choose from {}",
                                                  spec.text(), join(versions, ", ")));
}

bool has_libdevice() {
  try {
    return !find_libdevice().empty();
  } catch (const MachineError&) {
    return false;
  }
}

/// The wheels that make a part useful on a machine with no toolkit, as far as the index has them.
std::vector<std::string> companions(const Pip& pip, PartKind kind, const Version& version) {
  const int64_t major = version.number(0);
  std::vector<IndexQuery> queries{{"nvidia-cuda-nvdisasm"}};
  if (kind == PartKind::Nvrtc) {
    for (const char* tool : {"nvcc", "runtime", "cccl"}) queries.push_back({wheel_name(tool, major)});
    if (major >= 13) queries.push_back({"nvidia-cuda-crt"});
  }
  if (kind == PartKind::Ptxas && major >= 13 && !has_libdevice()) queries.push_back({"nvidia-nvvm"});

  const auto answers = pip.versions(queries, false);
  const std::string series = fmt::format("{}.{}", major, version.number(1));
  std::vector<std::string> requirements;
  for (size_t i = 0; i < queries.size(); ++i) {
    std::string chosen;
    for (const std::string& candidate : answers[i]) {
      const bool is_newer = !version_matches(candidate, series) && compare_versions(candidate, series) > 0;
      // nvdisasm reads older cubins, so it may only be newer. Headers may only be older.
      const bool is_fitting =
          i == 0 ? kind == PartKind::CuTile || !is_newer || compare_versions(chosen, series) < 0 : !is_newer;
      if (is_fitting && chosen != version.text()) chosen = candidate;
    }
    if (!chosen.empty()) requirements.push_back(queries[i].package + "==" + chosen);
  }
  return requirements;
}

std::vector<std::string> requirements_of(const Pip& pip, PartKind kind, const Offer& offer) {
  std::vector<std::string> requirements;
  if (kind != PartKind::Triton && !is_instrument(kind)) {
    requirements = companions(pip, kind, *Version::parse(offer.version));
  }
  // These import setuptools without saying so.
  if (kind == PartKind::Triton && compare_versions(offer.version, "3.3") < 0) requirements.emplace_back("setuptools");
  // Kernels often name their dtypes as NumPy does.
  if (kind == PartKind::CuTile) requirements.emplace_back("numpy");
  requirements.push_back(offer.package + (kind == PartKind::CuTile ? "[tileiras]==" : "==") + offer.version);
  return requirements;
}

/// Says why what pip unpacked does not work, or nothing.
std::string try_out(const StoredPart& stored) {
  constexpr double kImportSeconds = 300;
  const Part part = examine(stored).part;
  if (!part.problem.empty()) return part.problem.substr(0, part.problem.find("; "));
  if (stored.kind == PartKind::Ptxas && !ask_release(part.path)) return "its ptxas does not run on this machine";
  if (!is_python_package(stored.kind)) return {};
  const std::string program = std::string("import sys; sys.path.insert(0, sys.argv[1]); import ") +
                              (stored.kind == PartKind::Triton ? "triton" : "cuda.tile");
  const ProcessResult result =
      run_process({{part.python, "-I", "-S", "-c", program, stored.folder}}, {}, deadline_in(kImportSeconds));
  if (result.succeeded()) return {};
  return fmt::format("{} cannot import it ({})", part.python,
                     result.timed_out     ? "it hangs"
                     : result.err.empty() ? result.exit.describe()
                                          : last_lines(result.err, 1));
}

std::optional<Part> find_stored(PartKind kind, const std::string& version) {
  for (const Found& found : managed_parts(kind)) {
    if (!found.stored || found.part.version != version || !found.part.problem.empty()) continue;
    return find_part({kind, version});  // A store's part has the plain id.
  }
  return std::nullopt;
}

void require_installable(PartKind kind) {
  if (kind != PartKind::Embedded) return;
  throw InputError("usage", "embedded is part of Tilescope; name triton, cutile, nvrtc, ptxas, cupti or sanitizer");
}

}  // namespace

std::vector<std::string> available_versions(PartKind kind) {
  require_installable(kind);
  return versions_of(kind, Index(kind).offers({}));
}

Part install(const PartSpec& spec, const ProgressCallback& progress) {
  require_installable(spec.kind);
  if (!spec.version.empty() && !Version::parse(spec.version)) {
    throw InputError("usage", fmt::format("'{}' is no version; `tilescope toolchains available {}` lists them",
                                          spec.version, name_of(spec.kind)));
  }
  sweep_store();
  if (const auto part = find_stored(spec.kind, spec.version)) return *part;
  progress({"looking for " + spec.text()});
  const Index index(spec.kind);
  const Offer offer = choose_offer(index, spec);
  if (const auto part = find_stored(spec.kind, offer.version)) return *part;

  const std::string title = PartSpec{spec.kind, offer.version}.text();
  const Staging staging;
  const StoredPart stored{spec.kind, offer.version, offer.python.path, offer.python.minor, staging.path() + "/part"};
  index.pip().install({title, requirements_of(index.pip(), spec.kind, offer), is_python_package(spec.kind),
                       offer.python, stored.folder, staging.path()},
                      progress);
  progress({"trying out " + title});
  if (const std::string fault = try_out(stored); !fault.empty()) {
    throw MachineError("install-failed", fmt::format("{} was fetched, but {}; try another version", title, fault));
  }
  for (const Found& old : managed_parts(spec.kind)) {
    const bool is_broken_copy = old.stored && old.part.version == offer.version && !old.part.problem.empty();
    if (is_broken_copy && old.part.removable) staging.withdraw(*old.stored);
  }
  staging.publish(stored);
  if (const auto part = find_stored(spec.kind, offer.version)) return *part;
  throw MachineError("install-failed", title + " was removed as soon as it was installed; install it again");
}

}  // namespace tilescope::toolchain
