#include "compiler/toolchain/catalog.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/toolchain/discovery.h"
#include "compiler/toolchain/release.h"
#include "compiler/toolchain/scan.h"
#include "compiler/toolchain/version.h"
#include "core/missing_part.h"
#include "core/paths.h"
#include "core/report.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

constexpr std::array kKinds{PartKind::Embedded, PartKind::Triton, PartKind::CuTile,   PartKind::Nvrtc,
                            PartKind::Ptxas,    PartKind::Cupti,  PartKind::Sanitizer};

Part embedded_part() {
  return {
      .id = "embedded", .version = std::string(tilescope_version()), .path = paths::executable(), .origin = "built in"};
}

bool has_name(const Found& found) { return found.added && !found.added->name.empty(); }

/// The id that says where a part is, which it answers to whether or not another has its version.
std::string long_id(const Found& found) {
  return PartSpec{found.part.kind, found.part.version + ":" + found.label}.text();
}

/// The first usable part of each version gets the plain id.
void assign_ids(std::vector<Found>& parts) {
  const auto is_taken = [&](const std::string& id) {
    return std::ranges::any_of(parts, [&](const Found& other) { return other.part.id == id; });
  };
  for (const bool is_usable : {true, false}) {
    for (Found& found : parts) {
      if (found.part.problem.empty() != is_usable) continue;
      std::string id = PartSpec{found.part.kind, has_name(found) ? found.added->name : found.part.version}.text();
      for (int copy = 1; is_taken(id); ++copy) id = long_id(found) + (copy > 1 ? fmt::format("-{}", copy) : "");
      found.part.id = std::move(id);
    }
  }
}

std::string known_ids() {
  std::vector<std::string> ids;
  for (const Part& part : list_parts()) {
    if (!is_instrument(part.kind)) ids.push_back(part.id);
  }
  return join(ids, ", ");
}

InputError malformed(std::string_view id, const std::string& why) {
  return {"usage", fmt::format("'{}' is no toolchain id: {}; the known ones are {}", id, why, known_ids())};
}

Part require_part(const PartSpec& spec) {
  const std::optional<Part> part = find_part(spec);
  if (part && part->problem.empty()) return *part;
  if (part) throw MachineError("broken-toolchain", fmt::format("{} cannot be used: {}", part->id, part->problem));
  const std::string cure = spec.version.empty() || Version::parse(spec.version)
                               ? install_cure(spec.text())
                               : fmt::format("run `tilescope toolchains add PATH --name {}`",
                                             spec.version.substr(spec.version.find(':') + 1));
  throw MachineError("missing-toolchain",
                     fmt::format("{} is not installed; {}, or use one of {}", spec.text(), cure, known_ids()));
}

/// Merely opening a CUDA source loads its NVRTC, so one that only lies near the working folder has to be named.
Part default_nvrtc() {
  for (const Found& found : identified_parts(PartKind::Nvrtc)) {
    if (found.part.problem.empty() && !found.is_bystander) return found.part;
  }
  throw MachineError("missing-toolchain", fmt::format("nvrtc is not installed; {}, or name with --toolchain one of {}",
                                                      install_cure("nvrtc"), known_ids()));
}

PartKind default_front_end(Language language) {
  return language == Language::Cuda ? PartKind::Nvrtc : PartKind::Embedded;
}

}  // namespace

std::string_view name_of(PartKind kind) {
  constexpr std::array<std::string_view, kKinds.size()> kNames{"embedded", "triton", "cutile",   "nvrtc",
                                                               "ptxas",    "cupti",  "sanitizer"};
  return kNames[static_cast<size_t>(kind)];
}

std::string PartSpec::text() const { return std::string(name_of(kind)) + (version.empty() ? "" : "@" + version); }

PartSpec parse_part(std::string_view text) {
  const std::string_view name = text.substr(0, text.find('@'));
  const std::string_view version = after(text, "@");
  std::vector<std::string> names;
  for (const PartKind kind : kKinds) {
    names.emplace_back(name_of(kind));
    if (name != name_of(kind)) continue;
    if (kind == PartKind::Embedded && name != text) throw malformed(text, "embedded takes no version");
    if (name != text && version.empty()) throw malformed(text, "a version must follow the @");
    if (contains(version, "@") || contains(version, "+ptxas")) throw malformed(text, "one part is expected here");
    if (version.find_first_of("/ \t\n") != std::string_view::npos || version.ends_with('+')) {
      throw malformed(text, "a version or a name must follow the @");
    }
    return {kind, std::string(version)};
  }
  const std::string suggestion = suggest_nearest(name, names);
  throw malformed(text, "it must start with one of " + join(names, ", ") +
                            (suggestion.empty() ? "" : " (" + suggestion.substr(2) + ")"));
}

