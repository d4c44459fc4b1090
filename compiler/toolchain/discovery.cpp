#include "compiler/toolchain/discovery.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/toolchain/disk.h"
#include "compiler/toolchain/environments.h"
#include "compiler/toolchain/release.h"
#include "compiler/toolchain/scan.h"
#include "compiler/toolchain/version.h"
#include "core/file.h"
#include "core/paths.h"

namespace tilescope::toolchain {
namespace {

constexpr const char* kOnlyFoldersVariable = "TILESCOPE_CUDA_PATH";

/// The last name in a path that says something, in characters that an id may have.
std::string label_of(std::string folder) {
  constexpr std::array kPlainNames{"", "bin", "lib", "lib64", ".venv", "venv", "env", "python"};
  while (folder.size() > 1 && std::ranges::count(kPlainNames, file_name_of(folder)) > 0) folder = folder_of(folder);
  std::string label = file_name_of(folder);
  for (char& c : label) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '.' && c != '_') c = '-';
  }
  return label.empty() ? "system" : label;
}

std::vector<AddedPart> readable_added_parts() {
  try {
    return added_parts();
  } catch (const InputError&) {
    return {};  // The toolchains job reports it. The other parts still work.
  }
}

/// The toolkits that wheels keep in the environment's folders.
void add_bundled_places(const Environment& environment, const std::string& origin, std::vector<Place>& places) {
  const auto add = [&](const std::string& root, const std::string& owner) {
    const std::string label = label_of(environment.prefix.empty() ? environment.folders[0] : environment.prefix);
    if (is_folder(root)) places.push_back({root + "/bin", owner, label, true, environment.is_bystander});
  };
  if (const std::optional<Part> triton = find_package(environment, PartKind::Triton)) {
    for (const char* root : {"/backends/nvidia", "/third_party/cuda"})
      add(triton->path + root, "triton@" + triton->version);
  }
  for (const std::string& folder : environment.folders) {
    for (const std::string& name : names_in(folder + "/nvidia", "cu")) add(folder + "/nvidia/" + name, origin);
    if (!is_folder(folder + "/torch")) continue;
    const std::string torch = "PyTorch " + distribution_version(folder, "torch").value_or("in " + folder);
    for (const char* root : {"/torch", "/torch/_inductor"}) add(folder + root, torch);
  }
}

Environment environment_of(const AddedPart& added) {
  if (added.path.empty()) return environment_at(added.python, "added");
  return {.python = added.python, .origin = "added", .folders = {added.path}};
}

Part binary_part(PartKind kind, const std::string& path, bool may_run) {
  std::optional<Tool> tool;
  const bool is_program = kind == PartKind::Ptxas;
  if (!is_program) {
    const std::string version(after(file_name_of(real_path(path)), ".so."));
    if (std::ranges::count(version, '.') == 2 && Version::parse(version)) tool = tool_of(path, version);
  }
  if (!tool) tool = read_release(path);
  if (!tool && is_program && may_run) tool = ask_release(path);

  Part part{.kind = kind, .version = tool ? tool->version() : "unknown", .path = path};
  const std::string cure = fmt::format("or run `tilescope toolchains install {}`", name_of(kind));
  if (!is_file(path)) {
    part.problem = fmt::format("{} does not exist; put it back, {}", path, cure);
  } else if (is_program && !paths::is_program(path)) {
    part.problem = fmt::format("{} is not executable; change its mode, {}", path, cure);
  } else if (!tool) {
    part.problem = fmt::format("{} does not say which release of {} it is; replace it, {}", path, name_of(kind), cure);
  }
  return part;
}

