#include "app/jobs/remote/link.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "app/jobs/remote/far_shell.h"
#include "core/job_watch.h"
#include "core/paths.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

/// A connection can drop without a word, so a silent worker is asked for a sign of life, and in the end given up.
double patience_seconds() {
  const double chosen = std::strtod(paths::environment("TILESCOPE_RUNNER_PATIENCE").value_or("").c_str(), nullptr);
  return chosen > 0 ? chosen : 60;
}
constexpr double kPingsWithinPatience = 20;

bool is_crash(const ProcessExit& exit) {
  return std::ranges::count(std::array{SIGSEGV, SIGABRT, SIGILL, SIGBUS, SIGFPE, SIGTRAP}, exit.signal) > 0;
}

void erase_all(std::string& text, std::string_view part) {
  if (part.empty()) return;
  for (size_t at = 0; (at = text.find(part, at)) != std::string::npos;) text.erase(at, part.size());
}

/// The cure has a line of its own, since a terminal and the window make an offer in its place.
MachineError missing_program(const std::string& runner, std::string_view other) {
  const std::string found = other.empty() ? "no Tilescope" : fmt::format("{}, and this is another version", other);
  return {"no-tilescope",
          fmt::format("{} finds {}\nInstall Tilescope {} there, or copy this one over with `tilescope doctor --copy "
                      "--runner {}`",
                      runner_name(runner), found, tilescope_version(), shell_quoted(runner))};
}

}  // namespace

void Link::open(const JobObserver& observer, const std::stop_token& stop) {
  root_.clear();
  if (connection_ == nullptr || !connection_->is_open()) connect(observer, stop);
  if (worker_ == Worker::Ending) await("ended");
  if (worker_ == Worker::Running) return;
  pings_ = pongs_ = 0;
  connection_->send("\nstart\n");
  await("ready");
  worker_ = Worker::Running;
}

void Link::connect(const JobObserver& observer, const std::stop_token& stop) {
  connection_.reset();
  worker_ = Worker::None;
  auto connection = std::make_unique<Connection>(runner_, worker_script());
  const LinkLine words = connection->first_words(observer, stop);
  if (words.verb != "found") throw missing_program(runner_, trim(words.body));
  connection_ = std::move(connection);
  ++connections_;
}

void Link::ping() {
  ++pings_;
  connection_->send(link_line("ping"));
}

std::optional<std::string> Link::listen() {
  std::optional<std::string> line = connection_->listen();
  const double silence = connection_->silent_seconds();
  if (silence > patience_seconds()) {
    connection_->fail(
        fmt::format("has not answered for {:g} s; check the connection, or allow more seconds with "
                    "TILESCOPE_RUNNER_PATIENCE",
                    patience_seconds()));
  }
  pinged_at_silence_ = std::min(pinged_at_silence_, silence);
  if (silence - pinged_at_silence_ > patience_seconds() / kPingsWithinPatience) {
    pinged_at_silence_ = silence;
    ping();
  }
  if (!line) return std::nullopt;
  if (line->starts_with(std::string(kLinkMark) + "ping")) ++pongs_;
  if (line->starts_with(std::string(kLinkMark) + "found")) {
    connection_->fail("started several tasks; ask it for one, as with --ntasks=1");
  }
  const std::string quoted_root = to_json(root_);
  erase_all(*line, std::string_view(quoted_root).substr(1, quoted_root.size() - 2));
  return line;
}

std::string Link::await(std::string_view verb) {
  while (true) {
    std::optional<LinkLine> line = parse_link_line(listen().value_or(""));
    if (!line) continue;
    if (line->verb == "ended") {
      const ProcessExit exit = note_end(line->body);
      if (verb != "ended") connection_->fail("lost its worker, which " + exit.describe() + "; check any limits there");
    }
    if (line->verb == verb) return std::move(line->body);
    if (line->verb == "failed") connection_->fail("failed: " + from_json<std::string>(line->body));
  }
}

ProcessExit Link::note_end(const std::string& status) {
  worker_ = Worker::None;
  const auto code = static_cast<int>(std::strtol(status.c_str(), nullptr, 10));
  return code > 128 ? ProcessExit{.signal = code - 128} : ProcessExit{.code = code};
}

void Link::pass_on_errors() {
  std::string printed = connection_->take_errors();
  erase_all(printed, root_);
  std::fwrite(printed.data(), 1, printed.size(), stderr);
}

Report Link::execute(const JobRequest& request, const JobObserver& observer) {
  JobWatch watch(request);
  connection_->send(encode_request(request));
  // A kernel is endless only if the answer to a ping overtakes its end. Otherwise the connection is to blame.
  std::optional<int64_t> deciding_ping;
  while (true) {
    const std::string line = listen().value_or("");
    if (const std::optional<LinkLine> said = parse_link_line(line); said && said->verb == "ended") {
      const ProcessExit exit = note_end(said->body);
      if (is_crash(exit) || runner_.empty()) return watch.crash_report(exit, connection_->take_errors());
      connection_->fail("lost its worker, which " + exit.describe() +
                        " before the job was done; check any time or memory limit");
    }
    if (std::optional<WorkerMessage> message = decode_message(line)) {
      deciding_ping.reset();
      if (message->last) worker_ = Worker::Ending;
      if (message->generation == kEveryGeneration) connection_->fail("damaged what it passed on; check the connection");
      if (message->kind == WorkerMessage::Kind::Progress) {
        observer.progress({.phase = message->progress.phase, .fraction = message->progress.fraction});
      }
      if (std::optional<Report> report = watch.observe(std::move(*message))) {
        pass_on_errors();
        return std::move(*report);
      }
    }
    if (!watch.deadline() || std::chrono::steady_clock::now() < *watch.deadline()) continue;
    if (!deciding_ping) {
      ping();
      deciding_ping = pings_;
    } else if (pongs_ >= *deciding_ping) {
      connection_->send(link_line("quit"));
      worker_ = Worker::Ending;
      pass_on_errors();
      return watch.overdue_report();
    }
  }
}

}  // namespace tilescope::jobs
