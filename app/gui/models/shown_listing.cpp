#include "app/gui/models/shown_listing.h"

#include <algorithm>
#include <unordered_set>

#include "core/diff/readers.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

using diff::is_among;

constexpr size_t kNowhere = std::string_view::npos;

/// Bytes to leave out of a line.
struct Cut {
  size_t begin = 0;
  size_t end = 0;
};

size_t end_of_quote(std::string_view text, size_t quote) {
  for (size_t at = quote + 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == '"') return at + 1;
  }
  return text.size();
}

size_t end_of_parentheses(std::string_view text, size_t at) {
  for (int depth = 0; at < text.size();) {
    if (text[at] == '"') {
      at = end_of_quote(text, at);
      continue;
    }
    depth += (text[at] == '(') - (text[at] == ')');
    if (text[at++] == ')' && depth == 0) break;
  }
  return at;
}

/// In order: comments, `loc(...)` and `!dbg !N`, each with the space before it.
std::vector<Cut> cuts_of(std::string_view text, Syntax syntax, const ListingOptions& options) {
  std::vector<Cut> cuts;
  const bool is_ir = syntax == Syntax::TileIr || syntax == Syntax::Llvm;
  if (!options.hides_comments && !(options.hides_debug && is_ir)) return cuts;
  const auto cut = [&](size_t begin, size_t end, std::string_view lead) {
    while (begin > (cuts.empty() ? 0 : cuts.back().end) && lead.find(text[begin - 1]) != kNowhere) --begin;
    return cuts.emplace_back(Cut{begin, end}).end;
  };
  for (size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    if (rest.front() == '"') {
      at = end_of_quote(text, at);
    } else if (syntax == Syntax::Llvm ? rest.front() == ';' : rest.starts_with("//")) {
      at = options.hides_comments ? cut(at, text.size(), " \t") : text.size();
    } else if (options.hides_debug && syntax == Syntax::TileIr && rest.starts_with(" loc(")) {
      at = cut(at, end_of_parentheses(text, at), " ");
    } else if (options.hides_debug && syntax == Syntax::Llvm && rest.starts_with("!dbg !")) {
      at = cut(at, std::min(text.find_first_not_of("0123456789", at + 6), text.size()), " ,");
    } else {
      ++at;
    }
  }
  return cuts;
}

std::string_view first_word(std::string_view code) { return code.substr(0, code.find_first_of(" \t(")); }

/// Tells the lines of one listing apart, in order.
class LineFilter {
 public:
  LineFilter(const Listing& listing, Syntax syntax, const ListingOptions& options)
      : syntax_(syntax), options_(options) {
    if (syntax != Syntax::Ptx || !options.hides_debug) return;
    for (const ListingLine& line : listing.lines) {
      if (line.text.find("$L__") == kNowhere) continue;
      if (line.text.find("bra") == kNowhere) continue;
      for (const std::string_view word : diff::split_words(line.text, "%", "//")) jumped_to_.insert(word);
    }
  }

  bool hides(std::string_view code) {
    if (is_debug(code)) return options_.hides_debug;
    return options_.hides_directives && is_directive(code);
  }

 private:
  bool is_debug(std::string_view code) {
    const std::string_view word = first_word(code);
    if (syntax_ == Syntax::TileIr) return word.starts_with("#loc") && code.find("= loc(") != kNowhere;
    if (syntax_ == Syntax::Llvm) {
      return word.starts_with("#dbg_") || is_among(word, "source_filename !llvm.dbg.cu") ||
             code.find("call void @llvm.dbg.") != kNowhere || (word.starts_with('!') && code.find(" !DI") != kNowhere);
    }
    if (syntax_ != Syntax::Ptx) return false;
    const std::string_view bare = trim(code.substr(0, code.find("//")));
    if (in_debug_section_ || (word == ".section" && code.find(".debug_") != kNowhere)) {
      in_debug_section_ = !bare.ends_with('}');
      return true;
    }
    // Code may follow a location on its line.
    if (word == ".loc" || word == ".file") return !bare.ends_with(';');
    const bool marks_range = bare.starts_with("$L__tmp") || bare.starts_with("$L__func_");
    return marks_range && bare.ends_with(':') && !jumped_to_.contains(bare.substr(0, bare.size() - 1));
  }

