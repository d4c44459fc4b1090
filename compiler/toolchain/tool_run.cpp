#include "compiler/toolchain/tool_run.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "core/file.h"
#include "core/superseded.h"

namespace tilescope::toolchain {
namespace {

constexpr int kToolSeconds = 240;
constexpr double kGlanceSeconds = 0.005;

/// A file that children inherit and that has no name on any disk, so a killed worker leaves nothing behind.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes = {}) : descriptor_(memfd_create("tilescope", 0)) {
    if (descriptor_ < 0 || write(descriptor_, bytes.data(), bytes.size()) != bytes.size()) {
      const std::string reason = std::strerror(errno);
      close(descriptor_);
      throw MachineError("out-of-memory", "cannot make a file in memory (" + reason + "); close some programs");
    }
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  int descriptor_;
};

ProcessResult run_unless_superseded(const Command& command) {
  ChildProcess child(command);
  child.close_input();
  return finish_tool(child);
}

}  // namespace

std::string key_of(const ToolRun& run) {
  // Flags such as `--options-file` and `--apply-controls` name further inputs, so any that may be a path is stamped.
  std::string stamps = cache::stamp_of(run.program);
  for (const std::string& flag : run.flags) stamps += "," + cache::stamp_of(flag.substr(flag.find('=') + 1));
  std::vector<std::string_view> parts{"tool", run.program, stamps, run.input};
  parts.insert(parts.end(), run.flags.begin(), run.flags.end());
  return cache::key_of(parts);
}

ProcessResult finish_tool(ChildProcess& tool) {
  using State = ChildProcess::State;
  const Deadline deadline = deadline_in(kToolSeconds);
  ProcessResult result;
  while (!result.timed_out && tool.pump(result.out, result.err, deadline_in(kGlanceSeconds)) != State::Ended) {
    stop_if_superseded();
    result.timed_out = std::chrono::steady_clock::now() >= *deadline;
  }
  tool.kill();
  result.exit = tool.wait();
  return result;
}

ToolOutput run_tool(const ToolRun& run, const cache::Cache& cache) {
  // An entry is the log, which is text, then a zero byte, then the output.
  const std::string key = key_of(run);
  if (const std::optional<std::string> entry = cache.find(key)) {
    const size_t end = entry->find('\0');
    return {{.out = entry->substr(end + 1), .err = entry->substr(0, end)}, true};
  }
  const MemoryFile input(run.input);
  const MemoryFile output;
  Command command{{run.program}};
  command.argv.insert(command.argv.end(), run.flags.begin(), run.flags.end());
  // Last, so that no flag of a launch file can send the output elsewhere.
  if (run.writes_file) command.argv.insert(command.argv.end(), {"-o", output.path()});
  command.argv.push_back(input.path());

  ProcessResult result = run_unless_superseded(command);
  if (!result.succeeded()) return {std::move(result)};
  if (run.writes_file) result.out = read_file(output.path());
  std::erase(result.err, '\0');
  if (!result.out.empty()) cache.store(key, result.err + '\0' + result.out);
  return {std::move(result)};
}

}  // namespace tilescope::toolchain
