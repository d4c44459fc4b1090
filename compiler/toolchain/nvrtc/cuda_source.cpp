#include "compiler/toolchain/nvrtc/cuda_source.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "compiler/toolchain/scan.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

struct Token {
  std::string_view text;
  int line = 0;
};

using Tokens = std::span<const Token>;

bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 128; }

bool is_identifier(std::string_view text) {
  return is_word_character(text.front()) && std::isdigit(static_cast<unsigned char>(text.front())) == 0;
}

/// The size of the token, comment or blank at the front.
size_t piece_size(std::string_view text) {
  const auto through = [&](std::string_view end, size_t from) {
    const size_t at = text.find(end, from);
    return at == std::string_view::npos ? text.size() : at + end.size();
  };
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return through("*/", 2);
  if (text.starts_with("R\"")) return through(")" + std::string(text.substr(2, text.find('(') - 2)) + "\"", 2);
  if (text.starts_with("\\\n") || text.starts_with("\\\r\n")) return through("\n", 0);
  size_t size = 1;
  if (text.front() == '"' || text.front() == '\'') {
    while (size < text.size() && text[size] != text.front() && text[size] != '\n') size += text[size] == '\\' ? 2 : 1;
    return std::min(size < text.size() && text[size] == '\n' ? size : size + 1, text.size());
  }
  if (!is_word_character(text.front())) return size;
  const bool is_number = !is_identifier(text);
  while (size < text.size() && (is_word_character(text[size]) || (is_number && text[size] == '\''))) ++size;
  return size;
}

void read_directive(Tokens words, std::vector<Include>& includes) {
  if (words.size() < 3 || (!words[1].text.starts_with("include") && words[1].text != "define")) return;
  const std::string_view last = words.back().text;
  if (last.size() > 2 && last.starts_with('"'))
    includes.push_back({std::string(last.substr(1, last.size() - 2)), true});
  if (words[2].text == "<" && last == ">") includes.push_back({{words[2].text.end(), last.begin()}});
}

/// The tokens outside comments and directives.
std::vector<Token> tokenize(std::string_view text, std::vector<Include>& includes) {
  std::vector<Token> tokens;
  std::vector<Token> directive;
  for (int line = 1; !text.empty();) {
    const std::string_view piece = text.substr(0, piece_size(text));
    text.remove_prefix(piece.size());
    const bool is_blank = trim(piece).empty() || piece == "\n" || piece.starts_with("//") || piece.starts_with("/*") ||
                          piece.starts_with('\\');
    if (!is_blank) (piece == "#" || !directive.empty() ? directive : tokens).push_back({piece, line});
    if (piece == "\n" || text.empty()) {
      read_directive(directive, includes);
      directive.clear();
    }
    line += static_cast<int>(std::ranges::count(piece, '\n'));
  }
  return tokens;
}

/// The index of the bracket that closes the one at `open`, or the size.
size_t closing(Tokens tokens, size_t open) {
  const std::string_view left = tokens[open].text;
  const std::string_view right = left == "(" ? ")" : left == "<" ? ">" : left == "[" ? "]" : "}";
  int depth = 0;
  for (size_t i = open; i < tokens.size(); ++i) {
    if (left == "<" && tokens[i].text == "(") i = std::min(closing(tokens, i), tokens.size() - 1);
    depth += (tokens[i].text == left ? 1 : 0) - (tokens[i].text == right ? 1 : 0);
    if (depth == 0) return i;
  }
  return tokens.size();
}

bool is_qualifier(std::string_view word) {
  constexpr std::array<std::string_view, 7> kWords{"const",        "volatile",          "restrict", "__restrict",
                                                   "__restrict__", "__grid_constant__", "struct"};
  return std::ranges::count(kWords, word) > 0;
}