  bool is_directive(std::string_view code) {
    const std::string_view word = first_word(code);
    if (syntax_ == Syntax::Llvm) return is_among(word, "target attributes declare") || word.starts_with('!');
    if ((syntax_ != Syntax::Ptx && syntax_ != Syntax::Sass) || is_among(word, ".loc .file")) return false;
    // A function's header stays, with its parameters.
    const std::string_view bare = trim(code.substr(0, code.find("//")));
    const bool starts_header =
        word.starts_with('.') && (bare.find(".entry") != kNowhere || bare.find(".func") != kNowhere);
    if (starts_header || in_header_) {
      in_header_ = !bare.ends_with(')') && !bare.ends_with('{') && !bare.ends_with(';');
      return false;
    }
    return word.starts_with('.') && !word.ends_with(':') &&
           bare.find(';') + 1 == (bare.ends_with(';') ? bare.size() : 0);
  }

  Syntax syntax_;
  ListingOptions options_;
  std::unordered_set<std::string_view> jumped_to_;
  bool in_debug_section_ = false;
  bool in_header_ = false;
};

void note_source(const ListingLine& line, ShownListing& shown) {
  const SourcePosition* source = own_source(line);
  if (source == nullptr) return;
  std::vector<int>& lines = shown.source_lines[source->file];
  if (lines.empty() || lines.back() != source->line) lines.push_back(source->line);
}

}  // namespace

int ShownListing::row_near(int line) const {
  return std::max(0, std::min<int>(std::ranges::lower_bound(lines, line) - lines.begin(), rows() - 1));
}

std::vector<int> ShownListing::rows_of(const std::vector<int>& wanted) const {
  std::vector<int> found;
  int row = 0;
  for (const int line : wanted) {
    while (row < rows() && lines[row] < line) ++row;
    if (row < rows() && lines[row] == line) found.push_back(row);
  }
  return found;
}

int ShownListing::column_of(int line, int offset) const {
  const std::string text = display_text(listing().lines[line]);
  const size_t uncut = std::max<ptrdiff_t>(0, offset + std::ssize(text) - std::ssize(listing().lines[line].text));
  size_t column = uncut;
  for (const Cut& cut : cuts_of(text, syntax, options)) column -= std::clamp(uncut, cut.begin, cut.end) - cut.begin;
  return static_cast<int>(column);
}

ShownListing filter_listing(std::shared_ptr<const StageOutput> output, const ListingOptions& options,
                            std::string& text) {
  const Listing& listing = output->listing;
  ShownListing shown{std::move(output), options, syntax_of_stage(listing.name)};
  LineFilter filter(listing, shown.syntax, options);
  bool after_blank = true;
  bool after_hidden = false;
  for (int index = 0; index < std::ssize(listing.lines); ++index) {
    const ListingLine& line = listing.lines[index];
    shown.instructions += line.address.has_value();
    std::string row = display_text(line);
    const bool was_blank = trim(row).empty();
    bool hidden = filter.hides(trim(line.text));
    if (!hidden) {
      const std::vector<Cut> cuts = cuts_of(row, shown.syntax, options);
      for (auto cut = cuts.rbegin(); cut != cuts.rend(); ++cut) row.erase(cut->begin, cut->end - cut->begin);
      // The gaps on both sides of what is hidden become one.
      hidden = trim(row).empty() && (!was_blank || (after_blank && after_hidden));
    }
    after_hidden = hidden;
    if (hidden) continue;
    after_blank = was_blank;
    if (!shown.lines.empty()) text += '\n';
    text += row;
    shown.lines.push_back(index);
    note_source(line, shown);
  }
  for (auto& [file, lines] : shown.source_lines) {
    std::ranges::sort(lines);
    lines.erase(std::ranges::unique(lines).begin(), lines.end());
  }
  return shown;
}

}  // namespace tilescope::gui