std::vector<std::string> nvrtc_libraries(const std::string& root) {
  std::vector<std::string> folders{root + "/lib64", root + "/lib"};
  for (const char* machine : {"x86_64", "aarch64"})
    folders.push_back(fmt::format("{}/lib/{}-linux-gnu", root, machine));
  for (const std::string& target : names_in(root + "/targets")) folders.push_back(root + "/targets/" + target + "/lib");
  std::vector<std::string> libraries;
  for (const std::string& folder : folders) {
    for (const std::string& name : names_in(folder, "libnvrtc")) {
      const std::string path = folder + "/" + name;
      if (!contains(name, ".so.") || contains(name, "builtins") || contains(name, ".alt.") || !is_file(path)) continue;
      if (std::ranges::count(libraries, real_path(path), real_path) == 0) libraries.push_back(path);
    }
  }
  return libraries;
}

std::string stored_python(const StoredPart& stored) {
  if (paths::is_program(stored.python)) return stored.python;
  for (const Interpreter& interpreter : find_interpreters()) {
    if (interpreter.minor == stored.python_minor) return interpreter.path;
  }
  return stored.python;
}

/// The program or the library that makes a part of this kind, in a folder of one of NVIDIA's wheels.
std::optional<std::string> binary_in(const std::string& root, PartKind kind) {
  std::vector<std::string> files;
  if (kind == PartKind::Nvrtc) {
    files = nvrtc_libraries(root);
  } else if (kind == PartKind::Cupti) {
    for (const std::string& name : names_in(root + "/lib", "libcupti.so.")) files.push_back(root + "/lib/" + name);
  } else {
    const std::string program = root + (kind == PartKind::Ptxas ? "/bin/ptxas" : "/bin/compute-sanitizer");
    if (paths::is_program(program)) files = {program};
  }
  return files.empty() ? std::nullopt : std::optional(files.front());
}

std::optional<Part> stored_binary(const StoredPart& stored) {
  for (const std::string& name : names_in(stored.folder + "/nvidia")) {
    if (const auto path = binary_in(stored.folder + "/nvidia/" + name, stored.kind)) return Part{.path = *path};
  }
  return std::nullopt;
}

bool is_listed(const Found& found, const std::vector<Found>& listed) {
  const std::string path = real_path(found.part.path);
  return std::ranges::any_of(listed, [&](const Found& other) {
    if (found.is_bundled && other.part.problem.empty() && other.part.version == found.part.version) return true;
    return real_path(other.part.path) == path;
  });
}

}  // namespace

std::optional<std::string> only_toolkits() { return paths::environment(kOnlyFoldersVariable); }

std::vector<Place> toolkit_places() {
  std::vector<Place> places;
  const auto add = [&](const std::vector<std::string>& folders, const char* suffix, const char* origin) {
    for (const std::string& folder : folders) places.push_back({folder + suffix, origin, label_of(folder)});
  };
  if (only_toolkits()) {
    add(folders_in_variable(kOnlyFoldersVariable), "/bin", kOnlyFoldersVariable);
    return places;
  }
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) add(folders_in_variable(variable), "/bin", variable);
  add(folders_in_variable("PATH"), "", "PATH");
  std::vector<std::string> system{"/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"};
  for (const std::string& name : names_in("/usr/local", "cuda-"))
    system.insert(system.begin() + 1, "/usr/local/" + name);
  add(system, "/bin", "system");
  add(paths::own_cuda_folders(), "/bin", "set-up");
  return places;
}

std::vector<Place> other_places() {
  std::vector<Place> places;
  for (const StoredPart& stored : stored_parts()) {
    add_bundled_places({.folders = {stored.folder}}, PartSpec{stored.kind, stored.version}.text(), places);
  }
  for (const AddedPart& added : readable_added_parts()) {
    if (is_python_package(added.kind)) {
      add_bundled_places(environment_of(added), "added Python", places);
    } else {
      places.push_back(
          {folder_of(folder_of(added.path)) + "/bin", "added toolkit", label_of(folder_of(added.path)), true});
    }
  }
  for (const Environment& environment : find_environments()) {
    add_bundled_places(environment, environment.origin, places);
    if (!is_folder(environment.prefix + "/conda-meta")) continue;
    places.push_back({environment.prefix + "/bin", environment.origin, label_of(environment.prefix), false,
                      environment.is_bystander});
  }
  return places;
}

