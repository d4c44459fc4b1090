#include "compiler/python/bindings.h"

#include <algorithm>

#include "core/override.h"

namespace tilescope::python {
namespace {

bool spans(const Nodes& body, Point point) {
  return !body.empty() && !is_before(point, body.front()->start) && !is_before(body.back()->end, point);
}

class Collector {
 public:
  Collector(const std::string& name, Point use) : name_(name), use_(use) {}

  void add_scope(const Node& scope) {
    if (const auto* function = scope.get_if<ast::FunctionDef>()) {
      for (const ast::Parameter* parameter : function->parameters) add(parameter->name, {parameter});
      visit_all(function->body);
    } else if (const auto* comprehension = scope.get_if<ast::Comprehension>()) {
      for (const ast::Generator* generator : comprehension->generators) add_target(generator->target, nullptr, {});
    } else {
      visit_all(scope.kind == Kind::ClassDef ? scope.as<ast::ClassDef>().body : scope.as<ast::Module>().body);
    }
  }

  std::vector<Binding> found;

 private:
  void add(const std::string& name, Binding binding) {
    binding.in_handler = in_handler_;
    if (name == name_ || name == "*") found.push_back(binding);
  }

  void add_target(const Node* target, const Node* value, Point from) {
    if (target == nullptr || target->kind == Kind::Attribute || target->kind == Kind::Subscript) return;
    if (const auto* name = target->get_if<ast::Name>()) add(name->id, {name, value, from});
    for (const Node* element : children_of(*target)) add_target(element, nullptr, from);
  }

  void visit_all(const Nodes& nodes) {
    for (const Node* node : nodes) visit(*node);
  }

  void visit(const Node& node) {
    if (const auto* assign = node.get_if<ast::Assign>()) {
      for (const Node* target : assign->targets) add_target(target, assign->value, node.end);
    } else if (const auto* annotated = node.get_if<ast::AnnAssign>()) {
      add_target(annotated->target, annotated->value, node.end);
    } else if (const auto* loop = node.get_if<ast::For>()) {
      add_target(loop->target, nullptr, loop->iter->end);
    } else if (const auto* item = node.get_if<ast::WithItem>()) {
      add_target(item->target, nullptr, item->context->end);
    } else if (node.kind == Kind::NamedExpr || node.kind == Kind::TypeAlias) {
      add_target(children_of(node).front(), nullptr, node.end);
    } else if (const auto* pattern = node.get_if<ast::Pattern>()) {
      add(pattern->name, {pattern, nullptr, node.end});
    } else if (const auto* import = node.get_if<ast::Import>()) {
      for (const ast::Alias* alias : import->names) {
        add(alias->as_name.empty() ? alias->name.substr(0, alias->name.find('.')) : alias->as_name,
            {alias, import, node.end});
      }
    } else if (const auto* function = node.get_if<ast::FunctionDef>()) {
      return add(function->name, {function, nullptr, node.start});
    } else if (const auto* type = node.get_if<ast::ClassDef>()) {
      return add(type->name, {type, nullptr, node.start});
    } else if (const auto* handler = node.get_if<ast::ExceptHandler>()) {
      const Override fallback(in_handler_, in_handler_ || !spans(handler->body, use_));
      add(handler->name, {handler, nullptr, node.start});
      return visit_all(handler->body);
    } else if (const auto* branch = node.get_if<ast::If>(); branch != nullptr && spans(branch->orelse, use_)) {
      visit(*branch->test);
      return visit_all(branch->orelse);
    }
    visit_all(children_of(node));
  }

  const std::string& name_;
  Point use_;
  bool in_handler_ = false;
};

}  // namespace

SourcePosition Binding::position() const {
  SourcePosition place = node->position();
  if (const auto* function = node->get_if<ast::FunctionDef>()) {
    place.column += std::ssize(std::string_view(function->is_async ? "async def " : "def "));
  }
  if (node->kind == Kind::ClassDef) place.column += std::ssize(std::string_view("class "));
  return place;
}

bool is_before(Point first, Point second) {
  return std::pair(first.line, first.column) < std::pair(second.line, second.column);
}

std::vector<Binding> bindings_in(const Node& scope, const std::string& name, Point use) {
  Collector collector(name, use);
  collector.add_scope(scope);
  return std::move(collector.found);
}

bool declares(const Node& function, Kind kind, const std::string& name) {
  bool declared = false;
  walk(function, [&](const Node& node) {
    declared |= node.kind == kind && std::ranges::count(node.as<ast::Declaration>().names, name) > 0;
    return &node == &function || node.kind != Kind::FunctionDef;
  });
  return declared;
}

}  // namespace tilescope::python
