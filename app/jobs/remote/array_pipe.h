#pragma once

#include <optional>
#include <string>
#include <string_view>

// A task of a job array has no stdin or stdout to speak of, so two files in a folder that both sides see stand in for
// them. `tilescope array-pipe FOLDER JOB TASK` is the near end, and a runner like any other. `tilescope array-task
// FOLDER` is what the task runs: a shell between the same files.

namespace tilescope::jobs {

constexpr std::string_view kArrayPipeCommand = "array-pipe";
constexpr std::string_view kArrayTaskCommand = "array-task";

/// Makes the files of a task, and gives the runner that leads to it.
std::string prepare_array_pipe(const std::string& folder, const std::string& job, const std::string& task);

/// Tells the near end that the task has gone, unless it knows.
void end_array_pipe(const std::string& folder, const std::string& task);

/// "task 3 of Slurm job 1234", if the runner is one of `prepare_array_pipe`.
std::optional<std::string> array_task_name(const std::string& runner);

int serve_array_pipe(const std::string& folder, const std::string& task);
int serve_array_task(const std::string& folder);

}  // namespace tilescope::jobs
