// A Python file: parsed, then each of its names evaluated. After a zero byte comes `other.py`, which it may import.

#include "compiler/python/evaluator.h"
#include "compiler/python/inner_modules.h"
#include "compiler/python/operations.h"
#include "compiler/python/parser.h"
#include "compiler/python/probes.h"
#include "core/file.h"
#include "tests/fuzz/harness.h"

/// The linker puts this in the place of `is_file`, so that an import finds nothing on the disk.
bool finds_no_file(const std::string& path) asm("__wrap_" TILESCOPE_IS_FILE);
bool finds_no_file(const std::string& /*path*/) { return false; }

namespace tilescope::fuzz {
namespace {

using namespace python;

constexpr const char* kMain = "/fuzz/main.py";

void evaluate_names(Evaluator& evaluator, Module& module) {
  for (const std::string& name : evaluator.global_names(module)) {
    try {
      if (const std::optional<Value> value = evaluator.find_global(module, name)) repr(*value);
    } catch (const InputError& error) {
      // Reaching a limit takes seconds, and a command would stop here too.
      if (error.diagnostic().code == "limit") throw;
    }
  }
  for (const NamedFunction& named : evaluator.functions(module)) {
    for (const ast::Parameter* parameter : named.function().definition->parameters) {
      is_constexpr(named.function(), *parameter);
    }
  }
}

}  // namespace

void try_input(std::string_view input) {
  check(!is_file("/proc/self/exe"), "imports would read the disk; see CMakeLists.txt");
  const std::string text(take_until(input, '\0'));
  SourceProvider sources({{kMain, text}, {"/fuzz/other.py", std::string(input)}});
  Evaluator evaluator(sources);
  accepts([&] {
    Module& module = evaluator.load(kMain);
    for (const Node* statement : syntax_of(module).body) {
      walk(*statement, [](const Node& node) {
        check(node.start.line >= 1 && node.end.line >= node.start.line, "a node has no place");
        return true;
      });
    }
    set_target(module, 90);
    note_foreign_writes(module);
    evaluate_names(evaluator, module);
    for (Module* scope : load_kernel_scopes(module)) evaluate_names(evaluator, *scope);
  });
}

}  // namespace tilescope::fuzz
