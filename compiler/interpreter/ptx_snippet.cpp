#include "compiler/interpreter/ptx_snippet.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <map>
#include <string>

#include "compiler/interpreter/ptx_instruction.h"
#include "core/text.h"

namespace tilescope::interpreter {
namespace {

constexpr size_t kMostRegisters = 1 << 16;

/// Without comments, and with `${1}` written `$1`.
std::string normalized(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const auto skip_past = [&](std::string_view end) {
      text.remove_prefix(std::min(text.size(), std::min(text.find(end, 2), text.size()) + end.size()));
    };
    if (text.starts_with("//") || text.starts_with("/*")) {
      skip_past(text[1] == '/' ? "\n" : "*/");
      plain += ' ';
    } else if (text.starts_with("${")) {
      plain.append("$").append(text.substr(2, text.find('}') - 2));
      skip_past("}");
    } else {
      plain += std::isspace(static_cast<unsigned char>(text[0])) != 0 ? ' ' : text[0];
      text.remove_prefix(1);
    }
  }
  return plain;
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(" {"));
  text = trim(text.substr(word.size()));
  return word;
}

/// Cut at the commas that are not between braces.
std::vector<std::string_view> items_of(std::string_view text) {
  std::vector<std::string_view> items;
  for (text = trim(text); !text.empty();) {
    const size_t comma = text.find(',', text.starts_with('{') ? text.find('}') : 0);
    items.push_back(trim(text.substr(0, comma)));
    text = comma == std::string_view::npos ? "" : trim(text.substr(comma + 1));
  }
  return items;
}

template <typename Number, typename... Base>
std::optional<Number> whole_number(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<uint64_t> literal_bits(std::string_view text, const PtxType& type) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  const int prefix = text.size() > 2 && text[0] == '0' ? std::tolower(static_cast<unsigned char>(text[1])) : 0;
  std::optional<double> real;
  if (prefix == 'f' || prefix == 'd') {
    const std::optional<uint64_t> bits = whole_number<uint64_t>(text.substr(2), 16);
    if (!bits || (!negative && type.bits == (prefix == 'f' ? 32 : 64))) return bits;
    real = prefix == 'f' ? std::bit_cast<float>(static_cast<uint32_t>(*bits)) : std::bit_cast<double>(*bits);
  } else if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    real = whole_number<double>(text);
  } else if (type.kind != 'f') {
    if (text.ends_with('U')) text.remove_suffix(1);
    const int base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : text.starts_with('0') ? 8 : 10;
    const std::optional<uint64_t> bits = whole_number<uint64_t>(text.substr(base == 16 || base == 2 ? 2 : 0), base);
    return bits && negative ? -*bits : bits;
  }
  if (!real || type.kind != 'f' || type.bits < 32) return std::nullopt;
  return encode_ptx_float(type, negative ? -*real : *real);
}

/// These order or delay what threads do, and the interpreter runs everything in order.
bool changes_no_value(std::string_view mnemonic, std::string_view operands) {
  const std::string_view verb = mnemonic.substr(0, mnemonic.find('.'));
  if (mnemonic == "bar.sync" || mnemonic == "barrier.sync") return operands == "0";
  return verb == "griddepcontrol" || verb == "nanosleep" || verb == "membar" || verb == "fence" || verb == "prefetch";
}

}  // namespace

class PtxSnippet::Parser {
 public:
  Parser(PtxSnippet& snippet, const std::vector<int>& ties) : snippet_(snippet), scopes_(1) {
    for (int tie : ties) {
      const size_t own = add_register();
      scopes_[0]["$" + std::to_string(own)] = tie >= 0 ? tie : own;
    }
    scopes_[0]["_"] = add_register();
  }

  void parse(std::string_view text) {
    while (!(text = trim(text)).empty()) {
      statement_ = text.substr(0, text.find(';'));
      if (text[0] == '{') {
        scopes_.emplace_back();
      } else if (text[0] == '}') {
        require(scopes_.size() > 1);
        scopes_.pop_back();
      } else {
        require(statement_.size() < text.size());
        if (!statement_.empty()) parse_statement(trim(statement_));
        text.remove_prefix(statement_.size());
      }
      text.remove_prefix(1);
    }
    require(scopes_.size() == 1);
  }

 private:
  using Action = std::function<void(uint64_t*)>;

  void require(bool understood) const {
    if (!understood) throw Unknown(std::string(trim(statement_)));
  }

  size_t add_register(uint64_t bits = 0) {
    require(snippet_.registers_.size() < kMostRegisters);
    snippet_.registers_.push_back(bits);
    return snippet_.registers_.size() - 1;
  }

