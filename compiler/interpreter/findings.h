#pragma once

#include <map>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/ir/kernel.h"

namespace tilescope::interpreter {

/// " on line 7" or " at other.py:7", for a message that is placed at `here`; "" on that very line.
std::string describe_place(const ir::Kernel& kernel, ir::Loc there, ir::Loc here);

/// "exp2", or of a call into libdevice, "tanhf".
std::string_view function_name(const ir::Op& op);

/// What the checks of a run have found, once for each code and line.
class Findings {
 public:
  explicit Findings(const ir::Kernel& kernel) : kernel_(kernel) {}

  /// Its place in the order of programs.
  void start_program(int64_t position) { position_ = position; }

  /// `describe` gives the message, and is called only for a new finding. `code` must be a literal.
  template <typename Describe>
  void add(std::string_view code, ir::Loc loc, const Describe& describe) {
    add_whole(code, loc, [&] { return kernel_.diagnostic_at(loc, std::string(code), describe()); });
  }
  /// Likewise, but `make` gives the whole finding.
  template <typename Make>
  void add_whole(std::string_view code, ir::Loc loc, const Make& make) {
    if (seen_.insert({code, loc}).second) found_.emplace(position_, make());
  }

  /// Notes may repeat.
  void note(std::string code, ir::Loc loc, std::string message) {
    found_.emplace(position_, kernel_.diagnostic_at(loc, std::move(code), std::move(message), Severity::Note));
  }

  /// Takes another thread's, so that the result is as if one had run all their programs in order.
  void take_from(Findings& other) { found_.merge(other.found_); }
  std::vector<Diagnostic> diagnostics() const;

 private:
  const ir::Kernel& kernel_;
  int64_t position_ = 0;
  std::set<std::pair<std::string_view, ir::Loc>> seen_;
  std::multimap<int64_t, Diagnostic> found_;
};

}  // namespace tilescope::interpreter
