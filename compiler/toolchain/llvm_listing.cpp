#include <map>
#include <set>
#include <unordered_map>

#include "compiler/toolchain/listings.h"
#include "compiler/toolchain/scan.h"
#include "compiler/toolchain/unlocated.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

/// Bounds a walk through metadata, which may be cyclic.
constexpr size_t kMaxChain = 1000;

/// The numbered metadata nodes of a module, as text.
class Metadata {
 public:
  /// Takes a line such as "!7 = !DILocation(...)".
  void add(std::string_view line) {
    if (const auto id = number_after(line.substr(0, line.find(' ')), "!")) nodes_[*id] = after(line, " = ");
  }

  void locate(int id, ListingLine& line) {
    line.source = position(id);
    if (line.source.line == 0) return;
    for (auto call = number_after(node(id), "inlinedAt: !"); call && line.callers.size() < kMaxChain;
         call = number_after(node(*call), "inlinedAt: !")) {
      if (SourcePosition caller = position(*call); caller.line != 0) line.callers.push_back(std::move(caller));
    }
  }

  /// Notes the nodes that an instruction still names, such as a loop's hints.
  void keep_those_in(std::string_view text) {
    for (text = after(text, "!"); !text.empty(); text = after(text, "!")) {
      const std::optional<int> id = take_number(text);
      if (id && nodes_.contains(*id) && kept_.insert(*id).second) pending_.push_back(*id);
    }
  }

  /// The definitions of those nodes and of all that they name. A debug node among them is emptied.
  std::map<int, std::string> kept_definitions() {
    std::map<int, std::string> lines;
    while (!pending_.empty()) {
      const int id = pending_.back();
      pending_.pop_back();
      const std::string_view text = contains(node(id), "!DI") ? "!{}" : node(id);
      keep_those_in(text);
      lines[id] = "!" + std::to_string(id) + " = " + std::string(text);
    }
    return lines;
  }

 private:
  std::string_view node(int id) const {
    const auto found = nodes_.find(id);
    return found == nodes_.end() ? std::string_view() : found->second;
  }

  SourcePosition position(int id) {
    const int line = number_after(node(id), "line: ").value_or(0);
    if (line == 0) return {};
    return {file_of(id), line, number_after(node(id), "column: ").value_or(0)};
  }

  const std::string& file_of(int id) {
    for (size_t step = 0; step < kMaxChain && !node(id).starts_with("!DIFile("); ++step) {
      const std::optional<int> file = number_after(node(id), "file: !");
      const std::optional<int> next = file ? file : number_after(node(id), "scope: !");
      if (!next) break;
      id = *next;
    }
    const auto [entry, is_new] = paths_.try_emplace(id);
    if (is_new && node(id).starts_with("!DIFile(")) {
      std::string_view text = node(id);
      const std::string name = take_quoted(text, 16);
      entry->second = join_path(take_quoted(text, 16), name);
    }
    return entry->second;
  }

  std::unordered_map<int, std::string_view> nodes_;
  std::unordered_map<int, std::string> paths_;
  std::set<int> kept_;
  std::vector<int> pending_;
};

/// Moves the line's "!dbg !N" from its text into its source.
ListingLine read_line(std::string_view text, Metadata& metadata) {
  constexpr std::string_view kMarker = " !dbg !";
  const size_t at = text.rfind(kMarker);
  std::string_view rest = at == std::string_view::npos ? std::string_view() : text.substr(at + kMarker.size());
  const std::optional<int> id = take_number(rest);
  if (!id) return {std::string(text)};
  std::string_view head = text.substr(0, at);
  if (head.ends_with(',')) head.remove_suffix(1);
  ListingLine line{std::string(head) + std::string(rest)};
  metadata.locate(*id, line);
  return line;
}

bool is_noise(std::string_view line) {
  // Before LLVM 20, only this says which functions are kernels.
  if (line.starts_with("!nvvm.annotations")) return false;
  return line.starts_with('!') || line.starts_with("; Function Attrs:") || line.starts_with("; ModuleID") ||
         line.starts_with("source_filename") || trim(line).starts_with("#dbg_");
}

}  // namespace

Listing llvm_listing(std::string_view module) {
  const std::vector<std::string_view> texts = split_lines(module);
  Metadata metadata;
  for (const std::string_view text : texts) {
    if (text.starts_with('!')) metadata.add(text);
  }

  Listing listing{"llvm"};
  std::vector<ListingLine>& lines = listing.lines;
  size_t function_start = 0;
  for (const std::string_view text : texts) {
    if (is_noise(text) || (text.empty() && (lines.empty() || lines.back().text.empty()))) continue;
    if (text.starts_with("define ")) function_start = lines.size();
    lines.push_back(read_line(text, metadata));
    metadata.keep_those_in(lines.back().text);
    if (text == "}") locate_remaining(std::span(lines).subspan(function_start));
  }
  for (auto& [id, text] : metadata.kept_definitions()) lines.push_back({std::move(text)});
  while (!lines.empty() && lines.back().text.empty()) lines.pop_back();
  return listing;
}

}  // namespace tilescope::toolchain
