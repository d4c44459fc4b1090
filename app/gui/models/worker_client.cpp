#include "app/gui/models/worker_client.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <QProcess>
#include <QThreadPool>
#include <QTimer>
#include <algorithm>
#include <csignal>
#include <tuple>

#include "app/gui/models/background.h"
#include "core/job_watch.h"

namespace tilescope::gui {
namespace {

/// How long a new job waits behind a superseded one before a fresh worker is the quicker way.
constexpr std::chrono::milliseconds kPatience(1500);
constexpr std::chrono::milliseconds kLongPatience(30000);
/// An idle worker answers at once, so one that stays silent this long is stuck.
constexpr std::chrono::milliseconds kSilence(5000);
constexpr qsizetype kKeptErrorBytes = 16384;
/// A request with a longer text is encoded on another thread.
constexpr size_t kLongTextBytes = 256 << 10;
/// Where cores are short, the window's typing and painting come first.
constexpr int kNiceness = 5;

}  // namespace

class WorkerClient::Connection : public QObject {
 public:
  Connection(WorkerClient& client, std::string program, std::string role, Start start)
      : client_(client), program_(std::move(program)), role_(std::move(role)), start_(start) {
    decoder_.setMaxThreadCount(1);
    deadline_.setSingleShot(true);
    patience_.setSingleShot(true);
    connect(&deadline_, &QTimer::timeout, this, [this] { give_up(); });
    connect(&patience_, &QTimer::timeout, this, [this] {
      resend();
      if (!superseding_) notice_stuck();
    });
  }

  ~Connection() override {
    stop();
    decoder_.waitForDone();
    for (QProcess* dying : findChildren<QProcess*>()) dying->waitForFinished(1000);
  }

  void submit(JobRequest request) {
    if (!patience_.isActive() && (watch_ || proven_)) {
      superseding_ = watch_.has_value();
      patience_.start(start_ == Start::Slow ? kLongPatience : superseding_ ? kPatience : kSilence);
    }
    request.generation = ++generation_;
    auto texts = std::exchange(request.unsaved, {});
    outline_ = request;
    request.unsaved = std::move(texts);
    request_ = share(std::move(request));
    resent_ = false;
    send();
  }

  void stop() {
    forget_job();
    kill();
  }

  int64_t process_id() const { return process_ != nullptr ? process_->processId() : 0; }

 private:
  void send() {
    if (watch_) discard(std::move(*watch_));
    watch_.emplace(outline_);
    answered_ = false;
    if (process_ == nullptr) start();
    write_request();
    arm_deadline();
  }

  void write_request() {
    const auto encoded = [request = request_] { return QByteArray::fromStdString(encode_request(*request)); };
    if (std::ranges::none_of(request_->unsaved, [](const auto& file) { return file.second.size() > kLongTextBytes; })) {
      process_->write(encoded());
      return;
    }
    decoder_.start([this, encoded, epoch = epoch_, generation = generation_] {
      post(epoch, [this, generation, bytes = encoded()] {
        if (generation == generation_) process_->write(bytes);
      });
    });
  }

  void resend() {
    patience_.stop();
    kill();
    send();
  }

  void start() {
    process_ = new QProcess(this);
    errors_.clear();
    unfinished_line_ = std::make_shared<std::string>();
    process_->setChildProcessModifier([] {
      // A group for `kill`, and no terminal for ssh to ask on. Not `setsid`: niceness counts only within a session.
      setpgid(0, 0);
      if (const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC); terminal >= 0) ioctl(terminal, TIOCNOTTY);
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      std::ignore = nice(kNiceness);
    });
    connect(process_, &QProcess::readyReadStandardOutput, this, [this] { read_lines(); });
    connect(process_, &QProcess::readyReadStandardError, this,
            [this] { errors_ = (errors_ + process_->readAllStandardError()).right(kKeptErrorBytes); });
    connect(process_, &QProcess::finished, this, [this](int code, QProcess::ExitStatus status) {
      const ProcessExit exit = status == QProcess::CrashExit ? ProcessExit{.signal = code} : ProcessExit{.code = code};
      in_turn([this, exit] { ended(exit); });
    });
    connect(process_, &QProcess::errorOccurred, this, [this](QProcess::ProcessError error) {
      if (error == QProcess::FailedToStart) in_turn([this] { failed_to_start(); });
    });
    process_->start(QString::fromStdString(program_), {"worker"});
  }

  void kill() {
    if (process_ == nullptr) return;
    ++epoch_;
    proven_ = false;
    QProcess* process = std::exchange(process_, nullptr);
    process->disconnect(this);
    if (process->processId() <= 0) return process->deleteLater();
    connect(process, &QProcess::finished, process, &QObject::deleteLater);
    ::kill(-static_cast<pid_t>(process->processId()), SIGKILL);
    process->kill();
  }

