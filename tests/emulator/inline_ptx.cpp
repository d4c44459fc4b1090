// Inline PTX: the code generator's predicated loads, stores and atomics, and the snippets inside libdevice.

#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>

#include "compiler/interpreter/ptx_snippet.h"
#include "tests/emulator/block.h"

namespace tilescope::emulator {
namespace {

std::vector<std::string> words_of(std::string_view text, std::string_view separators) {
  std::vector<std::string> words;
  for (size_t start = 0; (start = text.find_first_not_of(separators, start)) != std::string_view::npos;) {
    words.emplace_back(text.substr(start, text.find_first_of(separators, start) - start));
    start += words.back().size();
  }
  return words;
}

/// Inline PTX with a register for each name in it: first $0, $1 and so on, then literals and local names.
class Snippet {
 public:
  using Registers = std::vector<uint64_t>;
  struct State {
    Registers registers;
    bool carry = false;
  };
  using Action = std::function<void(Block&, State&)>;

  explicit Snippet(const Site& site) : site_(site) {
    const std::vector<std::string> constraints = words_of(site.constraints, ",");
    for (size_t i = 0; i < site.outputs.size() + site.inputs.size(); ++i) {
      add_register("$" + std::to_string(i), garbage_word(i) * 0x100000001);
      if (i >= site.outputs.size()) {
        // A digit ties an input to an output, which then starts with its value.
        const std::string& constraint = constraints.at(i);
        input_registers_.push_back(std::isdigit(constraint[0]) != 0 ? std::stoi(constraint) : i);
        names_["$" + std::to_string(i)] = input_registers_.back();
      }
    }
    for (const std::string& statement : words_of(site.name, ";")) parse(statement);
  }

  void operator()(Block& block, Operands operands) {
    state_.registers = initial_;
    Registers& registers = state_.registers;
    for (size_t i = 0; i < input_registers_.size(); ++i) registers[input_registers_[i]] = operands.in[i];
    for (const Statement& statement : statements_) {
      if (!statement.predicate || registers[*statement.predicate] != 0) statement.action(block, state_);
    }
    std::copy_n(registers.begin(), site_.outputs.size(), operands.out);
  }

 private:
  using Indices = std::vector<size_t>;
  struct Statement {
    std::optional<size_t> predicate;
    Action action;
  };

  [[noreturn]] void reject() const { throw Error("the emulator does not know the inline PTX `" + site_.name + "`"); }

  size_t add_register(const std::string& name, uint64_t value) {
    initial_.push_back(value);
    return names_[name] = initial_.size() - 1;
  }

  size_t register_named(const std::string& name) {
    if (const auto found = names_.find(name); found != names_.end()) return found->second;
    if (name.find_first_not_of("0123456789") != std::string::npos) reject();
    return add_register(name, std::stoull(name));
  }

  void parse(const std::string& text) {
    std::vector<std::string> words = words_of(text, " \t\n,{}[]");
    if (words.empty()) return;
    if (words[0] == ".reg") {
      for (size_t i = 2; i < words.size(); ++i) add_register(words[i], garbage_word(i));
      return;
    }
    Statement statement;
    if (words[0].starts_with('@') && words.size() > 1) {
      statement.predicate = register_named(words[0].substr(1));
      words.erase(words.begin());
    }
    Indices operands;
    for (size_t i = 1; i < words.size(); ++i) operands.push_back(register_named(words[i]));
    Mnemonic name(words[0]);
    const std::string verb = name.take({"ld", "st", "atom", "mov", "add", "addc", "sub", "subc", "mul", "mad", "madc"});
    if (verb == "ld" || verb == "st") {
      statement.action = access(name, verb == "ld", operands);
    } else if (verb == "atom") {
      statement.action = atomic(name, operands);
    } else if (verb == "mov" && name.take_all("b64") && operands.size() == 3) {
      statement.action = repack(text.find(',') > text.find('{', text.find("mov")), operands);
    } else if (!verb.empty()) {
      statement.action = carry_arithmetic(verb, name, operands);
    }
    if (!statement.action || !name.done()) reject();
    statements_.push_back(std::move(statement));
  }

  static Action access(Mnemonic& name, bool is_load, Indices values) {
    name.take_all("volatile");
    if (!name.take_all("global")) return nullptr;
    is_load ? name.take({"ca", "cg", "cs", "lu", "cv"}) : name.take({"wb", "cg", "cs", "wt"});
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

  static uint64_t add_floats(DType dtype, uint64_t a, uint64_t b) {
    // The f32 form flushes subnormals in global memory; the others do not.
    const auto flushed = [&](uint64_t bits) {
      return dtype == DType::F32 && (bits & 0x7f800000) == 0 ? bits & 0x80000000 : bits;
    };
    return flushed(encode_float(dtype, decode_float(dtype, flushed(a)) + decode_float(dtype, flushed(b))));
  }

  /// The new contents of the memory. `value` is also what cas compares with.
  static uint64_t combine(const std::string& verb, DType dtype, uint64_t old, uint64_t value, uint64_t replacement) {
    if (verb == "add") return is_float(dtype) ? add_floats(dtype, old, value) : old + value;
    if (verb == "and") return old & value;
    if (verb == "or") return old | value;
    if (verb == "xor") return old ^ value;
    if (verb == "exch") return value;
    if (verb == "cas") return old == value ? replacement : old;
    const bool less = is_signed_integer(dtype) ? wrap_integer(dtype, old) < wrap_integer(dtype, value) : old < value;
    return less == (verb == "min") ? old : value;
  }

  /// Takes only the types that the ISA gives the operation.
  static std::string take_atomic_type(Mnemonic& name, const std::string& verb) {
    if (verb == "add" && name.take_all("noftz")) return name.take({"f16", "bf16"});
    if (verb == "add") return name.take({"u32", "s32", "u64", "f32", "f64"});
    if (verb == "min" || verb == "max") return name.take({"u32", "s32", "u64", "s64"});
    return verb == "cas" ? name.take({"b16", "b32", "b64"}) : name.take({"b32", "b64"});
  }

  static Action atomic(Mnemonic& name, const Indices& operands) {
    if (!name.take_all("global")) return nullptr;
    name.take({"relaxed", "acquire", "release", "acq_rel"});
    name.take({"cta", "gpu", "sys"});
    const std::string verb = name.take({"add", "min", "max", "and", "or", "xor", "exch", "cas"});
    std::string type = take_atomic_type(name, verb);
    if (verb.empty() || type.empty() || operands.size() != (verb == "cas" ? 4 : 3)) return nullptr;
    if (type != "bf16") type[0] = type[0] == 's' ? 'i' : type[0] == 'b' ? 'u' : type[0];
    const DType dtype = *parse_dtype(type);
    return [=](Block& block, State& state) {
      Registers& registers = state.registers;
      std::byte* memory = block.global().at(registers[operands[1]], byte_size(dtype), byte_size(dtype));
      uint64_t old = 0;
      std::memcpy(&old, memory, byte_size(dtype));
      const uint64_t updated = combine(verb, dtype, old, registers[operands[2]], registers[operands.back()]);
      std::memcpy(memory, &updated, byte_size(dtype));
      registers[operands[0]] = old;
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
  State state_;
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
