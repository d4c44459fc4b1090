#include "compiler/toolchain/nvrtc/cuda_project.h"

#include <algorithm>
#include <set>

#include "compiler/toolchain/files/files.h"
#include "compiler/toolchain/nvrtc/standard_headers.h"
#include "compiler/toolchain/scan.h"
#include "core/paths.h"
#include "core/source_file.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

/// A library of templates has hundreds of headers. Those furthest from the source stay out of the report.
constexpr size_t kMostSources = 48;

struct Flags {
  std::vector<std::string> folders;
  std::vector<std::string> pre_includes;
  std::vector<std::string> others;
};

std::string_view flag_name(std::string_view flag) {
  flag = flag.substr(0, flag.find_first_of("= "));
  return flag.substr(std::min(flag.find_first_not_of('-'), flag.size()));
}

void check_flag(const std::string& flag, const SourcePosition& position) {
  const auto refuse_any = [&](std::initializer_list<std::string_view> names, const std::string& why) {
    if (std::ranges::count(names, flag_name(flag)) > 0) {
      throw InputError("argument", "nvrtc_flags has '" + flag + "', " + why, position);
    }
  };
  refuse_any({"arch", "gpu-architecture"}, "but the target is chosen with --arch; take it out");
  refuse_any({"time", "fdevice-time-trace", "pch", "create-pch", "pch-dir", "use-bundled-headers"},
             "which writes files; take it out");
  if (flag.ends_with("=false")) return;
  refuse_any({"dlto", "dlink-time-opt", "optix-ir", "rdc", "relocatable-device-code", "dc", "device-c"},
             "whose code needs a linker before it can be shown or run; take it out");
}

/// Makes the paths among the flags absolute, as those of a launch file are.
Flags read_flags(const Launch& launch) {
  const std::string base = folder_of(launch.file.empty() ? launch.source : launch.file);
  const std::vector<std::string>& given = launch.options.nvrtc_flags;
  Flags flags;
  for (size_t i = 0; i < given.size(); ++i) {
    const std::string& flag = given[i];
    check_flag(flag, {launch.file});
    const std::string_view name = flag.starts_with("-I") ? "I" : flag_name(flag);
    const bool is_folder = name == "I" || name == "include-path";
    if (!is_folder && name != "include" && name != "pre-include") {
      flags.others.push_back(flag);
      continue;
    }
    std::string_view path = after(flag, name);
    path.remove_prefix(std::min(path.find_first_not_of("= "), path.size()));
    if (path.empty() && i + 1 < given.size()) path = given[++i];
    const std::string absolute = absolute_path(std::string(path), base);
    if (is_folder) {
      flags.folders.push_back(absolute);
    } else {
      flags.pre_includes.push_back(is_file(absolute) ? absolute : std::string(path));
    }
  }
  return flags;
}

bool has_cuda_headers(const std::string& folder) { return is_file(folder + "/cuda_fp16.h"); }

/// The folders of the CUDA headers that belong with a library: in a toolkit or CUDA 13's wheels, or in CUDA 12's.
std::vector<std::string> headers_beside(const std::string& library) {
  const std::string root = folder_of(folder_of(library));
  if (has_cuda_headers(root + "/include")) return {root + "/include", root + "/include/cccl"};
  const std::string wheels = folder_of(root);
  if (!has_cuda_headers(wheels + "/cuda_runtime/include")) return {};
  return {wheels + "/cuda_runtime/include", wheels + "/cuda_cccl/include", wheels + "/cuda_nvcc/include"};
}

/// Those of another NVRTC, with the same major version if there is one.
std::vector<std::string> headers_elsewhere(const Part& nvrtc, std::string& owner) {
  const std::string major = nvrtc.version.substr(0, nvrtc.version.find('.') + 1);
  const std::vector<Part> parts = list_parts();
  for (const bool needs_same_major : {true, false}) {
    for (const Part& part : parts) {
      if (part.kind != PartKind::Nvrtc || (needs_same_major && !part.version.starts_with(major))) continue;
      std::vector<std::string> folders = headers_beside(part.path);
      if (folders.empty()) continue;
      owner = part.id;
      return folders;
    }
  }
  return {};
}

struct UserFiles {
  std::vector<SourceText> files;  ///< The source, then its headers, the nearest first.
  std::vector<KernelDefinition> kernels;
  bool includes_others = false;
};

