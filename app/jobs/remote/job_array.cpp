#include "app/jobs/remote/job_array.h"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <filesystem>
#include <mutex>

#include "app/jobs/remote/array_pipe.h"
#include "app/jobs/remote/far_shell.h"
#include "core/file.h"
#include "core/paths.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

using namespace std::chrono_literals;

constexpr double kCommandSeconds = 120;
constexpr auto kLongestPause = 15s;

/// Learns the job from its stdin, and cleans up at the end of that, however we came to end.
constexpr const char* kJanitor = R"sh(
echo ready; read -r job cluster; read -r _
if [ -n "$job" ]; then scancel --quiet ${cluster:+"--clusters=$cluster"} "$job"; fi
rm -rf -- "$0" || { sleep 2; rm -rf -- "$0"; }
)sh";

bool is_sbatch(const std::string& word) { return file_name_of(word) == "sbatch"; }

std::string new_folder() {
  const std::string parent = paths::cache_folder() + "/arrays";
  std::error_code ignored;
  std::filesystem::create_directories(parent, ignored);
  std::string folder = parent + "/XXXXXX";
  if (mkdtemp(folder.data()) != nullptr) return folder;
  throw MachineError("runner", "cannot make a folder in " + parent + "; set TILESCOPE_HOME to one that the nodes see");
}

/// The trap lets the last line run when Slurm ends the task.
std::string batch_script(const std::string& folder) {
  return fmt::format(
      "#!/bin/sh\n#SBATCH --job-name=tilescope\ntrap : TERM\n{0} {1} {2}\nstatus=$?\n"
      "echo >>{2}/\"$SLURM_ARRAY_TASK_ID\".ended\nexit $status\n",
      shell_quoted(paths::executable()), kArrayTaskCommand, shell_quoted(folder));
}

std::vector<std::string> tasks_in(const ProcessResult& listing) {
  std::vector<std::string> tasks;
  for (const std::string_view line : split_lines(listing.out)) {
    const std::string_view task = trim(line);
    if (!task.empty() && task.find_first_not_of("0123456789") == task.npos) tasks.emplace_back(task);
  }
  std::ranges::sort(tasks, {}, [](const std::string& task) { return std::pair(task.size(), task); });
  return tasks;
}

}  // namespace

bool is_job_array(const std::string& runner) {
  const std::vector<std::string> words = split_command_line(runner);
  if (std::ranges::none_of(words, is_sbatch)) return false;
  if (is_sbatch(words.front())) return true;
  throw InputError("usage",
                   "a job array needs a folder that its nodes share with this machine; run Tilescope on the login "
                   "node, or repeat a runner such as 'ssh login srun --gpus=1'");
}

JobArray::JobArray(const std::string& sbatch) : folder_(new_folder()) {
  // setsid forks, which puts the janitor out of the reach of all that kills our children.
  janitor_ = std::make_unique<ChildProcess>(Command{{"setsid", "--wait", "sh", "-c", kJanitor, folder_}});
  // Until it has, the end of this object would end it too.
  std::string out;
  std::string err;
  while (out.empty() && janitor_->pump(out, err) == ChildProcess::State::Running) {
  }
  submit(sbatch);
  janitor_->send(job_ + " " + cluster_ + "\n");
  const ProcessResult listing = list_tasks("all");
  const std::vector<std::string> tasks = tasks_in(listing);
  if (!listing.succeeded()) {
    throw MachineError("runner", fmt::format("squeue cannot list job {}\n{}", job_, last_lines(listing.err, 4)));
  }
  if (tasks.empty()) throw InputError("usage", "sbatch must make an array; add --array=0-7 or the like, or use srun");
  for (const std::string& task : tasks) runners_.push_back(prepare_array_pipe(folder_, job_, task));
  watcher_ = std::jthread([this, tasks](const std::stop_token& stop) { watch(stop, tasks); });
}

JobArray::~JobArray() {
  watcher_ = {};
  janitor_->close_input();
  std::string ignored;
  const Deadline deadline = deadline_in(3);
  while (janitor_->pump(ignored, ignored, deadline) == ChildProcess::State::Running) {
  }
}

void JobArray::submit(const std::string& sbatch) {
  std::string log;
  for (const char c : folder_) log += c == '%' ? std::string("%%") : std::string(1, c);
  log += "/%a.log";
  Command command{split_command_line(sbatch)};
  // A task that started again would read its requests again.
  command.argv.insert(command.argv.end(), {"--parsable", "--no-requeue", "--output=" + log, "--error=" + log});
  const ProcessResult result = run_process(command, batch_script(folder_), deadline_in(kCommandSeconds));
  const std::string answer = last_lines(result.out, 1);
  job_ = answer.substr(0, answer.find(';'));
  if (job_.size() < answer.size()) cluster_ = answer.substr(job_.size() + 1);
  if (result.succeeded() && !job_.empty() && job_.find_first_not_of("0123456789") == job_.npos) return;
  throw MachineError("runner", fmt::format("the runner `{}` did not submit the job; check its options\n{}", sbatch,
                                           last_lines(result.out + result.err, 8)));
}

ProcessResult JobArray::list_tasks(const std::string& states) const {
  Command command{{"env"}};
  // The user's own filters could hide the job.
  for (const char* filter : {"ACCOUNT", "NAMES", "PARTITION", "QOS", "STATES", "USERS"}) {
    command.argv.push_back(std::string("--unset=SQUEUE_") + filter);
  }
  command.argv.insert(command.argv.end(), {"squeue", "--noheader", "--array", "--format=%K", "--jobs=" + job_});
  if (!states.empty()) command.argv.push_back("--states=" + states);
  if (!cluster_.empty()) command.argv.push_back("--clusters=" + cluster_);
  return run_process(command, {}, deadline_in(kCommandSeconds));
}

/// For the tasks that cannot say that they have ended: those cancelled in the queue, or lost with their node.
void JobArray::watch(const std::stop_token& stop, std::vector<std::string> tasks) const {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  for (auto pause = 1s; !tasks.empty(); pause = std::min(pause + 1s, kLongestPause)) {
    std::condition_variable_any().wait_for(lock, stop, pause, [] { return false; });
    if (stop.stop_requested()) return;
    const ProcessResult listing = list_tasks("");
    if (!listing.succeeded() && listing.err.find("Invalid job id") == std::string::npos) continue;
    const std::vector<std::string> alive = tasks_in(listing);
    std::erase_if(tasks, [&](const std::string& task) {
      const bool has_gone = std::ranges::count(alive, task) == 0;
      if (has_gone) end_array_pipe(folder_, task);
      return has_gone;
    });
  }
}

}  // namespace tilescope::jobs
