#include "compiler/toolchain/environments.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "compiler/toolchain/disk.h"
#include "compiler/toolchain/scan.h"
#include "compiler/toolchain/version.h"
#include "core/file.h"
#include "core/paths.h"
#include "core/process.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

std::string home_folder() { return paths::environment("HOME").value_or("/nonexistent"); }

/// The value in a line "key = value" or "key: value", without quotes.
std::string setting(std::string_view text, std::string_view key) {
  for (const std::string_view line : split_lines(text)) {
    const size_t split = line.find_first_of("=:");
    if (split == std::string_view::npos || trim(line.substr(0, split)) != key) continue;
    std::string_view value = trim(line.substr(split + 1));
    if (value.starts_with('"') || value.starts_with('\'')) value = value.substr(1, value.find(value[0], 1) - 1);
    return std::string(value);
  }
  return {};
}

/// pyenv, asdf and mise put a stand-in into PATH. Gives "" if it stands for no Python.
std::string behind_shim(const std::string& python) {
  constexpr double kShimSeconds = 20;
  if (file_name_of(folder_of(python)) != "shims" && head_of(python, 2) != "#!") return python;
  static std::mutex mutex;
  static std::map<std::string, std::string> known;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = known.try_emplace(python);
  if (!is_new) return entry->second;
  try {
    const ProcessResult result =
        run_process({{python, "-I", "-S", "-c", "import sys; print(sys.executable)"}}, {}, deadline_in(kShimSeconds));
    if (result.succeeded() && is_file(last_lines(result.out, 1))) entry->second = last_lines(result.out, 1);
  } catch (const MachineError&) {
    return {};
  }
  return entry->second;
}

/// "python3.11", the name of the interpreter's folder under lib.
std::string library_name(const std::string& python, const std::string& prefix) {
  std::string name = file_name_of(real_path(python));
  if (name.starts_with("python3.") && is_folder(prefix + "/lib/" + name)) return name;
  const std::vector<std::string> libraries = names_in(prefix + "/lib", "python3.");
  return libraries.empty() ? name : libraries.back();
}

void add_site_folder(const std::string& folder, std::vector<std::string>& folders) {
  const auto is_new = [&](const std::string& path) {
    return is_folder(path) && std::ranges::count(folders, real_path(path), real_path) == 0;
  };
  if (!is_new(folder)) return;
  folders.push_back(folder);
  for (const std::string& name : names_in(folder)) {
    if (!name.ends_with(".pth")) continue;
    const std::string text = head_of(folder + "/" + name);
    for (const std::string_view line : split_lines(text)) {
      if (trim(line).empty() || line.starts_with('#') || line.starts_with("import")) continue;
      const std::string added = absolute_path(std::string(trim(line)), folder);
      if (is_new(added)) folders.push_back(added);
    }
  }
}

void add_prefix_folders(const std::string& prefix, const std::string& library, std::vector<std::string>& folders) {
  // Distributions keep what pip installs apart from their own packages, and Debian has its own name for both.
  for (const std::string& root : {prefix + "/local", prefix}) {
    if (root != prefix && prefix != "/usr") continue;
    for (const char* lib : {"/lib/", "/lib64/"}) add_site_folder(root + lib + library + "/site-packages", folders);
    add_site_folder(root + "/lib/" + library + "/dist-packages", folders);
  }
  add_site_folder(prefix + "/lib/python3/dist-packages", folders);
}

bool is_ours(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && status.st_uid == geteuid();
}

std::vector<std::string> conda_prefixes() {
  std::vector<std::string> prefixes;
  const std::string text = head_of(home_folder() + "/.conda/environments.txt");
  for (const std::string_view line : split_lines(text)) {
    if (line.starts_with('/')) prefixes.emplace_back(trim(line));
  }
  return prefixes;
}

struct Metadata {
  std::string version;
  int64_t modified_ns = 0;
};

