// Inline PTX that a thread runs statement by statement: the code generator's, and the snippets inside libdevice.

#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>
#include <memory>

#include "compiler/interpreter/ptx_snippet.h"
#include "tests/emulator/atomic.h"
#include "tests/emulator/block.h"

namespace tilescope::emulator {
namespace {

/// Inline PTX with a register for each name in it: first $0, $1 and so on, then literals, local names and labels.
class Snippet {
 public:
  using Registers = std::vector<uint64_t>;
  struct State {
    Registers registers;
    bool carry = false;
    size_t next = 0;  ///< The statement to run.
  };
  using Action = std::function<void(Block&, State&)>;

  explicit Snippet(const Site& site) : site_(site) {
    const std::vector<std::string> constraints = words_of(site.constraints, ",");
    for (size_t i = 0; i < site.outputs.size() + site.inputs.size(); ++i) {
      add_register("$" + std::to_string(i), garbage_word(i) * uint64_t{0x100000001});
      if (i >= site.outputs.size()) {
        // A digit ties an input to an output, which then starts with its value.
        const std::string& constraint = constraints.at(i);
        input_registers_.push_back(std::isdigit(constraint[0]) != 0 ? std::stoi(constraint) : i);
        names_["$" + std::to_string(i)] = input_registers_.back();
      }
    }
    add_register("_", 0);
    for (const std::string& word : words_of(site.name, kSeparators)) {
      if (word.ends_with(':')) add_register(word.substr(0, word.size() - 1), 0);
    }
    for (const std::string& statement : words_of(site.name, ";")) parse(statement);
    if (unchecked_wait_) throw Error("mbarrier.try_wait may give up, so a branch must repeat it until it succeeds");
  }

  void operator()(Block& block, Operands operands) const {
    State state{initial_};
    Registers& registers = state.registers;
    for (size_t i = 0; i < input_registers_.size(); ++i) registers[input_registers_[i]] = operands.in[i];
    while (state.next < statements_.size()) {
      const auto& [predicate, negated, action] = statements_[state.next++];
      if (!predicate || (registers[*predicate] == 0) == negated) action(block, state);
    }
    std::copy_n(registers.begin(), site_.outputs.size(), operands.out);
  }

 private:
  using Indices = std::vector<size_t>;
  struct Statement {
    std::optional<size_t> predicate;
    bool negated = false;
    Action action;
  };
  struct Wait {
    size_t statement;
    size_t result;
  };

  static constexpr std::string_view kSeparators = " \t\n,;|{}[]";

  size_t add_register(const std::string& name, uint64_t value) {
    initial_.push_back(value);
    return names_[name] = initial_.size() - 1;
  }

  size_t register_named(const std::string& name) {
    if (const auto found = names_.find(name); found != names_.end()) return found->second;
    char* end = nullptr;
    const int64_t value = std::strtoll(name.c_str(), &end, 0);
    if (*end != 0 || value < INT32_MIN || value > UINT32_MAX) reject_ptx(site_);
    return add_register(name, static_cast<uint32_t>(value));
  }

  void parse(const std::string& text) {
    std::vector<std::string> words = words_of(text, kSeparators);
    for (; !words.empty() && words[0].ends_with(':'); words.erase(words.begin())) {
      initial_[names_.at(words[0].substr(0, words[0].size() - 1))] = statements_.size();
    }
    if (words.empty()) return;
    if (words[0] == ".reg") {
      for (size_t i = 2; i < words.size(); ++i) add_register(words[i], garbage_word(i));
      return;
    }
    Statement statement;
    if (words[0].starts_with('@') && words.size() > 1) {
      statement.negated = words[0].starts_with("@!");
      statement.predicate = register_named(words[0].substr(statement.negated ? 2 : 1));
      words.erase(words.begin());
    }
    Indices operands;
    for (size_t i = 1; i < words.size(); ++i) operands.push_back(register_named(words[i]));
    statement.action = async_action(words[0], operands);
    if (!statement.action) statement.action = plain_action(text, words[0], operands);
    if (!statement.action) reject_ptx(site_);
    if (words[0].starts_with("mbarrier.try_wait")) {
      unchecked_wait_ = {statements_.size(), operands[0]};
    } else if (unchecked_wait_ && words[0].starts_with("bra") && statement.negated &&
               statement.predicate == unchecked_wait_->result && initial_[operands[0]] == unchecked_wait_->statement) {
      unchecked_wait_.reset();
    }
    statements_.push_back(std::move(statement));
  }

  Action async_action(const std::string& opcode, const Indices& operands) const {
    std::optional<Operation> found =
        async_statement({.name = opcode, .inputs = std::vector<ValueType>(operands.size()), .place = site_.place});
    if (!found) return nullptr;
    return [operation = std::make_shared<Operation>(std::move(*found)), operands](Block& block, State& state) {
      Registers values;
      for (const size_t index : operands) values.push_back(state.registers[index]);
      block.perform(*operation, {values.data()});
      for (size_t i = 0; i < operands.size(); ++i) state.registers[operands[i]] = values[i];
    };
  }

