#include "app/jobs/scan.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <mutex>
#include <set>
#include <thread>

#include "app/jobs/building/context.h"
#include "app/jobs/diff_workers.h"
#include "compiler/frontend/survey.h"
#include "compiler/toolchain/catalog.h"
#include "core/file.h"
#include "core/parallel.h"
#include "core/target.h"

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
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) {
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
  const int sm = request.build.arch.empty() ? local_gpu().sm.value_or(90) : parse_target(request.build.arch).sm;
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

/// Gives the report of the first build.
Report build_kernel(const ScanRequest& request, WarmWorker& worker, ScannedKernel& kernel) {
  const auto build = [&](std::string flags, std::vector<std::string> sets) {
    JobRequest job = request.build;
    job.file = kernel.file;
    job.kernel = kernel.name;
    job.sets = sets;
    Report report = worker.compile(job, request.timeout_seconds);
    // A launch file beside the source is for one kernel; that the others are guessed is no news.
    std::erase_if(report.diagnostics, [](const Diagnostic& note) {
      return note.code == "configs" || (note.code == "launch-ignored" && note.severity == Severity::Note);
    });
    kernel.builds.push_back(
        {std::move(flags), std::move(sets), report.status == ExitStatus::Success, report.diagnostics});
    return report;
  };
  Report first = build("guessed", {});
  for (const Guess& guess : first.guesses) kernel.guessed.push_back(guess.name);
  for (const bool on : {false, true}) {
    std::vector<std::string> sets;
    bool differs = false;
    for (const Guess& guess : first.guesses) {
      if (guess.value != "true" && guess.value != "false") continue;
      sets.push_back(guess.name + (on ? "=True" : "=False"));
      differs = differs || (guess.value == "true") != on;
    }
    if (request.flags && differs) build(on ? "on" : "off", std::move(sets));
  }
  return first;
}

/// Throws a failure that is the machine's or the command's, and so would be that of every kernel.
void check_kernel_is_to_blame(const Report& report) {
  for (const Diagnostic& error : report.diagnostics) {
    const bool is_lack = report.status == ExitStatus::MachineLacks &&
                         (error.code.starts_with("missing-") || error.code == "cannot-start");
    if (error.severity == Severity::Error && (is_lack || error.code == "usage")) throw Failure(report.status, error);
  }
}

}  // namespace

const ScannedBuild* ScannedKernel::failure() const {
  const auto found = std::ranges::find(builds, false, &ScannedBuild::ok);
  return found == builds.end() ? nullptr : &*found;
}

Scan scan(const ScanRequest& request, const std::function<void(const ScannedKernel&, size_t, size_t)>& finished) {
  Scan scan;
  find_kernels(request, scan);
  drop_other_languages(request.build.toolchain, scan);

  std::atomic<size_t> next = 0;
  std::mutex mutex;
  size_t done = 0;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      WarmWorker worker;
      for (size_t i = next++; i < scan.kernels.size(); i = next++) {
        const Report report = build_kernel(request, worker, scan.kernels[i]);
        check_kernel_is_to_blame(report);
        const std::scoped_lock lock(mutex);
        if (report.toolchain.size() > scan.toolchain.size()) scan.toolchain = report.toolchain;
        if (report.arch.size() > scan.arch.size()) scan.arch = report.arch;
        finished(scan.kernels[i], ++done, scan.kernels.size());
      }
    } catch (...) {
      const std::scoped_lock lock(mutex);
      failure = std::current_exception();
      next = scan.kernels.size();
    }
  };
  {
    std::vector<std::jthread> threads;
    while (threads.size() < std::min(allowed_cores(), scan.kernels.size())) threads.emplace_back(work);
  }
  if (failure) std::rethrow_exception(failure);
  return scan;
}

}  // namespace tilescope::jobs
