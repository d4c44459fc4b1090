#include "app/gui/models/comparer.h"

#include <QTimer>
#include <algorithm>

#include "app/gui/models/settings.h"
#include "app/gui/models/toolchain_id.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

constexpr size_t kMostSourceChanges = 12;

/// Splits at each `separator` that is outside brackets and quotes, and drops empty parts.
std::vector<std::string> split_outside_brackets(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  int depth = 0;
  char quote = 0;
  for (const char c : text) {
    if (c == separator && depth == 0 && quote == 0) {
      parts.emplace_back();
      continue;
    }
    parts.back() += c;
    if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else {
      depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
    }
  }
  for (std::string& part : parts) part = std::string(trim(part));
  std::erase(parts, "");
  return parts;
}

std::string name_set_by(std::string_view setting) {
  const size_t equals = setting.find('=');
  return equals == std::string_view::npos ? "" : std::string(trim(setting.substr(0, equals)));
}

/// The toolchain, and whatever else tells a side from the others.
std::string label_of(const Side& side, const std::vector<Side>& sides, const std::vector<std::string>& own_sets) {
  const auto varies = [&](auto field) {
    return std::ranges::any_of(sides, [&](const Side& other) { return other.*field != side.*field; });
  };
  std::vector<std::string> parts;
  if (varies(&Side::file) || side.toolchain.empty()) parts.push_back(file_name_of(side.file));
  if (!side.toolchain.empty()) parts.push_back(side.toolchain);
  if (varies(&Side::arch) && !side.arch.empty()) parts.push_back(side.arch);
  if (varies(&Side::sets)) parts.insert(parts.end(), own_sets.begin(), own_sets.end());
  return join(parts, ", ");
}

Alignment::Half half_of(const Report& variant, const std::string& stage) {
  std::string title = variant.label;
  // The label has the toolchain as it was asked for, which may be only the start of its version.
  const size_t last = title.rfind(' ') + 1;
  if (last < title.size() && front_end_of(variant.toolchain).starts_with(title.substr(last))) {
    title.replace(last, std::string::npos, front_end_of(variant.toolchain));
  }
  for (const std::string& part : {front_end_of(variant.toolchain), assembler_of(variant.toolchain), variant.arch}) {
    if (title.find(part) == std::string::npos) title += " · " + part;
  }
  Alignment::Half half{.title = title, .listing = *variant.stage(stage)};
  for (const SourceText& source : variant.sources) half.texts[source.file] = source.text;
  return half;
}

PairDiff compare_pair(const Report& report, std::array<int, 2> sides, const std::atomic<bool>& dropped) {
  const Report& left = report.variants[sides[0]];
  const Report& right = report.variants[sides[1]];
  PairDiff pair{.sides = sides, .labels = {left.label, right.label}, .same_final_code = same_final_code(left, right)};
  const std::vector<std::string> stages = common_stages(left, right);
  const std::string counted = std::ranges::count(stages, "sass") > 0 ? "sass" : "ptx";
  pair.summary = summary_rows({.sides = {{0, summarize_code(left, counted)}, {1, summarize_code(right, counted)}}});
  for (const std::string& stage : stages) {
    if (dropped) return pair;
    pair.stages.push_back(std::make_shared<Alignment>(align(half_of(left, stage), half_of(right, stage))));
  }
  if (!stages.empty()) pair.source_changes = changed_source_lines(left, right, stages.back(), pair.stages.back()->diff);
  pair.source_changes.resize(std::min(pair.source_changes.size(), kMostSourceChanges));
  return pair;
}

}  // namespace

Comparer::Comparer(Session& session, const Runner& runner, const std::string& worker_program)
    : session_(session),
      runner_(runner),
      worker_(worker_program, "diff", WorkerClient::Start::Slow),
      device_worker_(worker_program, "device"),
      debounce_(std::make_unique<QTimer>()),
      sides_(2) {
  debounce_->setSingleShot(true);
  debounce_->callOnTimeout([this] { submit(); });
  session.language_changed.connect([this] { restore_sides(); });
  session.revised.connect([this](int delay_ms) { compile_after(2 * delay_ms); });
  session.toolchain_changed.connect([this] {
    if (request().diff.sides != built_sides_) {
      cancel_run();
      run_report_.reset();
      run_changed();
      compile_after(0);
    }
    sides_changed();
  });
  session.trust_changed.connect([this] {
    if (behind_) compile_after(0);
  });
  for (WorkerClient* worker : {&worker_, &device_worker_}) {
    worker->noticed.connect([this](const std::string& text) { session_.noticed(text); });
    worker->progressed.connect([this](const Progress& progress) {
      phase_ = progress.phase;
      state_changed();
    });
  }
  worker_.finished.connect([this](Report& report) {
    if (compiling_ && !behind_) take_report(std::make_shared<const Report>(std::move(report)));
  });
  device_worker_.finished.connect([this](Report& report) { finish_run(std::move(report)); });
}

