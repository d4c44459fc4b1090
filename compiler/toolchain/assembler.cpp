#include "compiler/toolchain/assembler.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <csignal>
#include <cstring>

#include "compiler/toolchain/listings.h"
#include "compiler/toolchain/scan.h"
#include "core/file.h"
#include "core/process.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

constexpr int kToolSeconds = 240;
constexpr size_t kLogLines = 6;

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

int number_before(std::string_view text, std::string_view marker) {
  const size_t end = text.find(marker);
  if (end == std::string_view::npos) return 0;
  size_t start = end;
  while (start > 0 && std::isdigit(static_cast<unsigned char>(text[start - 1]))) --start;
  text.remove_prefix(start);
  return take_number(text).value_or(0);
}

/// ptxas refuses any byte beyond ASCII, even in a comment that names the source file.
std::string ascii_text(const Listing& ptx) {
  std::string text;
  for (const ListingLine& line : ptx.lines) {
    for (const unsigned char byte : line.text) {
      if (byte < 128) {
        text += static_cast<char>(byte);
      } else {
        text += fmt::format("\\{:o}", byte);
      }
    }
    text += '\n';
  }
  return text;
}

/// Where to show what concerns the kernel as a whole.
SourcePosition kernel_position(const Listing& ptx) {
  const auto found = std::ranges::find_if(ptx.lines, [](const ListingLine& line) { return line.source.line != 0; });
  return found == ptx.lines.end() ? SourcePosition() : found->source;
}

/// Reads "ptxas FILE, line 12; error   : TEXT" and "ptxas warning : TEXT".
std::vector<Diagnostic> complaints(std::string_view log, const Listing& ptx) {
  std::vector<Diagnostic> found;
  for (const std::string_view line : split_lines(log)) {
    const size_t colon = line.find(" : ");
    if (!line.starts_with("ptxas") || colon == std::string_view::npos) continue;
    const std::string_view head = trim(line.substr(0, colon));
    const std::string_view text = trim(line.substr(colon + 3));
    // Numbered notices, such as (C7510), tell of lost performance.
    const bool is_error = head.ends_with("error") || head.ends_with("fatal");
    if (!is_error && !head.ends_with("warning") && !text.starts_with("(C")) continue;

    Diagnostic diagnostic{is_error ? Severity::Error : Severity::Warning, "ptxas", "ptxas: " + std::string(text),
                          kernel_position(ptx)};
    if (const int number = number_after(head, ", line ").value_or(0); number >= 1 && number <= ptx.lines.size()) {
      const ListingLine& culprit = ptx.lines[number - 1];
      diagnostic.message += fmt::format(", in line {} of the PTX: `{}`", number, trim(culprit.text));
      if (culprit.source.line != 0) diagnostic.position = culprit.source;
      diagnostic.callers = culprit.callers;
    }
    found.push_back(std::move(diagnostic));
  }
  return found;
}

bool is_version_mismatch(std::string_view log) {
  return contains(log, "Unsupported .version") || contains(log, "does not support .target") ||
         contains(log, "is not defined for option 'gpu-name'");
}

[[noreturn]] void explain_failure(const ProcessResult& result, const Tool& ptxas, const Listing& ptx,
                                  const Target& target, const CompileOptions& options) {
  if (result.timed_out || result.exit.signal == SIGKILL) {
    throw InputError("limit", "ptxas ran out of time or memory on this kernel; use smaller tiles, or unroll less",
                     kernel_position(ptx));
  }
  const std::vector<Diagnostic> all = complaints(result.err, ptx);
  const auto first = std::ranges::find(all, Severity::Error, &Diagnostic::severity);
  if (first == all.end()) {
    throw MachineError("tool-failed", fmt::format("{} {}; try another ptxas by setting CUDA_HOME\n{}", ptxas.path,
                                                  result.exit.describe(), last_lines(result.err, kLogLines)));
  }
  if (is_version_mismatch(result.err)) {
    throw MachineError("toolchain-mismatch",
                       fmt::format("ptxas {} ({}) cannot build this for {} ({}); point CUDA_HOME at a newer toolkit",
                                   ptxas.version(), ptxas.path, target.chip_name(), first->message));
  }
  Diagnostic error = *first;
  const bool is_about_code = contains(error.message, " of the PTX: ");
  error.message += !is_about_code && (options.maxnreg || !options.ptxas_flags.empty())
                       ? "; check ptxas_flags and maxnreg in [options]"
                       : "; check any inline assembly here, and that " + target.name() + " has this instruction";
  throw InputError(std::move(error));
}

}  // namespace

Resources parse_resources(std::string_view log) {
  // A function that the kernel calls has its own lines, which come before or after the kernel's.
  const std::string_view kernel = after(log, "Compiling entry function");
  return {.registers = number_after(kernel, "Used ").value_or(0),
          .spill_bytes = number_before(kernel, " bytes spill stores"),
          .shared_bytes = number_before(kernel, " bytes smem")};
}

Assembly assemble(const Tool& ptxas, const Listing& ptx, const Target& target, const CompileOptions& options) {
  const MemoryFile input(ascii_text(ptx));
  const MemoryFile output;
  Command command{{ptxas.path, "-lineinfo", "-v", "--gpu-name=" + target.chip_name()}};
  std::vector<std::string>& argv = command.argv;
  if (options.maxnreg) argv.push_back(fmt::format("--maxrregcount={}", *options.maxnreg));
  if (!options.enable_fp_fusion) argv.emplace_back("--fmad=false");
  argv.insert(argv.end(), options.ptxas_flags.begin(), options.ptxas_flags.end());
  // Last, so that no flag of a launch file can send the output elsewhere.
  argv.insert(argv.end(), {"-o", output.path(), input.path()});

  const ProcessResult result = run_process(command, {}, deadline_in(kToolSeconds));
  if (!result.succeeded()) explain_failure(result, ptxas, ptx, target, options);
  Assembly assembly{read_file(output.path()), parse_resources(result.err), complaints(result.err, ptx)};
  if (assembly.cubin.empty() || assembly.resources.registers == 0) {
    throw InputError("ptxas", "ptxas built no kernel; check ptxas_flags in [options]", kernel_position(ptx));
  }
  return assembly;
}

Listing disassemble(const Tool& nvdisasm, std::string_view cubin, const Listing& ptx) {
  const MemoryFile input(cubin);
  const ProcessResult result = run_process({{nvdisasm.path, "-c", "-gp", input.path()}}, {}, deadline_in(kToolSeconds));
  Listing listing = sass_listing(result.out, ptx);
  if (!result.succeeded() || listing.lines.empty()) {
    throw MachineError("toolchain-mismatch",
                       fmt::format("nvdisasm {} ({}) could not read the cubin; install one as new as the ptxas in use "
                                   "(`tilescope doctor` shows both)\n{}",
                                   nvdisasm.version(), nvdisasm.path, last_lines(result.err, kLogLines)));
  }
  return listing;
}

}  // namespace tilescope::toolchain
