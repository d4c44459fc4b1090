#include "app/jobs/scan.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "app/cli/commands.h"
#include "app/cli/diagnostics.h"
#include "app/cli/download_offer.h"
#include "app/cli/execution.h"
#include "app/cli/text_width.h"
#include "app/jobs/scan_kernel.h"
#include "core/first_error.h"
#include "core/paths.h"
#include "core/report_json.h"
#include "core/report_text.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

using jobs::ScannedBuild;
using jobs::ScannedKernel;

constexpr size_t kCauseWidth = 110;

Diagnostic error_of(const ScannedBuild& build) {
  const Diagnostic* found = first_error(build.diagnostics);
  return found == nullptr ? Diagnostic{} : *found;
}

/// A message without its cure, its guesses, its numbers and the kernel's name, so that like failures count together.
std::string gist_of(std::string message, const std::string& kernel) {
  message.resize(std::min({message.find('\n'), message.find("; "), message.find(" (with the "), message.size()}));
  if (const size_t at = message.find(" " + kernel + " "); at != std::string::npos) {
    message.replace(at + 1, kernel.size(), "this");
  }
  std::string gist;
  for (size_t i = 0; i < message.size(); ++i) {
    const bool starts_word = i > 0 && std::string_view(" [(<").find(message[i - 1]) != std::string_view::npos;
    const bool is_number = starts_word && std::isdigit(static_cast<unsigned char>(message[i])) != 0;
    gist += is_number ? 'N' : message[i];
    if (is_number) i = std::min(message.find_first_not_of("0123456789.", i), message.size()) - 1;
  }
  return gist;
}

struct Cause {
  std::string code;
  std::string message;
  int64_t kernels = 0;
};

/// The commonest first. Each kernel counts once, for its first error.
std::vector<Cause> rank_causes(const std::vector<ScannedKernel>& kernels) {
  std::map<std::pair<std::string, std::string>, int64_t> counts;
  for (const ScannedKernel& kernel : kernels) {
    if (kernel.failure() == nullptr) continue;
    const Diagnostic error = error_of(*kernel.failure());
    ++counts[{error.code, gist_of(error.message, kernel.name)}];
  }
  std::vector<Cause> causes;
  for (const auto& [key, count] : counts) causes.push_back({key.first, key.second, count});
  std::ranges::sort(causes, {},
                    [](const Cause& cause) { return std::tuple(-cause.kernels, cause.code, cause.message); });
  return causes;
}

template <class T>
void put(JsonArchive& json, std::string_view key, T value) {
  json.field(key, value);
}

template <class T, class Write>
void put_each(JsonArchive& json, std::string_view key, const std::vector<T>& items, const Write& write) {
  json.member(key, [&] { json.array(items.size(), {}, [&](size_t i) { write(items[i]); }); });
}

void write_kernel(JsonArchive& json, const ScannedKernel& kernel) {
  put(json, "file", kernel.file);
  put(json, "kernel", kernel.name);
  put(json, "line", kernel.line);
  put(json, "language", std::string(name_of(kernel.language)));
  put(json, "ok", kernel.failure() == nullptr);
  std::vector<Diagnostic> diagnostics;
  for (const ScannedBuild& build : kernel.builds) {
    for (const Diagnostic& diagnostic : build.diagnostics) {
      if (std::ranges::count(diagnostics, diagnostic) == 0) diagnostics.push_back(diagnostic);
    }
  }
  put(json, "diagnostics", diagnostics);
  put(json, "guessed", kernel.guessed);
  put(json, "builds", kernel.builds);
}

std::string json_text(jobs::Scan& scan, ExitStatus status) {
  return JsonArchive::write([&](JsonArchive& json) {
    put(json, "format", kReportFormat);
    put(json, "command", std::string("scan"));
    put(json, "exit_status", static_cast<int>(status));
    put(json, "kernel", std::optional<std::string>());
    transfer_nullable(json, "toolchain", scan.toolchain);
    transfer_nullable(json, "arch", scan.arch);
    put(json, "diagnostics", scan.diagnostics);
    put(json, "guessed", std::vector<std::string>());
    put_each(json, "kernels", scan.kernels, [&](const ScannedKernel& kernel) { write_kernel(json, kernel); });
    put_each(json, "unscanned", scan.unscanned, [&](const ScannedKernel& kernel) {
      put(json, "file", kernel.file);
      put(json, "kernel", kernel.name);
    });
    put_each(json, "causes", rank_causes(scan.kernels), [&](const Cause& cause) {
      put(json, "code", cause.code);
      put(json, "message", cause.message);
      put(json, "kernels", cause.kernels);
    });
  });
}

