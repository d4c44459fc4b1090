// What a compiler printed, or a cubin. The first line names the stage. A zero byte parts two versions of a text, which
// are compared.

#include <fmt/core.h>

#include "compiler/layout/listed_tiles.h"
#include "compiler/toolchain/files/cubin.h"
#include "compiler/toolchain/files/dwarf_lines.h"
#include "compiler/toolchain/files/ptx_module.h"
#include "compiler/toolchain/held_nvdisasm.h"
#include "compiler/toolchain/listings.h"
#include "compiler/toolchain/mlir_listing.h"
#include "compiler/toolchain/moved_lines.h"
#include "compiler/toolchain/raw_code.h"
#include "core/diff/code_summary.h"
#include "core/diff/listing_diff.h"
#include "core/text.h"
#include "profiler/analysis/ptx_kernel.h"
#include "profiler/analysis/sass_program.h"
#include "tests/fuzz/harness.h"

namespace tilescope::fuzz {
namespace {

using namespace toolchain;

void move_cubin_lines(std::string_view bytes) {
  const LineTable table(Elf(bytes).bytes_of(".debug_line"));
  LineMap moves;
  for (const LineTable::Sequence& sequence : table.sequences) {
    for (const LineTable::Row& row : sequence.rows) moves[{table.position(row).file, table.position(row).line}] = 0;
  }
  rank_lines(moves);
  move_lines_in_cubin(bytes, moves);
}

void try_cubin(std::string_view bytes) {
  accepts([&] { read_cubin(bytes, "fuzz.cubin"); });
  accepts([&] { move_cubin_lines(bytes); });
  const std::optional<RawCode> code = RawCode::of(bytes);
  if (!code) return;
  std::string disassembly;
  for (size_t at = 0; at < code->bytes().size(); at += kInstructionBytes) {
    disassembly += fmt::format("/*{0:x}*/ BRA {0:#x} ;\n", kRawCodeBase + at);
  }
  for (const LineKind kind : {LineKind::Ptx, LineKind::Source}) code->restore(disassembly, kind);
}

Listing sass_of(std::string_view text) {
  sass_listing(text, {"ptx", std::vector<ListingLine>(20)});
  return sass_listing_by_source(text);
}

Listing listing_of(const std::string& stage, std::string_view text) {
  if (stage == "ptx") return ptx_listing(text);
  if (stage == "sass") return sass_of(text);
  if (stage == "llvm") return llvm_listing(text);
  if (stage != "tile" && stage != "layout") return mlir_listing(stage, text);
  Listing listing{stage};
  for (const std::string_view line : split_lines(text)) listing.lines.push_back({std::string(line)});
  return listing;
}

void read_meaning(const Listing& listing, std::string_view text) {
  const Report build{.stages = {listing}};
  if (listing.name == "layout") layout::read_layout_stage(listing, std::nullopt);
  if (listing.name == "ttgir") layout::read_ttgir(listing);
  if (listing.name == "sass" || listing.name == "ptx") summarize_code(build, listing.name);
  if (listing.name == "sass") profiler::read_sass_program(build);
  if (listing.name != "ptx") return;
  move_lines_in_ptx(text, lines_of_ptx(text));
  for (const KernelEntry& entry : read_ptx(listing).entries) profiler::read_ptx_kernel(listing, entry.symbol);
}

void compare(const Listing& left, const Listing& right) {
  const ListingDiff diff = diff_listings(left, right);
  int lefts = 0;
  int rights = 0;
  for (const DiffRow& row : diff.rows) {
    check((row.left == kNoLine || row.left == lefts++) && (row.right == kNoLine || row.right == rights++),
          "a diff's lines are out of order");
  }
  check(lefts == left.lines.size() && rights == right.lines.size(), "a diff leaves out lines");
  check(left != right || is_same_code(diff.counts.likeness), "a listing differs from itself");
}

}  // namespace

void try_input(std::string_view input) {
  const std::string stage(take_until(input, '\n'));
  if (stage == "cubin") return try_cubin(input);
  const std::string_view text = take_until(input, '\0');
  const Listing listing = listing_of(stage, text);
  read_meaning(listing, text);
  compare(listing, input.empty() ? listing : listing_of(stage, input));
}

}  // namespace tilescope::fuzz
