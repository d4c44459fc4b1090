#include "compiler/python/inner_modules.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/python/grammar.h"
#include "compiler/python/module.h"
#include "compiler/python/utf8.h"
#include "core/text.h"

namespace tilescope::python {
namespace {

constexpr int kQuotes = 3;
constexpr std::string_view kHelpersPath = "triton_helpers";

/// What Inductor's generated kernels expect of `triton_helpers`. NaN wins a comparison, and the lower index a tie.
constexpr std::string_view kHelpers = R"python(
import triton
import triton.language as tl
from triton.language import math
from triton.language.extra import libdevice

def set_driver_to_gpu():
    pass

@triton.jit
def promote_to_tensor(x):
    return x + tl.full([1], 0, tl.int1)

@triton.jit
def is_floating(x):
    return promote_to_tensor(x).dtype.is_floating()

@triton.constexpr_function
def constexpr_next_power_of_2(n, **ignored):
    return triton.next_power_of_2(n)

@triton.jit
def device_assert_then(cond, msg, r):
    tl.device_assert(cond, msg)
    return r

@triton.jit
def _rounded_up(a, b):
    return (a % b != 0) & ((a < 0) != (b < 0))

@triton.jit
def div_floor_integer(a, b):
    return tl.where(_rounded_up(a, b), a // b - 1, a // b)

@triton.jit
def remainder_integer(a, b):
    return tl.where(_rounded_up(a, b), a % b + b, a % b)

@triton.jit
def minimum(a, b):
    return tl.where((a < b) | (a != a), a, b)

@triton.jit
def maximum(a, b):
    return tl.where((a > b) | (a != a), a, b)

@triton.jit
def min2(a, dim):
    return tl.reduce(a, dim, minimum)

@triton.jit
def max2(a, dim):
    return tl.reduce(a, dim, maximum)

@triton.jit
def _product(a, b):
    return a * b

@triton.jit
def prod(input, axis):
    return tl.reduce(input, axis, _product)

@triton.jit
def _either(a, b):
    return a | b

@triton.jit
def any(a, dim):
    return tl.reduce(a, dim, _either)

@triton.jit
def _winner(ahead, a, i, b, j):
    tied = (a == b) | ((a != a) & (b != b))
    first = tl.where(tied, i < j, ahead | (a != a))
    return tl.where(first, a, b), tl.where(first, i, j)

@triton.jit
def minimum_with_index(a_value, a_index, b_value, b_index):
    return _winner(a_value < b_value, a_value, a_index, b_value, b_index)

@triton.jit
def maximum_with_index(a_value, a_index, b_value, b_index):
    return _winner(a_value > b_value, a_value, a_index, b_value, b_index)

@triton.jit
def min_with_index(value, index, dim):
    return tl.reduce((value, index), dim, minimum_with_index)

@triton.jit
def max_with_index(value, index, dim):
    return tl.reduce((value, index), dim, maximum_with_index)

@triton.jit
def welford_reduce(value, mean, m2, weight, first_iteration=False):
    count = tl.where(first_iteration, 1, weight + 1).to(weight.dtype)
    moved = tl.where(first_iteration, value, mean + (value - mean) / count)
    return moved, tl.where(first_iteration, 0, m2 + (value - mean) * (value - moved)), count

@triton.jit
def welford_combine(mean_1, m2_1, weight_1, mean_2, m2_2, weight_2):
    count = weight_1 + weight_2
    share = tl.where(count != 0, weight_2 / count, 0.0)
    gap = mean_2 - mean_1
    return mean_1 + gap * share, m2_1 + m2_2 + gap * gap * weight_1 * share, count

@triton.jit
def welford(mean, m2, weight, dim):
    return tl.reduce((mean, m2, weight), dim, welford_combine)

@triton.jit
def exp(x, use_fast_math):
    return math.exp(x) if use_fast_math else libdevice.exp(x)

@triton.jit
def _weight(x, top, use_fast_math):
    return exp(tl.where(top == -float("inf"), 0.0, x - top), use_fast_math)

@triton.jit
def online_softmax_combine(lhs_max, lhs_sum, rhs_max, use_fast_math, strict_signed_zero=False):
    tl.static_assert(not strict_signed_zero, "the embedded compiler does not order signed zeros")
    top = maximum(lhs_max, rhs_max)
    return top, lhs_sum * _weight(lhs_max, top, use_fast_math) + _weight(rhs_max, top, use_fast_math)

@triton.jit
def online_softmax_reduce(lhs_max, lhs_sum, dim, use_fast_math, strict_signed_zero=False):
    tl.static_assert(not strict_signed_zero, "the embedded compiler does not order signed zeros")
    top = max2(lhs_max, dim)
    return top, tl.sum(lhs_sum * _weight(lhs_max, tl.expand_dims(top, dim), use_fast_math), dim)

@triton.jit
def randint64(seed, offset, low, high):
    lower, upper, _, _ = tl.randint4x(seed, offset)
    bits = (upper.to(tl.uint64) << 32) | lower.to(tl.uint64)
    return low + (bits % tl.cast(high - low, tl.uint64)).to(tl.int64)

@triton.jit
def select_one(x, mask, dim, keep_dims=False):
    width: tl.constexpr = x.dtype.primitive_bitwidth
    kind: tl.constexpr = (tl.uint8, tl.uint16, tl.uint32, tl.uint64)[(width > 8) + (width > 16) + (width > 32)]
    bits = tl.sum(tl.where(mask, x.to(kind, bitcast=True), 0), dim, keep_dims=keep_dims)
    return bits.to(kind).to(x.dtype, bitcast=True)
)python";

std::string key_of(const Module& outer, const Node& node) {
  return fmt::format("{}:{}:{}", outer.path(), node.start.line, node.start.column);
}

/// The value of a triple-quoted literal, with each escaped line end kept as a continuation so that no line moves.
std::string text_by_lines(const Module& outer, const ast::Constant& source) {
  if (std::ranges::count(source.text, '\n') >= source.end.line - source.start.line) return source.text;
  const std::string file = normalize_source(*outer.program().sources.read(outer.path()));
  const std::vector<std::string_view> lines = split_lines(file);
  const auto address = [&](Point point) { return split_code_points(lines[point.line - 1])[point.column - 1].data(); };
  const std::string_view literal(address(source.start), address({source.end.line, source.end.column - 1}) + 1);
  const std::string_view marks = literal.substr(0, kQuotes);
  if ((marks != "'''" && marks != R"(""")") || !literal.ends_with(marks)) return source.text;
  ast::Constant decoded;
  for (std::string_view line : split_lines(literal.substr(kQuotes, literal.size() - 2 * kQuotes))) {
    const bool continues = (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
    line.remove_suffix(continues ? 1 : 0);
    append_string(line, {}, decoded);
    decoded.text += continues ? "\\\n" : "\n";
  }
  return decoded.text;
}

bool looks_like_kernel(const Node& node) {
  const auto* function = node.get_if<ast::FunctionDef>();
  return function != nullptr && std::ranges::any_of(function->decorators, [](const Node* decorator) {
           const auto* call = decorator->get_if<ast::Call>();
           const std::string name = dotted_name(call != nullptr ? *call->func : *decorator);
           return name.ends_with("jit") || name.ends_with("kernel");
         });
}

bool holds_kernel(const Nodes& body) {
  bool found = false;
  for (const Node* statement : body) {
    walk(*statement, [&](const Node& node) {
      found = found || looks_like_kernel(node);
      return !found && node.kind >= Kind::Module;
    });
  }
  return found;
}

bool is_main_block(const Node& node) {
  const auto* test = node.kind == Kind::If ? node.as<ast::If>().test->get_if<ast::Compare>() : nullptr;
  const auto* name = test == nullptr ? nullptr : test->comparators[0]->get_if<ast::Constant>();
  return name != nullptr && name->text == "__main__" && test->ops[0] == CompareOperator::Eq;
}

void collect_scopes(Module& around, const Nodes& statements, std::vector<Module*>& scopes) {
  const auto enter = [&](const Node& owner, const Nodes& body, const ast::FunctionDef* function) {
    if (!holds_kernel(body)) return;
    std::unique_ptr<Module>& module = around.program().modules[key_of(around, owner)];
    if (!module) module = std::make_unique<Module>(around, body, function);
    scopes.push_back(module.get());
    if (body[0] != &owner) collect_scopes(*module, body, scopes);
  };
  for (const Node* statement : statements) {
    walk(*statement, [&](const Node& node) {
      if (node.kind < Kind::Module) return false;
      const auto* function = node.get_if<ast::FunctionDef>();
      if (function != nullptr) enter(node, function->body, function);
      if (is_main_block(node)) enter(node, node.as<ast::If>().body, nullptr);
      // A method does not see the names of its class.
      for (const Node* member : node.kind == Kind::ClassDef ? node.as<ast::ClassDef>().body : Nodes{}) {
        if (looks_like_kernel(*member)) enter(*member, {member}, nullptr);
      }
      return function == nullptr && !is_main_block(node);
    });
  }
}

}  // namespace

std::vector<Module*> load_kernel_scopes(Module& outer) {
  std::vector<Module*> scopes;
  collect_scopes(outer, outer.syntax().body, scopes);
  return scopes;
}

Module& load_string_module(Module& outer, const ast::Constant& source) {
  Program& program = outer.program();
  const std::string key = key_of(outer, source);
  if (!program.modules.contains(key)) {
    const SourcePosition origin{outer.path(), source.start.line, source.start.column + kQuotes};
    program.modules.emplace(
        key, std::make_unique<Module>(program, Grammar::parse(text_by_lines(outer, source), origin, false)));
  }
  return *program.modules.at(key);
}

Module* find_stand_in(Module& importer, std::string_view dotted) {
  if (dotted != "torch._inductor.runtime.triton_helpers" && dotted != "torch._inductor.triton_helpers") return nullptr;
  std::unique_ptr<Module>& module = importer.program().modules[std::string(kHelpersPath)];
  if (!module) {
    SyntaxTree tree = parse_module(kHelpers, std::string(kHelpersPath));
    for (const std::unique_ptr<Node>& node : tree.nodes) node->start = node->end = {};
    module = std::make_unique<Module>(importer.program(), std::move(tree));
  }
  return module.get();
}

bool is_stand_in(const Module& module) { return module.path() == kHelpersPath; }

}  // namespace tilescope::python
