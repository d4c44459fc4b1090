#include "app/jobs/tuning/search.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "app/jobs/remote/device_worker.h"
#include "app/jobs/remote/places.h"
#include "app/jobs/tuning/builds.h"
#include "app/jobs/tuning/contest.h"
#include "app/jobs/tuning/problem.h"
#include "app/jobs/tuning/records.h"
#include "core/first_error.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

using Step = TrialOptions::Step;
using Lock = std::unique_lock<std::mutex>;

constexpr auto kDraftInterval = std::chrono::milliseconds(200);
/// The reference and the timing come before the compilers, which would otherwise fill every core.
constexpr int kCompilerNiceness = 5;

/// One problem size on one model of GPU.
struct Round {
  enum class State { Open, InFinals, Over };

  Contest contest;
  PlaceFacts facts;
  JobRequest compile;  ///< Of the launch as written.
  Report sketch;
  std::vector<Report> builds;  ///< Each is written once, before the contest hears of it.
  State state = State::Open;

  bool is_on_gpu() const { return facts.gpu.has_value(); }
  ReferenceSpec::Kind reference() const { return sketch.launch->reference.kind; }
  bool has_tile_ir() const { return sketch.stage("tile") != nullptr; }
  bool can_run() const { return is_on_gpu() || (has_tile_ir() && reference() != ReferenceSpec::Kind::Toolchain); }
  /// Whether the problem can be set up while the first candidate is still being built.
  bool is_set_by_sketch() const {
    const auto is_partial = [](const NamedTensor& tensor) { return tensor.spec.partial; };
    return has_tile_ir() && (reference() == ReferenceSpec::Kind::Python || reference() == ReferenceSpec::Kind::Files) &&
           std::ranges::none_of(tensors_of(*sketch.launch), is_partial);
  }
};

[[noreturn]] void rethrow(const Report& report) {
  const Diagnostic* error = first_error(report.diagnostics);
  check(error != nullptr, "a job failed with no error");
  throw Failure(report.status, *error);
}

/// Gives up a lock until the end of the scope.
class Unlocked {
 public:
  explicit Unlocked(Lock& lock) : lock_(lock) { lock.unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { lock_.lock(); }

 private:
  Lock& lock_;
};

class Search {
 public:
  Search(const JobRequest& request, const Space& space, Report& report)
      : request_(request), options_(*request.tune), space_(space), report_(report) {}

  void run(const JobObserver& observer) {
    const Places places(request_.device, observer);
    const std::vector<Place> named = parse_places(request_.device);
    std::vector<std::jthread> threads;
    Lock lock(mutex_);
    for (const Place& place : places.all()) {
      // The tasks of an array help if they start in time, but a GPU that was named may be of another model.
      const bool is_awaited = std::ranges::count(named, place.runner, &Place::runner) > 0;
      awaited_ += is_awaited ? 1 : 0;
      ++serving_;
      threads.emplace_back([this, place, is_awaited](const std::stop_token& stop) { serve(place, is_awaited, stop); });
    }
    for (size_t i = 0; i < allowed_cores(); ++i)
      threads.emplace_back([this](const std::stop_token& stop) { compile(stop); });
    while (!changed_.wait_for(lock, kDraftInterval, [&] { return is_over(); })) {
      const Progress now = progress();
      const std::optional<Report> draft = take_results() ? std::optional(report_) : std::nullopt;
      const Unlocked unlocked(lock);
      observer.progress(now);
      if (draft) observer.draft(*draft);
    }
    conclude();
    lock.unlock();
    for (std::jthread& thread : threads) thread.request_stop();
  }

 private:
  bool are_rounds_over() const {
    return !rounds_.empty() && std::ranges::count(rounds_, Round::State::Over, &Round::state) == rounds_.size();
  }

  bool is_over() const { return serving_ == 0 || (awaited_ == 0 && are_rounds_over()); }

  Progress progress() const {
    size_t done = 0;
    size_t total = 0;
    for (const Round& round : rounds_) {
      done += round.contest.count_done();
      total += round.builds.size();
    }
    if (total == 0) return {phase_};
    return {.phase = fmt::format("{} of {} candidates{}", done, total, phase_.empty() ? "" : "; " + phase_),
            .fraction = static_cast<double>(done) / static_cast<double>(total)};
  }

  /// False if nothing has changed.
  bool take_results() {
    Tuning tuning = *report_.tuning;
    tuning.rankings.clear();
    for (const Round& round : rounds_) {
      const Ranking& ranking = round.contest.ranking;
      const auto place = std::ranges::upper_bound(tuning.rankings, ranking.device_name, {}, &Ranking::device_name);
      tuning.rankings.insert(place, ranking);
    }
    if (tuning == *report_.tuning) return false;
    report_.tuning = std::make_shared<const Tuning>(std::move(tuning));
    return true;
  }

