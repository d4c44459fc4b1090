#include "core/diff/ptx_statements.h"

namespace tilescope::diff {
namespace {

using Kind = PtxStatement::Kind;

/// The words of a line outside comments. `in_comment` carries a "/*" from line to line.
Words words_of(std::string_view line, bool& in_comment) {
  Words words;
  while (!line.empty()) {
    if (in_comment) {
      const size_t end = line.find("*/");
      if (end == std::string_view::npos) break;
      line.remove_prefix(end + 2);
    }
    const size_t start = line.find("/*");
    in_comment = start < std::min(line.find("//"), line.find('"'));
    const Words part = split_words(in_comment ? line.substr(0, start) : line, "%", "//");
    for (size_t i = 0; i < part.size(); ++i) {
      const bool continues = i + 2 < part.size() && part[i] == ":" && part[i + 1] == ":" && !words.empty();
      if (continues) words.back() = {words.back().begin(), part[i += 2].end()};
      if (!continues) words.push_back(part[i]);
    }
    line = in_comment ? line.substr(start + 2) : "";
  }
  return words;
}

/// The index after the ".loc" or ".file" that starts at `first`. They end with no semicolon, and code may follow them.
size_t end_of_location(const Words& words, size_t first) {
  size_t end = first + 1;
  for (; end < words.size(); ++end) {
    const std::string_view word = words[end];
    const bool is_operand = whole_number(word) || word.starts_with('"') || words[end - 1] == "function_name" ||
                            is_among(word, ", + function_name inlined_at");
    if (!is_operand) break;
  }
  return end;
}

class Splitter {
 public:
  void add_line(int line, const Words& words) {
    if (words.empty()) return;
    in_debug_section_ |= words[0] == ".section" && words.size() > 1 && words[1].starts_with(".debug_");
    if (in_debug_section_) {
      in_debug_section_ = words.back() != "}";
    } else {
      for (size_t i = 0; i < words.size();) {
        if (words[i] == ".loc" || words[i] == ".file") {
          i = end_of_location(words, i);
        } else {
          add_word({words[i++], line});
        }
      }
      // These few end with their line.
      if (is_open_ && is_among(statements_.back().words[0].text, ".version .target .address_size")) is_open_ = false;
    }
  }

  std::vector<PtxStatement> take() { return std::move(statements_); }

 private:
  void add_word(const PtxWord& word) {
    // The brace after a function's header opens its body. Any other within a statement is a vector's or a list's.
    if (is_open_ && word.text == "{" && is_header_) is_open_ = false;
    if (!is_open_) {
      const Kind kind = word.text == "{"             ? Kind::Open
                        : word.text == "}"           ? Kind::Close
                        : word.text.starts_with('.') ? Kind::Directive
                                                     : Kind::Instruction;
      statements_.push_back({kind});
      is_open_ = kind == Kind::Directive || kind == Kind::Instruction;
      is_header_ = false;
    }
    PtxStatement& statement = statements_.back();
    statement.words.push_back(word);
    is_header_ |= word.text == ".entry" || word.text == ".func";
    if (statement.words.size() == 2 && statement.words[0].text == "@") statement.opcode_word = word.text == "!" ? 3 : 2;
    if (statement.words.size() == 2 && word.text == ":") statement.kind = Kind::Label;
    if (statement.kind == Kind::Label || word.text == ";") is_open_ = false;
  }

  std::vector<PtxStatement> statements_;
  bool is_open_ = false;
  bool is_header_ = false;
  bool in_debug_section_ = false;
};

}  // namespace

std::vector<PtxStatement> ptx_statements(const Listing& listing) {
  Splitter splitter;
  bool in_comment = false;
  for (int line = 0; line < listing.lines.size(); ++line) {
    splitter.add_line(line, words_of(listing.lines[line].text, in_comment));
  }
  return splitter.take();
}

}  // namespace tilescope::diff