  /// Large listings take long to put together, decode and copy, so that happens on another thread.
  void read_lines() {
    decoder_.start([this, epoch = epoch_, line = unfinished_line_, bytes = process_->readAllStandardOutput()] {
      std::string_view rest(bytes.data(), bytes.size());
      for (size_t end = 0; (end = rest.find('\n')) != std::string_view::npos; rest.remove_prefix(end + 1)) {
        decode(epoch, std::exchange(line->append(rest.substr(0, end)), {}));
      }
      line->append(rest);
    });
  }

  void decode(uint64_t epoch, const std::string& line) {
    std::optional<WorkerMessage> message = decode_message(line);
    if (!message) return;
    const auto stage = share(Listing(message->stage));
    post(epoch, [this, whole = share(std::move(*message)), stage] { receive(std::move(*whole), *stage); });
  }

  /// Calls `action` after the messages that are still being decoded.
  void in_turn(const std::function<void()>& action) {
    decoder_.start([this, epoch = epoch_, action] { post(epoch, action); });
  }

  void post(uint64_t epoch, const std::function<void()>& action) {
    const auto if_current = [this, epoch, action] {
      if (epoch == epoch_) action();
    };
    QMetaObject::invokeMethod(this, if_current, Qt::QueuedConnection);
  }

  void receive(WorkerMessage&& message, Listing& stage) {
    using Kind = WorkerMessage::Kind;
    const bool hello = message.kind == Kind::Hello;
    if (!watch_ || (!hello && message.generation != generation_ && message.generation != kEveryGeneration)) return;
    if (!hello) {
      answered_ = true;
      patience_.stop();
    }
    const uint64_t generation = generation_;
    if (message.kind == Kind::Progress) client_.progressed(message.progress);
    if (message.kind == Kind::Stage) client_.stage_arrived(stage);
    if (message.kind == Kind::Draft) client_.drafted(message.report);
    if (!watch_ || generation != generation_) return;  // A listener has moved on.

    const bool retiring = hello || message.last;
    std::optional<Report> report = watch_->observe(std::move(message));
    if (!report) return arm_deadline();
    proven_ = true;
    if (retiring) kill();
    finish(std::move(*report));
  }

  void arm_deadline() {
    deadline_.stop();
    if (const Deadline deadline = watch_->deadline()) {
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(*deadline - std::chrono::steady_clock::now());
      deadline_.start(std::max(left, std::chrono::milliseconds(0)));
    }
  }

  void give_up() {
    kill();
    start();
    notice_stuck();
    finish(watch_->overdue_report());
  }

  void notice_stuck() const { client_.noticed("The " + role_ + " worker stopped answering and was restarted."); }

  void ended(const ProcessExit& exit) {
    const std::string errors = errors_.toStdString();
    // A worker that has never finished a job is not restarted until there is one, or a broken one would spin.
    const bool restart = proven_;
    kill();
    const bool retry = watch_ && !answered_ && !std::exchange(resent_, true);
    if (retry) {
      resend();  // It died of something other than this job.
    } else if (restart) {
      start();
    }
    client_.noticed("The " + role_ + " worker " + exit.describe() +
                    (process_ != nullptr ? " and was restarted." : ". The next job starts another."));
    if (watch_ && !retry) finish(watch_->crash_report(exit, errors));
  }

  void failed_to_start() {
    const std::string cause = process_->errorString().toStdString();
    kill();
    if (!watch_) return;
    finish(watch_->failure_report(MachineError(
        "cannot-start", "cannot start " + program_ + ": " + cause + "; it must be installed beside tilescope-gui")));
  }

  void finish(Report report) {
    forget_job();
    client_.finished(report);
  }

  void forget_job() {
    if (watch_) discard(std::move(*watch_));
    watch_.reset();
    deadline_.stop();
    patience_.stop();
  }

  WorkerClient& client_;
  std::string program_;
  std::string role_;
  Start start_;

  QProcess* process_ = nullptr;
  uint64_t epoch_ = 0;   ///< Rises with each worker killed, whose undelivered messages are then dropped.
  bool proven_ = false;  ///< This worker has finished a job.
  QByteArray errors_;
  std::shared_ptr<std::string> unfinished_line_;  ///< Of this worker. Only the decoder touches it.
  QThreadPool decoder_;

  std::shared_ptr<const JobRequest> request_;
  JobRequest outline_;  ///< The same, without its texts.
  uint64_t generation_ = 0;
  std::optional<JobWatch> watch_;  ///< Set while a job is open.
  bool answered_ = false;          ///< The worker has said something about this job.
  bool resent_ = false;
  bool superseding_ = false;
  QTimer deadline_;
  QTimer patience_;
};

WorkerClient::WorkerClient(std::string program, std::string role, Start start)
    : connection_(std::make_unique<Connection>(*this, std::move(program), std::move(role), start)) {}

WorkerClient::~WorkerClient() = default;

void WorkerClient::submit(JobRequest request) { connection_->submit(std::move(request)); }

void WorkerClient::stop() { connection_->stop(); }

int64_t WorkerClient::process_id() const { return connection_->process_id(); }

}  // namespace tilescope::gui