  std::optional<size_t> find_register(std::string_view name) const {
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (const auto found = scope->find(name); found != scope->end()) return found->second;
    }
    return std::nullopt;
  }

  size_t named_register(std::string_view name) const {
    const std::optional<size_t> found = find_register(name);
    require(found.has_value());
    return *found;
  }

  size_t source(std::string_view text, const PtxType& type) {
    const std::optional<uint64_t> bits = find_register(text) ? std::nullopt : literal_bits(text, type);
    return bits ? add_register(*bits) : named_register(text);
  }

  /// `.b32 a, t<4>`, where the second stands for t0 to t3.
  void declare(std::string_view text) {
    const std::string_view type = take_word(text);
    require(type.starts_with('.') && find_ptx_type(type.substr(1)) != nullptr);
    for (std::string_view item : items_of(text)) {
      const std::string name(item.substr(0, item.find('<')));
      if (name == item) {
        scopes_.back()[name] = add_register();
        continue;
      }
      const auto count = whole_number<size_t>(item.substr(name.size() + 1, item.size() - name.size() - 2));
      require(count.has_value());
      for (size_t i = 0; i < *count; ++i) scopes_.back()[name + std::to_string(i)] = add_register();
    }
  }

  /// `mov.b32 whole, {low, high}`, or the reverse.
  Action repack(const PtxType& type, std::string_view to, std::string_view from) {
    const bool splits = to.starts_with('{');
    const std::string_view list = splits ? to : from;
    std::vector<size_t> parts;
    for (std::string_view item : items_of(list.substr(1, list.size() - 2))) {
      parts.push_back(splits ? named_register(item) : source(item, type));
    }
    require(list.ends_with('}') && type.kind == 'b' && (parts.size() == 2 || parts.size() == 4));
    const size_t whole = splits ? source(from, type) : named_register(to);
    const size_t width = type.bits / parts.size();
    return [=](uint64_t* registers) {
      const uint64_t mask = (uint64_t{1} << width) - 1;
      uint64_t bits = splits ? registers[whole] : 0;
      for (size_t i = 0; i < parts.size(); ++i) {
        if (splits) {
          registers[parts[i]] = bits >> i * width & mask;
        } else {
          bits |= (registers[parts[i]] & mask) << i * width;
        }
      }
      if (!splits) registers[whole] = bits;
    };
  }

  Action action_of(std::string_view mnemonic, const std::vector<std::string_view>& operands) {
    std::optional<PtxInstruction> instruction = find_ptx_instruction(mnemonic);
    require(instruction && operands.size() == instruction->sources.size() + 1);
    if (mnemonic.starts_with("mov.") && (operands[0].starts_with('{') || operands[1].starts_with('{'))) {
      return repack(*instruction->sources[0], operands[0], operands[1]);
    }
    snippet_.rounds_ |= instruction->rounds;
    snippet_.approximates_ |= instruction->approximates;
    std::vector<size_t> sources;
    for (size_t i = 1; i < operands.size(); ++i) sources.push_back(source(operands[i], *instruction->sources[i - 1]));
    return [result = named_register(operands[0]), sources, compute = instruction->compute](uint64_t* registers) {
      uint64_t values[kMostPtxSources] = {};
      for (size_t i = 0; i < sources.size(); ++i) values[i] = registers[sources[i]];
      registers[result] = compute(values);
    };
  }

  void parse_statement(std::string_view text) {
    if (text.starts_with(".reg")) return declare(trim(text.substr(4)));
    const std::string_view guard = text.starts_with('@') ? take_word(text) : "";
    const std::string_view mnemonic = take_word(text);
    if (changes_no_value(mnemonic, text)) return;
    Action action = action_of(mnemonic, items_of(text));
    if (!guard.empty()) {
      const bool negated = guard.starts_with("@!");
      action = [predicate = named_register(guard.substr(negated ? 2 : 1)), negated, action](uint64_t* registers) {
        if ((registers[predicate] & 1) != static_cast<uint64_t>(negated)) action(registers);
      };
    }
    snippet_.statements_.push_back(std::move(action));
  }

  PtxSnippet& snippet_;
  std::vector<std::map<std::string, size_t, std::less<>>> scopes_;
  std::string_view statement_;
};

PtxSnippet::PtxSnippet(std::string_view text, const std::vector<int>& ties) : operand_count_(ties.size()) {
  Parser(*this, ties).parse(normalized(text));
}

void PtxSnippet::run() {
  for (const auto& statement : statements_) statement(registers_.data());
}

}  // namespace tilescope::interpreter
