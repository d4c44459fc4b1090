#include <condition_variable>
#include <cstdio>
#include <deque>
#include <mutex>
#include <thread>

#include "app/jobs/remote/far_side.h"
#include "app/worker/channel.h"
#include "app/worker/server.h"
#include "core/text.h"

namespace tilescope::worker {
namespace {

using Kind = WorkerMessage::Kind;

class Inbox {
 public:
  void add(std::string line) {
    const std::scoped_lock lock(mutex_);
    lines_.push_back(std::move(line));
    arrived_.notify_one();
  }

  std::string take() {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return !lines_.empty(); });
    std::string line = std::move(lines_.front());
    lines_.pop_front();
    return line;
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<std::string> lines_;
};

[[noreturn]] void read_lines(Channel& channel, Inbox& inbox) {
  const std::string ping = jobs::link_line("ping");
  const std::string stop = jobs::link_line("quit");
  for (std::string buffer; channel.receive(buffer);) {
    while (std::optional<std::string> line = take_line(buffer)) {
      if (trim(*line) == trim(stop)) quit();
      if (trim(*line) == trim(ping)) {
        channel.send(ping);
      } else if (!trim(*line).empty()) {
        inbox.add(std::move(*line));
      }
    }
  }
  quit();
}

void answer(const std::string& line, const JobFunction& execute, Channel& channel) {
  WorkerMessage message{.kind = Kind::Report, .generation = kEveryGeneration};
  try {
    const JobRequest request = decode_request(line);
    message.generation = request.generation;
    const auto pass_on = [&](const Progress& progress) {
      channel.send({.kind = Kind::Progress, .generation = request.generation, .progress = progress});
    };
    message.report = execute(request, {.progress = pass_on});
    message.last = must_exit(request, message.report);
  } catch (const Failure& failure) {
    message.report.fail(failure);
  }
  if (Report& report = message.report; report.kind == JobKind::Run) {
    // The near side made these.
    report.stages.clear();
    report.sources.clear();
    report.binary.reset();
    report.model.reset();
  }
  std::fflush(stdout);
  channel.send(message);
  if (message.last) quit();
}

}  // namespace

void serve_far_side(const JobFunction& execute) {
  Channel channel;
  Inbox inbox;
  jobs::FarSide far_side([&](const std::string& line) { channel.send(line); });
  channel.send("\n" + jobs::link_line("ready"));
  std::thread([&] { read_lines(channel, inbox); }).detach();
  while (true) {
    const std::string line = inbox.take();
    if (const std::optional<jobs::LinkLine> question = jobs::parse_link_line(line)) {
      far_side.answer(*question);
    } else {
      answer(line, execute, channel);
    }
  }
}

}  // namespace tilescope::worker