  static Action plain_action(const std::string& text, const std::string& opcode, const Indices& operands) {
    if ((opcode == "bra" || opcode == "bra.uni") && operands.size() == 1) {
      return [label = operands[0]](Block& block, State& state) {
        block.count_iteration();
        state.next = state.registers[label];
      };
    }
    if ((opcode == "selp.u32" || opcode == "selp.b32") && operands.size() == 4) {
      return [=](Block&, State& state) {
        Registers& r = state.registers;
        r[operands[0]] = r[operands[r[operands[3]] != 0 ? 1 : 2]];
      };
    }
    Mnemonic name(opcode);
    const std::string verb =
        name.take({"ld", "st", "atom", "red", "mov", "add", "addc", "sub", "subc", "mul", "mad", "madc"});
    Action action;
    if (verb == "ld" || verb == "st") {
      action = access(name, verb == "ld", operands);
    } else if (verb == "atom" || verb == "red") {
      if (const std::optional<Atomic> atomic = Atomic::parse(name, verb == "atom", operands)) {
        action = [atomic](Block& block, State& state) { atomic->run(block.global(), state.registers); };
      }
    } else if (verb == "mov" && name.take_all("b64") && operands.size() == 3) {
      action = repack(text.find(',') > text.find('{', text.find("mov")), operands);
    } else if (!verb.empty()) {
      action = carry_arithmetic(verb, name, operands);
    }
    return name.done() ? action : nullptr;
  }

  static Action access(Mnemonic& name, bool is_load, Indices values) {
    name.take_all("volatile");
    if (!name.take_all("global")) return nullptr;
    is_load ? name.take({"ca", "cg", "cs", "lu", "cv", "nc"}) : name.take({"wb", "cg", "cs", "wt"});
    name.take({"L1::evict_normal", "L1::evict_first", "L1::evict_last"});
    const std::string vector = name.take({"v2", "v4"});
    const std::string type = name.take({"b8", "b16", "b32", "b64"});
    const size_t count = vector.empty() ? 1 : vector[1] - '0';
    if (type.empty() || values.size() != count + 1) return nullptr;
    const size_t size = std::stoi(type.substr(1)) / 8;
    if (size * count > 16) return nullptr;
    const size_t address = is_load ? values.back() : values.front();
    values.erase(is_load ? values.end() - 1 : values.begin());
    return [=](Block& block, State& state) {
      std::byte* memory = block.global().at(state.registers[address], size * count, static_cast<int>(size * count));
      for (const size_t index : values) {
        uint64_t& value = state.registers[index];
        if (is_load) value = 0;
        is_load ? std::memcpy(&value, memory, size) : std::memcpy(memory, &value, size);
        memory += size;
      }
    };
  }

  /// `mov.b64 {low, high}, whole` if `splits`, else `mov.b64 whole, {low, high}`.
  static Action repack(bool splits, const Indices& operands) {
    return [=](Block&, State& state) {
      Registers& r = state.registers;
      if (splits) {
        r[operands[0]] = static_cast<uint32_t>(r[operands[2]]);
        r[operands[1]] = r[operands[2]] >> 32;
      } else {
        r[operands[0]] = r[operands[1]] | r[operands[2]] << 32;
      }
    };
  }

  /// The 32-bit steps that libdevice builds wide products from, to reduce large arguments of sin and cos.
  static Action carry_arithmetic(const std::string& verb, Mnemonic& name, const Indices& operands) {
    const std::string half = name.take({"lo", "hi"});
    const bool sets_carry = name.take_all("cc");
    const bool multiplies = verb[0] == 'm';
    const size_t count = verb.starts_with("mad") ? 4 : 3;
    if (verb == "mov" || !name.take_all("u32") || half.empty() == multiplies || operands.size() != count)
      return nullptr;
    return [=](Block&, State& state) {
      Registers& r = state.registers;
      uint64_t result = r[operands[1]];
      if (multiplies) result = static_cast<uint32_t>(result * r[operands[2]] >> (half == "hi" ? 32 : 0));
      const uint64_t addend = verb == "mul" ? 0 : r[operands.back()] + (verb.ends_with('c') && state.carry);
      result = verb.starts_with("sub") ? result - addend : result + addend;
      if (sets_carry) state.carry = result >> 32 != 0;
      r[operands[0]] = static_cast<uint32_t>(result);
    };
  }

  Site site_;
  std::map<std::string, size_t> names_;
  Registers initial_;
  Indices input_registers_;
  std::vector<Statement> statements_;
  std::optional<Wait> unchecked_wait_;
};

/// A kernel's own PTX is run as the interpreter runs it, so this checks how values reach it, and not what it does.
std::optional<Operation> borrowed_operation(const Site& site) {
  std::vector<int> ties;
  for (const std::string& constraint : words_of(site.constraints, ",")) {
    if (constraint[0] != '~') ties.push_back(std::isdigit(constraint[0]) != 0 ? std::stoi(constraint) : -1);
  }
  try {
    return Operation{site, [snippet = interpreter::PtxSnippet(site.name, ties), ties, results = site.outputs.size()](
                               Block&, Operands operands) mutable {
                       const std::span<uint64_t> registers = snippet.operands();
                       for (size_t i = 0; i < ties.size(); ++i) {
                         registers[ties[i] >= 0 ? ties[i] : i] =
                             i < results ? garbage_word(i) : operands.in[i - results];
                       }
                       snippet.run();
                       std::copy_n(registers.begin(), results, operands.out);
                     }};
  } catch (const interpreter::PtxSnippet::Unknown&) {
    return std::nullopt;
  }
}

}  // namespace

Operation inline_ptx_operation(const Site& site) {
  if (site.name.find("wgmma.") != std::string::npos) return wgmma_operation(site);
  // One instruction on its operands in order, such as `rcp.approx.ftz.f32 $0, $1;`, is the intrinsic of that name.
  const std::vector<std::string> words = words_of(site.name, " \t\n,;");
  bool plain = words.size() == 2 + site.inputs.size();
  for (size_t i = 1; i < words.size(); ++i) plain = plain && words[i] == "$" + std::to_string(i - 1);
  if (plain) {
    if (std::optional<Operation> operation = math_operation(site, words[0])) return *operation;
  }
  try {
    return {site, Snippet(site)};
  } catch (const Error&) {
    if (std::optional<Operation> operation = borrowed_operation(site)) return *operation;
    throw;
  }
}

}  // namespace tilescope::emulator