Comparer::~Comparer() = default;

void Comparer::choose_sides(std::vector<Side> sides) {
  for (const Side& side : sides) {
    if (!session_.may_execute(toolchain_of(side), source_of(side))) break;
  }
  if (std::ranges::all_of(sides, [](const Side& side) { return side.file.empty() && side.sets.empty(); })) {
    std::vector<std::string> fields;
    for (const Side& side : sides) fields.insert(fields.end(), {side.toolchain, side.arch});
    remember(session_.setting_key("sides"), fields);
  }
  set_sides(std::move(sides));
}

void Comparer::set_sides(std::vector<Side> sides) {
  sides.resize(std::max<size_t>(sides.size(), 2));
  if (sides == sides_) return;
  sides_ = std::move(sides);
  forget_results();
  sides_changed();
  compile_after(0);
}

void Comparer::restore_sides() {
  if (is_saved()) return;
  const std::vector<std::string> fields = remembered(session_.setting_key("sides"));
  sides_.clear();
  for (size_t i = 0; i + 1 < fields.size() && !session_.is_saved_report(); i += 2) {
    sides_.push_back({.toolchain = fields[i], .arch = fields[i + 1]});
  }
  sides_.resize(std::max<size_t>(sides_.size(), 2));
  forget_results();
  sides_changed();
}

void Comparer::forget_results() {
  cancel_run();
  aligner_.drop();
  chosen_pair_.reset();
  report_.reset();
  pair_.reset();
  run_report_.reset();
  stale_ = compiling_ = false;
  behind_ = true;
  report_changed();
  pair_changed();
  run_changed();
}

bool Comparer::is_saved() const {
  return session_.saved_report() != nullptr && !session_.saved_report()->variants.empty();
}

KernelSource Comparer::source_of(const Side& side) const {
  return side.file.empty() ? session_.source() : kernel_source_of(side.file, session_.texts());
}

std::string Comparer::toolchain_of(const Side& side) const {
  if ((side.file.empty() ? session_.file() : side.file).ends_with(".json")) return {};
  const Language language = source_of(side).language;
  const bool follows = side.toolchain.empty() && language == session_.source().language;
  return completed(follows ? session_.choices().toolchain : side.toolchain, language);
}

void Comparer::set_active(bool active) {
  if (std::exchange(active_, active) == active) return;
  if (active && behind_) compile_after(0);
}

const Side* Comparer::untrusted_side() const {
  if (!active_ || !behind_ || compiling_ || is_saved()) return nullptr;
  const auto found = std::ranges::find_if(
      sides_, [this](const Side& side) { return !!session_.untrusted_folder(toolchain_of(side), source_of(side)); });
  return found != sides_.end() ? &*found : nullptr;
}

void Comparer::compile_after(int delay_ms) {
  if (is_saved()) {
    behind_ = false;
    run_revision_ = session_.revision();
    const std::shared_ptr<const Report>& saved = session_.saved_report();
    run_report_ = saved->comparison && saved->comparison->run ? saved : nullptr;
    take_report(saved);
    sides_changed();
    return run_changed();
  }
  behind_ = true;
  compiling_ = (active_ || run_state_ == RunState::Compiling) && !session_.file().empty();
  phase_.clear();
  compiling_ ? debounce_->start(delay_ms) : debounce_->stop();
  state_changed();
  if (run_report_ != nullptr) run_changed();
}

// A saved report takes no settings, so each side is given all of its own and the request holds none.
JobRequest Comparer::request() const {
  JobRequest job = session_.request(JobKind::Diff);
  for (Side side : sides_) {
    side.toolchain = toolchain_of(side);
    if (side.file.empty()) side.file = job.file;
    if (side.toolchain.empty()) {
      side = {.file = side.file};
    } else {
      if (side.arch.empty()) side.arch = job.arch;
      side.sets.insert(side.sets.begin(), job.sets.begin(), job.sets.end());
    }
    job.diff.sides.push_back(std::move(side));
  }
  std::vector<Side>& sides = job.diff.sides;
  for (size_t i = 0; i < sides.size(); ++i) {
    sides[i].label = std::to_string(i + 1) + ": " + label_of(sides[i], sides, sides_[i].sets);
  }
  job.toolchain.clear();
  job.arch.clear();
  job.sets.clear();
  return job;
}

void Comparer::submit() {
  const auto is_allowed = [this](const Side& side) {
    return !session_.untrusted_folder(toolchain_of(side), source_of(side));
  };
  const bool all_alike = std::ranges::count(sides_, Side()) == std::ssize(sides_);
  if (is_saved() || all_alike || !std::ranges::all_of(sides_, is_allowed)) {
    compiling_ = false;
    stale_ = pair_ != nullptr && !is_saved();
    if (run_state_ == RunState::Compiling) cancel_run();
    return state_changed();
  }
  JobRequest job = request();
  built_sides_ = job.diff.sides;
  behind_ = false;
  worker_.submit(std::move(job));
}

