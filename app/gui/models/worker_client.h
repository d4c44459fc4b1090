#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "app/gui/models/signal.h"
#include "core/job.h"
#include "core/report.h"

namespace tilescope::gui {

/// Keeps one `tilescope worker` warm and follows its newest job without blocking the event loop.
/// A job that is neither superseded nor cancelled ends in exactly one `finished`, whatever happens to the worker.
class WorkerClient {
 public:
  /// How long a new worker takes to warm up, which decides how long a superseded job is waited for.
  enum class Start { Quick, Slow };

  /// `role` names the worker in notices: "compile".
  WorkerClient(std::string program, std::string role, Start start = Start::Quick);
  WorkerClient(const WorkerClient&) = delete;
  WorkerClient& operator=(const WorkerClient&) = delete;
  ~WorkerClient();

  /// Supersedes the job before it, whose late messages are dropped.
  void submit(JobRequest request);
  /// Drops the job and kills the worker. The next job starts another.
  void stop();

  /// 0 if no worker is running.
  int64_t process_id() const;

  Signal<const Progress&> progressed;
  Signal<Listing&> stage_arrived;  ///< The listener may take the listing's contents.
  Signal<const Report&> drafted;
  Signal<Report&> finished;  ///< The listener may take the report's contents.
  Signal<const std::string&> noticed;

 private:
  class Connection;
  std::unique_ptr<Connection> connection_;
};

}  // namespace tilescope::gui
