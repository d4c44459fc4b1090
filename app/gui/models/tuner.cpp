#include "app/gui/models/tuner.h"

namespace tilescope::gui {

Tuner::Tuner(Session& session, Runner& runner, const std::string& worker_program)
    : session_(session), runner_(runner), worker_(worker_program, "tune", WorkerClient::Start::Slow) {
  session.opened.connect([this] { finish({}); });
  session.revised.connect([this](int /*delay*/) { changed(); });
  session.compile_shown.connect([this] {
    if (state_ == State::Compiling && !session_.compiling()) submit();
  });
  worker_.progressed.connect([this](const Progress& progress) {
    progress_ = progress;
    changed();
  });
  worker_.drafted.connect([this](const Report& draft) { take(draft); });
  worker_.finished.connect([this](Report& report) { finish(std::move(report)); });
}

void Tuner::start(TuneOptions options) {
  if (running() || session_.file().empty()) return;
  options_ = std::move(options);
  state_ = State::Compiling;
  progress_ = {.phase = "starting"};
  take({});
  changed();
  if (!session_.compiling()) submit();
}

void Tuner::submit() {
  state_ = State::Running;
  JobRequest request = session_.request(JobKind::Tune);
  revision_ = session_.revision();
  const std::optional<Launch> launch = session_.report().launch;
  const KernelSource source = session_.source();
  Report refusal;
  if (!launch) {
    refusal.fail(InputError("usage", "the launch as written cannot be read; correct it first"));
    return finish(std::move(refusal));
  }
  std::optional<std::string> folder;
  if (!session_.may_execute(*launch)) folder = session_.untrusted_folder(*launch);
  for (const std::string& id : options_.toolchains.empty() ? std::vector{request.toolchain} : options_.toolchains) {
    if (!folder && !session_.may_execute(id, source)) folder = session_.untrusted_folder(id, source);
  }
  if (state_ != State::Running) return;  // Cancelled while a question was open.
  if (folder) {
    refusal.fail(untrusted("the search", *folder));
    return finish(std::move(refusal));
  }
  runner_.add_run_options(request);
  request.tune = std::make_shared<const TuneOptions>(options_);
  worker_.submit(std::move(request));
}

void Tuner::take(Report report) {
  report_ = std::move(report);
  if (ranking() == nullptr) ranking_ = 0;
  if (ranking() == nullptr || chosen_ >= ranking()->candidates.size()) chosen_.reset();
  results_changed();
}

void Tuner::finish(Report report) {
  take(std::move(report));
  cancel();
}

void Tuner::cancel() {
  worker_.stop();
  state_ = State::Idle;
  changed();
}

const Ranking* Tuner::ranking() const {
  return tuning() != nullptr && ranking_ < tuning()->rankings.size() ? &tuning()->rankings[ranking_] : nullptr;
}

std::optional<size_t> Tuner::candidate_index() const {
  return chosen_ || ranking() == nullptr ? chosen_ : ranking()->best;
}

const Candidate* Tuner::candidate() const {
  const std::optional<size_t> index = candidate_index();
  return index ? &ranking()->candidates[*index] : nullptr;
}

void Tuner::choose_ranking(size_t index) {
  ranking_ = index;
  chosen_.reset();
  results_changed();
}

void Tuner::choose_candidate(size_t index) {
  if (ranking() == nullptr || index >= ranking()->candidates.size()) return;
  chosen_ = index;
  candidate_chosen();
}

}  // namespace tilescope::gui
