#include "app/jobs/building/recent_code.h"

#include <algorithm>
#include <list>

#include "compiler/cache/cache.h"
#include "compiler/toolchain/listings.h"
#include "compiler/toolchain/tools.h"

namespace tilescope::jobs {
namespace {

constexpr size_t kMostEntries = 64;
constexpr size_t kMostBytes = size_t{24} << 20;

struct Entry {
  std::string key;
  std::string lines;
  std::string llvm;
  std::string ptx;
  std::string libdevice;  ///< The stamp of the one that was linked, if any was.
};

/// The most recently used first.
std::list<Entry>& entries() {
  static std::list<Entry> kept;
  return kept;
}

std::string libdevice_stamp() { return cache::stamp_of(toolchain::find_libdevice()); }

template <class Visitor>
void visit_callers(const ir::Kernel& kernel, ir::Loc loc, const Visitor& visit) {
  for (; loc != ir::Loc::Unknown; loc = kernel.location(loc).caller) visit(kernel.location(loc));
}

/// Writes all that the generated code depends on, with the rank of each line in place of its number.
class Description {
 public:
  Description(const ir::Kernel& kernel, const toolchain::LineMap& ranks) : kernel_(kernel), ranks_(ranks) {
    add(kernel.name);
    add(kernel.loc);
    for (const auto& [divisor, alias_of, negative] : kernel.parameters) add(divisor, alias_of, negative);
    add(kernel.body);
  }

  void add(const codegen::BackendOptions& options) {
    // Naming every member makes a new one an error here, rather than a stale listing.
    const auto& [warps, stages, ctas, maxnreg, fusion, ptxas_flags, nvrtc_flags, front_end_options] = options.compile;
    add(options.target.sm, options.ptx_version, warps, stages, ctas, maxnreg.value_or(-1), fusion);
  }

  const std::string& text() const { return text_; }

 private:
  template <class... Parts>
    requires(sizeof...(Parts) > 1)
  void add(const Parts&... parts) {
    (add(parts), ...);
  }

  template <class Number>
    requires std::is_scalar_v<Number>
  void add(Number number) {
    text_.append(reinterpret_cast<const char*>(&number), sizeof number);
  }

  template <std::ranges::range Range>
  void add(const Range& items) {
    add(items.size());
    for (const auto& item : items) add(item);
  }

  void add(ir::Value value) {
    const auto& [dtype, shape, pointer] = kernel_.type(value);
    add(ir::index_of(value), dtype, shape, pointer, kernel_.name_of(value));
  }

  void add(ir::Loc loc) {
    add(static_cast<uint32_t>(loc));
    visit_callers(kernel_, loc, [&](const ir::Location& location) {
      const auto& [file, line, column] = location.position;
      add(file, line == 0 ? 0 : ranks_.at({file, line}), column, location.function,
          static_cast<uint32_t>(location.caller));
    });
  }

  void add(const ir::Attribute& attribute) {
    add(attribute.key, attribute.value.index());
    std::visit([&](const auto& value) { add(value); }, attribute.value);
  }

  void add(const ir::Block& block) { add(block.arguments, block.ops); }

  void add(const ir::Op& op) {
    const auto& [opcode, operands, results, attributes, regions, loc] = op;
    add(opcode, operands, results, attributes, regions, loc);
    // Its message holds its line.
    if (opcode == ir::Opcode::Assert) add(kernel_.location(loc).position.line);
  }

  const ir::Kernel& kernel_;
  const toolchain::LineMap& ranks_;
  std::string text_;
};

}  // namespace

RecentCode::RecentCode(const ir::Kernel& kernel, const codegen::BackendOptions& options) {
  const auto note = [&](const ir::Location& location) { lines_[{location.position.file, location.position.line}]; };
  visit_callers(kernel, kernel.loc, note);
  ir::walk(kernel.body, [&](const ir::Op& op) { visit_callers(kernel, op.loc, note); });
  toolchain::rank_lines(lines_);
  Description description(kernel, lines_);
  description.add(options);
  key_ = cache::key_of({description.text()});
}

std::optional<RecentCode::Listings> RecentCode::find() const {
  std::list<Entry>& kept = entries();
  const auto entry = std::ranges::find(kept, key_, &Entry::key);
  if (entry == kept.end()) return std::nullopt;
  if (!entry->libdevice.empty() && entry->libdevice != libdevice_stamp()) return std::nullopt;
  kept.splice(kept.begin(), kept, entry);
  const toolchain::LineMap moves = toolchain::moves_from(entry->lines, lines_);
  Listings found{toolchain::llvm_listing(entry->llvm),
                 toolchain::ptx_listing(moves.empty() ? entry->ptx : toolchain::move_lines_in_ptx(entry->ptx, moves))};
  toolchain::move_lines(found.llvm, moves);
  return found;
}

void RecentCode::keep(codegen::DeviceCode& code) const {
  std::list<Entry>& kept = entries();
  kept.push_front({key_, toolchain::lines_text(lines_), std::move(code.llvm), std::move(code.ptx),
                   code.uses_libdevice ? libdevice_stamp() : ""});
  size_t bytes = 0;
  size_t count = 0;
  std::erase_if(kept, [&](const Entry& entry) {
    bytes += entry.llvm.capacity() + entry.ptx.capacity();
    return ++count > kMostEntries || bytes > kMostBytes;
  });
}

}  // namespace tilescope::jobs
