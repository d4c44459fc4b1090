#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "app/jobs/remote/connection.h"
#include "core/report.h"

namespace tilescope::jobs {

/// The near end of a conversation with `tilescope far-worker` (link_messages.h). Whatever the runner is to blame for is
/// thrown as a MachineError whose code starts with `runner`, after which `open` connects anew.
class Link {
 public:
  explicit Link(std::string runner) : runner_(std::move(runner)) {}

  /// Connects and starts a worker, as far as that is not so already.
  void open(const JobObserver& observer, const std::stop_token& stop = {});
  /// Changes with each connection, which may lead to another machine than the last.
  int connections() const { return connections_; }
  const std::string& runner() const { return runner_; }

  /// From now on, the far side's words lose this folder from the front of their paths.
  void hide_root(std::string root) { root_ = std::move(root); }

  template <class Question>
  void tell(std::string_view verb, const Question& question) {
    connection_->send(link_line(verb, to_json(question)));
  }
  template <class Answer>
  Answer hear(std::string_view verb) {
    try {
      return from_json<Answer>(await(verb));
    } catch (const JsonError& error) {
      connection_->fail(std::string("damaged what it passed on: ") + error.what());
    }
  }
  template <class Answer, class Question = bool>
  Answer ask(std::string_view verb, const Question& question = {}) {
    tell(verb, question);
    return hear<Answer>(verb);
  }

  /// A crash of the worker and a kernel that never ends are failed reports.
  Report execute(const JobRequest& request, const JobObserver& observer);
  bool has_worker() const { return worker_ == Worker::Running; }

 private:
  enum class Worker { None, Running, Ending };

  void connect(const JobObserver& observer, const std::stop_token& stop);
  std::optional<std::string> listen();
  std::string await(std::string_view verb);
  void ping();
  ProcessExit note_end(const std::string& status);
  void pass_on_errors();

  std::string runner_;
  std::unique_ptr<Connection> connection_;
  int connections_ = 0;
  Worker worker_ = Worker::None;
  std::string root_;
  int64_t pings_ = 0;
  int64_t pongs_ = 0;
  double pinged_at_silence_ = 0;
};

}  // namespace tilescope::jobs
