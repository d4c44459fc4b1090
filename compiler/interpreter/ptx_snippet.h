#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace tilescope::interpreter {

/// Inline PTX that only computes: straight-line, perhaps predicated arithmetic on one thread's registers. An
/// approximate instruction gives the correctly rounded result.
class PtxSnippet {
 public:
  /// Holds the statement that cannot be run.
  struct Unknown : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  /// `ties` has an entry for each of $0, $1 and so on: the operand whose register it shares, or -1.
  /// Throws Unknown for whatever is not understood in full.
  PtxSnippet(std::string_view text, const std::vector<int>& ties);

  /// The bits of $0, $1 and so on: set them, run, and read them.
  std::span<uint64_t> operands() { return std::span(registers_).first(operand_count_); }
  void run();

  bool empty() const { return statements_.empty(); }
  bool rounds() const { return rounds_; }
  bool approximates() const { return approximates_; }

 private:
  class Parser;

  size_t operand_count_;
  std::vector<uint64_t> registers_;  ///< The operands, then the text's own registers and its literals.
  std::vector<std::function<void(uint64_t*)>> statements_;
  bool rounds_ = false;
  bool approximates_ = false;
};

}  // namespace tilescope::interpreter
