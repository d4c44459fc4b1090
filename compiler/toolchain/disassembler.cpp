#include "compiler/toolchain/disassembler.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/toolchain/listings.h"
#include "compiler/toolchain/scan.h"
#include "compiler/toolchain/tool_run.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

/// Each function has a section, ".text.NAME".
std::string sections_reached_from(std::string_view disassembly, std::string_view entry) {
  if (entry.empty()) return std::string(disassembly);
  const auto section_of = [&](std::string_view name) {
    const std::string_view text = after(disassembly, fmt::format("\n.text.{}:", name));
    return text.substr(0, text.find("\n.text."));
  };
  std::vector<std::string_view> names{entry};
  std::string kept;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string_view section = section_of(names[i]);
    kept += section;
    for (std::string_view rest = after(section, "`("); !rest.empty(); rest = after(rest, "`(")) {
      const std::string_view name = rest.substr(0, rest.find(')'));
      if (!name.starts_with('.') && std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return kept;
}

void link_ptx_through(const Listing& sass, Listing& ptx) {
  for (const ListingLine& instruction : sass.lines) {
    if (!instruction.ptx_line) continue;
    ListingLine& line = ptx.lines[*instruction.ptx_line - 1];
    if (line.source.line != 0) continue;
    line.source = instruction.source;
    line.callers = instruction.callers;
  }
}

}  // namespace

Disassembly disassemble(const Tool& nvdisasm, std::string_view cubin, std::string_view entry, Listing& ptx,
                        const cache::Cache& cache) {
  Disassembly result;
  const auto text_with = [&](const char* lines_flag) {
    const ToolOutput output = run_tool({nvdisasm.path, {"-c", lines_flag}, cubin}, cache);
    std::string text = sections_reached_from(output.process.out, entry);
    if (!output.process.succeeded() || !contains(text, "*/")) {
      throw MachineError("toolchain-mismatch",
                         fmt::format("nvdisasm {} ({}) could not read the cubin; install one as new as the ptxas that "
                                     "made it, as `tilescope toolchains install ptxas` does\n{}",
                                     nvdisasm.version(), nvdisasm.path, last_lines(output.process.err, kToolLogLines)));
    }
    result.cached = result.cached || output.cached;
    return text;
  };
  if (ptx.lines.empty()) {
    result.sass = sass_listing_by_source(text_with("-gi"));
    return result;
  }
  result.sass = sass_listing(text_with("-gp"), ptx);
  if (std::ranges::any_of(ptx.lines, [](const ListingLine& line) { return line.source.line != 0; })) return result;

  // One run gives PTX lines or source lines, never both.
  const Listing by_source = sass_listing_by_source(text_with("-gi"));
  if (by_source.lines.size() != result.sass.lines.size()) return result;
  for (size_t i = 0; i < by_source.lines.size(); ++i) {
    result.sass.lines[i].source = by_source.lines[i].source;
    result.sass.lines[i].callers = by_source.lines[i].callers;
  }
  link_ptx_through(result.sass, ptx);
  return result;
}

}  // namespace tilescope::toolchain
