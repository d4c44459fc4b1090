#include "compiler/python/parser.h"

#include <gtest/gtest.h>

namespace tilescope::python {
namespace {

std::string error_of(const std::string& source) {
  try {
    parse_module(source, "a.py");
    return "";
  } catch (const InputError& error) {
    const Diagnostic& found = error.diagnostic();
    return found.code + " " + std::to_string(found.position.line) + ":" + std::to_string(found.position.column) + " " +
           found.message;
  }
}

TEST(Parser, PlacesSyntaxErrors) {
  const std::pair<std::string, std::string> cases[]{
      {"x = (1,\ny = 2\n", "syntax 1:5 '(' was never closed"},
      {"x = [1)\n", "syntax 1:7 closing parenthesis ')' does not match"},
      {"def f()\n  pass\n", "syntax 1:8 invalid syntax: expected ':'"},
      {"if x:\npass\n", "syntax 2:1 expected an indented block"},
      {"x = 1\n  y = 2\n", "syntax 2:3 unexpected indent"},
      {"if x:\n    a\n  b\n", "syntax 3:3 unindent does not match"},
      {"if x:\n\ta\n        b\n", "syntax 3:9 inconsistent use of tabs"},
      {"é = 'abc\n", "syntax 1:5 unterminated string literal"},
      {"\xEF\xBB\xBFx = 1\r\ny = = 2\r\n", "syntax 2:5 invalid syntax: expected an expression"},
      {"f(a b)\n", "syntax 1:3 invalid syntax; perhaps you forgot a comma?"},
      {"f(a=1, 2)\n", "syntax 1:8 positional argument follows keyword"},
      {"f(a=1, a=2)\n", "syntax 1:8 keyword argument repeated"},
      {"def f(a, a): pass\n", "syntax 1:10 duplicate argument 'a'"},
      {"f() = 1\n", "syntax 1:1 cannot assign to function call"},
      {"x = 012\n", "syntax 1:5 leading zeros"},
      {"x = 1 − 2\n", "syntax 1:7 invalid character '−' (U+2212)"},
      {"x = '\xFF'\n", "syntax 1:6 the text is not valid UTF-8"},
      {"x = f'{a'\n", "syntax 1:9 f-string: expecting '}'"},
      {"return 1\n", "syntax 1:1 'return' outside function"},
      {"x = " + std::string(300, '('), "limit 1:205 too many nested parentheses"},
      {"x = " + std::string(5000, '-') + "1", "limit 1:1004 the code is nested too deeply"},
  };
  for (const auto& [source, expected] : cases) EXPECT_EQ(error_of(source).substr(0, expected.size()), expected);
}

TEST(Parser, AcceptsRecentGrammarAndSurvivesEveryPrefix) {
  const std::string source = R"py(
type Pair[T: int = int, *Ts, **P] = tuple[T, *Ts]
async def f[T](a, /, b=1, *c: *Ts, d, **e) -> T:
    async with (x as y, z,): await w
    try: yield [i async for i in (j := y)]
    except* (A, B) as g: del a[1:, ::2], b.c
match = f"{f"{x["k"]!r:>{n}}"} {'''a''' = } \
{{" r'\'' if 1else 0x_f
match match, 1:
    case [1, *r] | {"k": -1 + 2j, **r} | C(a.b, k=None) as m if m: pass
)py";
  EXPECT_EQ(error_of(source), "");
  for (size_t size = 0; size < source.size(); ++size) {
    const std::string error = error_of(source.substr(0, size));
    EXPECT_TRUE(error.empty() || error.starts_with("syntax")) << error;
  }
}

TEST(Parser, BoundsTheDepthOfChains) {
  std::string source = "x = 1";
  for (int i = 0; i < 50000; ++i) source += "+1";
  EXPECT_TRUE(error_of(source).starts_with("limit 1:"));
}

TEST(Parser, CountsAnExpressionFromItsOrigin) {
  const SyntaxTree tree = parse_expression(" é + n", {"a.toml", 7, 10});
  EXPECT_EQ(tree.root->as<ast::BinOp>().right->position(), (SourcePosition{"a.toml", 7, 15}));
}

}  // namespace
}  // namespace tilescope::python
