#include "compiler/frontend/kernel_choice.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/kernels.h"
#include "compiler/python/inner_modules.h"
#include "compiler/python/recovery.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope::frontend {

std::string KernelChoice::locate() {
  const std::vector<KernelString> strings = kernel_strings(outer_);
  for (const KernelString& string : strings) findings_.kernels.push_back(string.name);
  const std::vector<std::string> helpers = list_kernels(outer_, kernel_functions(evaluator_, outer_));
  // Nested kernels are a choice only where there is no other.
  std::vector<std::string> entries = findings_.kernels;
  const std::map<std::string, python::Module*> nested = list_nested_kernels();
  if (findings_.kernels.empty()) findings_.kernels = helpers;
  if (entries.empty()) entries = findings_.kernels;
  const bool unchosen = request_.kernel.empty() && !file_.kernel;
  if (unchosen && entries.empty()) fail_for_no_kernel(outer_);
  if (unchosen && entries.size() > 1 && !file_.path.empty()) {
    throw InputError("launch",
                     fmt::format("{} has several kernels; add kernel = \"NAME\", with one of {}",
                                 file_name_of(file_.source), join(entries, ", ")),
                     {file_.path, 1, 1});
  }
  std::string wanted = unchosen ? entries.front() : request_.kernel.empty() ? file_.kernel->text : request_.kernel;
  if (unchosen) passed_over_.assign(entries.begin() + 1, entries.end());
  name_ = wanted.substr(0, wanted.find('@'));
  python::require_intact(outer_, name_);

  if (const auto string = std::ranges::find(strings, name_, &KernelString::name); string != strings.end()) {
    findings_.kernel = name_;
    string_ = string->source;
    module_ = &python::load_string_module(outer_, *string_);
  } else if (wanted != name_) {
    module_ = &scope_of_namesake(wanted);
  } else if (nested.contains(name_) && !find_function(name_)) {
    module_ = nested.at(name_);
  }
  return wanted;
}

std::optional<python::NamedFunction> KernelChoice::confirm() {
  std::optional<python::NamedFunction> found = find_function(name_);
  if (!found && !is_made_by_running(name_)) fail_for_unknown_kernel(name_);
  findings_.kernel = name_;
  if (std::ranges::count(findings_.kernels, name_) == 0) findings_.kernels.push_back(name_);
  if (found && !passed_over_.empty()) {
    findings_.diagnostics.push_back(
        {Severity::Note, "kernel-chosen",
         fmt::format("using the first kernel, {}; --kernel picks another: {}", name_, join(passed_over_, ", ")),
         found->function().definition->position()});
  }
  return found;
}

python::NamedFunction KernelChoice::kernel() {
  const std::optional<python::NamedFunction> found = find_function(name_);
  if (!found) throw InputError("no-kernel", fmt::format("with these globals, {} is not defined; change them", name_));
  return *found;
}

std::optional<SourcePosition> KernelChoice::string_position() const {
  return string_ == nullptr ? std::nullopt : std::optional(string_->position());
}

std::vector<std::string> KernelChoice::list_kernels(const python::Module& module,
                                                    const std::vector<python::NamedFunction>& functions) {
  std::vector<std::string> entries = entry_kernels(functions, module);
  if (std::ranges::all_of(functions, [](const auto& named) { return gives_result(*named.function().definition); }))
    return entries;
  for (std::string& entry : entries) {
    if (std::ranges::count(findings_.kernels, entry) == 0) findings_.kernels.push_back(std::move(entry));
  }
  return {};
}

std::map<std::string, python::Module*> KernelChoice::list_nested_kernels() {
  std::map<std::string, python::Module*> scopes;
  for (python::Module* scope : python::load_kernel_scopes(outer_)) {
    const std::vector<python::NamedFunction> functions = kernel_functions(evaluator_, *scope);
    for (const python::NamedFunction& function : functions) scopes.emplace(function.name, scope);
    list_kernels(*scope, functions);
  }
  return scopes;
}

python::Module& KernelChoice::scope_of_namesake(const std::string& wanted) {
  std::vector<python::Module*> scopes = python::load_kernel_scopes(outer_);
  scopes.push_back(&outer_);
  for (python::Module* scope : scopes) {
    for (const python::NamedFunction& named : kernel_functions(evaluator_, *scope)) {
      if (fmt::format("{}@{}", named.name, named.function().definition->start.line) == wanted) return *scope;
    }
  }
  throw InputError("no-kernel", fmt::format("{} has no kernel '{}'; after @, give the line of its `def`",
                                            file_name_of(file_.source), wanted));
}

std::optional<python::NamedFunction> KernelChoice::find_function(const std::string& name) {
  const std::vector<python::NamedFunction> functions = kernel_functions(evaluator_, *module_);
  if (string_ != nullptr) {
    if (functions.empty())
      throw InputError("no-kernel", "this string has no function under @triton.jit", string_->position());
    auto found =
        std::ranges::find_if(functions, [](const auto& named) { return named.function().decorators.size() > 1; });
    if (found == functions.end()) {
      found = std::ranges::find(functions, entry_kernels(functions, *module_).back(), &python::NamedFunction::name);
    }
    return python::NamedFunction{name, found->value};
  }
  const auto found = std::ranges::find(functions, name, &python::NamedFunction::name);
  if (found != functions.end()) return *found;
  try {
    // It may be imported, or come from a function that makes kernels.
    const python::Value value = evaluator_.find_global(*module_, name).value_or(python::Value());
    const auto* function = value.get_if<python::Function>();
    const bool accepted =
        function != nullptr && (is_kernel(*function) || (file_.installed && !function->decorators.empty()));
    return accepted ? std::optional<python::NamedFunction>({name, value}) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool KernelChoice::is_made_by_running(const std::string& name) {
  if (!file_.installed || !file_.kernel || file_.kernel->text != name) return false;
  try {
    const std::optional<python::Value> value = evaluator_.find_global(*module_, name);
    return value && value->is<python::External>();
  } catch (const InputError&) {
    return true;
  }
}

void KernelChoice::fail_for_unknown_kernel(const std::string& name) {
  python::require_intact(outer_, "");
  refuse_undefined_kernel(outer_, name);
  if (findings_.kernels.empty()) fail_for_no_kernel(outer_);
  const std::string source = file_name_of(file_.source);
  const auto functions = evaluator_.functions(*module_);
  const std::string message =
      std::ranges::count(functions, name, &python::NamedFunction::name) > 0
          ? fmt::format("'{}' in {} is not a kernel; decorate it with @triton.jit", name, source)
          : fmt::format("{} has no kernel '{}'{}", source, name,
                        suggest_or_list(name, findings_.kernels, "its kernels are"));
  throw InputError("no-kernel", message, request_.kernel.empty() ? file_.kernel->position : SourcePosition{});
}

}  // namespace tilescope::frontend