  void note(const Diagnostic& diagnostic) {
    if (std::ranges::count(report_.diagnostics, diagnostic) == 0) report_.diagnostics.push_back(diagnostic);
  }

  void fail(const Failure& failure) {
    note(failure.diagnostic());
    report_.status = std::max(report_.status, failure.status());
  }

  /// A device that was lost is an error only if it left work undone.
  void conclude() {
    has_ended_ = true;
    take_results();
    const bool is_whole = are_rounds_over();
    for (Failure& loss : losses_) {
      if (is_whole) loss.diagnostic().severity = Severity::Warning;
      is_whole ? note(loss.diagnostic()) : fail(loss);
    }
    if (!is_whole && !rounds_.empty()) {
      note({Severity::Note, "trials-kept", "the finished trials are kept, and the same command goes on from them"});
    }
  }

  void compile(const std::stop_token& stop) {
    // On Linux this holds for the thread and its children only.
    std::ignore = nice(kCompilerNiceness);
    WarmWorker worker;
    for (Lock lock(mutex_);;) {
      Round* round = nullptr;
      std::optional<size_t> index;
      const auto take = [&] {
        for (auto each = rounds_.begin(); each != rounds_.end() && !index && !stop.stop_requested(); ++each) {
          round = &*each;
          if (round->state == Round::State::Open) index = round->contest.take_unbuilt();
        }
        return index.has_value();
      };
      if (!changed_.wait(lock, stop, take)) return;
      build_one(*round, *index, worker, lock);
      changed_.notify_all();
    }
  }

  void build_one(Round& round, size_t index, WarmWorker& worker, Lock& lock) {
    JobRequest request = round.compile;
    const Candidate wanted = round.contest.ranking.candidates[index];
    request.toolchain = toolchains()[index % toolchains().size()];
    if (!wanted.as_written) request.sets.insert(request.sets.end(), wanted.sets.begin(), wanted.sets.end());
    Report& built = round.builds[index];
    std::string code;
    {
      const Unlocked unlocked(lock);
      built = build_candidate(request, round.sketch, worker);
      built.label = index == 0 ? "the launch as written" : join(wanted.sets, " ");
      if (built.status == ExitStatus::Success) code = code_of(built, round.is_on_gpu());
    }
    Candidate& candidate = round.contest.ranking.candidates[index];
    candidate.resources = built.resources;
    if (code.empty()) {
      take_outcome(built, candidate);
    } else {
      candidate.triton_config = triton_config_of(*built.launch, space_);
      const std::string_view obstacle =
          !have_same_tensors(*round.sketch.launch, *built.launch)
              ? "its tensors differ from those of the launch as written; make them large enough for all, or use --size"
          : std::ranges::count(built.diagnostics, "no-launch", &Diagnostic::code) > 0 ? "running it needs a launch file"
          : round.can_run()                                                           ? ""
                                                                                      : "running it needs a GPU";
      if (!obstacle.empty()) {
        candidate.outcome = TrialOutcome::Unchecked;
        candidate.detail = obstacle;
        code.clear();
      }
    }
    round.contest.set_built(index, std::move(code));
  }

  std::vector<std::string> toolchains() const {
    return options_.toolchains.empty() ? std::vector{request_.toolchain} : options_.toolchains;
  }

  void open_round(const PlaceFacts& facts, const Settings& size) {
    JobRequest compile = request_;
    compile.kind = JobKind::Compile;
    compile.last_stage = "cubin";
    compile.tune.reset();
    compile.device = facts.build_for;
    compile.sets.insert(compile.sets.end(), size.begin(), size.end());
    const std::optional<int> sm = facts.gpu ? std::optional(facts.gpu->sm) : std::nullopt;
    std::vector<Report> sketches;
    for (const std::string& toolchain : toolchains()) {
      compile.toolchain = toolchain;
      if (sketches.emplace_back(sketch_launch(compile, sm)).status != ExitStatus::Success) rethrow(sketches.back());
    }
    pin_guesses(sketches.front(), compile);
    Ranking ranking{.size = size, .device_name = facts.gpu ? facts.gpu->name : "", .arch = sketches.front().arch};
    for (const Settings& sets : space_.configurations) {
      const bool is_own = &sets == &space_.configurations.front();
      for (size_t i = 0; i < sketches.size(); ++i) {
        ranking.candidates.push_back({.sets = is_own ? values_of(*sketches[i].launch, space_.names) : sets,
                                      .toolchain = toolchains()[i].empty() ? sketches[i].toolchain : toolchains()[i],
                                      .as_written = is_own});
      }
    }
    std::vector<Report> builds(ranking.candidates.size());
    sketches.front().label = "the launch as written";
    rounds_.push_back({Contest(std::move(ranking)), facts, compile, std::move(sketches.front()), std::move(builds)});
  }