void Comparer::take_report(std::shared_ptr<const Report> report) {
  report_ = std::move(report);
  compiling_ = false;
  align_pair();
  report_changed();
  state_changed();
  if (run_state_ == RunState::Compiling) submit_run();
}

void Comparer::choose_pair(int left, int right) {
  chosen_pair_ = {left, right};
  align_pair();
  state_changed();
}

void Comparer::align_pair() {
  if (report_ == nullptr) return;
  std::vector<int> built;
  for (int i = 0; i < std::ssize(report_->variants); ++i) {
    if (was_built(report_->variants[i])) built.push_back(i);
  }
  const std::array<int, 2> sides =
      chosen_pair_.value_or(built.size() >= 2 ? std::array{built[0], built[1]} : std::array{0, 1});
  if (std::ranges::count(built, sides[0]) == 0 || std::ranges::count(built, sides[1]) == 0) {
    aligner_.drop();
    stale_ = pair_ != nullptr;
    return;
  }
  aligner_.start([this, report = report_, sides](const std::atomic<bool>& dropped) -> Background::Delivery {
    return [this, pair = std::make_shared<const PairDiff>(compare_pair(*report, sides, dropped))] {
      pair_ = pair;
      stale_ = false;
      pair_changed();
      state_changed();
    };
  });
}

void Comparer::run() {
  if (running() || is_saved() || session_.file().empty()) return;
  for (const Side& side : std::vector(sides_)) {
    if (!session_.may_execute(toolchain_of(side), source_of(side))) return;
  }
  run_state_ = RunState::Compiling;
  run_report_.reset();
  // The references that a run would execute are known only from a compile of the files as they are now.
  compile_after(0);
  run_changed();
}

void Comparer::cancel_run() {
  if (!running()) return;
  if (run_state_ == RunState::Running) device_worker_.stop();
  run_state_ = RunState::Idle;
  run_changed();
  state_changed();
}

void Comparer::cancel_compile() {
  if (!std::exchange(compiling_, false)) return;
  debounce_->stop();
  worker_.stop();
  behind_ = true;
  stale_ = pair_ != nullptr;
  cancel_run();
  state_changed();
}

void Comparer::submit_run() {
  // Made before any question, so that what runs is what was asked about.
  JobRequest job = request();
  job.diff.run = true;
  runner_.add_run_options(job);
  run_revision_ = session_.revision();
  const std::shared_ptr<const Report> compiled = report_;
  if (std::ranges::count_if(compiled->variants, was_built) < 2) {
    Report failure;
    failure.fail(InputError("usage", "a run needs two sides that compile"));
    return finish_run(std::move(failure));
  }
  run_state_ = RunState::Asking;
  for (const Report& variant : compiled->variants) {
    const bool allowed = !variant.launch || session_.may_execute(*variant.launch);
    if (run_state_ != RunState::Asking) return;
    if (allowed) continue;
    Report refusal;
    refusal.fail(untrusted("the run", session_.untrusted_folder(*variant.launch).value_or("its folder")));
    return finish_run(std::move(refusal));
  }
  run_state_ = RunState::Running;
  device_worker_.submit(std::move(job));
  state_changed();
}

void Comparer::finish_run(Report report) {
  run_state_ = RunState::Idle;
  for (Report& variant : report.variants) variant.stages.clear();
  run_report_ = std::make_shared<const Report>(std::move(report));
  run_changed();
  state_changed();
}

std::string settings_text(const std::vector<std::string>& sets) { return join(sets, "; "); }

std::vector<std::string> parse_settings(const std::string& text) {
  std::vector<std::string> sets = split_outside_brackets(text, ';');
  for (const std::string& setting : sets) {
    if (name_set_by(setting).empty()) {
      throw InputError("usage", "Write settings as NAME=EXPR, with semicolons between them: BLOCK=64; num_warps=8.");
    }
  }
  return sets;
}

std::vector<Side> varied_sides(const Side& model, const std::string& variation) {
  const std::string name = name_set_by(variation);
  const std::vector<std::string> values = split_outside_brackets(variation.substr(variation.find('=') + 1), ',');
  if (name.empty() || values.size() < 2) {
    throw InputError("usage", "Give a name and two or more values, such as num_warps=4,8.");
  }
  std::vector<Side> sides(values.size(), model);
  for (size_t i = 0; i < sides.size(); ++i) {
    std::erase_if(sides[i].sets, [&](const std::string& setting) { return name_set_by(setting) == name; });
    sides[i].sets.push_back(name + "=" + values[i]);
  }
  return sides;
}

}  // namespace tilescope::gui