std::string failure_text(const ScannedKernel& kernel) {
  const ScannedBuild& build = *kernel.failure();
  Diagnostic error = error_of(build);
  error.message.resize(std::min(error.message.find('\n'), error.message.size()));
  const std::string flags = build.sets.empty() ? "" : ", with --set " + join(build.sets, " --set ");
  return fmt::format(
      "{} {} in {}{}\n  {}\n", out().paint(Style::Bad, "failed"), out().paint(Style::Bold, printable(kernel.name)),
      printable(position_text({kernel.file, kernel.line})), printable(flags), printable(diagnostic_text(error)));
}

std::string summary_text(const jobs::Scan& scan, const jobs::ScanRequest& request) {
  std::string text;
  size_t passed = 0;
  size_t guessed = 0;
  for (const ScannedKernel& kernel : scan.kernels) {
    if (kernel.failure() != nullptr) text += failure_text(kernel);
    passed += kernel.failure() == nullptr ? 1 : 0;
    guessed += kernel.guessed.empty() ? 0 : 1;
  }
  const std::string count = fmt::format("{} of {} kernels compile", passed, scan.kernels.size());
  text +=
      fmt::format("{}{} as far as {}, for {}, by {}\n", text.empty() ? "" : "\n",
                  out().paint(passed == scan.kernels.size() + scan.unscanned.size() ? Style::Good : Style::Bold, count),
                  request.build.last_stage, scan.arch, printable(scan.toolchain));
  if (!scan.unscanned.empty()) {
    text += out().paint(Style::Bad, fmt::format("{} more were not tried", scan.unscanned.size())) +
            ", as no runner was left\n";
  }
  if (guessed > 0) {
    text += fmt::format("{} had {} launches{}\n", guessed, out().paint(Style::Caution, "guessed"),
                        request.flags ? ", tried also with their flags all off and all on" : "");
  }
  std::vector<std::vector<std::string>> rows;
  for (const Cause& cause : rank_causes(scan.kernels)) {
    rows.push_back(
        {std::to_string(cause.kernels), printable(cause.code), shortened(printable(cause.message), kCauseWidth)});
  }
  return rows.empty() ? text : text + "\ncauses of failure:\n" + table_text(rows);
}

jobs::Scan scan_with_progress(const jobs::ScanRequest& request) {
  size_t failures = 0;
  const auto show = [](const Progress& progress) { err().show_status(progress_text(progress)); };
  const auto count = [&](const ScannedKernel& kernel, size_t done, size_t total) {
    failures += kernel.failure() == nullptr ? 0 : 1;
    show({.phase = fmt::format("{} of {} kernels, {} failed", done, total, failures),
          .fraction = static_cast<double>(done) / static_cast<double>(total)});
  };
  show({"finding kernels"});
  return jobs::scan(request, {count, show});
}

}  // namespace

ExitStatus scan_command(const Invocation& invocation) {
  const jobs::ScanRequest request{invocation.paths, invocation.request, invocation.flags,
                                  invocation.request.timeout_seconds};
  jobs::Scan scan;
  ExitStatus status = ExitStatus::Success;
  try {
    scan = scan_with_progress(request);
    if (offer_to_copy(scan.diagnostics, invocation) && !scan.unscanned.empty() && scan.kernels.empty()) {
      scan = scan_with_progress(request);
    }
    const bool has_error = std::ranges::count(scan.diagnostics, Severity::Error, &Diagnostic::severity) > 0;
    if (has_error || std::ranges::any_of(scan.kernels, &ScannedKernel::failure)) status = ExitStatus::CheckFailed;
    if (!scan.unscanned.empty()) status = ExitStatus::MachineLacks;
    if (scan.kernels.empty() && !has_error) {
      throw InputError("no-kernel", "found no entry kernel under @triton.jit or @ct.kernel; check the paths");
    }
  } catch (const Failure& failure) {
    if (offer_to_download({failure.diagnostic()}, invocation)) return scan_command(invocation);
    scan.diagnostics.push_back(failure.diagnostic());
    status = failure.status();
  }
  err().show_status("");
  print_diagnostics({.diagnostics = scan.diagnostics});
  if (invocation.json) {
    out().write(json_text(scan, status) + '\n');
  } else if (!scan.kernels.empty()) {
    out().write(summary_text(scan, request));
  }
  return status;
}

}  // namespace tilescope::cli
