#include "app/jobs/remote/array_pipe.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <iterator>

#include "app/jobs/remote/far_shell.h"
#include "core/paths.h"

namespace tilescope::jobs {
namespace {

/// A file that one side appends to and the other reads. Opening it anew each time is what makes NFS show the news.
class Spool {
 public:
  Spool(const std::string& folder, const std::string& task, std::string_view stream)
      : path_(fmt::format("{}/{}.{}", folder, task, stream)) {}

  bool append(std::string_view bytes) const {
    std::ofstream file(path_, std::ios::binary | std::ios::app);
    file << bytes;
    file.close();
    return file.good();
  }

  std::string take_news() {
    std::ifstream file(path_, std::ios::binary);
    file.seekg(offset_);
    std::string bytes(std::istreambuf_iterator<char>(file), {});
    // Pages that another host has yet to write back read as zeros, which our lines never hold.
    bytes.resize(std::min(bytes.find('\0'), bytes.size()));
    offset_ += std::ssize(bytes);
    return bytes;
  }

 private:
  std::string path_;
  std::streamoff offset_ = 0;
};

/// Quick while there is traffic, and easy on the file server while there is none.
int next_pause_ms(int last, bool was_busy) { return was_busy ? 2 : std::min(last + last / 4 + 1, 250); }

bool pass_on(Spool& spool, std::FILE* stream) {
  const std::string bytes = spool.take_news();
  std::fwrite(bytes.data(), 1, bytes.size(), stream);
  std::fflush(stream);
  return !bytes.empty();
}

bool is_gone(const std::string& folder) { return access(folder.c_str(), F_OK) != 0; }

}  // namespace

std::string prepare_array_pipe(const std::string& folder, const std::string& job, const std::string& task) {
  // NFS remembers for a while that a file was missing.
  for (const char* stream : {"in", "out", "closed", "ended"}) Spool(folder, task, stream).append("");
  return fmt::format("{} {} {} {} {}", shell_quoted(paths::executable()), kArrayPipeCommand, shell_quoted(folder),
                     shell_quoted(job), shell_quoted(task));
}

void end_array_pipe(const std::string& folder, const std::string& task) { Spool(folder, task, "ended").append("\n"); }

std::optional<std::string> array_task_name(const std::string& runner) {
  const std::vector<std::string> words = split_command_line(runner);
  if (words.size() != 5 || words[1] != kArrayPipeCommand) return std::nullopt;
  return fmt::format("task {} of Slurm job {}", words[4], words[3]);
}

int serve_array_pipe(const std::string& folder, const std::string& task) {
  if (mkdir(fmt::format("{}/{}.taken", folder, task).c_str(), 0700) != 0) {
    std::fputs("the task has ended\n", stderr);
    return 1;
  }
  const Spool in(folder, task, "in");
  Spool out(folder, task, "out");
  Spool log(folder, task, "log");
  Spool ended(folder, task, "ended");
  pollfd input{STDIN_FILENO, POLLIN, 0};
  bool has_started = false;
  for (int pause_ms = 1; !is_gone(folder);) {
    bool is_busy = poll(&input, 1, pause_ms) > 0;
    if (is_busy) {
      std::array<char, 65536> chunk;
      const ssize_t count = read(input.fd, chunk.data(), chunk.size());
      if (count > 0 && !in.append({chunk.data(), static_cast<size_t>(count)})) break;
      if (count == 0 && Spool(folder, task, "closed").append("\n")) input.fd = -1;
    }
    const bool has_ended = !ended.take_news().empty();
    const bool has_spoken = pass_on(out, stdout);
    has_started = has_started || has_spoken;
    is_busy = pass_on(log, stderr) || has_spoken || is_busy;
    if (has_ended && !has_started) {
      fmt::print(stderr, "it was cancelled, or its node does not see {} or {}\n", folder, paths::executable());
    }
    if (has_ended) return input.fd < 0 ? 0 : 1;
    pause_ms = next_pause_ms(pause_ms, is_busy);
  }
  fmt::print(stderr, "cannot write in {}\n", folder);
  return 1;
}

int serve_array_task(const std::string& folder) {
  const std::string task = paths::environment("SLURM_ARRAY_TASK_ID").value_or("");
  Spool in(folder, task, "in");
  Spool closed(folder, task, "closed");
  const Spool out(folder, task, "out");
  ChildProcess shell({.argv = {"/bin/sh"}});
  for (int pause_ms = 1; !is_gone(folder);) {
    const bool is_closed = !closed.take_news().empty();
    const std::string heard = in.take_news();
    shell.send(heard);
    if (is_closed) shell.close_input();
    std::string said;
    std::string errors;
    if (shell.pump(said, errors, deadline_in(pause_ms / 1000.0)) == ChildProcess::State::Ended) return 0;
    std::fwrite(errors.data(), 1, errors.size(), stderr);
    if (!said.empty() && !out.append(said)) break;
    pause_ms = next_pause_ms(pause_ms, !heard.empty() || !said.empty());
  }
  return 1;
}

}  // namespace tilescope::jobs
