#include "compiler/frontend/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/frontend/kernels.h"
#include "compiler/python/inner_modules.h"
#include "compiler/python/probes.h"
#include "compiler/python/recovery.h"
#include "core/source_file.h"

namespace tilescope::frontend {
namespace {

namespace ast = python::ast;

struct Definition {
  std::string name;
  const ast::FunctionDef* syntax = nullptr;
  Language language = Language::Triton;
};

/// Every function that is decorated as a kernel, helpers included.
std::vector<Definition> definitions_in(python::Evaluator& evaluator, python::Module& module) {
  std::vector<Definition> found;
  std::vector<python::Module*> scopes = python::load_kernel_scopes(module);
  scopes.insert(scopes.begin(), &module);
  for (python::Module* scope : scopes) {
    for (const python::NamedFunction& named : kernel_functions(evaluator, *scope)) {
      const bool is_cutile = cutile_decorator(named.function()) != nullptr;
      found.push_back({named.name, named.function().definition, is_cutile ? Language::CuTile : Language::Triton});
    }
  }
  python::walk(python::syntax_of(module), [&](const python::Node& node) {
    const auto* function = node.get_if<ast::FunctionDef>();
    const auto language = function == nullptr ? std::nullopt : apparent_language(*function);
    if (language && std::ranges::count(found, function->name, &Definition::name) == 0) {
      found.push_back({function->name, function, *language});
    }
    return node.kind >= python::Kind::Module;
  });
  return found;
}

}  // namespace

Survey survey_file(const std::string& path, int sm) {
  const std::string text = read_source_file(path);
  if (text.find("jit") == std::string::npos && text.find("kernel") == std::string::npos) return {};
  python::SourceProvider sources({{path, text}});
  python::Evaluator evaluator(sources);
  python::Module& module = evaluator.load(path);
  python::set_target(module, sm);

  Survey survey{.diagnostics = python::syntax_warnings(module)};
  for (const KernelString& string : kernel_strings(module)) {
    survey.kernels.push_back({string.name, Language::Triton, string.source->start.line, true});
  }
  const std::vector<Definition> definitions = definitions_in(evaluator, module);
  std::set<std::string> called;
  for (const Definition& definition : definitions) called.merge(names_called(*definition.syntax));
  std::vector<const python::Node*> launches;
  python::walk(python::syntax_of(module), [&](const python::Node& node) {
    if (node.kind == python::Kind::Call && node.as<ast::Call>().func->kind == python::Kind::Subscript) {
      launches.push_back(&node);
    }
    const auto* alias = node.get_if<ast::Alias>();
    if (alias != nullptr && called.contains(alias->as_name.empty() ? alias->name : alias->as_name)) {
      survey.imported_helpers.insert(alias->name);
    }
    return true;
  });

  std::map<std::string, int> seen;
  for (const auto& [name, syntax, language] : definitions) {
    const int line = syntax->start.line;
    const bool is_namesake = seen[name]++ > 0;
    const bool launched = std::ranges::any_of(launches, [&](auto* node) { return is_launch_of(*node, name); });
    if (!launched && (called.contains(name) || gives_result(*syntax))) continue;
    survey.kernels.push_back({is_namesake ? fmt::format("{}@{}", name, line) : name, language, line, launched});
  }
  std::ranges::sort(survey.kernels, {}, [](const EntryKernel& kernel) { return std::pair(kernel.line, kernel.name); });
  return survey;
}

}  // namespace tilescope::frontend
