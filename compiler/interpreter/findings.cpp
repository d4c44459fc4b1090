#include "compiler/interpreter/findings.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/file.h"

namespace tilescope::interpreter {

std::string describe_place(const ir::Kernel& kernel, ir::Loc there, ir::Loc here) {
  const SourcePosition& far = kernel.location(there).position;
  const SourcePosition& near = kernel.location(here).position;
  if (far.file != near.file) return fmt::format(" at {}:{}", file_name_of(far.file), far.line);
  return far.line != near.line ? fmt::format(" on line {}", far.line) : "";
}

std::string_view function_name(const ir::Op& op) {
  const std::string_view name =
      op.opcode == ir::Opcode::Libdevice ? op.text(ir::Attr::Function) : ir::name_of(op.opcode);
  return name.starts_with("__nv_") ? name.substr(5) : name;
}

std::vector<Diagnostic> Findings::diagnostics() const {
  std::vector<Diagnostic> all;
  for (const auto& [position, found] : found_) {
    const auto repeats = [&](const Diagnostic& old) {
      return old.code == found.code && old.position.line == found.position.line &&
             old.position.file == found.position.file;
    };
    if (found.severity == Severity::Note || std::ranges::none_of(all, repeats)) all.push_back(found);
  }
  return all;
}

}  // namespace tilescope::interpreter
