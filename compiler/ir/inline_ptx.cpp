#include "compiler/ir/inline_ptx.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/take_integer.h"

namespace tilescope::ir {
namespace {

int bits_per_element(const Type& type) { return 8 * type.element_bytes(); }

class Binder {
 public:
  Binder(const Kernel& kernel, const Op& op) : kernel_(kernel), op_(op) {}

  std::vector<AsmRegister> bind() {
    for (Value result : op_.results) add_registers(result, true);
    result_count_ = registers_.size();
    for (Value operand : op_.operands) add_registers(operand, false);
    const std::vector<std::string> constraints = read_constraints();
    const size_t outputs = std::ranges::count_if(constraints, [](const std::string& text) { return text[0] == '='; });
    if (outputs != result_count_ || constraints.size() != registers_.size()) {
      fail(
          fmt::format("with pack={}, the results fill {} registers and the arguments {}, but the constraints name {} "
                      "and {}; give one for each, the results first and marked with =",
                      op_.integer(Attr::Pack), result_count_, registers_.size() - result_count_, outputs,
                      constraints.size() - outputs));
    }
    std::vector<bool> is_named = read_text();
    for (std::string_view constraint : constraints) {
      if (const auto tie = take_integer<size_t>(constraint); tie && *tie < is_named.size()) is_named[*tie] = true;
    }
    for (size_t i = 0; i < constraints.size(); ++i) constrain(registers_[i], constraints[i], is_named[i]);
    return std::move(registers_);
  }

 private:
  [[noreturn]] void fail(std::string message, std::string code = "argument") const {
    throw InputError(kernel_.diagnostic_at(op_.loc, std::move(code), std::move(message)));
  }

  void add_registers(Value value, bool is_result) {
    const Type& type = kernel_.type(value);
    const int pack = static_cast<int>(op_.integer(Attr::Pack));
    const int count = std::clamp(32 / bits_per_element(type), 1, pack);
    if (pack % count != 0)
      fail(fmt::format("pack={} does not fill whole registers; use a multiple of {}", pack, count));
    if (count > 1 && !type.pointer && type.dtype == DType::Bool) {
      fail("booleans cannot share a register; convert them to integers", "unsupported");
    }
    for (int first = 0; first < pack; first += count) registers_.push_back({value, is_result, first, count});
  }

  /// Without the clobbers, which say nothing in PTX that being impure does not.
  std::vector<std::string> read_constraints() const {
    std::vector<std::string> constraints(1);
    for (char c : op_.text(Attr::Constraints)) {
      if (c == ',') {
        constraints.emplace_back();
      } else if (c > ' ') {
        constraints.back() += c;
      }
    }
    std::erase_if(constraints, [](const std::string& text) { return text.empty() || text[0] == '~'; });
    return constraints;
  }

  void constrain(AsmRegister& held, const std::string& constraint, bool is_named) const {
    if (held.is_result != (constraint[0] == '=')) fail("the constraints marked with = must come first; reorder them");
    std::string_view code = constraint;
    if (held.is_result) code.remove_prefix(code.starts_with("=&") ? 2 : 1);
    const std::optional<size_t> tie = held.is_result ? std::nullopt : take_integer<size_t>(code);
    if (tie && code.empty() && *tie < result_count_) {
      held.tied_to = static_cast<int>(*tie);
      if (std::ranges::count(registers_, held.tied_to, &AsmRegister::tied_to) > 1) {
        fail(fmt::format("two arguments cannot both arrive in ${}; give one a register of its own", *tie));
      }
      held.letter = registers_[*tie].letter;
    } else if (!tie && code.size() == 1 && std::string_view("bchrlfd").find(code[0]) != std::string_view::npos) {
      held.letter = code[0] == 'c' ? 'h' : code[0];
    } else {
      fail(fmt::format("the constraint '{}' is not supported; write h, r, l, f, d, b or a result's number", constraint),
           "unsupported");
    }
    const Type& type = kernel_.type(held.value);
    const int bits = !type.pointer && type.dtype == DType::Bool ? 1 : held.count * bits_per_element(type);
    // Triton demands a result, so code that has none declares one of any type.
    if (bits > held.bits() && held.is_result && !is_named) held.letter = 'l';
    if (bits > held.bits()) {
      fail(fmt::format("the constraint '{}' is a register of {} bits, but is given {}; write {}", constraint,
                       held.bits(), bits,
                       bits > 32   ? 'l'
                       : bits > 16 ? 'r'
                                   : 'h'));
    }
  }

  /// Which registers the text names. LLVM ends its process at a reference that it cannot resolve.
  std::vector<bool> read_text() const {
    std::vector<bool> is_named(registers_.size());
    std::string_view text = op_.text(Attr::Text);
    for (size_t at = 0; (at = text.find('$')) != std::string_view::npos;) {
      text.remove_prefix(at + 1);
      const std::string_view written = text.substr(0, text.find_first_of(" ,;\n"));
      const bool braced = text.starts_with('{');
      if (text.starts_with('$') || text.starts_with("{:uid}")) {
        text.remove_prefix(1);
        continue;
      }
      if (braced) text.remove_prefix(1);
      const std::optional<size_t> number = take_integer<size_t>(text);
      if (!number || *number >= registers_.size() || (braced && !text.starts_with('}'))) {
        fail(
            fmt::format("the assembly names ${}, but has {} registers, counted from $0; correct it, or write $$ for "
                        "a plain $",
                        written, registers_.size()));
      }
      is_named[*number] = true;
    }
    return is_named;
  }

  const Kernel& kernel_;
  const Op& op_;
  std::vector<AsmRegister> registers_;
  size_t result_count_ = 0;
};

}  // namespace

int AsmRegister::bits() const {
  if (letter == 'b') return 1;
  if (letter == 'h') return 16;
  return letter == 'l' || letter == 'd' ? 64 : 32;
}

std::vector<AsmRegister> asm_registers(const Kernel& kernel, const Op& op) { return Binder(kernel, op).bind(); }

DType coarsest_format(const Op& op) {
  const auto mentions = [&](std::string_view part) { return op.text(Attr::Text).find(part) != std::string_view::npos; };
  if (mentions(".bf16")) return DType::BF16;
  // tanh.approx is good to 11 bits.
  if (mentions(".f16") || mentions(".tf32") || mentions("tanh.approx")) return DType::F16;
  return mentions(".f32") ? DType::F32 : DType::F64;
}

}  // namespace tilescope::ir
