#include "app/gui/models/session.h"

#include <QTimer>
#include <algorithm>

#include "app/gui/models/settings.h"
#include "app/gui/models/toolchain_id.h"
#include "app/gui/models/trust.h"
#include "core/file.h"

namespace tilescope::gui {
namespace {

/// Polling works on network drives too, and outlasts editors that save by renaming.
constexpr int kDiskPollMs = 500;
/// How many toolchains stay warm after their last use. Each may hold a Python with a compiler in it.
constexpr int kSpareWorkers = 3;

}  // namespace

Session::Session(std::string worker_program)
    : worker_program_(std::move(worker_program)),
      main_(&builds_.emplace_back(*this, worker_program_, "embedded", false)),
      disk_poll_(std::make_unique<QTimer>()) {
  disk_poll_->callOnTimeout([this] { follow_disk(); });
  disk_poll_->start(kDiskPollMs);
}

Session::~Session() = default;

void Session::take_file(const std::string& file, Choices choices) {
  file_ = file;
  dismissed_.clear();
  source_ = kernel_source_of(file_, texts());
  saved_report_.reset();
  reader_.drop();
  choices_ = std::move(choices);
  if (const auto last = remembered(setting_key("toolchain")); choices_.toolchain.empty() && !last.empty()) {
    choices_.toolchain = last.front();
  }
  if (is_saved_report()) choices_.toolchain.clear();
  users_.clear();
  ++revision_;
  for (Build& each : builds_) {
    each.abandon();
    each.report_ = {};
    each.untrusted_folder_.reset();
    each.drop_results();
  }
  main_ = &find_build({}, false);
  main_->compiling_ = !file_.empty();
  opened();
  language_changed();
  toolchain_changed();
  rest_unused_builds();
  compile_now();
}

std::string Session::setting_key(const std::string& name) const {
  return std::string(name_of(source_.language)) + "/" + name;
}

void Session::choose(Choices choices) {
  if (choices == choices_) return;
  const bool other_kernel = choices.kernel != choices_.kernel;
  choices_.toolchain = choices.toolchain;
  if (choices == choices_) return switch_builds();
  choices_ = std::move(choices);
  changed(0);
  if (!other_kernel) return;
  for (Build& each : builds_) each.drop_results();
}

void Session::choose_toolchain(const std::string& id) {
  remember(setting_key("toolchain"), {id});
  choices_.toolchain = id;
  switch_builds();
}

JobRequest Session::request(JobKind kind) const {
  JobRequest job{.kind = kind,
                 .file = file_,
                 .kernel = choices_.kernel,
                 .arch = choices_.arch,
                 .toolchain = main_->toolchain(),
                 .unsaved = texts()};
  for (const auto& [name, expression] : choices_.overrides) job.sets.push_back(name + "=" + expression);
  return job;
}

void Session::compile_now() {
  if (file_.empty()) return;
  if (is_saved_report()) return read_saved_report();
  for (Build& each : builds_) {
    if (is_used(each)) each.compile_after(0);
  }
  revised(0);
  compile_started();
}

void Session::cancel_compiles() {
  reader_.drop();
  for (Build& each : builds_) {
    if (!each.compiling()) continue;
    each.debounce_->stop();
    each.worker_.stop();
    Report cancelled{.source_file = source_.file};
    cancelled.fail(InputError("cancelled", "the compile was cancelled; an edit, or F7, starts another"));
    each.take_report(cancelled);
  }
}

void Session::outdate_results() {
  if (!file_.empty() && !is_saved_report()) changed(0);
}

const Build& Session::build(const std::string& toolchain, bool with_passes) {
  return find_build(toolchain, with_passes);
}

Build& Session::find_build(const std::string& toolchain, bool with_passes) {
  const std::string id =
      is_saved_report() ? "" : completed(toolchain.empty() ? choices_.toolchain : toolchain, source_.language);
  with_passes &= !is_saved_report();
  for (Build& each : builds_) {
    if (each.toolchain() == id && each.with_passes() == with_passes) return each;
  }
  return builds_.emplace_back(*this, worker_program_, id, with_passes);
}

void Session::use(const void* user, const Build* build) {
  if (std::exchange(users_[user], build) == build) return;
  const auto used = std::ranges::find_if(builds_, [&](const Build& each) { return &each == build; });
  if (used != builds_.end()) {
    builds_.splice(builds_.begin(), builds_, used);
    const bool behind = !used->is_current() && !used->compiling();
    if (behind && !file_.empty() && !is_saved_report()) used->compile_after(0);
  }
  rest_unused_builds();
  results_changed();
}

bool Session::is_used(const Build& build) const {
  return &build == main_ || std::ranges::any_of(users_, [&](const auto& user) { return user.second == &build; });
}

std::vector<const Build*> Session::builds_in_use() const {
  std::vector<const Build*> used{main_};
  for (const Build& each : builds_) {
    if (&each != main_ && is_used(each)) used.push_back(&each);
  }
  return used;
}

void Session::rest_unused_builds() {
  int spare = 0;
  for (Build& each : builds_) {
    if (is_used(each)) continue;
    each.abandon();
    if (each.worker().process_id() != 0 && ++spare > kSpareWorkers) each.worker_.stop();
  }
}

void Session::changed(int delay_ms) {
  ++revision_;
  if (file_.empty()) return;
  if (is_saved_report()) return read_saved_report();
  // A launch file that is being typed in names no source for a while, and the panes should not change for that.
  const KernelSource named = kernel_source_of(file_, texts());
  source_.file = named.file;
  if (is_file(named.file) && named.language != source_.language) take_language(named.language);
  for (Build& each : builds_) {
    if (is_used(each)) each.compile_after(delay_ms);
  }
  if (main_ != &find_build({}, false)) switch_builds();
  revised(delay_ms);
  compile_started();
}

void Session::take_language(Language language) {
  source_.language = language;
  const std::vector<std::string> last = remembered(setting_key("toolchain"));
  choices_.toolchain = last.empty() ? "" : last.front();
  language_changed();
  switch_builds();
}

void Session::switch_builds() {
  main_ = &find_build({}, false);
  if (!main_->is_current() && !file_.empty()) main_->compile_after(0);
  toolchain_changed();
  rest_unused_builds();
  results_changed();
  if (main_->compiling()) return compile_started();
  compile_finished();
  compile_shown();
}

void Session::finish(Build& build) {
  if (&build == main_) {
    const Report& built = build.report();
    if (is_saved_report() && built.launch && built.launch->language != source_.language) {
      source_.language = built.launch->language;
      language_changed();
    }
    add_built_documents(built);
  }
  build.compiling_ = false;
  build_changed(build);
  results_changed();
  if (&build != main_) return;
  compile_finished();
  compile_shown();
}

// A worker gives back only the build of a saved report, not what running or comparing found.
void Session::read_saved_report() {
  main_->abandon();
  main_->compiling_ = true;
  main_->revision_ = revision_;
  reader_.start([this, file = file_](const auto& /*dropped*/) -> Background::Delivery {
    std::shared_ptr<const Report> saved;
    try {
      saved = std::make_shared<const Report>(report_from_json(read_file(file), file));
    } catch (const Failure&) {
      saved = nullptr;  // The worker will say what is wrong with it.
    }
    return [this, saved] { show_saved_report(saved); };
  });
  build_changed(*main_);
  compile_started();
}

void Session::show_saved_report(std::shared_ptr<const Report> saved) {
  saved_report_ = std::move(saved);
  revised(0);
  if (saved_report_ != nullptr && saved_report_->profile != nullptr) {
    // Its heat belongs to the very listings that it holds.
    Report profiled = *saved_report_;
    main_->arrived_.clear();
    return main_->take_report(profiled);
  }
  if (saved_report_ == nullptr || saved_report_->variants.empty()) return main_->submit();
  const std::vector<Report>& sides = saved_report_->variants;
  const auto built = std::ranges::find_if(sides, [](const Report& side) { return !side.stages.empty(); });
  Report first = built != sides.end() ? *built : sides.front();
  main_->arrived_.clear();
  main_->take_report(first);
}

std::optional<std::string> Session::untrusted_folder(const std::string& toolchain, const KernelSource& source) const {
  if (!executes_source(toolchain) || source.file.empty()) return {};
  if (trusted_file_ == file_ && source.file == source_.file) return {};
  const std::optional<std::string> folder = folder_needing_trust(source.file);
  return folder && allowed_folders_.contains(*folder) ? std::nullopt : folder;
}

std::optional<std::string> Session::untrusted_folder(const Launch& launch) const {
  if (trusted_file_ == file_ && launch.source == launched_report().source_file) return {};
  const std::optional<std::string> folder = folder_needing_trust(launch);
  return folder && allowed_folders_.contains(*folder) ? std::nullopt : folder;
}

bool Session::may_execute(const std::string& toolchain, const KernelSource& source) {
  const std::optional<std::string> folder = untrusted_folder(toolchain, source);
  return !folder || obtain_trust(*folder, front_end_of(toolchain) + " executes " + file_name_of(source.file) +
                                              " with your permissions, each time that it changes.");
}

bool Session::may_execute(const Launch& launch) {
  const std::optional<std::string> folder = untrusted_folder(launch);
  const ReferenceSpec& reference = launch.reference;
  const std::string code = reference.kind == ReferenceSpec::Kind::Python
                               ? reference.python_function + "() in " + file_name_of(reference.python_file)
                               : "the toolchain " + reference.toolchain;
  return !folder ||
         obtain_trust(*folder, "This launch is checked against " + code + ", which runs Python with your permissions.");
}

void Session::trust_file() {
  trusted_file_ = file_;
  resume_untrusted_builds();
}

bool Session::obtain_trust(const std::string& folder, const std::string& reason) {
  if (!ask_to_trust || !ask_to_trust(folder, reason)) return false;
  allowed_folders_.insert(folder);
  resume_untrusted_builds();
  return true;
}

void Session::resume_untrusted_builds() {
  for (Build& each : builds_) {
    if (!std::exchange(each.untrusted_folder_, std::nullopt)) continue;
    each.revision_ = 0;
    if (is_used(each)) each.compile_after(0);
  }
  trust_changed();
  if (compiling()) compile_started();
}

InputError untrusted(const std::string& what, const std::string& folder, SourcePosition position) {
  return {"untrusted",
          what + " would execute Python from " + folder + ", which is not trusted; allow it when the window asks, or " +
              "start with --trust",
          std::move(position)};
}

}  // namespace tilescope::gui