/// Two distributions of one package overwrite each other's files, so the one installed last counts.
std::optional<Metadata> newest_metadata(const std::string& folder, const std::vector<std::string_view>& names) {
  std::optional<Metadata> newest;
  for (const std::string& entry : names_in(folder)) {
    if (!entry.ends_with(".dist-info") && !entry.ends_with(".egg-info")) continue;
    if (std::ranges::count(names, entry.substr(0, entry.find_first_of("-."))) == 0) continue;
    const std::string file = folder + "/" + entry + (entry.ends_with(".egg-info") ? "/PKG-INFO" : "/METADATA");
    const Metadata found{setting(head_of(file, 4096), "Version"), stamp_of(file).value_or(FileStamp{}).modified_ns};
    if (Version::parse(found.version) && (!newest || found.modified_ns > newest->modified_ns)) newest = found;
  }
  return newest;
}

/// An editable install may map the package to its checkout in a generated module.
std::string mapped_folder(const std::string& folder, std::string_view module) {
  for (const std::string& name : names_in(folder, "__editable___")) {
    const std::string text = head_of(folder + "/" + name);
    const std::string_view rest = after(after(text, "MAPPING"), fmt::format("'{}': '", module));
    if (!rest.empty()) return std::string(rest.substr(0, rest.find('\'')));
  }
  return {};
}

std::string problem_of(const Part& part) {
  const bool is_triton = part.kind == PartKind::Triton;
  if (!is_file(part.path + "/__init__.py")) return fmt::format("{} is gone; install the package again", part.path);
  if (!paths::is_program(part.python)) {
    return fmt::format("its Python, {}, is gone; make the environment again", part.python);
  }
  if (part.version != "unknown" && compare_versions(part.version, is_triton ? "3.0.0.dev0" : "1.3.0.dev0") < 0) {
    return fmt::format("Tilescope drives {} and newer; run `tilescope toolchains install {}`",
                       is_triton ? "Triton 3.0" : "cuTile 1.3", name_of(part.kind));
  }
  if (is_triton ? names_in(part.path + "/_C", "libtriton").empty() : names_in(part.path, "_cext").empty()) {
    return fmt::format("{} lacks its compiled library; build the package, or install it again", part.path);
  }
  return {};
}

std::string& opened_file() {
  static std::string path;
  return path;
}

}  // namespace

void set_opened_file(const std::string& path) { opened_file() = path; }

Environment environment_at(const std::string& path, const std::string& origin) {
  Environment environment{.origin = origin};
  if (is_folder(path)) {
    environment.prefix = path;
    environment.python = path + (is_file(path + "/bin/python") ? "/bin/python" : "/bin/python3");
  } else {
    const std::string behind = behind_shim(path);
    environment.python = behind.empty() ? path : behind;
    environment.prefix = folder_of(folder_of(environment.python));
    if (!is_file(environment.prefix + "/pyvenv.cfg")) {
      environment.prefix = folder_of(folder_of(real_path(environment.python)));
    }
  }
  const std::string library = library_name(environment.python, environment.prefix);
  std::string base = environment.prefix;
  if (const std::string settings = head_of(base + "/pyvenv.cfg"); !settings.empty()) {
    add_prefix_folders(base, library, environment.folders);
    if (setting(settings, "include-system-site-packages") != "true") return environment;
    base = folder_of(setting(settings, "home"));
  }
  if (!paths::environment("PYTHONNOUSERSITE")) {
    const std::string user = paths::environment("PYTHONUSERBASE").value_or(home_folder() + "/.local");
    add_site_folder(user + "/lib/" + library + "/site-packages", environment.folders);
  }
  add_prefix_folders(base, library, environment.folders);
  return environment;
}

std::vector<Environment> find_environments() {
  std::vector<Environment> environments;
  const auto add = [&](const std::string& path, const std::string& origin, bool is_bystander = false) {
    if (!stamp_of(path)) return;
    Environment found = environment_at(path, origin);
    found.is_bystander = is_bystander;
    const auto is_same = [&](const Environment& other) { return real_path(other.prefix) == real_path(found.prefix); };
    if (std::ranges::none_of(environments, is_same)) environments.push_back(std::move(found));
  };
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const auto prefix = paths::environment(variable)) add(real_path(*prefix), variable);
  }
  if (const auto python = paths::find_program("python3")) add(*python, "PATH");
  if (!environments.empty()) {
    // Listed as an environment of its own, since what it hides can still be used without it.
    Environment overlay{environments[0].python, {}, "PYTHONPATH", folders_in_variable("PYTHONPATH")};
    overlay.is_bystander = true;
    if (!overlay.folders.empty()) environments.push_back(std::move(overlay));
  }
  for (const std::string& prefix : conda_prefixes()) add(prefix, "conda");
  // The working folder comes first, so that an id which `toolchains` lists there means the same for any file.
  for (const std::string& start : {real_path("."), opened_file().empty() ? "" : real_path(folder_of(opened_file()))}) {
    for (std::string folder = start; folder.size() > 1; folder = folder_of(folder)) {
      for (const char* name : {"/.venv", "/venv"}) {
        if (is_ours(folder + name) && is_file(folder + name + "/pyvenv.cfg")) add(folder + name, "project", true);
      }
    }
  }
  return environments;
}

