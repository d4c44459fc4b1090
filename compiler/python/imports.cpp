// Finding the user's own modules. Anything not found among them is a library, known only by name.

#include <algorithm>

#include "compiler/python/inner_modules.h"
#include "compiler/python/module.h"
#include "compiler/python/probes.h"
#include "compiler/python/runtime.h"
#include "core/file.h"
#include "core/override.h"
#include "core/text.h"

namespace tilescope::python {
namespace {

constexpr const char* kPackageFile = "/__init__.py";

std::string first_part(const std::string& dotted) { return dotted.substr(0, dotted.find('.')); }

/// The file of the module `dotted` under `folder`, or "". A package need not have its __init__.py.
std::string find_under(const SourceProvider& sources, const std::string& folder, std::string dotted) {
  std::ranges::replace(dotted, '.', '/');
  const std::string base = dotted.empty() ? folder : folder + "/" + dotted;
  if (sources.is_file(base + kPackageFile)) return base + kPackageFile;
  if (!dotted.empty() && sources.is_file(base + ".py")) return base + ".py";
  return sources.is_folder(base) ? base + kPackageFile : "";
}

/// The folders that Python may have had on its path: beside the file and the main file, above their packages, and those
/// that the two add.
std::vector<std::string> search_path(Module& importer, const std::string& package) {
  const SourceProvider& sources = importer.program().sources;
  std::vector<std::string> folders = importer.added_folders(true);
  const std::string own_folder = folder_of(importer.path());
  const Module* main = importer.program().main;
  std::vector<std::string> starts{own_folder, main != nullptr ? folder_of(main->path()) : ""};
  // Python looks beside the file that a linked script leads to.
  if (main != nullptr && is_link(main->path())) starts.push_back(folder_of(real_path(main->path())));
  for (const std::string& start : starts) {
    std::string root = start;
    while (sources.is_file(root + kPackageFile) && folder_of(root) != root) root = folder_of(root);
    folders.push_back(root);
    folders.push_back(start);
  }
  for (std::string folder = own_folder; folder_of(folder) != folder; folder = folder_of(folder)) {
    if (file_name_of(folder) == package) folders.push_back(folder_of(folder));
  }
  for (std::string& folder : importer.added_folders(false)) folders.push_back(std::move(folder));
  return folders;
}

/// The folder in which the absolute import `dotted` is found, or "" if it is not the user's.
std::string find_root(Module& importer, const std::string& dotted) {
  if (importer.path().empty() || is_known_library(first_part(dotted))) return "";
  for (const std::string& folder : search_path(importer, first_part(dotted))) {
    const std::string path = find_under(importer.program().sources, folder, dotted);
    // A script may be named after a library that it imports, but a package imports its own parts by its name.
    if (!path.empty() && (path != importer.path() || importer.is_package())) return folder;
  }
  return "";
}

Value import_library(const std::string& dotted, Module& importer) {
  Module* stand_in = find_stand_in(importer, dotted);
  return stand_in != nullptr ? Value(*stand_in) : external(dotted);
}

Value import_module(const ast::Alias& alias, Module& importer) {
  const std::string bound = alias.as_name.empty() ? first_part(alias.name) : alias.name;
  const std::string root = find_root(importer, alias.name);
  if (root.empty()) return import_library(bound, importer);
  return importer.program().load(find_under(importer.program().sources, root, bound));
}

Value import_name(const ast::Import& statement, const std::string& name, Module& importer) {
  Module* source = source_of(statement, importer);
  if (source == nullptr) return import_library(statement.module + "." + name, importer);
  importer.require_unchanged(*source);
  if (std::optional<Value> value = source->find_attribute(name)) return *value;
  if (is_stand_in(*source)) return external(statement.module + "." + name);
  require_intact(*source, "");
  throw InputError("import", fmt::format("cannot import '{}' from {}; is it misspelt, or are the imports circular?",
                                         name, source->path()));
}

/// Whether a kernel's author surely has the package.
bool is_installed(const std::string& package) {
  constexpr std::string_view kStandard =
      " array ast atexit base64 bisect concurrent contextvars csv ctypes datetime decimal fnmatch fractions gc glob"
      " hashlib heapq io multiprocessing numbers pickle pkgutil pprint queue shlex shutil signal socket statistics"
      " string subprocess sysconfig tempfile textwrap threading traceback unittest uuid weakref ";
  return is_known_library(package) || is_listed(kStandard, package);
}

bool is_certain(const std::string& dotted) {
  if (!dotted.starts_with("triton.") && !dotted.starts_with("torch.")) return is_installed(first_part(dotted));
  for (const char* module :
       {"triton.language", "triton.language.math", "triton.language.extra", "triton.language.extra.cuda",
        "triton.language.extra.libdevice", "triton.language.extra.cuda.libdevice", "triton.tools.tensor_descriptor",
        "triton.runtime", "triton.testing", "torch.nn", "torch.nn.functional"}) {
    if (dotted == module) return true;
  }
  return false;
}

/// The dotted name of the module that is imported, or imported from.
const std::string& module_name(const ast::Import& statement, const ast::Alias& alias) {
  return statement.kind == Kind::Import ? alias.name : statement.module;
}

/// That module. Fails with `unknown-value` if it is not among the user's files.
Module& require_own_module(const ast::Import& statement, const ast::Alias& alias, Module& importer) {
  const std::string& name = module_name(statement, alias);
  Module* source = statement.level == 0 ? module_named(name, importer) : source_of(statement, importer);
  if (source == nullptr) fail_unknown(fmt::format("whether '{}' is installed", name));
  return *source;
}

/// Outside a `try`, the names of every release of Triton can be imported.
void raise_if_lacking(const ast::Import& statement, const ast::Alias& alias) {
  const std::string& module = module_name(statement, alias);
  if (triton_lacks_module(module)) raise("ModuleNotFoundError", fmt::format("this Triton has no {}", module));
  if (statement.kind == Kind::ImportFrom && library_has({module}, alias.name) == false) {
    raise("ImportError", fmt::format("this Triton's {} has no '{}'", module, alias.name));
  }
}

/// The names that the statements themselves bind to one of the languages.
Names language_imports(const Nodes& statements) {
  Names names;
  for (const Node* node : statements) {
    const auto* statement = node->get_if<ast::Import>();
    if (statement == nullptr || statement->level > 0) continue;
    for (const ast::Alias* alias : statement->names) {
      const std::string module = node->kind == Kind::Import ? alias->name : statement->module + "." + alias->name;
      if (module != "triton" && module != "triton.language" && module != "cuda.tile") continue;
      names.insert(alias->as_name.empty() ? first_part(alias->name) : alias->as_name);
    }
  }
  return names;
}

}  // namespace

std::vector<std::string> Module::added_folders(bool in_front) {
  if (enclosing_ != nullptr) return enclosing_->added_folders(in_front);
  std::vector<std::string> folders;
  if (program_.main != nullptr && program_.main != this) folders = program_.main->added_folders(in_front);
  if (program_.is_reading_path) return folders;
  const Override reading(program_.is_reading_path, true);
  for (const size_t index : path_writers_) {
    const auto& call = steps_[index].node->as<ast::Wrapper>().value->as<ast::Call>();
    const bool comes_later = !running_.empty() && running_.back() <= index;
    const auto* place = call.args.size() == 2 ? call.args[0]->get_if<ast::Constant>() : nullptr;
    const bool is_first = place != nullptr && place->integer == 0;
    if (is_first != in_front || comes_later || !reach(index).possible) continue;
    Scope& scope = new_scope(Scope::Kind::Statement, nullptr);
    scope.statement = index;
    const Value folder = try_evaluate(*call.args.back(), scope).value_or(Value());
    if (!folder.is<std::string>()) continue;
    folders.insert(call.args.size() == 2 ? folders.begin() : folders.end(), absolute_path(folder.as<std::string>()));
  }
  return folders;
}

void Module::require_importable(int depth) {
  constexpr int kMaxDepth = 2;
  for (size_t index = 0; index < steps_.size(); ++index) {
    const Step& step = steps_[index];
    if (step.attempt || (step.alias == nullptr && step.node->kind != Kind::Raise) || !reach(index).possible) continue;
    located(*step.node, [&] {
      if (step.alias == nullptr) fail_unknown(fmt::format("what follows if importing {} fails", name()));
      const auto& statement = step.node->as<ast::Import>();
      if (statement.level == 0 && is_installed(first_part(module_name(statement, *step.alias)))) return;
      Module& source = require_own_module(statement, *step.alias, *this);
      if (depth < kMaxDepth) source.require_importable(depth + 1);
    });
  }
}

bool replaces_language(const Nodes& real, const Nodes& other) {
  const Names names = language_imports(real);
  return std::ranges::any_of(other, [&](const Node* node) {
    const auto* assignment = node->get_if<ast::Assign>();
    if (assignment == nullptr && node->kind != Kind::ClassDef) return false;
    Effects effects;
    add_effects(*node, false, effects);
    return std::ranges::any_of(names, [&](const std::string& name) { return effects.bound.contains(name); });
  });
}

Module* source_of(const ast::Import& statement, Module& importer) {
  Program& program = importer.program();
  std::string folder = statement.level == 0 ? find_root(importer, statement.module) : importer.path();
  if (statement.level == 0 && folder.empty()) return find_stand_in(importer, statement.module);
  for (int i = 0; i < statement.level; ++i) folder = folder_of(folder);
  const std::string path = find_under(program.sources, folder, statement.module);
  if (path.empty()) {
    throw InputError("unknown-value",
                     fmt::format("the module '{}' is not in {}; open the file where it lies in its package",
                                 statement.module, folder));
  }
  return &program.load(path);
}

Module* module_named(const std::string& dotted, Module& importer) {
  const std::string root = find_root(importer, dotted);
  return root.empty() ? nullptr : &importer.program().load(find_under(importer.program().sources, root, dotted));
}

Module* find_submodule(Module& package, const std::string& name) {
  const std::string path =
      package.is_package() ? find_under(package.program().sources, folder_of(package.path()), name) : "";
  return path.empty() ? nullptr : &package.program().load(path);
}

void execute_import(const ast::Import& statement, const ast::Alias& alias, Scope& scope) {
  located(alias, [&] {
    if (alias.name == "*") fail_unsupported("'import *' inside a loop or function");
    if (scope.module->program().is_trying && statement.level == 0) raise_if_lacking(statement, alias);
    Module& importer = *scope.module;
    bind_in_scope(
        scope, alias.as_name.empty() ? first_part(alias.name) : alias.as_name,
        statement.kind == Kind::Import ? import_module(alias, importer) : import_name(statement, alias.name, importer));
  });
}

std::optional<Value> find_exported(Module& module, const std::string& name) {
  if (name == "__all__") return std::nullopt;
  if (const std::optional<Value> all = module.find_final("__all__")) {
    return contains(*all, name) ? module.find_attribute(name) : std::nullopt;
  }
  return name.starts_with('_') ? std::nullopt : module.find_final(name);
}

void require_certain_import(const ast::Import& statement, const ast::Alias& alias, Module& importer) {
  const std::string& module = module_name(statement, alias);
  if (statement.level == 0 && (is_certain(module) || triton_lacks_module(module))) return;
  located(statement, [&] {
    Module* source = &require_own_module(statement, alias, importer);
    if (Module* part = statement.kind == Kind::ImportFrom ? find_submodule(*source, alias.name) : nullptr)
      source = part;
    if (source != &importer) source->require_importable();
  });
}

void require_certain_imports(const Nodes& body, Module& importer) {
  const auto visit = [&](const Node& node) {
    const auto* statement = node.get_if<ast::Import>();
    if (statement == nullptr) return node.kind != Kind::FunctionDef;
    for (const ast::Alias* alias : statement->names) require_certain_import(*statement, *alias, importer);
    return false;
  };
  for (const Node* statement : body) walk(*statement, visit);
}

}  // namespace tilescope::python