  /// The first device of a model opens its rounds.
  std::vector<Round*> join_rounds(const PlaceFacts& facts) {
    const auto is_ours = [&](const Round& round) {
      return round.contest.ranking.device_name == (facts.gpu ? facts.gpu->name : "");
    };
    if (std::ranges::none_of(rounds_, is_ours)) {
      for (const Settings& size : options_.sizes.empty() ? std::vector<Settings>(1) : options_.sizes) {
        open_round(facts, size);
      }
    }
    std::vector<Round*> ours;
    for (Round& round : rounds_) {
      if (is_ours(round)) ours.push_back(&round);
    }
    return ours;
  }

  void serve(const Place& place, bool is_awaited, const std::stop_token& stop) {
    const JobObserver observer{.progress = [this](const Progress& progress) {
      const std::scoped_lock lock(mutex_);
      phase_ = progress.phase;
    }};
    DeviceWorker worker(place);
    Lock lock(mutex_);
    const auto arrive = [&] {
      awaited_ -= std::exchange(is_awaited, false) ? 1 : 0;
      changed_.notify_all();
    };
    try {
      PlaceFacts facts;
      {
        const Unlocked unlocked(lock);
        facts = worker.connect(observer, stop);
      }
      const std::vector<Round*> rounds = has_ended_ ? std::vector<Round*>() : join_rounds(facts);
      arrive();
      for (Round* round : rounds) Shift(*this, *round, worker, facts, observer, lock).work();
    } catch (const Failure& failure) {
      losses_.push_back(failure);
    } catch (const std::exception& error) {
      losses_.push_back(InternalError(std::string("unexpected exception: ") + error.what()));
    }
    --serving_;
    arrive();
  }

  /// One device's part in one round. It holds the lock except while the device works, and throws if that is lost.
  class Shift {
   public:
    Shift(Search& search, Round& round, DeviceWorker& worker, const PlaceFacts& facts, const JobObserver& observer,
          Lock& lock)
        : search_(search), round_(round), worker_(worker), facts_(facts), observer_(observer), lock_(lock) {}

    void work() {
      if (!prepare()) return;
      ++contest_.ranking.devices;
      while (round_.state != Round::State::Over) {
        if (const std::optional<size_t> index = contest_.take_untried()) {
          try_out(*index);
        } else if (contest_.all_done() && round_.state == Round::State::Open) {
          finish();
        } else {
          search_.changed_.wait(lock_);
        }
      }
    }

   private:
    Report execute(Step step, const std::vector<size_t>& members) {
      const JobRequest& asked = search_.request_;
      JobRequest request{.kind = JobKind::Trial,
                         .file = "/tilescope-tune/problem.json",
                         .no_cache = asked.no_cache,
                         .seed = asked.seed,
                         .full = asked.full,
                         .python = asked.python,
                         .timeout_seconds = asked.timeout_seconds,
                         .trial = std::make_shared<const TrialOptions>(step, contest_.best_us())};
      const Unlocked unlocked(lock_);
      request.unsaved[request.file] = report_to_json(*anchor_);
      for (const size_t member : members) {
        const std::string file = fmt::format("/tilescope-tune/{}.json", member);
        Report build = round_.builds[member];
        // Only the anchor's is used, and each such reference would be built and sent along.
        if (round_.reference() == ReferenceSpec::Kind::Toolchain) build.launch->reference = {};
        request.unsaved[file] = report_to_json(build);
        request.diff.sides.push_back({.file = file});
      }
      Report report = worker_.execute(std::move(request), observer_);
      if (runner_failed(report)) rethrow(report);
      return report;
    }

    /// What is the device's fault is thrown. Else it would fail one candidate after another, and the best among them.
    Report judge(Step step, const std::vector<size_t>& members) {
      if (!worker_.is_warm()) {
        if (const Report again = execute(Step::Prepare, {}); again.status != ExitStatus::Success) rethrow(again);
      }
      Report report = execute(step, members);
      if (report.status != ExitStatus::MachineLacks) return report;
      const bool is_one_toolchain_refused =
          search_.toolchains().size() > 1 && facts_.build_for == round_.facts.build_for &&
          std::ranges::count(report.diagnostics, "toolchain-mismatch", &Diagnostic::code) > 0;
      if (!is_one_toolchain_refused) rethrow(report);
      return report;
    }

    std::string code_at(size_t index) const { return code_of(round_.builds[index], round_.is_on_gpu()); }