std::vector<Interpreter> find_interpreters() {
  std::vector<Interpreter> interpreters;
  const auto add = [&](const std::string& python) {
    const std::string path = real_path(python);
    const std::string prefix = folder_of(folder_of(path));
    const std::string library = library_name(path, prefix);
    const std::optional<int> minor = number_after(library, "python3.");
    // A build without the interpreter lock, "python3.13t", takes other wheels than its number suggests.
    if (!minor || library.ends_with('t') || !paths::is_program(path) || is_file(prefix + "/pyvenv.cfg")) return;
    if (std::ranges::count(interpreters, *minor, &Interpreter::minor) == 0) interpreters.push_back({path, *minor});
  };
  const auto add_from = [&](const std::string& folder) {
    std::vector<std::string> names = names_in(folder, "python3.");
    std::ranges::reverse(names);
    for (const std::string& name : names) {
      if (name.find_first_not_of("0123456789", name.find('.') + 1) == std::string::npos) add(folder + "/" + name);
    }
  };
  if (const auto python = paths::find_program("python3")) add(behind_shim(*python));
  for (const std::string& folder : folders_in_variable("PATH")) {
    if (file_name_of(folder) != "shims") add_from(folder);
  }
  const std::string pyenv = paths::environment("PYENV_ROOT").value_or(home_folder() + "/.pyenv") + "/versions";
  const std::string uv =
      paths::environment("UV_PYTHON_INSTALL_DIR").value_or(home_folder() + "/.local/share/uv/python");
  for (const std::string& root : {pyenv, uv}) {
    std::vector<std::string> names = names_in(root);
    std::ranges::reverse(names);
    for (const std::string& name : names) add_from(root + "/" + name + "/bin");
  }
  for (const std::string& prefix : conda_prefixes()) add(prefix + "/bin/python3");
  return interpreters;
}

std::optional<Part> find_package(const Environment& environment, PartKind kind) {
  const bool is_triton = kind == PartKind::Triton;
  const std::string subfolder = is_triton ? "/triton" : "/cuda/tile";
  const std::vector<std::string_view> names =
      is_triton ? std::vector<std::string_view>{"triton", "pytorch_triton", "triton_nightly"}
                : std::vector<std::string_view>{"cuda_tile"};
  Part part{.kind = kind, .python = environment.python, .origin = environment.origin};
  std::optional<Metadata> metadata;
  for (const std::string& folder : environment.folders) {
    const bool is_here = is_file(folder + subfolder + "/__init__.py");
    if (const auto here = newest_metadata(folder, names); here && (is_here || !metadata)) {
      metadata = here;
      part.path = folder + subfolder;
    }
    const std::string path = is_here ? folder + subfolder : mapped_folder(folder, is_triton ? "triton" : "cuda.tile");
    if (path.empty()) continue;
    part.path = path;
    if (environment.prefix.empty()) part.python_path = folder;
    break;
  }
  if (part.path.empty()) return std::nullopt;
  part.version = metadata ? metadata->version : setting(head_of(part.path + "/__init__.py"), "__version__");
  if (!Version::parse(part.version)) part.version = "unknown";
  part.problem = problem_of(part);
  return part;
}

std::optional<std::string> distribution_version(const std::string& folder, std::string_view name) {
  const std::optional<Metadata> metadata = newest_metadata(folder, {name});
  return metadata ? std::optional(metadata->version) : std::nullopt;
}

}  // namespace tilescope::toolchain
