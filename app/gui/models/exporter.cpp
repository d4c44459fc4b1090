#include "app/gui/models/exporter.h"

#include "core/file.h"
#include "core/json_archive.h"
#include "core/process.h"

namespace tilescope::gui {
namespace {

constexpr double kPatienceSeconds = 120;

struct Outcome {
  Report report;
  ExportResult result;
};

Outcome run_export(std::vector<std::string> words, const std::string& file, const std::optional<Report>& built) {
  Outcome outcome;
  try {
    const TemporaryDirectory folder;
    words.push_back(built ? folder.write("build.json", report_to_json(*built)) : file);
    const ProcessResult ended = run_process({std::move(words)}, {}, deadline_in(kPatienceSeconds));
    if (ended.out.empty()) throw MachineError("tool-failed", "tilescope export " + ended.exit.describe());
    outcome = {report_from_json(ended.out), export_from_json(ended.out)};
  } catch (const Failure& failure) {
    outcome.report.fail(failure);
  } catch (const JsonError& error) {
    outcome.report.fail(InternalError(error.what()));
  }
  return outcome;
}

}  // namespace

Exporter::Exporter(Session& session, std::string program)
    : session_(session), program_(std::move(program)), worker_(program_, "export", WorkerClient::Start::Slow) {
  worker_.finished.connect([this](Report& built) {
    compiling_ = false;
    if (built.status != ExitStatus::Success && choice_.form != "repro") return finished(built, {});
    write(std::move(built));
  });
}

void Exporter::start(Choice choice) {
  choice_ = std::move(choice);
  request_ = session_.request(JobKind::Compile);
  if (session_.is_saved_report()) return write(std::nullopt);
  if (!session_.may_execute(request_.toolchain, session_.source())) {
    return refuse(
        untrusted("the export", session_.untrusted_folder(request_.toolchain, session_.source()).value_or("")));
  }
  // The session's own report has given its listings away, and only the tile IR tells what the kernel writes.
  request_.last_stage = "cubin";
  compiling_ = true;
  worker_.submit(request_);
}

void Exporter::cancel() {
  if (!std::exchange(compiling_, false)) return;
  worker_.stop();
  refuse(InputError("cancelled", "the export was cancelled"));
}

void Exporter::refuse(const Failure& failure) {
  Report report;
  report.fail(failure);
  finished(report, {});
}

void Exporter::write(std::optional<Report> built) {
  std::vector<std::string> words{program_, "export", "--json", "--as=" + choice_.form, "--output=" + choice_.path};
  if (!choice_.name.empty()) words.push_back("--name=" + choice_.name);
  if (choice_.fixed_sizes) words.emplace_back("--fixed-sizes");
  words.push_back("--seed=" + std::to_string(choice_.seed));
  if (choice_.force) words.emplace_back("--force");
  for (const std::string& setting : request_.sets) words.push_back("--built-with=" + setting);
  writer_.start([this, words, file = request_.file, built = share(std::move(built))](const auto& /*dropped*/) {
    return [this, outcome = share(run_export(words, file, *built))] { finished(outcome->report, outcome->result); };
  });
}

}  // namespace tilescope::gui
