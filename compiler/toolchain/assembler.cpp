#include "compiler/toolchain/assembler.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <csignal>

#include "compiler/toolchain/compatibility.h"
#include "compiler/toolchain/moved_lines.h"
#include "compiler/toolchain/scan.h"
#include "compiler/toolchain/tool_run.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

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
                                  const AssemblyOptions& options) {
  if (result.timed_out || result.exit.signal == SIGKILL) {
    throw InputError(
        "limit",
        fmt::format(
            "ptxas {} ran out of time or memory on this kernel; use smaller tiles, unroll less, or try another ptxas",
            ptxas.version()),
        kernel_position(ptx));
  }
  const std::vector<Diagnostic> all = complaints(result.err, ptx);
  const auto first = std::ranges::find(all, Severity::Error, &Diagnostic::severity);
  if (first == all.end()) {
    throw MachineError("tool-failed",
                       fmt::format("{} {}; try another of those that `tilescope toolchains` lists\n{}", ptxas.path,
                                   result.exit.describe(), last_lines(result.err, kToolLogLines)));
  }
  if (is_version_mismatch(result.err)) {
    const std::optional<std::string> why =
        why_ptxas_refuses(ptxas, options.arch, ptx_version_of(ptx), options.driver_version);
    throw MachineError("toolchain-mismatch",
                       why.value_or(fmt::format("ptxas {} cannot build this for {} ({}); check the PTX's .version and "
                                                ".target, or choose another ptxas or --arch",
                                                ptxas.version(), options.arch, first->message)));
  }
  Diagnostic error = *first;
  if (contains(result.err, "cannot be compiled for architecture") ||
      contains(result.err, "is higher than default SM version")) {
    error.code = "toolchain-mismatch";
    error.message += "; choose the --arch that the PTX's .target names";
  } else if (contains(error.message, " of the PTX: ")) {
    error.message += "; check any PTX written by hand here, and that " + options.arch + " has this instruction";
  } else if (!options.flags.empty()) {
    error.message += "; check ptxas_flags and maxnreg in [options]";
  }
  throw InputError(std::move(error));
}

/// The cache has one entry for all PTX that differs only in where its source lines are: the lines that it was built
/// for, the log, and the cubin, with a zero byte after each of the first two.
ToolOutput run_ptxas(const ToolRun& run, const cache::Cache& cache) {
  if (!cache.is_enabled()) return run_tool(run, cache);
  const LineMap lines = lines_of_ptx(run.input);
  const std::string ranked = move_lines_in_ptx(run.input, lines);
  const std::string key = cache::key_of({"ranked lines", key_of({run.program, run.flags, ranked})});
  if (const std::optional<std::string> entry = cache.find(key)) {
    constexpr std::string_view kEnd("\0", 1);
    const std::string_view rest = after(*entry, kEnd);
    const std::string_view old_cubin = after(rest, kEnd);
    const LineMap moves = moves_from(entry->c_str(), lines);
    if (std::optional<std::string> cubin =
            moves.empty() ? std::string(old_cubin) : move_lines_in_cubin(old_cubin, moves)) {
      return {{.out = std::move(*cubin), .err = std::string(rest.substr(0, rest.find(kEnd)))}, true};
    }
  }
  ToolOutput output = run_tool(run, {});
  const ProcessResult& result = output.process;
  if (result.succeeded() && !result.out.empty())
    cache.store(key, lines_text(lines) + '\0' + result.err + '\0' + result.out);
  return output;
}

}  // namespace

std::vector<std::string> ptxas_flags_of(const CompileOptions& options) {
  std::vector<std::string> flags;
  if (options.maxnreg) flags.push_back(fmt::format("--maxrregcount={}", *options.maxnreg));
  if (!options.enable_fp_fusion) flags.emplace_back("--fmad=false");
  flags.insert(flags.end(), options.ptxas_flags.begin(), options.ptxas_flags.end());
  return flags;
}

Resources parse_resources(std::string_view log, std::string_view entry) {
  // Other kernels, and the functions that this one calls, have their own lines before or after its lines.
  constexpr std::string_view kHeading = "Compiling entry function '";
  std::string_view kernel = after(log, entry.empty() ? std::string(kHeading) : fmt::format("{}{}'", kHeading, entry));
  kernel = kernel.substr(0, kernel.find(kHeading));
  return {.registers = number_after(kernel, "Used ").value_or(0),
          .spill_bytes = number_before(kernel, " bytes spill stores"),
          .shared_bytes = number_before(kernel, " bytes smem")};
}

int ptx_version_of(const Listing& ptx) {
  for (const ListingLine& line : ptx.lines) {
    if (!trim(line.text).starts_with(".version")) continue;
    const std::string_view number = after(line.text, ".version");
    const int major = number_after(line.text, ".version").value_or(0);
    return std::clamp(major, 0, 999) * 10 + std::clamp(number_after(number, ".").value_or(0), 0, 9);
  }
  return 0;
}

Assembly assemble(const Tool& ptxas, const Listing& ptx, const AssemblyOptions& options, const cache::Cache& cache) {
  const std::string text = ascii_text(ptx);
  ToolRun run{.program = ptxas.path, .flags = {"-lineinfo", "-v"}, .input = text, .writes_file = true};
  for (const std::string& flag : options.flags) {
    if (flag != "-lineinfo" && flag != "-v") run.flags.push_back(flag);
  }
  run.flags.push_back("--gpu-name=" + options.arch);
  ToolOutput output = run_ptxas(run, cache);
  const std::string& log = output.process.err;
  if (!output.process.succeeded()) explain_failure(output.process, ptxas, ptx, options);
  Assembly assembly{std::move(output.process.out), parse_resources(log, options.entry), complaints(log, ptx),
                    output.cached};
  if (!assembly.cubin.empty() && !assembly.cubin.starts_with("\177ELF")) {
    throw MachineError(
        "tool-failed",
        ptxas.path + " wrote something that is no cubin; try another of those that `tilescope toolchains` lists");
  }
  if (assembly.cubin.empty() || assembly.resources.registers == 0) {
    throw InputError("ptxas", "ptxas built no kernel; check ptxas_flags in [options]", kernel_position(ptx));
  }
  return assembly;
}

}  // namespace tilescope::toolchain
