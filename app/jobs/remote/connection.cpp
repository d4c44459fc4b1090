#include "app/jobs/remote/connection.h"

#include <fmt/core.h>

#include <utility>

#include "app/jobs/remote/array_pipe.h"
#include "app/jobs/remote/far_shell.h"
#include "core/job_protocol.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

using State = ChildProcess::State;

/// More than this before the script's first words is not a login banner.
constexpr size_t kMostBannerBytes = size_t{256} * 1024;
constexpr size_t kMostHeldBytes = size_t{256} * 1024;
constexpr size_t kErrorLines = 8;
constexpr double kMomentSeconds = 0.1;
/// A compile that says nothing for minutes is given up, which one in a queue must not be.
constexpr int64_t kMomentsPerReminder = 300;
constexpr double kFarewellSeconds = 3;

}  // namespace

std::string runner_name(const std::string& runner) {
  if (runner.empty()) return "the worker on this machine";
  return array_task_name(runner).value_or("the runner `" + runner + "`");
}

Connection::Connection(std::string runner, const std::string& script)
    : runner_(std::move(runner)), process_(far_shell_command(runner_)) {
  process_.send(script);
}

Connection::~Connection() {
  if (!greeted_ || failed_) return;
  process_.close_input();
  const Deadline deadline = deadline_in(kFarewellSeconds);
  while (process_.pump(out_, err_, deadline) == State::Running) out_.clear();
}

LinkLine Connection::first_words(const JobObserver& observer, const std::stop_token& stop) {
  std::string shown;
  for (int64_t moment = 0; !stop.stop_requested(); ++moment) {
    // srun says here that its job waits in the queue.
    const std::string news = last_lines(err_, 1);
    const std::string phase = "waiting for " + runner_name(runner_) + (news.empty() ? "" : ": " + news);
    if (std::exchange(shown, phase) != phase || moment % kMomentsPerReminder == 0) observer.progress({phase});
    const std::string line = listen().value_or("");
    if (std::optional<LinkLine> words = parse_link_line(line)) {
      if (trim(words->verb) == "terminal") fail("gives the worker a terminal; leave out -t or --pty");
      greeted_ = true;
      err_.clear();
      return std::move(*words);
    }
    if (line.find(kLinkMark) != std::string::npos) fail("adds text to each line; leave out --label or its like");
    if (heard_bytes_ > kMostBannerBytes) fail("printed something else instead of starting the worker; check it");
  }
  fail("was no longer needed");
}

std::optional<std::string> Connection::listen() {
  const Deadline moment = deadline_in(kMomentSeconds);
  const size_t heard = heard_bytes_;
  for (size_t seen = 0; out_.find('\n', seen) == std::string::npos;) {
    seen = out_.size();
    const State state = process_.pump(out_, err_, moment);
    heard_bytes_ += out_.size() - seen;
    if (err_.size() > 2 * kMostHeldBytes) err_.erase(0, err_.size() - kMostHeldBytes);
    if (state == State::TimedOut) {
      silent_seconds_ = heard_bytes_ == heard ? silent_seconds_ + kMomentSeconds : 0;
      return std::nullopt;
    }
    if (state == State::Running) continue;
    fail(process_.wait().describe() +
         (greeted_ ? " before the job was done; check the connection and any time or memory limit"
                   : " instead of starting the worker; check that it runs `sh`, and passes stdin and stdout"));
  }
  silent_seconds_ = 0;
  return take_line(out_);
}

bool Connection::is_open() { return !failed_ && process_.pump(out_, err_, deadline_in(0)) == State::TimedOut; }

std::string Connection::take_errors() { return std::exchange(err_, {}); }

void Connection::fail(const std::string& what) {
  failed_ = true;
  process_.kill();
  const std::string tail = last_lines(err_, kErrorLines);
  throw MachineError("runner", fmt::format("{} {}{}{}", runner_name(runner_), what, tail.empty() ? "" : "\n", tail));
}

}  // namespace tilescope::jobs