    /// False if the round cannot be held.
    bool prepare() {
      search_.changed_.wait(lock_, [&] {
        return round_.is_set_by_sketch() || contest_.first_built() || contest_.all_done() ||
               round_.state == Round::State::Over;
      });
      if (round_.state == Round::State::Over) return false;
      if (!round_.is_set_by_sketch() && !contest_.first_built()) return true;
      anchor_ = round_.is_set_by_sketch() ? &round_.sketch : &round_.builds[*contest_.first_built()];
      const Report report = execute(Step::Prepare, {});
      if (report.status == ExitStatus::MachineLacks) rethrow(report);
      for (const Diagnostic& diagnostic : report.diagnostics) search_.note(diagnostic);
      if (report.status != ExitStatus::Success) {
        search_.report_.status = std::max(search_.report_.status, report.status);
        end();
        return false;
      }
      contest_.ranking.reference = report.run.value().summary;
      records_.emplace(*anchor_, search_.request_, contest_.ranking.device_name + round_.facts.build_for);
      return true;
    }

    void try_out(size_t index) {
      const std::string code = code_at(index);
      std::optional<Report> trial = records_->find(code);
      const bool is_resumed = trial.has_value();
      try {
        if (!trial) records_->store(code, trial.emplace(judge(Step::Try, {index})));
      } catch (const Failure&) {
        contest_.put_back(index);
        throw;
      }
      take_outcome(*trial, contest_.ranking.candidates[index]);
      contest_.ranking.candidates[index].resumed = is_resumed;
      contest_.set_tried(index);
      search_.changed_.notify_all();
    }

    /// A failure is recorded, so that what fails only now and then cannot win by luck in a later search.
    Report take_final_step(Step step, const std::vector<size_t>& members) {
      Report report = judge(step, members);
      if (report.status != ExitStatus::CheckFailed) return report;
      if (members.size() > 1) {
        unexplained_ = *first_error(report.diagnostics);
      } else {
        records_->store(code_at(members.front()), report);
        if (step == Step::Race) unexplained_.reset();
      }
      return report;
    }

    void finish() {
      if (round_.is_on_gpu()) {
        round_.state = Round::State::InFinals;
        contest_.mark_twins();
        Ranking ranking = contest_.ranking;
        try {
          hold_finals(ranking,
                      [&](Step step, const std::vector<size_t>& members) { return take_final_step(step, members); });
        } catch (const Failure&) {
          round_.state = Round::State::Open;
          throw;
        }
        contest_.ranking = std::move(ranking);
        if (unexplained_) {
          search_.note({Severity::Warning, unexplained_->code,
                        "one of the finalists, perhaps the best, failed while they were timed in turns, though none "
                        "did alone: " +
                            unexplained_->message});
        }
      }
      explain_no_winner();
      end();
    }

    void explain_no_winner() {
      const std::vector<Candidate>& candidates = contest_.ranking.candidates;
      const auto has = [&](TrialOutcome outcome) {
        return std::ranges::count(candidates, outcome, &Candidate::outcome) > 0;
      };
      if (has(TrialOutcome::Pass) || (!round_.is_on_gpu() && has(TrialOutcome::Unchecked))) return;
      const auto has_failed = [](const Report& build) { return build.status != ExitStatus::Success; };
      if (std::ranges::all_of(round_.builds, has_failed)) {
        const Report& first = round_.builds.front();
        return search_.fail({first.status, *first_error(first.diagnostics)});
      }
      search_.fail({ExitStatus::CheckFailed,
                    {.code = "no-winner", .message = "no candidate passed; `tilescope run` tells more about one"}});
    }

    void end() {
      round_.state = Round::State::Over;
      search_.changed_.notify_all();
    }

    Search& search_;
    Round& round_;
    Contest& contest_ = round_.contest;
    DeviceWorker& worker_;
    const PlaceFacts& facts_;
    const JobObserver& observer_;
    Lock& lock_;
    const Report* anchor_ = nullptr;
    std::optional<TrialRecords> records_;
    std::optional<Diagnostic> unexplained_;  ///< How a race of several ended, if none of them failed alone.
  };

  const JobRequest& request_;
  const TuneOptions& options_;
  const Space& space_;

  std::mutex mutex_;  ///< For all that follows.
  std::condition_variable_any changed_;
  Report& report_;
  std::list<Round> rounds_;
  std::vector<Failure> losses_;
  int serving_ = 0;
  int awaited_ = 0;
  bool has_ended_ = false;
  std::string phase_ = "looking for GPUs";
};

}  // namespace

void search(const JobRequest& request, const Space& space, Report& report, const JobObserver& observer) {
  Search(request, space, report).run(observer);
}

}  // namespace tilescope::jobs
