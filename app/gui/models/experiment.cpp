#include "app/gui/models/experiment.h"

#include <fmt/core.h>

#include <QTimer>
#include <algorithm>

#include "app/gui/models/ptx_launch.h"
#include "app/gui/models/toolchain_id.h"
#include "core/file.h"
#include "core/launch_file_text.h"
#include "core/place.h"

namespace tilescope::gui {
namespace {

constexpr int kDebounceMs = 300;

std::string ptx_text(const Report& build) {
  std::string text;
  for (const ListingLine& line : build.stage("ptx")->lines) text.append(line.text) += '\n';
  return text;
}

Listing stage_among(const std::vector<Listing>& stages, const std::string& name) {
  const auto found = std::ranges::find(stages, name, &Listing::name);
  return found != stages.end() ? *found : Listing{name};
}

bool is_assembled(const std::optional<Report>& report) {
  return report && report->binary && first_error(*report) == nullptr;
}

/// The build with other machine code. It keeps its source, which is the reference if the launch names no other.
Report with_code(Report build, std::string cubin, const std::vector<Listing>& stages) {
  build.binary->cubin = std::move(cubin);
  build.toolchain = "the experiment's PTX";
  std::erase_if(build.stages, [](const Listing& stage) { return stage.name != "tile"; });
  build.stages.insert(build.stages.end(), stages.begin(), stages.end());
  return build;
}

/// The name beside the PTX, or a numbered one if another text has that.
std::string place_for_launch(const Report& build, const std::string& ptx_path) {
  const std::string stem = ptx_path.substr(0, ptx_path.size() - std::string_view(".ptx").size());
  for (int number = 1;; ++number) {
    std::string path = number == 1 ? stem + ".toml" : fmt::format("{}-{}.toml", stem, number);
    if (!is_name_taken(path) || (is_file(path) && read_file(path) == whole_launch_text(build, ptx_path, path)))
      return path;
  }
}

}  // namespace

Experiment::Experiment(Session& session, Runner& runner, const std::string& worker_program)
    : session_(session),
      runner_(runner),
      debounce_(std::make_unique<QTimer>()),
      assembler_(worker_program, "experiment"),
      device_(worker_program, "experiment's device") {
  debounce_->setSingleShot(true);
  debounce_->callOnTimeout([this] {
    keep_edits();
    assemble();
  });
  session.opened.connect([this] {
    if (session_.file() == file_) return;
    keep_edits();
    take({}, {});
    file_.clear();
    fetch_if_due();
  });
  runner.devices_changed.connect([this] {
    time_before_us_.reset();
    changed();
  });
  assembler_.finished.connect([this](Report& report) {
    if (std::exchange(awaited_, false)) take_assembly(report);
  });
  device_.progressed.connect([this](const Progress& progress) {
    phase_ = (run_state_ == RunState::Unedited ? "the unedited PTX: " : "") + progress.phase;
    changed();
  });
  device_.finished.connect([this](Report& report) { take_run(report); });
  for (WorkerClient* worker : {&assembler_, &device_}) {
    worker->noticed.connect([this](const std::string& text) { session_.noticed(text); });
  }
  store_.failed.connect(
      [this](const std::string& why) { session_.noticed("The experiment could not be kept: " + why); });
}

Experiment::~Experiment() { keep_edits(); }

void Experiment::set_active(bool active) {
  active_ = active;
  fetch_if_due();
}

void Experiment::fetch_if_due() {
  if (!active_ || !file_.empty() || session_.file().empty()) return;
  file_ = session_.file();
  fetching_ = true;
  store_.fetch(file_, [this, number = ++fetches_](Draft draft) {
    if (number != fetches_ || !fetching_) return;
    std::string original = draft.origin != nullptr ? ptx_text(*draft.origin) : "";
    take(std::move(draft), std::move(original));
  });
}

std::string Experiment::why_cannot_start(const Build& build) const {
  if (session_.file().empty()) return "Open a kernel first.";
  if (build.compiling()) return "Compiling…";
  if (first_error(build.report()) != nullptr) return "The kernel does not compile. See Problems.";
  const bool has_ptx = build.stage("ptx") != nullptr && build.report().launch && build.report().binary;
  return has_ptx ? "" : "This build has no PTX that was assembled.";
}

void Experiment::start(const Build& build) {
  if (!why_cannot_start(build).empty()) return;
  discard();
  Report origin = build.report();
  origin.kind = JobKind::Compile;
  origin.run.reset();
  origin.profile.reset();
  origin.inspection.reset();
  std::erase_if(origin.diagnostics, [](const Diagnostic& each) { return each.code != "no-launch"; });
  starter_.start([this, origin = std::move(origin), tile = build.shared_stage("tile"),
                  ptx = build.shared_stage("ptx")](const std::atomic<bool>&) {
    const std::shared_ptr<Report> whole = share(origin);
    if (tile != nullptr) whole->stages.push_back(tile->listing);
    whole->stages.push_back(ptx->listing);
    return [this, whole, text = ptx_text(*whole)] { take({whole, text}, text); };
  });
  changed();
}

void Experiment::discard() {
  // Edits that have not been fetched have not been seen, so they cannot have been given up.
  if (origin_ != nullptr) store_.keep(file_, {});
  file_ = session_.file();
  take({}, {});
}

void Experiment::take(Draft draft, std::string original_text) {
  cancel();
  starter_.drop();
  aligner_.drop();
  debounce_->stop();
  fetching_ = unkept_ = assembling_ = awaited_ = false;
  origin_ = std::move(draft.origin);
  text_ = std::move(draft.text);
  original_text_ = std::move(original_text);
  saved_text_.clear();
  before_ = after_ = result_ = std::nullopt;
  stages_before_ = stages_after_ = nullptr;
  alignment_.reset();
  time_before_us_.reset();
  replaced();
  origin_ != nullptr ? assemble() : assembler_.stop();
  changed();
}

void Experiment::edit(std::string text) {
  if (origin_ == nullptr || text == text_) return;
  text_ = std::move(text);
  unkept_ = assembling_ = result_stale_ = true;
  if (before_) awaited_ = false;
  debounce_->start(kDebounceMs);
  changed();
}

void Experiment::keep_edits() {
  if (std::exchange(unkept_, false)) store_.keep(file_, edited() ? Draft{origin_, text_} : Draft());
}

std::string Experiment::save_as(const std::string& path) {
  if (!path.ends_with(".ptx")) throw InputError("usage", "the name of a PTX file must end with .ptx", {path});
  write_file(path, text_);
  saved_text_ = text_;
  const std::string saved = "Saved " + file_name_of(path);
  if (origin_->launch->args.empty()) return saved + ", with no launch file, as the kernel has none.";
  try {
    const std::string launch_path = place_for_launch(*origin_, path);
    write_file(launch_path, whole_launch_text(*origin_, path, launch_path));
    return saved + " and " + file_name_of(launch_path) + ".";
  } catch (const InputError& error) {
    if (error.diagnostic().code != "unsupported") throw;
    return saved + " alone: " + error.what() + ".";
  }
}

// The unedited PTX is assembled here too, so that nothing but the edits tells the two apart.
void Experiment::assemble() {
  if (!before_ && awaited_) return;
  const std::string ptx = before_ ? path() : folder_of(path()) + "/unedited.ptx";
  const std::string launch = folder_of(path()) + "/assembly.toml";
  assembling_ = awaited_ = true;
  assembler_.submit(
      {.file = launch,
       .arch = origin_->arch,
       .toolchain = assembler_of(origin_->toolchain),
       .unsaved = {{ptx, before_ ? text_ : original_text_}, {launch, assembly_launch_text(*origin_, ptx, launch)}}});
}

void Experiment::take_assembly(Report& report) {
  const auto stages = share(std::exchange(report.stages, {}));
  std::erase_if(report.diagnostics, [](const Diagnostic& each) { return each.code == "no-launch"; });
  if (!before_) {
    before_ = std::move(report);
    stages_before_ = stages;
    return assemble();
  }
  after_ = std::move(report);
  stages_after_ = stages;
  assembling_ = false;
  if (is_assembled(after_)) {
    aligner_.start([this, before = stages_before_, after = stages_after_](const std::atomic<bool>&) {
      return [this, aligned = share(
                        align({"Unedited", stage_among(*before, "sass")}, {"Edited", stage_among(*after, "sass")}))] {
        alignment_ = aligned;
        changed();
      };
    });
  }
  if (run_state_ == RunState::Assembling) launch(RunState::Edited);
  changed();
}

std::string Experiment::why_cannot_run() const {
  if (origin_ == nullptr) return "There is no experiment to run.";
  if (!runner_.uses_gpu()) {
    const bool has_gpu = runner_.devices().size() > 1;
    return std::string("PTX cannot be run on the CPU. ") +
           (has_gpu ? "Choose a GPU in the tool bar." : "It needs a GPU, and this machine has none that can be used.");
  }
  if (origin_->binary->block == std::array{1, 1, 1} && origin_->launch->language == Language::CuTile) {
    return "This PTX is from tileiras, and runs only as the cubin that tileiras makes.";
  }
  return "";
}

void Experiment::run() {
  if (running()) return;
  result_.reset();
  result_stale_ = false;
  if (const std::string why = why_cannot_run(); !why.empty()) return refuse_run(MachineError("no-gpu", why));
  const std::shared_ptr<const Report> asked = origin_;
  const bool allowed = session_.may_execute(*asked->launch);
  if (asked != origin_) return;
  if (!allowed) return refuse_run(untrusted("the run", session_.untrusted_folder(*asked->launch).value_or("")));
  run_request_ = {.kind = JobKind::Run, .file = folder_of(path()) + "/run.json"};
  runner_.add_run_options(run_request_);
  // With no device named, a worker that finds no GPU would interpret the source instead.
  if (!run_request_.device.starts_with("cuda")) {
    run_request_.device = places_text({{"cuda", parse_places(run_request_.device).front().runner}});
  }
  run_state_ = RunState::Assembling;
  phase_ = "assembling";
  if (!assembling_) launch(RunState::Edited);
  changed();
}

void Experiment::launch(RunState which) {
  const bool is_edited = which == RunState::Edited;
  if (!is_assembled(after_) && is_edited)
    return refuse_run(InputError("ptxas", "The PTX does not assemble, so nothing was run."));
  run_state_ = which;
  if (is_edited) result_stale_ = false;
  phase_ = "starting";
  packer_.start([this, origin = origin_, cubin = (is_edited ? after_ : before_)->binary->cubin,
                 stages = is_edited ? stages_after_ : stages_before_,
                 file = run_request_.file](const std::atomic<bool>&) -> Background::Delivery {
    try {
      write_file(file, report_to_json(with_code(*origin, cubin, *stages)));
      return [this] { device_.submit(run_request_); };
    } catch (const Failure& failure) {
      return [this, failure] { refuse_run(failure); };
    }
  });
}

void Experiment::take_run(Report& report) {
  gui::discard(std::exchange(report.stages, {}));
  const std::optional<double> time = report.run ? report.run->time_us : std::nullopt;
  if (run_state_ == RunState::Unedited) {
    time_before_us_ = time;
  } else {
    result_ = std::move(report);
    if (time && !time_before_us_ && is_assembled(before_)) {
      launch(RunState::Unedited);
      return changed();
    }
  }
  cancel();
}

void Experiment::refuse_run(const Failure& failure) {
  result_.emplace(Report{.kind = JobKind::Run}).fail(failure);
  cancel();
  changed();
}

// The worker goes too, which frees the run's tensors.
void Experiment::cancel() {
  if (std::exchange(run_state_, RunState::Idle) == RunState::Idle) return;
  packer_.drop();
  device_.stop();
  std::remove(run_request_.file.c_str());
  changed();
}

bool Experiment::busy() const { return opening() || assembling_ || aligner_.busy() || running() || store_.busy(); }

}  // namespace tilescope::gui
