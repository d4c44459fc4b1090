#include "app/gui/models/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "core/text.h"

namespace tilescope::gui {
namespace {

bool is_word_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' || c == '.' ||
         static_cast<unsigned char>(c) >= 0x80;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Whether `word` is one of `prefixes` followed by a digit, as "R12" and "f8e4m3" are.
bool is_numbered(std::string_view word, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) {
    return word.size() > prefix.size() && word.starts_with(prefix) && is_digit(word[prefix.size()]);
  });
}

bool is_type(std::string_view word) {
  return is_numbered(word, {"i", "u", "f", "bf"}) ||
         is_one_of(word, {"ptr", "tensor", "tile", "index", "bool", "half", "bfloat", "float", "double", "void",
                          "label", "addrspace"});
}

class LineClassifier {
 public:
  LineClassifier(Syntax syntax, std::string_view line, char* tokens) : syntax_(syntax), line_(line), tokens_(tokens) {}

  void run() {
    if (syntax_ == Syntax::Sass && !line_.empty() && line_.front() != '.') skip_address();
    while (at_ < line_.size()) {
      const char c = line_[at_];
      if (starts_comment()) {
        paint(line_.size(), Token::Comment);
      } else if (c == '"' || (c == '\'' && syntax_ == Syntax::Toml)) {
        paint(std::min(line_.find(c, at_ + 1), line_.size() - 1) + 1, Token::String);
      } else if (c == '[' && at_ == 0 && syntax_ == Syntax::Toml) {
        paint(std::min(line_.find(']'), line_.size() - 1) + 1, Token::Keyword);
      } else if (c == '%' || c == '@' || c == '!' || c == '#') {
        take_sigil(c);
      } else if (is_word_character(c)) {
        take_word();
      } else {
        ++at_;
      }
    }
  }

 private:
  void paint(size_t end, Token token) {
    std::fill(tokens_ + at_, tokens_ + end, static_cast<char>(token));
    at_ = end;
  }

  size_t word_end(size_t from) const {
    while (from < line_.size() && is_word_character(line_[from])) ++from;
    return from;
  }

  void skip_address() {
    const size_t end = line_.find_first_not_of("0123456789abcdef");
    if (end != std::string_view::npos && end >= 4 && line_[end] == ' ') paint(end, Token::Comment);
  }

  bool starts_comment() const {
    if (syntax_ == Syntax::Toml) return line_[at_] == '#';
    if (syntax_ == Syntax::Llvm) return line_[at_] == ';';
    return line_.substr(at_).starts_with("//");
  }

  bool is_assembly() const { return syntax_ == Syntax::Ptx || syntax_ == Syntax::Sass; }

  void take_sigil(char sigil) {
    if (sigil == '@' && is_assembly()) {
      paint(word_end(std::min(line_.find_first_not_of("@!%", at_), line_.size())), Token::Predicate);
    } else if (sigil == '!' && is_assembly()) {
      ++at_;
    } else if (sigil == '!' && syntax_ == Syntax::TileIr) {
      paint(word_end(at_ + 1), Token::Type);
    } else {
      const bool metadata = sigil == '!' || (sigil == '#' && syntax_ == Syntax::Llvm);
      paint(word_end(at_ + 1), sigil == '%' ? Token::Register : metadata ? Token::Comment : Token::Label);
    }
  }

  void take_word() {
    const size_t end = word_end(at_);
    const std::string_view word = line_.substr(at_, end - at_);
    const std::string_view rest = line_.substr(end);
    if (syntax_ == Syntax::Toml) {
      const size_t next = rest.find_first_not_of(" \t");
      paint(end, next != std::string_view::npos && rest[next] == '=' ? Token::Register : Token::Number);
    } else if (at_ == 0 && rest.starts_with(':')) {
      paint(end, Token::Label);
    } else if (syntax_ == Syntax::Ptx && word == ".loc") {
      paint(line_.size(), Token::Comment);
    } else if (is_digit(word.front())) {
      const bool exponent = word.ends_with('e') && !word.starts_with("0x") && rest.find_first_of("+-") == 0;
      paint(exponent ? word_end(end + 1) : end, Token::Number);
    } else if (is_assembly()) {
      take_assembly_word(word, end);
    } else {
      paint(end, ir_word(word));
    }
  }

  Token ir_word(std::string_view word) {
    if (is_type(word)) return Token::Type;
    if (is_one_of(word, {"true", "false", "null", "undef", "poison", "zeroinitializer", "inf", "nan"})) {
      return Token::Number;
    }
    if (is_one_of(word, {"kernel", "define", "declare", "for", "while", "if", "else", "yield", "return", "br", "ret",
                         "module", "scf.for", "scf.while", "scf.if", "scf.yield", "tt.func", "tt.return"})) {
      seen_opcode_ = true;
      return Token::Keyword;
    }
    if (word == "loc") return Token::Comment;
    if (word == "tail") return Token::Modifier;
    return std::exchange(seen_opcode_, true) ? Token::Plain : Token::Opcode;
  }

  void take_assembly_word(std::string_view word, size_t end) {
    if (word.starts_with(".L") || word.starts_with("$L")) return paint(end, Token::Label);
    if (word.front() == '.') return paint(end, std::exchange(seen_opcode_, true) ? Token::Modifier : Token::Keyword);
    if (!std::exchange(seen_opcode_, true)) {
      paint(at_ + std::min(word.find('.'), word.size()), Token::Opcode);
      // PTX modifiers may hold colons, as in "ld.global.L2::128B".
      while (line_.substr(end).starts_with("::")) end = word_end(end + 2);
      return paint(end, Token::Modifier);
    }
    if (is_numbered(word, {"P", "UP"}) || is_one_of(word, {"PT", "UPT"})) return paint(end, Token::Predicate);
    const bool is_register = is_numbered(word, {"R", "UR"}) || is_one_of(word, {"RZ", "URZ"}) || word.starts_with("SR");
    paint(end, is_register ? Token::Register : Token::Plain);
  }

  Syntax syntax_;
  std::string_view line_;
  char* tokens_;
  size_t at_ = 0;
  bool seen_opcode_ = false;
};

}  // namespace

Syntax syntax_of_stage(std::string_view stage) {
  if (stage == "llvm") return Syntax::Llvm;
  if (stage == "ptx") return Syntax::Ptx;
  return stage == "sass" ? Syntax::Sass : Syntax::TileIr;
}

std::string classify(Syntax syntax, std::string_view text) {
  std::string tokens(text.size(), static_cast<char>(Token::Plain));
  for (size_t start = 0; start < text.size() && syntax != Syntax::Plain;) {
    const size_t end = std::min(text.find('\n', start), text.size());
    LineClassifier(syntax, text.substr(start, end - start), tokens.data() + start).run();
    start = end + 1;
  }
  return tokens;
}

std::string display_text(const ListingLine& line) {
  std::string text = line.text;
  if (line.address) {
    text.erase(0, text.find_first_not_of(" \t"));
    // A predicate hangs to the left, so that opcodes line up.
    const size_t guard = text.starts_with('@') ? std::min<size_t>(text.find(' '), 4) + 1 : 0;
    text = fmt::format("{:04x} {:{}}{}", *line.address, "", 5 - guard, text);
  }
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r' || c == 0; }, ' ');
  return text;
}

std::string display_text(const Listing& listing) {
  std::string text;
  for (const ListingLine& line : listing.lines) text += display_text(line) + '\n';
  if (!text.empty()) text.pop_back();
  return text;
}

}  // namespace tilescope::gui