UserFiles read_user_files(const BuildRequest& request, const Flags& flags) {
  UserFiles found;
  std::set<std::string> seen;
  const auto add = [&](const std::string& path) {
    if (seen.insert(path).second) found.files.push_back({path, read_source(request, path)});
  };
  std::vector<std::string> folders = flags.folders;
  std::erase_if(folders, has_cuda_headers);
  folders.push_back(folder_of(request.launch.source));
  const auto follow = [&](const Include& include, const std::string& beside) {
    for (size_t i = include.is_quoted ? 0 : 1; i <= folders.size(); ++i) {
      const std::string path = absolute_path(include.name, i == 0 ? beside : folders[i - 1]);
      if (is_file(path) || request.unsaved.contains(path)) return add(path);
    }
    found.includes_others = true;
  };
  add(request.launch.source);
  for (const std::string& name : flags.pre_includes) follow({name, true}, folders.back());
  for (const std::string& flag : flags.others) {
    const std::string_view quoted = after(flag, "=\"");
    if (quoted.ends_with('"')) follow({std::string(quoted.substr(0, quoted.size() - 1)), true}, folders.back());
  }
  for (size_t i = 0; i < found.files.size(); ++i) {
    const std::string file = found.files[i].file;
    CudaSource source = scan_cuda(found.files[i].text, file);
    std::ranges::move(source.kernels, std::back_inserter(found.kernels));
    for (const Include& include : source.includes) follow(include, folder_of(file));
  }
  return found;
}

/// A copy names its original, so that diagnostics and line information do too.
std::string with_own_name(const SourceText& source) {
  std::string text = "#line 1 \"";
  for (const char c : source.file) text += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return text + "\"\n" + source.text.substr(source.text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

void copy_files(const UserFiles& user, Flags& flags, CudaProject& project) {
  project.copies = std::make_unique<TemporaryDirectory>();
  const std::string& root = project.copies->path();
  for (const SourceText& source : user.files) write_file(root + source.file, with_own_name(source));
  std::vector<std::string> folders;
  for (const std::string& folder : flags.folders) folders.insert(folders.end(), {root + folder, folder});
  folders.push_back(folder_of(project.job.file));
  flags.folders = std::move(folders);
  for (std::string& file : flags.pre_includes) {
    if (is_file(root + file)) file.insert(0, root);
  }
  project.job.file.insert(0, root);
  project.job.text = with_own_name(user.files.front());
}

}  // namespace

CudaProject read_cuda_project(const BuildRequest& request, Build& build) {
  const Part& nvrtc = request.toolchain.front_end;
  Flags flags = read_flags(request.launch);
  UserFiles user = read_user_files(request, flags);
  for (const SourceText& source : user.files) {
    if (build.sources.size() < kMostSources || request.unsaved.contains(source.file)) {
      build.sources.push_back(source);
    } else {
      build.dependencies.push_back(source.file);
    }
  }

  CudaProject project{.job = {nvrtc.path, request.launch.source, user.files.front().text},
                      .kernels = std::move(user.kernels)};
  NvrtcJob& job = project.job;
  if (const size_t zero = job.text.find('\0'); zero != std::string::npos) {
    const auto line = std::count(job.text.begin(), job.text.begin() + static_cast<ptrdiff_t>(zero), '\n') + 1;
    throw InputError("syntax", "the source holds a zero byte; save it as UTF-8", {job.file, static_cast<int>(line)});
  }
  // NVRTC reads headers from the disk, and refuses a byte order mark.
  const auto differs_on_disk = [&](const SourceText& source) {
    return request.unsaved.contains(source.file) || read_file(source.file) != source.text;
  };
  if (std::any_of(user.files.begin() + 1, user.files.end(), differs_on_disk)) copy_files(user, flags, project);

  if (user.includes_others) {
    project.standard_headers = std::make_unique<TemporaryDirectory>();
    write_standard_headers(flags.folders.emplace_back(project.standard_headers->path()));
  }

  job.options = std::move(flags.others);
  for (const std::string& folder : flags.folders) job.options.push_back("--include-path=" + folder);
  for (const std::string& file : flags.pre_includes) job.options.push_back("--pre-include=" + file);
  job.other_headers = headers_beside(nvrtc.path);
  if (job.other_headers.empty() && user.includes_others && std::ranges::none_of(flags.folders, has_cuda_headers)) {
    job.header_folder = paths::cache_folder() + "/nvrtc-headers/" + nvrtc.version;
    job.other_headers = headers_elsewhere(nvrtc, project.borrowed_headers);
  }
  build.dependencies.push_back(nvrtc.path);
  if (!job.other_headers.empty()) build.dependencies.push_back(job.other_headers.front() + "/cuda_fp16.h");
  return project;
}

}  // namespace tilescope::toolchain
