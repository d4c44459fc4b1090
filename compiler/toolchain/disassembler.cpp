#include "compiler/toolchain/disassembler.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/toolchain/listings.h"
#include "compiler/toolchain/nvdisasm_pool.h"
#include "compiler/toolchain/raw_code.h"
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

/// The text of `nvdisasm -c` on a cubin, by way of its raw code if that can be.
class Reader {
 public:
  Reader(const Tool& nvdisasm, std::string_view cubin, const cache::Cache& cache)
      : nvdisasm_(nvdisasm), cubin_(cubin), cache_(cache), code_(RawCode::of(cubin)) {
    if (code_) read_raw_code();
  }

  bool was_cached() const { return was_cached_; }

  std::string text_of(std::string_view entry, LineKind lines) {
    if (const std::optional<std::string> restored = raw_ ? code_->restore(*raw_, lines) : std::nullopt) {
      if (std::string text = sections_reached_from(*restored, entry); contains(text, "*/")) return text;
    }
    const ToolOutput output =
        run_tool({nvdisasm_.path, {"-c", lines == LineKind::Ptx ? "-gp" : "-gi"}, cubin_}, cache_);
    std::string text = sections_reached_from(output.process.out, entry);
    if (!output.process.succeeded() || !contains(text, "*/")) {
      throw MachineError(
          "toolchain-mismatch",
          fmt::format("nvdisasm {} ({}) could not read the cubin; install one as new as the ptxas that "
                      "made it, as `tilescope toolchains install ptxas` does\n{}",
                      nvdisasm_.version(), nvdisasm_.path, last_lines(output.process.err, kToolLogLines)));
    }
    was_cached_ = was_cached_ || output.cached;
    return text;
  }

 private:
  /// Only the instructions are in the key, so an edit that moves lines finds it again.
  void read_raw_code() {
    const std::string key = key_of({nvdisasm_.path, {fmt::format("raw sm_{}", code_->sm())}, code_->bytes()});
    raw_ = cache_.find(key);
    was_cached_ = raw_.has_value();
    if (raw_) return;
    raw_ = disassemble_raw(nvdisasm_, code_->sm(), code_->bytes(),
                           [&](std::string_view answer) { return code_->is_covered_by(answer); });
    if (raw_) cache_.store(key, *raw_);
  }

  const Tool& nvdisasm_;
  std::string_view cubin_;
  const cache::Cache& cache_;
  std::optional<RawCode> code_;
  std::optional<std::string> raw_;
  bool was_cached_ = false;
};

Listing read_sass(Reader& reader, std::string_view entry, Listing& ptx) {
  if (ptx.lines.empty()) return sass_listing_by_source(reader.text_of(entry, LineKind::Source));
  Listing sass = sass_listing(reader.text_of(entry, LineKind::Ptx), ptx);
  if (std::ranges::any_of(ptx.lines, [](const ListingLine& line) { return line.source.line != 0; })) return sass;

  // One text gives PTX lines or source lines, never both.
  const Listing by_source = sass_listing_by_source(reader.text_of(entry, LineKind::Source));
  if (by_source.lines.size() != sass.lines.size()) return sass;
  for (size_t i = 0; i < by_source.lines.size(); ++i) {
    sass.lines[i].source = by_source.lines[i].source;
    sass.lines[i].callers = by_source.lines[i].callers;
  }
  link_ptx_through(sass, ptx);
  return sass;
}

}  // namespace

Disassembly disassemble(const Tool& nvdisasm, std::string_view cubin, std::string_view entry, Listing& ptx,
                        const cache::Cache& cache) {
  Reader reader(nvdisasm, cubin, cache);
  return {read_sass(reader, entry, ptx), reader.was_cached()};
}

}  // namespace tilescope::toolchain