ToolchainSpec parse_toolchain(std::string_view id) {
  const size_t joint = id.find("+ptxas");
  const PartSpec first = parse_part(id.substr(0, joint));
  if (is_instrument(first.kind)) throw malformed(id, fmt::format("{} compiles nothing", name_of(first.kind)));
  if (joint == std::string_view::npos) {
    return first.kind == PartKind::Ptxas ? ToolchainSpec{.ptxas = first} : ToolchainSpec{.front_end = first};
  }
  if (first.kind == PartKind::Ptxas) throw malformed(id, "it names two assemblers");
  return {first, parse_part(id.substr(joint + 1))};
}

std::vector<Found> identified_parts(PartKind kind) {
  std::vector<Found> parts = all_parts(kind);
  assign_ids(parts);
  std::ranges::sort(parts, [](const Found& a, const Found& b) {
    if (const auto order = compare_versions(a.part.version, b.part.version); order != 0) return order > 0;
    return has_name(a) != has_name(b) ? has_name(b) : a.part.id < b.part.id;
  });
  return parts;
}

std::vector<Part> list_parts() {
  std::vector<Part> parts{embedded_part()};
  for (const PartKind kind : kKinds) {
    if (kind == PartKind::Embedded) continue;
    for (Found& found : identified_parts(kind)) parts.push_back(std::move(found.part));
  }
  return parts;
}

std::optional<Part> find_part(const PartSpec& spec) {
  if (spec.kind == PartKind::Embedded) return embedded_part();
  const std::string id = spec.text();
  // Managed parts choose their ids first, so these need no search of the machine.
  std::vector<Found> parts = managed_parts(spec.kind);
  assign_ids(parts);
  for (const Found& found : parts) {
    if (found.part.id == id && found.part.problem.empty()) return found.part;
  }

  parts = identified_parts(spec.kind);
  const auto matches = [&](const Found& found) { return version_matches(found.part.version, spec.version); };
  const std::array<std::function<bool(const Found&)>, 4> rules{
      [&](const Found& found) { return found.part.id == id; }, [&](const Found& found) { return long_id(found) == id; },
      [&](const Found& found) { return matches(found) && found.part.problem.empty(); }, matches};
  for (const auto& rule : rules) {
    if (const auto found = std::ranges::find_if(parts, rule); found != parts.end()) return found->part;
  }
  return std::nullopt;
}

bool is_installed(const PartSpec& spec) {
  const std::optional<Part> part = find_part(spec);
  return part && part->problem.empty();
}

Toolchain resolve(std::string_view id, Language language) {
  const ToolchainSpec spec = id.empty() ? ToolchainSpec{} : parse_toolchain(id);
  const PartKind usual = default_front_end(language);
  const PartSpec front_end = spec.front_end.value_or(PartSpec{usual});
  const PartKind own = language == Language::Triton   ? PartKind::Triton
                       : language == Language::CuTile ? PartKind::CuTile
                                                      : usual;
  if (front_end.kind != usual && front_end.kind != own) {
    const std::string choices = own != usual               ? fmt::format("embedded or {}", name_of(own))
                                : usual == PartKind::Nvrtc ? "nvrtc"
                                                           : "only an assembler, such as ptxas@13.0";
    throw InputError("usage", fmt::format("{} does not compile {} sources; with --toolchain, name {}", front_end.text(),
                                          name_of(language), choices));
  }
  Toolchain toolchain{!spec.front_end && usual == PartKind::Nvrtc ? default_nvrtc() : require_part(front_end)};
  if (spec.ptxas) {
    const Part ptxas = require_part(*spec.ptxas);
    toolchain.ptxas = tool_of(ptxas.path, ptxas.version);
  }
  return toolchain;
}

}  // namespace tilescope::toolchain
