#include "app/jobs/comparing/bisect_range.h"

#include <algorithm>

#include "app/jobs/building/machine_code.h"
#include "compiler/toolchain/install.h"
#include "compiler/toolchain/version.h"

namespace tilescope::jobs {
namespace {

using toolchain::compare_versions;
using toolchain::Part;
using toolchain::PartKind;
using toolchain::PartSpec;

std::string text_of(const std::optional<PartSpec>& part) { return part ? part->text() : ""; }

/// A named build, such as triton@mine, has its place by its real version.
std::string release_of(const PartSpec& spec) {
  const std::optional<Part> part = toolchain::find_part(spec);
  return part ? part->version : spec.version;
}

/// Those strictly between, in the order that leads from `from` to `to`.
std::vector<PartSpec> parts_between(PartKind kind, const std::string& from, const std::string& to,
                                    std::vector<Diagnostic>& warnings) {
  const bool rises = compare_versions(from, to) < 0;
  std::vector<std::pair<std::string, PartSpec>> found;
  const auto add = [&](const std::string& version, PartSpec spec) {
    if (compare_versions(version, rises ? from : to) <= 0 || compare_versions(version, rises ? to : from) >= 0) return;
    const auto is_same = [&](const auto& entry) { return compare_versions(entry.first, version) == 0; };
    if (std::ranges::none_of(found, is_same)) found.emplace_back(version, std::move(spec));
  };
  std::vector<Part> parts = toolchain::list_parts();
  std::erase_if(parts, [&](const Part& part) { return part.kind != kind; });
  for (const Part& part : parts) {
    if (part.problem.empty()) add(part.version, toolchain::parse_part(part.id));
  }
  try {
    for (const std::string& version : toolchain::available_versions(kind)) add(version, {kind, version});
  } catch (const MachineError& error) {
    warnings.push_back({Severity::Warning, "index-unreachable",
                        "only the installed versions of " + std::string(name_of(kind)) +
                            " are searched, so releases between them may be missed\n" + error.what()});
  }
  // A broken one is listed so that it shows as skipped.
  for (const Part& part : parts) add(part.version, toolchain::parse_part(part.id));

  std::ranges::sort(found, [&](const auto& a, const auto& b) {
    return rises ? compare_versions(a.first, b.first) < 0 : compare_versions(a.first, b.first) > 0;
  });
  std::vector<PartSpec> specs;
  for (auto& entry : found) specs.push_back(std::move(entry.second));
  return specs;
}

}  // namespace

std::string id_of(const ToolchainSpec& spec) {
  return text_of(spec.front_end) + (spec.front_end && spec.ptxas ? "+" : "") + text_of(spec.ptxas);
}

void check_ends(const ToolchainSpec& good, const ToolchainSpec& bad) {
  const auto kind_of = [](const ToolchainSpec& end) {
    return end.front_end ? std::optional(end.front_end->kind) : std::nullopt;
  };
  if (kind_of(good) != kind_of(bad)) {
    throw InputError("usage", "no versions lead from " + id_of(good) + " to " + id_of(bad) +
                                  "; give both ends the same front end, or compare them with `tilescope diff`");
  }
  if (id_of(good) == id_of(bad)) throw InputError("usage", "--good and --bad are both " + id_of(good));
  if (text_of(good.front_end) != text_of(bad.front_end) && good.ptxas.has_value() != bad.ptxas.has_value()) {
    throw InputError("usage", "the front ends differ, so name a ptxas at both ends or at neither");
  }
}

bool is_installed(const ToolchainSpec& spec) {
  return (!spec.front_end || toolchain::is_installed(*spec.front_end)) &&
         (!spec.ptxas || toolchain::is_installed(*spec.ptxas));
}

bool provide(ToolchainSpec& spec, Match match, const JobObserver& observer) {
  bool installed = false;
  for (std::optional<PartSpec>* wanted : {&spec.front_end, &spec.ptxas}) {
    if (!*wanted) continue;
    std::optional<Part> part = toolchain::find_part(**wanted);
    if (part && match == Match::Exact && part->id != (*wanted)->text()) part.reset();
    const bool is_release = (*wanted)->version.empty() || toolchain::Version::parse((*wanted)->version);
    // An unknown name is left for the build to refuse, which lists the known ones.
    if (is_release && (!part || !part->problem.empty())) {
      observer.progress({"installing " + (*wanted)->text()});
      part = toolchain::install(**wanted, observer.progress);
      installed = true;
    }
    if (part) *wanted = toolchain::parse_part(part->id);
  }
  return installed;
}

std::vector<ToolchainSpec> versions_between(const ToolchainSpec& good, const Report& good_build,
                                            const ToolchainSpec& bad, const Report& bad_build,
                                            std::vector<Diagnostic>& warnings) {
  std::vector<ToolchainSpec> versions{good};
  const bool front_ends_differ = text_of(good.front_end) != text_of(bad.front_end);
  if (front_ends_differ) {
    const PartSpec& first = *good.front_end;
    for (const PartSpec& part : parts_between(first.kind, release_of(first), release_of(*bad.front_end), warnings)) {
      versions.push_back({part, good.ptxas});
    }
  }
  if (text_of(good.ptxas) != text_of(bad.ptxas)) {
    if (front_ends_differ) versions.push_back({bad.front_end, good.ptxas});
    const std::string from = good.ptxas ? release_of(*good.ptxas) : assembler_of(good_build).version;
    const std::string to = bad.ptxas ? release_of(*bad.ptxas) : assembler_of(bad_build).version;
    if (from.empty() || to.empty())
      throw InputError("usage", "this front end has no ptxas of its own; name one at both ends");
    for (const PartSpec& part : parts_between(PartKind::Ptxas, from, to, warnings)) {
      versions.push_back({bad.front_end, part});
    }
  }
  versions.push_back(bad);
  return versions;
}

}  // namespace tilescope::jobs
