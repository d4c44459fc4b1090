#include "compiler/toolchain/added.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/toolchain/discovery.h"
#include "compiler/toolchain/environments.h"
#include "compiler/toolchain/release.h"
#include "compiler/toolchain/scan.h"
#include "compiler/toolchain/version.h"
#include "core/file.h"
#include "core/json_archive.h"
#include "core/paths.h"
#include "core/text.h"

namespace tilescope::toolchain {

static void transfer(JsonArchive& json, AddedPart& part) {
  json.member(
      "kind", [&] { transfer_enum(json, part.kind, {"embedded", "triton", "cutile", "nvrtc", "ptxas"}); }, true);
  json.sparse("name", part.name);
  json.member("path", [&] { json.exact(part.path); });
  json.member("python", [&] { json.exact(part.python); });
}

namespace {

constexpr int kFormat = 1;

std::string list_file() { return paths::config_folder() + "/toolchains.json"; }

void transfer_list(JsonArchive& json, std::vector<AddedPart>& parts) {
  int format = kFormat;
  json.required("format", format);
  json.expect(format == kFormat, "be of format 1, the only one that this Tilescope reads");
  json.required("added", parts);
}

void edit_list(const std::function<void(std::vector<AddedPart>&)>& edit) {
  make_folders(paths::config_folder());
  const FileLock lock(list_file() + ".lock", FileLock::Wait::Yes);
  std::vector<AddedPart> parts = added_parts();
  edit(parts);
  write_file(list_file(), JsonArchive::write([&](JsonArchive& json) { transfer_list(json, parts); }) + "\n");
}

/// For packages in a plain folder: the environment that has them installed as editable, one inside the checkout, a
/// Python of the version that their wheel is for, or the usual one.
std::string python_for(const std::string& checkout, const std::string& folder, PartKind kind) {
  std::vector<Environment> environments = find_environments();
  for (const Environment& environment : environments) {
    const std::optional<Part> part = find_package(environment, kind);
    if (part && real_path(part->path).starts_with(real_path(folder) + "/")) return environment.python;
  }
  for (const char* name : {"/.venv/bin/python", "/venv/bin/python"}) {
    if (paths::is_program(checkout + name)) return checkout + name;
  }
  for (const std::string& name : names_in(folder, kind == PartKind::Triton ? "triton-" : "cuda_tile-")) {
    const std::optional<int> minor = number_after(head_of(folder + "/" + name + "/WHEEL"), "Tag: cp3");
    for (const Interpreter& interpreter : find_interpreters()) {
      if (interpreter.minor == minor) return interpreter.path;
    }
  }
  if (environments.empty() || environments[0].is_bystander) {
    throw InputError("usage", fmt::format("no Python was found for {}; name one with --python", checkout));
  }
  return environments[0].python;
}

void add_binaries(const std::string& programs, std::vector<AddedPart>& parts) {
  for (const PartKind kind : {PartKind::Nvrtc, PartKind::Ptxas}) {
    const std::vector<Found> found = parts_in({programs}, kind);
    if (!found.empty() && std::ranges::count(parts, kind, &AddedPart::kind) == 0) {
      parts.push_back({kind, {}, found[0].part.path});
    }
  }
}

std::vector<AddedPart> parts_at(const std::string& path, const std::string& python) {
  const std::string name = file_name_of(path);
  if (is_file(path) && contains(name, "nvrtc")) return {{PartKind::Nvrtc, {}, path}};
  // These print the same banner as ptxas. Whoever names one means its toolkit.
  constexpr std::array kOtherTools{"nvcc", "nvdisasm", "cuobjdump", "nvlink", "fatbinary", "tileiras"};
  if (is_file(path) && std::ranges::count(kOtherTools, name) > 0) return parts_at(folder_of(real_path(path)), python);
  if (is_file(path) && !name.starts_with("python")) {
    if (ask_release(path)) return {{PartKind::Ptxas, {}, path}};
    throw InputError("broken-toolchain",
                     fmt::format("{} does not answer --version as a ptxas does; check the path and its mode", path));
  }

  std::vector<AddedPart> parts;
  const bool is_environment = is_file(path) || is_file(path + "/bin/python3") || is_file(path + "/pyvenv.cfg");
  const Environment environment = is_environment ? environment_at(path, {}) : Environment{.folders = {path}};
  for (const PartKind kind : {PartKind::Triton, PartKind::CuTile}) {
    if (is_environment) {
      if (find_package(environment, kind)) parts.push_back({kind, {}, {}, environment.python});
      continue;
    }
    // A checkout, a folder that pip filled, or the package's own folder.
    for (const std::string& folder :
         {path + "/python", path + "/src", path, folder_of(path), folder_of(folder_of(path))}) {
      const std::optional<Part> part = find_package({.folders = {folder}}, kind);
      if (!part || !(part->path + "/").starts_with(path + "/")) continue;
      parts.push_back({kind, {}, folder, python.empty() ? python_for(path, folder, kind) : python});
      break;
    }
  }
  if (is_folder(path)) add_binaries(is_file(path + "/ptxas") ? path : path + "/bin", parts);
  if (!parts.empty()) return parts;  // What their wheels bundle is listed along with them.
  for (const std::string& folder : environment.folders) {
    for (const std::string& wheel : names_in(folder + "/nvidia"))
      add_binaries(folder + "/nvidia/" + wheel + "/bin", parts);
  }
  return parts;
}

void check_name(const std::string& name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-'; };
  if (!std::ranges::all_of(name, is_plain) || Version::parse(name) || name == "unknown") {
    throw InputError("usage", fmt::format("'{}' cannot be a name; use letters, digits, '.', '_' and '-', and nothing "
                                          "that reads as a version",
                                          name));
  }
}

}  // namespace

std::vector<AddedPart> added_parts() {
  std::vector<AddedPart> parts;
  if (!stamp_of(list_file())) return parts;
  try {
    JsonArchive::read(read_file(list_file()), [&](JsonArchive& json) { transfer_list(json, parts); });
  } catch (const JsonError& error) {
    throw InputError("toolchain-list",
                     fmt::format("the list of added toolchains cannot be read: {}; correct or delete it", error.what()),
                     {list_file()});
  }
  return parts;
}

std::vector<Part> add_parts(const std::string& path, const std::string& name, const std::string& python) {
  check_name(name);
  if (!stamp_of(path)) throw InputError("file", fmt::format("{} does not exist; check the path", path));
  const std::string interpreter =
      python.empty() || contains(python, "/") ? python : paths::find_program(python).value_or(python);
  std::vector<AddedPart> parts = parts_at(path.size() > 1 && path.ends_with('/') ? folder_of(path) : path, interpreter);
  if (parts.empty()) {
    throw InputError("usage",
                     fmt::format("there is no Triton, cuTile, NVRTC or ptxas in {}; name a Python that has one, "
                                 "its environment, a Triton checkout, a CUDA toolkit, a ptxas or a libnvrtc",
                                 path));
  }
  const std::string problem = examine(parts[0]).part.problem;
  std::erase_if(parts, [](const AddedPart& part) { return !examine(part).part.problem.empty(); });
  if (parts.empty()) throw InputError("broken-toolchain", fmt::format("cannot add {}: {}", path, problem));

  edit_list([&](std::vector<AddedPart>& list) {
    for (AddedPart& part : parts) {
      part.name = name;
      std::erase_if(list,
                    [&](const AddedPart& old) { return AddedPart{old.kind, name, old.path, old.python} == part; });
      const auto has_name = [&](const AddedPart& old) { return old.kind == part.kind && old.name == name; };
      if (!name.empty() && std::ranges::any_of(list, has_name)) {
        throw InputError("usage",
                         fmt::format("there is already a {0}; choose another name, or run `tilescope toolchains "
                                     "remove {0}` first",
                                     PartSpec{part.kind, name}.text()));
      }
      list.push_back(part);
    }
  });
  std::vector<Part> listed;
  for (const AddedPart& part : parts) {
    for (const Found& found : identified_parts(part.kind)) {
      if (found.added == part) listed.push_back(found.part);
    }
  }
  return listed;
}

Part remove_part(const std::string& id) {
  const PartSpec spec = parse_part(id);
  if (spec.kind == PartKind::Embedded)
    throw InputError("usage", "embedded is part of Tilescope, and cannot be removed");
  added_parts();  // A damaged list is the answer, rather than "not found".
  const std::vector<Found> parts = identified_parts(spec.kind);
  const bool is_exact = std::ranges::any_of(parts, [&](const Found& found) { return found.part.id == id; });
  std::vector<Found> matches;
  std::vector<std::string> matching_ids;
  std::vector<std::string> removable_ids;
  for (const Found& found : parts) {
    if (found.part.removable) removable_ids.push_back(found.part.id);
    if (is_exact ? found.part.id != id : !found.part.removable || !version_matches(found.part.version, spec.version))
      continue;
    matches.push_back(found);
    matching_ids.push_back(found.part.id);
  }
  if (matches.empty()) {
    throw InputError("usage", fmt::format("{} was neither installed nor added; {}", id,
                                          removable_ids.empty() ? "`tilescope toolchains` lists what there is"
                                                                : "these were: " + join(removable_ids, ", ")));
  }
  if (matches.size() > 1) {
    throw InputError("usage", fmt::format("{} matches {}; name one in full", id, join(matching_ids, ", ")));
  }
  const Found& found = matches[0];
  if (!found.part.removable) {
    throw InputError("usage",
                     fmt::format("{} is at {} ({}), which is not Tilescope's to delete; only what you installed "
                                 "or added can be removed",
                                 id, found.part.path, found.part.origin));
  }
  if (found.stored) Staging().withdraw(*found.stored);
  if (found.added) edit_list([&](std::vector<AddedPart>& list) { std::erase(list, *found.added); });
  return found.part;
}

}  // namespace tilescope::toolchain
