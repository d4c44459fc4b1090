#include "compiler/frontend/kernels.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "compiler/python/recovery.h"

namespace tilescope::frontend {
namespace {

namespace ast = python::ast;
using python::Kind;

template <typename Predicate>
bool any_node(const python::Node& root, const Predicate& predicate) {
  bool found = false;
  python::walk(root, [&](const python::Node& node) {
    found = found || predicate(node);
    return !found;
  });
  return found;
}

bool returns_value(const python::Node& node) {
  if (node.kind != Kind::Return || node.as<ast::Wrapper>().value == nullptr) return false;
  const auto* constant = node.as<ast::Wrapper>().value->get_if<ast::Constant>();
  return constant == nullptr || constant->type != ast::Constant::Type::None;
}

}  // namespace

std::set<std::string> names_called(const ast::FunctionDef& function) {
  std::set<std::string> called;
  std::set<std::string> locals{function.name};
  const auto note_locals = [&](const python::Node& target) {
    python::walk(target, [&](const python::Node& node) {
      locals.insert(python::dotted_name(node));
      return true;
    });
  };
  python::walk(function, [&](const python::Node& node) {
    if (const auto* parameter = node.get_if<ast::Parameter>()) locals.insert(parameter->name);
    if (const auto* assign = node.get_if<ast::Assign>()) note_locals(*assign->targets.front());
    if (const auto* call = node.get_if<ast::Call>()) {
      called.insert(python::dotted_name(*call->func));
      for (const python::Node* argument : call->args) called.insert(python::dotted_name(*argument));
      for (const ast::Keyword* keyword : call->keywords) called.insert(python::dotted_name(*keyword->value));
    }
    return true;
  });
  for (const std::string& local : locals) called.erase(local);
  return called;
}

std::optional<Language> apparent_language(const ast::FunctionDef& function) {
  for (const python::Node* decorator : function.decorators) {
    const auto* call = decorator->get_if<ast::Call>();
    const std::string name = python::dotted_name(call != nullptr ? *call->func : *decorator);
    if (name == "ct.kernel" || name.ends_with("tile.kernel")) return Language::CuTile;
    if (name == "triton.jit") return Language::Triton;
  }
  return std::nullopt;
}

void refuse_undefined_kernel(const python::Module& module, const std::string& name) {
  python::walk(python::syntax_of(module), [&](const python::Node& node) {
    const auto* function = node.get_if<ast::FunctionDef>();
    if (function == nullptr || (!name.empty() && function->name != name)) return true;
    const std::optional<Language> language = apparent_language(*function);
    const auto is_jit = [](const python::Node* decorator) { return python::dotted_name(*decorator) == "jit"; };
    if (!language && std::ranges::none_of(function->decorators, is_jit)) return true;
    throw InputError(
        "no-kernel",
        fmt::format("'{}' is not defined as a kernel when the file is imported; check that `{}` comes "
                    "before it, and the conditions around it, which may ask for another --arch",
                    function->name, language == Language::CuTile ? "import cuda.tile as ct" : "import triton"),
        function->position());
  });
}

void fail_for_no_kernel(const python::Module& module) {
  python::require_intact(module, "");
  python::walk(python::syntax_of(module), [&](const python::Node& node) {
    if (const auto* text = node.get_if<ast::Constant>();
        text && text->text.find("\n@triton.jit") != std::string::npos) {
      throw InputError("unsupported",
                       "the kernel is inside this string; copy the string's text to a .py file of its own",
                       node.position());
    }
    return true;
  });
  refuse_undefined_kernel(module, "");
  throw InputError("no-kernel", "the file has no kernel; decorate a function with @triton.jit or @ct.kernel",
                   {python::path_of(module), 1, 1});
}

bool is_launch_of(const python::Node& node, const std::string& name) {
  const auto* call = node.get_if<ast::Call>();
  const auto* subscript = call == nullptr ? nullptr : call->func->get_if<ast::Subscript>();
  if (subscript == nullptr) return false;
  const auto* wrapper = subscript->value->get_if<ast::Call>();
  return python::dotted_name(wrapper != nullptr && wrapper->args.size() == 1 ? *wrapper->args[0] : *subscript->value) ==
         name;
}

const python::Decorator* cutile_decorator(const python::Function& function) {
  return function.find_decorator("cuda.tile.kernel");
}

bool is_kernel(const python::Function& function) {
  return cutile_decorator(function) != nullptr || std::ranges::any_of(function.decorators, [](const auto& decorator) {
           return decorator.name.starts_with("triton.") && decorator.name.ends_with(".jit");
         });
}

std::vector<python::NamedFunction> kernel_functions(python::Evaluator& evaluator, python::Module& module) {
  std::vector<python::NamedFunction> functions = evaluator.functions(module);
  std::erase_if(functions, [](const python::NamedFunction& named) { return !is_kernel(named.function()); });
  return functions;
}

std::vector<KernelString> kernel_strings(const python::Module& module) {
  std::vector<KernelString> strings;
  python::walk(python::syntax_of(module), [&](const python::Node& node) {
    const auto* assign = node.get_if<ast::Assign>();
    if (assign == nullptr) return node.kind != Kind::FunctionDef;
    const auto* call = assign->value->get_if<ast::Call>();
    const auto* name = assign->targets.front()->get_if<ast::Name>();
    if (call == nullptr || name == nullptr || call->args.empty() ||
        !python::dotted_name(*call->func).ends_with(".triton"))
      return false;
    const auto* source = call->args[std::min<size_t>(1, call->args.size() - 1)]->get_if<ast::Constant>();
    if (source == nullptr || source->text.find("def ") == std::string::npos) return false;
    std::erase_if(strings, [&](const KernelString& earlier) { return earlier.name == name->id; });
    strings.push_back({name->id, source});
    return false;
  });
  return strings;
}

bool gives_result(const ast::FunctionDef& function) {
  return std::ranges::any_of(function.body,
                             [](const python::Node* statement) { return any_node(*statement, returns_value); });
}

std::vector<std::string> entry_kernels(const std::vector<python::NamedFunction>& functions,
                                       const python::Module& module) {
  std::set<std::string> called;
  for (const python::NamedFunction& named : functions) called.merge(names_called(*named.function().definition));
  std::vector<const python::Node*> launches;
  python::walk(python::syntax_of(module), [&](const python::Node& node) {
    if (node.kind == Kind::Call && node.as<ast::Call>().func->kind == Kind::Subscript) launches.push_back(&node);
    return true;
  });

  std::vector<std::string> entries;
  std::vector<std::string> all;
  for (const python::NamedFunction& named : functions) {
    const bool helper = called.contains(named.name) || gives_result(*named.function().definition);
    const bool launched = std::ranges::any_of(launches, [&](auto* node) { return is_launch_of(*node, named.name); });
    if (!helper || launched) entries.push_back(named.name);
    all.push_back(named.name);
  }
  return entries.empty() ? all : entries;
}

KernelSignature signature_of(const python::NamedFunction& kernel, python::Evaluator& evaluator,
                             python::Module& module) {
  const ast::FunctionDef& definition = *kernel.function().definition;
  KernelSignature signature{kernel.name, {}, evaluator.global_names(module), definition.position()};
  for (const ast::Parameter* parameter : definition.parameters) {
    if (parameter->mode == ast::Parameter::Mode::Star || parameter->mode == ast::Parameter::Mode::DoubleStar) {
      throw InputError("unsupported", "a kernel cannot take *args or **kwargs; name each parameter, or take a tuple",
                       parameter->position());
    }
    signature.parameters.push_back(parameter->name);
  }
  return signature;
}

}  // namespace tilescope::frontend
