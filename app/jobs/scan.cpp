#include "app/jobs/scan.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <set>

#include "app/jobs/building/target_gpu.h"
#include "app/jobs/remote/places.h"
#include "app/jobs/remote/python_imports.h"
#include "app/jobs/remote/sent_files.h"
#include "app/jobs/remote/work_queue.h"
#include "app/jobs/scan_kernel.h"
#include "compiler/frontend/survey.h"
#include "compiler/toolchain/catalog.h"
#include "core/file.h"
#include "core/launch_file_text.h"
#include "core/parallel.h"
#include "core/target.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

namespace fs = std::filesystem;

/// Hidden folders, virtual environments and links to folders are entered only if they are named.
void add_sources(const fs::path& folder, std::set<std::string>& files, Scan& scan) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const fs::path& path = entry->path();
    std::error_code ignored;
    if (path.filename().string().starts_with('.')) continue;
    if (path.extension() == ".py" && is_file(path)) {
      files.insert(path);
    } else if (entry->is_directory(ignored) && !entry->is_symlink(ignored) && !is_file(path / "pyvenv.cfg")) {
      add_sources(path, files, scan);
    }
  }
  if (error) scan.diagnostics.push_back({Severity::Error, "file", "cannot list it: " + error.message(), {folder}});
}

std::vector<std::string> find_sources(const std::vector<std::string>& paths, Scan& scan) {
  std::set<std::string> files;
  for (const std::string& path : paths) {
    if (is_folder(path)) {
      add_sources(path, files, scan);
      continue;
    }
    if (!is_file(path)) throw InputError("file", "there is no such file or folder; check the path", {path});
    if (!path.ends_with(".py")) throw InputError("usage", "scan takes folders and .py files; use compile", {path});
    files.insert(path);
  }
  return {files.begin(), files.end()};
}

void find_kernels(const ScanRequest& request, Scan& scan) {
  const std::vector<std::string> files = find_sources(request.paths, scan);
  const int sm = request.build.arch.empty() ? target_gpu().sm.value_or(90) : parse_target(request.build.arch).sm;
  std::vector<frontend::Survey> surveys(files.size());
  for_each_piece(static_cast<int64_t>(files.size()), 1, [&](int64_t i, int64_t /*size*/) {
    try {
      surveys[i] = frontend::survey_file(files[i], sm);
    } catch (const Failure& failure) {
      Diagnostic& error = surveys[i].diagnostics.emplace_back(failure.diagnostic());
      if (error.position.file.empty()) error.position = {files[i]};
    }
  });
  std::set<std::string> helpers;
  for (frontend::Survey& survey : surveys) helpers.merge(survey.imported_helpers);
  for (size_t i = 0; i < files.size(); ++i) {
    scan.diagnostics.insert(scan.diagnostics.end(), surveys[i].diagnostics.begin(), surveys[i].diagnostics.end());
    for (const frontend::EntryKernel& kernel : surveys[i].kernels) {
      if (!kernel.launched && helpers.contains(kernel.name)) continue;
      scan.kernels.push_back({files[i], kernel.name, kernel.language, kernel.line});
    }
  }
}

/// Triton does not build cuTile's kernels, nor cuTile Triton's.
void drop_other_languages(const std::string& id, Scan& scan) {
  const std::vector<ScannedKernel> all = scan.kernels;
  for (const Language language : {Language::Triton, Language::CuTile}) {
    if (std::ranges::count(all, language, &ScannedKernel::language) == 0) continue;
    try {
      toolchain::resolve(id, language);
    } catch (const InputError& error) {
      const size_t dropped =
          std::erase_if(scan.kernels, [&](const auto& kernel) { return kernel.language == language; });
      if (scan.kernels.empty()) throw;
      scan.diagnostics.push_back(
          {Severity::Note, "kernels-skipped", fmt::format("leaving out {} of the kernels: {}", dropped, error.what())});
    }
  }
}

/// The kernels' files, their launch files, and what they import.
std::set<std::string> files_to_send(const Scan& scan) {
  std::set<std::string> files;
  for (const ScannedKernel& kernel : scan.kernels) {
    add_with_imports(kernel.file, files);
    if (const std::string launch = launch_file_beside(kernel.file); is_file(launch)) files.insert(launch);
  }
  return files;
}

class Scanner {
 public:
  Scanner(const ScanRequest& request, const ScanObserver& observer, Scan& scan)
      : request_(request), observer_(observer), scan_(scan), queue_(scan.kernels.size()) {}

