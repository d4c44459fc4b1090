#include "profiler/analysis/shared_buffers.h"

#include <cxxabi.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <utility>

#include "core/diff/ptx_statements.h"
#include "core/text.h"
#include "profiler/analysis/places.h"
#include "profiler/analysis/tile_text.h"

namespace tilescope::profiler {
namespace {

constexpr const char* kBarriers = "barriers of a pipeline";

std::string stages_text(int64_t stages, const TileType& tile) {
  return fmt::format("{} stage{} of {}", stages, stages == 1 ? "" : "s", tile.text());
}

bool is_stored_in_bulk(const Listing& layout, std::string_view ring) {
  const std::string store = fmt::format("bulk_store {},", ring);
  return std::ranges::any_of(layout.lines, [&](const ListingLine& line) { return trim(line.text).starts_with(store); });
}

std::string purpose_of(const Listing& layout, std::string_view line, int stages) {
  const TileType type = leading_type(text_after(line, "} : "));
  const std::string_view op = op_name(line);
  if (stages > 0) return stages_text(stages, type);
  if (op == "signals") return kBarriers;
  if (op == "tensor_map") return "a tensor map, while it is written";
  if (op == "convert") return "layout conversion of " + type.text();
  if (op != "shared_ring") return fmt::format("scratch of {}", op);
  const bool is_result = is_stored_in_bulk(layout, trim(line.substr(0, line.find(" = "))));
  return type.text() + (is_result ? ", for the TMA to store" : ", an operand of a dot");
}

std::vector<StagedBuffer> from_layout(const Report& build, const Listing& layout) {
  std::vector<StagedBuffer> buffers;
  for (const ListingLine& line : layout.lines) {
    const std::optional<int64_t> bytes = integer_attribute(line.text, "shared_bytes");
    if (!bytes) continue;
    const int slots = integer_attribute(line.text, "slots").value_or(0);
    const int stages = op_name(line.text) == "shared_ring" && slots > 1 ? slots : 0;
    const std::string purpose = purpose_of(layout, line.text, stages);
    buffers.push_back(
        {{place_of(build, line), purpose, *bytes, integer_attribute(line.text, "shared_offset")}, stages});
  }
  return buffers;
}

/// The stage gives no offsets, and no sizes for the scratch that later passes add.
std::vector<StagedBuffer> from_ttgir(const Report& build, const Listing& ttgir) {
  std::vector<StagedBuffer> buffers;
  std::optional<SourcePosition> first_scratch;
  int64_t rest = build.resources ? build.resources->shared_bytes : 0;
  for (const ListingLine& line : ttgir.lines) {
    const std::string_view op = text_after(op_name(line.text), ".");
    if (!first_scratch && diff::is_among(op, "convert_layout reduce scan histogram gather")) {
      first_scratch = place_of(build, line);
    }
    if (op != "local_alloc") continue;
    TileType type = leading_type(text_after(line.text, "memdesc<"));
    StagedBuffer found{{place_of(build, line), type.text(), type.bytes()}};
    const bool starts_empty = line.text.find("() ->") != std::string::npos;
    if (starts_empty && type.element == "i64" && !type.shape.empty() && type.shape.back() == 1) {
      found.buffer.purpose = kBarriers;
    } else if (starts_empty && type.shape.size() >= 3) {
      found.stages = type.shape.front();
      type.shape.erase(type.shape.begin());
      found.buffer.purpose = stages_text(found.stages, type);
    }
    rest -= found.buffer.bytes;
    buffers.push_back(std::move(found));
  }
  if (rest > 0) {
    const char* purpose = buffers.empty() ? "scratch of conversions and reductions" : "further scratch and padding";
    buffers.push_back({{first_scratch.value_or(SourcePosition{}), purpose, rest}});
  }
  return buffers;
}

/// "tile" for "_ZZ9transposeE4tile".
std::string variable_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  const std::string name = plain ? plain.get() : symbol;
  return name.substr(name.rfind(':') + 1);
}

/// PTX places no declaration, so this looks for it in the source.
SourcePosition declaration_of(const Report& build, std::string_view name) {
  for (const SourceText& source : build.sources) {
    const std::vector<std::string_view> lines = split_lines(source.text);
    for (int line = 0; line < lines.size(); ++line) {
      const std::string_view declared =
          std::max(text_after(lines[line], "__shared__"), text_after(lines[line], ".shared "));
      if (std::ranges::count(diff::split_words(declared, "", "//"), name) > 0) return {source.file, line + 1};
    }
  }
  return {};
}

std::vector<StagedBuffer> from_ptx(const Report& build, const Listing& ptx) {
  std::vector<StagedBuffer> buffers;
  int64_t dynamic = build.binary ? build.binary->dynamic_shared_bytes : 0;
  bool in_other_kernel = false;
  for (const diff::PtxStatement& statement : diff::ptx_statements(ptx)) {
    if (statement.kind != diff::PtxStatement::Kind::Directive) continue;
    const std::vector<diff::PtxWord>& words = statement.words;
    const auto find = [&](std::string_view word) { return std::ranges::find(words, word, &diff::PtxWord::text); };
    if (find(".entry") != words.end() || find(".func") != words.end()) {
      in_other_kernel = find(".entry") != words.end() && build.binary && find(build.binary->entry) == words.end();
      continue;
    }
    const auto name = std::find_if(find(".shared"), words.end(), [](const diff::PtxWord& word) {
      return !word.text.starts_with('.') && !diff::whole_number(word.text);
    });
    if (name == words.end() || in_other_kernel) continue;
    TileType type{std::string((name - 1)->text)};
    for (auto word = name + 1; word != words.end(); ++word) {
      if (const std::optional<int> extent = diff::whole_number(word->text)) type.shape.push_back(*extent);
    }
    const std::string variable = variable_name(std::string(name->text));
    SharedBuffer buffer{declaration_of(build, variable), variable, type.bytes()};
    if (find(".extern") != words.end()) {
      // Every such array names the same bytes.
      buffer.bytes = std::exchange(dynamic, 0);
      buffer.purpose += ", dynamic";
    } else if (build.stage("tileir") != nullptr) {
      buffer.purpose = "all of cuTile's buffers, which it does not tell apart";
    }
    if (buffer.bytes > 0) buffers.push_back({std::move(buffer)});
  }
  return buffers;
}

}  // namespace

std::vector<StagedBuffer> find_shared_buffers(const Report& build) {
  if (const Listing* layout = build.stage("layout")) return from_layout(build, *layout);
  if (const Listing* ttgir = build.stage("ttgir")) return from_ttgir(build, *ttgir);
  if (const Listing* ptx = build.stage("ptx")) return from_ptx(build, *ptx);
  return {};
}

}  // namespace tilescope::profiler
