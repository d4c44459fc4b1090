#include "app/jobs/toolchains.h"

#include <algorithm>

#include "compiler/toolchain/added.h"
#include "compiler/toolchain/install.h"
#include "compiler/toolchain/store.h"
#include "compiler/toolchain/version.h"

namespace tilescope::jobs {
namespace {

using toolchain::Part;

ToolchainEntry entry_of(const Part& part) {
  return {part.id, part.path, std::string(name_of(part.kind)), part.version, part.origin, part.problem, part.removable};
}

void list_available(const toolchain::PartSpec& spec, Report& report) {
  const std::vector<std::string> versions = toolchain::available_versions(spec.kind);
  const std::vector<Part> parts = toolchain::list_parts();
  for (auto version = versions.rbegin(); version != versions.rend(); ++version) {
    if (!toolchain::version_matches(*version, spec.version)) continue;
    const std::string id = toolchain::PartSpec{spec.kind, *version}.text();
    const auto here = std::ranges::find(parts, id, &Part::id);
    report.toolchains.push_back(entry_of(here != parts.end() ? *here : Part{spec.kind, id, *version}));
  }
}

void apply(const JobRequest& request, Report& report, const JobObserver& observer) {
  const ToolchainChange& change = request.change;
  const auto note = [&](const char* code, std::string message) {
    report.diagnostics.push_back({Severity::Note, code, std::move(message)});
  };
  if (change.action == "install") {
    const Part part = toolchain::install(toolchain::parse_part(change.subject), observer.progress);
    report.toolchain = part.id;
    note("toolchain-installed", part.id + " is installed");
  } else if (change.action == "add") {
    for (const Part& part : toolchain::add_parts(change.subject, change.name, request.python)) {
      if (report.toolchain.empty()) report.toolchain = part.id;
      note("toolchain-added", "added " + part.id + (part.python.empty() ? "" : ", which runs in " + part.python));
    }
  } else if (change.action == "remove") {
    observer.progress({"removing " + change.subject});
    const Part part = toolchain::remove_part(change.subject);
    note("toolchain-removed", "removed " + part.id + (part.origin == "added" ? " from the list; its files stay" : ""));
  } else if (!change.action.empty()) {
    throw InputError("usage", "unknown action '" + change.action + "'; use add, install, remove or available");
  }
}

}  // namespace

std::vector<Part> list_toolchains(Report& report) {
  std::vector<Part> parts = toolchain::list_parts();
  for (const Part& part : parts) report.toolchains.push_back(entry_of(part));
  try {
    toolchain::added_parts();
  } catch (const InputError& error) {
    report.diagnostics.push_back(error.diagnostic());
    report.diagnostics.back().severity = Severity::Warning;
  }
  return parts;
}

void toolchains(const JobRequest& request, Report& report, const JobObserver& observer) {
  toolchain::sweep_store();
  if (request.change.action == "available") {
    observer.progress({"asking the package index"});
    list_available(toolchain::parse_part(request.change.subject), report);
    return;
  }
  apply(request, report, observer);
  observer.progress({"looking for toolchains"});
  list_toolchains(report);
}

}  // namespace tilescope::jobs
