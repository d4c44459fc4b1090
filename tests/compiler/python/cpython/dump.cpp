// For compare.py. Answers each line of input with one line: the tree of that file, or with --eval, the value of that
// expression.

#include <iostream>

#include "compiler/python/evaluator.h"
#include "compiler/python/operations.h"
#include "compiler/python/parser.h"
#include "core/file.h"

namespace tilescope::python {
namespace {

std::string detail_of(const Node& node) {
  if (const auto* name = node.get_if<ast::Name>()) return name->id;
  if (const auto* binary = node.get_if<ast::BinOp>()) return std::string(spelling(binary->op));
  const auto* constant = node.get_if<ast::Constant>();
  if (constant == nullptr) return "";
  if (constant->type == ast::Constant::Type::Integer || constant->type == ast::Constant::Type::Float) {
    return repr(value_of(*constant));
  }
  if (constant->type != ast::Constant::Type::String || constant->has_named_escape) return "";
  uint32_t hash = 0;
  for (const unsigned char byte : constant->text) hash = (hash * 256 + byte) % 65521;
  return std::to_string(hash);
}

std::string tree_of(const std::string& path) {
  const SyntaxTree tree = parse_module(read_file(path), path);
  std::string text;
  walk(*tree.root, [&](const Node& node) {
    text += name_of(node.kind);
    for (const int number : {node.start.line, node.start.column, node.end.line, node.end.column}) {
      text += "," + std::to_string(number);
    }
    text += "," + detail_of(node) + ";";
    return true;
  });
  return text;
}

std::string evaluated(const std::string& text) {
  const SyntaxTree tree = parse_expression(text);
  SourceProvider sources;
  Evaluator evaluator(sources);
  return repr(evaluator.evaluate(*tree.root, [](const std::string& name) {
    return name == "math" ? std::optional(external(name)) : std::nullopt;
  }));
}

}  // namespace
}  // namespace tilescope::python

int main(int argc, char** /*argv*/) {
  using namespace tilescope;
  for (std::string line; std::getline(std::cin, line);) {
    try {
      std::cout << (argc > 1 ? python::evaluated(line) : python::tree_of(line)) << '\n';
    } catch (const InputError& error) {
      std::cout << "error " << error.diagnostic().code << ' ' << error.diagnostic().position.line << ' ' << error.what()
                << '\n';
    }
  }
}
