#include "compiler/toolchain/files/ptx_module.h"

#include <algorithm>
#include <cctype>

#include "compiler/toolchain/scan.h"

namespace tilescope::toolchain {
namespace {

using Kind = EntryParameter::Kind;

struct Token {
  std::string_view text;
  int line = 0;
};

bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$' || c == '%'; }

/// Words, directives and single marks, without comments and strings.
std::vector<Token> tokenize(const Listing& ptx) {
  std::vector<Token> tokens;
  bool in_comment = false;
  for (size_t i = 0; i < ptx.lines.size(); ++i) {
    std::string_view rest = ptx.lines[i].text;
    while (!rest.empty() && (in_comment || !rest.starts_with("//"))) {
      if (in_comment) {
        in_comment = !contains(rest, "*/");
        rest = after(rest, "*/");
      } else if (rest.starts_with("/*")) {
        in_comment = true;
        rest.remove_prefix(2);
      } else if (rest.starts_with('"')) {
        rest = after(rest.substr(1), "\"");
      } else {
        const bool is_word = rest.front() == '.' || is_word_character(rest.front());
        const auto end = is_word ? std::find_if_not(rest.begin() + 1, rest.end(), is_word_character) : rest.begin() + 1;
        if (std::isspace(static_cast<unsigned char>(rest.front())) == 0) {
          tokens.push_back({{rest.begin(), end}, static_cast<int>(i + 1)});
        }
        rest = {end, rest.end()};
      }
    }
  }
  return tokens;
}

class Reader {
 public:
  explicit Reader(const Listing& ptx) : ptx_(ptx), tokens_(tokenize(ptx)) {}

  PtxModule read() {
    PtxModule module;
    bool is_from_tileiras = false;
    while (!at_end()) {
      const std::string_view word = take();
      if (word == ".target") module.arch = take();
      if (word == ".entry" && !at_end()) read_entry(module.entries);
      if (word == ".extern" && peek() == ".shared") read_dynamic_buffer();
      is_from_tileiras = is_from_tileiras || word == kTileKernelMark;
    }
    for (KernelEntry& entry : module.entries) entry.is_tile_kernel = is_from_tileiras || entry.hidden_parameters > 0;
    return module;
  }

 private:
  bool at_end() const { return next_ >= tokens_.size(); }
  std::string_view peek() const { return at_end() ? std::string_view() : tokens_[next_].text; }
  std::string_view take() { return at_end() ? std::string_view() : tokens_[next_++].text; }
  bool accept(std::string_view text) { return peek() == text && !take().empty(); }

  int take_count() {
    constexpr int kLargest = 1 << 16;
    std::string_view digits = take();
    const bool is_hexadecimal = digits.starts_with("0x");
    if (is_hexadecimal) digits.remove_prefix(2);
    return std::clamp(take_number(digits, is_hexadecimal ? 16 : 10).value_or(1), 1, kLargest);
  }

  Extents take_extents() {
    Extents extents{take_count(), 1, 1};
    for (size_t axis = 1; axis < extents.size() && accept(","); ++axis) extents[axis] = take_count();
    return extents;
  }

  void read_dynamic_buffer() {
    std::string_view name;
    while (!at_end() && peek() != "[" && peek() != ";") name = take();
    dynamic_buffers_.push_back(name);
  }

  /// Reads a type such as ".u32" or ".f16".
  static void read_type(std::string_view word, EntryParameter& parameter) {
    if (word.size() < 3 || !contains("busf", word.substr(1, 1))) return;
    std::string_view digits = word.substr(2);
    const int bits = take_number(digits).value_or(0);
    if (!digits.empty() || bits < 8 || bits > 128) return;
    parameter.bytes = bits / 8;
    if (word[1] == 'f') {
      parameter.kind = Kind::Float;
      parameter.dtype = parse_dtype(word.substr(1));
    } else if (word[1] != 'b') {
      parameter.kind = bits == 64 ? Kind::Word : Kind::Integer;
    }
  }

  void read_parameter(KernelEntry& entry) {
    EntryParameter parameter;
    bool is_hidden = false;
    while (!at_end() && peek() != "," && peek() != ")") {
      const std::string_view word = take();
      if (word == ".align") {
        take();
      } else if (word == ".hidden") {
        is_hidden = true;
      } else if (word == ".ptr") {
        parameter.kind = Kind::Pointer;
      } else if (word == "[") {
        parameter.bytes *= take_count();
        parameter.kind = Kind::Aggregate;
        parameter.dtype.reset();
      } else if (word.starts_with('.')) {
        read_type(word, parameter);
      } else if (word != "]" && !contains(word, "_param_")) {
        parameter.name = word;
      }
    }
    if (is_hidden) {
      ++entry.hidden_parameters;
    } else {
      entry.parameters.push_back(std::move(parameter));
    }
  }

  void read_entry(std::vector<KernelEntry>& entries) {
    KernelEntry entry{.position = ptx_.lines[tokens_[next_ - 1].line - 1].source};
    entry.symbol = take();
    if (accept("(") && !accept(")")) {
      do {
        read_parameter(entry);
      } while (accept(","));
    }
    bool counts_clusters = false;
    while (!at_end() && peek() != "{") {
      const std::string_view word = take();
      if (word == ".reqntid") entry.required_block = take_extents();
      if (word == ".maxntid") entry.largest_block = take_extents();
      if (word == ".reqnctapercluster") entry.cluster = take_extents();
      counts_clusters = counts_clusters || word == ".blocksareclusters";
      if (word == ".pragma") accept(";");
      if (word == ";") return;  // Only a declaration.
    }
    if (counts_clusters) entry.cluster.reset();
    int depth = 0;
    do {
      const std::string_view word = take();
      depth += (word == "{" ? 1 : 0) - (word == "}" ? 1 : 0);
      entry.has_dynamic_shared = entry.has_dynamic_shared || std::ranges::count(dynamic_buffers_, word) > 0;
    } while (depth > 0 && !at_end());
    apply_mangled_types(entry);
    entries.push_back(std::move(entry));
  }

  const Listing& ptx_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  std::vector<std::string_view> dynamic_buffers_;
};

}  // namespace

PtxModule read_ptx(const Listing& ptx) { return Reader(ptx).read(); }

}  // namespace tilescope::toolchain