CppParameter read_parameter(Tokens tokens) {
  constexpr std::array<std::string_view, 7> kTypeEnds{"int", "long", "short", "char", "double", "unsigned", "signed"};
  const size_t size = std::ranges::find(tokens, "=", &Token::text) - tokens.begin();
  CppParameter parameter{.is_optional = size < tokens.size()};
  size_t name = size;
  bool has_type = false;
  for (size_t i = 0; i < size; ++i) {
    const std::string_view word = tokens[i].text;
    if (word == "<" || word == "[") i = closing(tokens, i);
    parameter.is_optional = parameter.is_optional || word == ".";
    if (!is_identifier(word) || is_qualifier(word)) continue;
    const bool names_type = !has_type || tokens[i - 1].text == ":" || std::ranges::count(kTypeEnds, word) > 0;
    name = names_type ? size : i;
    has_type = true;
  }
  for (size_t i = 0; i < size; ++i) {
    if (i == name) {
      parameter.name = tokens[i].text;
    } else {
      parameter.type += (parameter.type.empty() ? "" : " ") + std::string(tokens[i].text);
    }
  }
  return parameter;
}

/// Reads the list in the brackets at `open`.
std::vector<CppParameter> read_parameters(Tokens tokens, size_t open) {
  const Tokens list = tokens.subspan(open + 1, closing(tokens, open) - open - 1);
  std::vector<CppParameter> parameters;
  if (list.empty() || (list.size() == 1 && list[0].text == "void")) return parameters;
  size_t start = 0;
  for (size_t i = 0; i < list.size(); ++i) {
    if (contains("(<[{", list[i].text)) {
      i = closing(list, i);
    } else if (list[i].text == ",") {
      parameters.push_back(read_parameter(list.subspan(start, i - start)));
      start = i + 1;
    }
  }
  parameters.push_back(read_parameter(list.subspan(start)));
  return parameters;
}

/// Reads all that comes before a function's body.
KernelDefinition read_head(Tokens head, const std::string& scope, const std::string& file) {
  KernelDefinition kernel;
  for (size_t i = 1; i < head.size(); ++i) {
    if (head[i].text != "(" && head[i].text != "<") continue;
    const Token& word = head[i - 1];
    const bool is_attribute = (word.text.starts_with("__") && word.text.ends_with("__")) || word.text == "noexcept" ||
                              word.text == "requires" || !is_identifier(word.text);
    const size_t close = closing(head, i);
    const bool is_specialization = head[i].text == "<" && close + 1 < head.size() && head[close + 1].text == "(";
    if (word.text == "template") {
      kernel.template_parameters = read_parameters(head, i);
      kernel.is_template = !kernel.template_parameters.empty();
    } else if (!is_attribute && (head[i].text == "(" || is_specialization)) {
      // The last such list is the kernel's: an earlier one belongs to a macro.
      kernel.name = scope + std::string(word.text);
      kernel.position = {file, word.line};
      kernel.parameters = read_parameters(head, is_specialization ? close + 1 : i);
    }
    i = close;
  }
  return kernel;
}

/// "a::b::" for `namespace a::b`, and "" for what else may open a scope.
std::string scope_name(Tokens head) {
  std::string name;
  const auto keyword = std::ranges::find(head, "namespace", &Token::text);
  for (auto word = keyword; word != head.end(); ++word) {
    if (word != keyword && is_identifier(word->text)) name += std::string(word->text) + "::";
  }
  return name;
}

}  // namespace

CudaSource scan_cuda(std::string_view text, const std::string& file) {
  CudaSource source;
  const std::vector<Token> all = tokenize(text, source.includes);
  const Tokens tokens = all;
  std::vector<std::string> scopes;
  size_t start = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view mark = tokens[i].text;
    if (mark == "(" && closing(tokens, i) < tokens.size()) i = closing(tokens, i);
    if (mark != "{" && mark != "}" && mark != ";") continue;
    const Tokens head = tokens.subspan(start, i - start);
    if (mark == "{" && std::ranges::count(head, "__global__", &Token::text) > 0) {
      KernelDefinition kernel = read_head(head, join(scopes, ""), file);
      kernel.last_line = tokens[std::min(closing(tokens, i), tokens.size() - 1)].line;
      if (!kernel.name.empty()) source.kernels.push_back(std::move(kernel));
    }
    if (mark == "{") scopes.push_back(scope_name(head));
    if (mark == "}" && !scopes.empty()) scopes.pop_back();
    start = i + 1;
  }
  return source;
}

}  // namespace tilescope::toolchain
