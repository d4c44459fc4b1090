#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/python/ast.h"

namespace tilescope::python {

/// No tree is deeper than this, so code that walks one may recurse.
constexpr int kMaxTreeDepth = 1000;

/// Owns the nodes, whose addresses survive a move.
struct SyntaxTree {
  const Node* root = nullptr;
  std::unique_ptr<std::string> file;
  std::vector<std::unique_ptr<Node>> nodes;
};

/// Parses UTF-8 source in the grammar of Python 3.13. The root is an ast::Module.
/// Throws an InputError with the code `syntax` or `limit`.
SyntaxTree parse_module(std::string_view text, const std::string& file);

/// Parses one expression, as `eval` would. Positions count from `origin`, the place of the first character.
SyntaxTree parse_expression(std::string_view text, const SourcePosition& origin = {"", 1, 1});

}  // namespace tilescope::python