  void run() {
    const std::vector<Diagnostic> losses = is_elsewhere(request_.build.device) ? run_elsewhere() : run_here();
    for (const ScannedKernel& kernel : scan_.kernels) {
      if (kernel.builds.empty()) scan_.unscanned.push_back(kernel);
    }
    std::erase_if(scan_.kernels, [](const ScannedKernel& kernel) { return kernel.builds.empty(); });
    for (const Diagnostic& loss : losses) {
      scan_.diagnostics.emplace_back(loss).severity = scan_.unscanned.empty() ? Severity::Warning : Severity::Error;
    }
    if (toolchains_.size() < 2) return;
    scan_.diagnostics.push_back({Severity::Warning, "mixed-toolchains",
                                 "the runners built with " + join({toolchains_.begin(), toolchains_.end()}, " and ") +
                                     "; give --toolchain the exact versions"});
  }

 private:
  std::vector<Diagnostic> run_here() {
    return queue_.run(std::min(allowed_cores(), scan_.kernels.size()), [&](size_t lane) {
      WarmWorker worker;
      while (const std::optional<size_t> index = queue_.take(lane)) {
        const ScanOutcome outcome = scan_kernel(order_for(*index, ""), worker);
        if (const std::optional<Diagnostic>& obstacle = outcome.obstacle) {
          throw Failure(obstacle->code == "usage" ? ExitStatus::BadInput : ExitStatus::MachineLacks, *obstacle);
        }
        record(outcome);
      }
    });
  }

  std::vector<Diagnostic> run_elsewhere() {
    if (scan_.kernels.empty()) return {};
    const JobObserver waiting{.progress = [&](const Progress& progress) {
      const std::scoped_lock lock(mutex_);
      if (done_ == 0) observer_.waiting(progress);
    }};
    const std::set<std::string> files = files_to_send(scan_);
    const Places places(request_.build.device, waiting);
    // All build for one target, whatever GPUs they have.
    build_for_ = target_text(target_gpu());
    return queue_.run(places.all().size(), [&](size_t lane) {
      Link link(places.all()[lane].runner);
      link.open(waiting, queue_.all_done());
      const auto cores = link.ask<size_t>("cores");
      feed(link, lane, cores, send_files(link, files, waiting));
    });
  }

  void feed(Link& link, size_t lane, size_t cores, const std::string& root) {
    for (size_t under_way = 0;;) {
      const std::optional<size_t> index = under_way == 0      ? queue_.take(lane)
                                          : under_way < cores ? queue_.take_if_waiting(lane)
                                                              : std::nullopt;
      if (index) {
        link.tell("scan", order_for(*index, root));
        ++under_way;
        continue;
      }
      if (under_way-- == 0) return;
      const auto outcome = link.hear<ScanOutcome>("scan");
      if (const std::optional<Diagnostic>& obstacle = outcome.obstacle) {
        if (obstacle->code == "usage") throw InputError(*obstacle);
        throw MachineError(obstacle->code, fmt::format("behind {}: {}", runner_name(link.runner()), obstacle->message));
      }
      record(outcome);
    }
  }

  ScanOrder order_for(size_t index, const std::string& root) const {
    ScanOrder order{index, request_.build, request_.flags, request_.timeout_seconds};
    order.build.file = root + scan_.kernels[index].file;
    order.build.kernel = scan_.kernels[index].name;
    order.build.device = build_for_;
    return order;
  }

  void record(const ScanOutcome& outcome) {
    const std::scoped_lock lock(mutex_);
    ScannedKernel& kernel = scan_.kernels.at(outcome.index);
    kernel.guessed = outcome.guessed;
    kernel.builds = outcome.builds;
    if (outcome.toolchain.size() > scan_.toolchain.size()) scan_.toolchain = outcome.toolchain;
    if (outcome.arch.size() > scan_.arch.size()) scan_.arch = outcome.arch;
    if (!build_for_.empty() && kernel.builds.front().ok) toolchains_.insert(outcome.toolchain);
    queue_.finish(outcome.index);
    observer_.finished(kernel, ++done_, scan_.kernels.size());
  }

  const ScanRequest& request_;
  const ScanObserver& observer_;
  Scan& scan_;
  WorkQueue queue_;
  std::string build_for_;
  std::mutex mutex_;
  size_t done_ = 0;
  std::set<std::string> toolchains_;
};

}  // namespace

const ScannedBuild* ScannedKernel::failure() const {
  const auto found = std::ranges::find(builds, false, &ScannedBuild::ok);
  return found == builds.end() ? nullptr : &*found;
}

Scan scan(const ScanRequest& request, const ScanObserver& observer) {
  Scan scan;
  find_kernels(request, scan);
  drop_other_languages(request.build.toolchain, scan);
  Scanner(request, observer, scan).run();
  return scan;
}

}  // namespace tilescope::jobs