Found examine(const StoredPart& stored) {
  const std::optional<Part> inside = is_python_package(stored.kind)
                                         ? find_package({stored_python(stored), {}, {}, {stored.folder}}, stored.kind)
                                         : stored_binary(stored);
  Found found{
      .part = inside.value_or(Part{.path = stored.folder, .problem = "files are missing from " + stored.folder}),
      .label = stored.is_own ? "installed" : "shared",
      .stored = stored};
  Part& part = found.part;
  part.kind = stored.kind;
  part.version = stored.version;
  part.origin = found.label;
  part.removable = stored.is_own;
  if (!part.problem.empty()) {
    part.problem =
        fmt::format("{}; run `tilescope toolchains install {}`", part.problem.substr(0, part.problem.find("; ")),
                    PartSpec{part.kind, part.version}.text());
  }
  return found;
}

Found examine(const AddedPart& added) {
  const std::string& where = added.path.empty() ? added.python : added.path;
  Found found{.label = label_of(is_folder(where) ? where : folder_of(where)), .added = added};
  if (is_python_package(added.kind)) {
    const std::string gone = fmt::format("{} is gone, or no longer has {}; put it back, or remove this toolchain",
                                         where, name_of(added.kind));
    found.part = find_package(environment_of(added), added.kind)
                     .value_or(Part{.kind = added.kind, .version = "unknown", .path = where, .problem = gone});
  } else {
    found.part = binary_part(added.kind, added.path, true);
  }
  found.part.origin = "added";
  found.part.removable = true;
  return found;
}

std::vector<Found> parts_in(const Place& place, PartKind kind) {
  std::vector<std::string> files;
  if (kind == PartKind::Nvrtc) {
    files = nvrtc_libraries(folder_of(place.programs));
  } else {
    files = {place.programs + "/ptxas", place.programs + "/ptxas-blackwell"};
  }
  std::vector<Found> parts;
  for (const std::string& file : files) {
    if (!is_file(file)) continue;
    parts.push_back({binary_part(kind, file, !place.is_bystander), place.label, place.is_bundled, place.is_bystander});
    parts.back().part.origin = place.origin;
  }
  return parts;
}

std::vector<Found> managed_parts(PartKind kind) {
  std::vector<Found> parts;
  for (const StoredPart& stored : stored_parts()) {
    if (stored.kind == kind) parts.push_back(examine(stored));
  }
  for (const AddedPart& added : readable_added_parts()) {
    if (added.kind == kind) parts.push_back(examine(added));
  }
  return parts;
}

std::vector<Found> all_parts(PartKind kind) {
  std::vector<Found> parts = managed_parts(kind);
  if (is_instrument(kind)) return parts;
  const auto add = [&](Found found) {
    if (!is_listed(found, parts)) parts.push_back(std::move(found));
  };
  if (is_python_package(kind)) {
    for (const Environment& environment : find_environments()) {
      const std::optional<Part> part = find_package(environment, kind);
      if (!part) continue;
      add({*part, label_of(environment.prefix.empty() ? part->python_path : environment.prefix), false,
           environment.is_bystander});
    }
    return parts;
  }
  const auto add_places = [&](const std::vector<Place>& places) {
    for (const Place& place : places) std::ranges::for_each(parts_in(place, kind), add);
  };
  add_places(toolkit_places());
  for (const char* variable : {"TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH"}) {
    const auto path = paths::environment(variable);
    if (kind != PartKind::Ptxas || !path) continue;
    Found found{binary_part(kind, absolute_path(*path), true), "triton-ptxas"};
    found.part.origin = variable;
    if (!is_file(*path)) found.part.problem = fmt::format("{} does not exist; correct or unset {}", *path, variable);
    add(std::move(found));
  }
  add_places(other_places());
  return parts;
}

}  // namespace tilescope::toolchain
