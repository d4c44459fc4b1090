#include "app/gui/models/build.h"

#include <QTimer>
#include <algorithm>

#include "app/gui/models/background.h"
#include "app/gui/models/session.h"
#include "app/gui/models/toolchain_id.h"
#include "core/first_error.h"

namespace tilescope::gui {
namespace {

bool is_embedded(const std::string& toolchain) { return toolchain.empty() || kind_of(toolchain) == "embedded"; }

}  // namespace

Build::Build(Session& session, const std::string& worker_program, std::string toolchain, bool with_passes)
    : session_(session),
      toolchain_(std::move(toolchain)),
      with_passes_(with_passes),
      worker_(worker_program, is_embedded(toolchain_) ? "compile" : toolchain_,
              is_embedded(toolchain_) ? WorkerClient::Start::Quick : WorkerClient::Start::Slow),
      debounce_(std::make_unique<QTimer>()) {
  debounce_->setSingleShot(true);
  debounce_->callOnTimeout([this] { submit(); });
  worker_.progressed.connect([this](const Progress& progress) {
    if (!awaited_) return;
    phase_ = progress.phase;
    session_.build_changed(*this);
  });
  worker_.stage_arrived.connect([this](Listing& listing) {
    if (awaited_) take_stage(std::move(listing));
  });
  worker_.finished.connect([this](Report& report) {
    if (awaited_) take_report(report);
  });
  worker_.noticed.connect([this](const std::string& text) { session_.noticed(text); });
}

Build::~Build() = default;

std::string Build::name() const {
  const std::string& exact = !assembled_report_.toolchain.empty() ? assembled_report_.toolchain : report_.toolchain;
  const std::string& id = exact.empty() ? toolchain_ : exact;
  // Such a file has been through a front end already, and not ours.
  const Language language = session_.source().language;
  if (language == Language::Cubin) return "the cubin as it is";
  if (language == Language::Ptx) return assembler_of(id).empty() ? "ptxas" : assembler_of(id);
  if (id.empty()) return "as saved";
  if (assembler_of(toolchain_).empty()) return front_end_of(id);
  return toolchain_id(front_end_of(id), assembler_of(assembler_of(id).empty() ? toolchain_ : id));
}

const StageOutput* Build::stage(const std::string& name) const { return shared_stage(name).get(); }

std::shared_ptr<const StageOutput> Build::shared_stage(const std::string& name) const {
  const auto found = stages_.find(name);
  return found != stages_.end() ? found->second : nullptr;
}

std::vector<std::string> Build::stage_names() const {
  const std::vector<std::string> made =
      stages_made(toolchain_.empty() ? report_.toolchain : toolchain_, session_.source().language);
  std::vector<std::string> names;
  for (const std::string_view name : kAllStages) {
    if (std::ranges::count(made, name) > 0 || stages_.contains(std::string(name))) names.emplace_back(name);
  }
  return names;
}

bool Build::is_current() const { return revision_ == session_.revision(); }

void Build::compile_after(int delay_ms) {
  revision_ = session_.revision();
  compiling_ = true;
  awaited_ = false;
  phase_.clear();
  // An installed toolchain cannot be interrupted, so a job begun in mid-word would hold up the one that counts.
  debounce_->start(is_embedded(toolchain_) ? delay_ms : 3 * delay_ms);
  session_.build_changed(*this);
}

void Build::submit() {
  debounce_->stop();
  arrived_.clear();
  untrusted_folder_ = session_.untrusted_folder(toolchain_, session_.source());
  if (untrusted_folder_) {
    Report refusal{.source_file = session_.source().file};
    refusal.fail(untrusted(toolchain_, *untrusted_folder_));
    return take_report(refusal);
  }
  JobRequest request = session_.request(JobKind::Compile);
  request.toolchain = toolchain_;
  request.passes = with_passes_;
  if (with_passes_) request.last_stage = "ptx";
  awaited_ = true;
  worker_.submit(std::move(request));
}

void Build::take_stage(Listing listing) {
  const std::string name = listing.name;
  arrived_.push_back(name);
  stages_[name] = share(StageOutput{std::move(listing), revision_, session_.texts()});
  session_.stage_changed(*this, name);
}

void Build::take_report(Report& report) {
  const auto stages = share(std::exchange(report.stages, {}));
  for (Listing& listing : *stages) {
    if (std::ranges::count(arrived_, listing.name) == 0) take_stage(std::move(listing));
  }
  if (!report.passes.empty()) {
    passes_ = std::make_shared<PassOutputs>(PassOutputs{std::exchange(report.passes, {}), revision_, session_.texts()});
  }
  // The two that outlast a failed compile do without what may be megabytes.
  std::vector<SourceText> sources = std::exchange(report.sources, {});
  std::optional<Binary> binary = std::exchange(report.binary, std::nullopt);
  if (report.launch) launched_report_ = report;
  if (report.resources) assembled_report_ = report;
  report_ = std::move(report);
  report_.sources = std::move(sources);
  report_.binary = std::move(binary);
  awaited_ = false;
  session_.finish(*this);
}

void Build::abandon() {
  if (compiling_) revision_ = 0;
  debounce_->stop();
  compiling_ = awaited_ = false;
}

void Build::drop_results() {
  launched_report_ = assembled_report_ = {};
  passes_.reset();
  for (const auto& dropped : std::exchange(stages_, {})) session_.stage_changed(*this, dropped.first);
}

const Diagnostic* first_error(const Report& report) { return tilescope::first_error(report.diagnostics); }

}  // namespace tilescope::gui
