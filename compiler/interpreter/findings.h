#pragma once

#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/ir/kernel.h"

namespace tilescope::interpreter {

/// What the checks of a run have found, once for each code and line.
class Findings {
 public:
  explicit Findings(const ir::Kernel& kernel) : kernel_(kernel) {}

  /// `describe` gives the message, and is called only for a new finding. `code` must be a literal.
  template <typename Describe>
  void add(std::string_view code, ir::Loc loc, const Describe& describe) {
    if (!seen_.insert({code, loc}).second) return;
    const SourcePosition& position = kernel_.location(loc).position;
    for (const Diagnostic& old : diagnostics_) {
      if (old.code == code && old.position.line == position.line && old.position.file == position.file) return;
    }
    diagnostics_.push_back(kernel_.diagnostic_at(loc, std::string(code), describe()));
  }

  /// Notes may repeat.
  void note(std::string code, ir::Loc loc, std::string message) {
    diagnostics_.push_back(kernel_.diagnostic_at(loc, std::move(code), std::move(message), Severity::Note));
  }

  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

 private:
  const ir::Kernel& kernel_;
  std::set<std::pair<std::string_view, ir::Loc>> seen_;
  std::vector<Diagnostic> diagnostics_;
};

}  // namespace tilescope::interpreter
