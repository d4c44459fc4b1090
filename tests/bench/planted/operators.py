"""Mutation operators. Each is applied at every place where it fits, in a kernel and in the helpers that it calls.

An operator takes a node and the names around it, and yields the source text of what could stand in its place.
"""

import ast
import copy
from ast import unparse
from dataclasses import dataclass

OPERATORS = []
LOOSER_OR_TIGHTER = {ast.Lt: "<=", ast.LtE: "<", ast.Gt: ">=", ast.GtE: ">"}
CONFUSED_OPERATORS = {ast.Add: "-", ast.Sub: "+", ast.Div: "*", ast.FloorDiv: "%", ast.Mod: "//", ast.BitAnd: "|"}
CONFUSED_FUNCTIONS = {
    "exp": "exp2",
    "exp2": "exp",
    "log": "log2",
    "sqrt": "rsqrt",
    "rsqrt": "sqrt",
    "max": "min",
    "maximum": "minimum",
    "minimum": "maximum",
    "floor": "ceil",
    "atomic_add": "store",
}
CONFUSED_SIZES = [{"M", "N", "K"}, {"rows", "cols"}]
# Pairs of a size and its tile, of which a mean or a stride may take the wrong one.
CONFUSED_TILES = {"cols": "BLOCK"}


@dataclass(frozen=True)
class Mistake:
    kind: str
    line: int
    before: str
    after: str
    source: str

    def __str__(self):
        return f"line {self.line}: `{self.before}` -> `{self.after}`"


@dataclass
class Scope:
    """A function's parameters that are known only at run time, by type, and all of its parameters."""

    integers: set
    floats: set
    parameters: set


def operator(kind, *node_types):
    def register(function):
        OPERATORS.append((kind, node_types, function))
        return function

    return register


def called(node):
    return getattr(node.func, "attr", None) or getattr(node.func, "id", None)


def operand(node):
    return f"({unparse(node)})" if isinstance(node, ast.BinOp | ast.Compare) else unparse(node)


def without_keywords(call, *names):
    call = copy.copy(call)
    call.keywords = [keyword for keyword in call.keywords if keyword.arg not in names]
    return unparse(call)


def has_keyword(call, name):
    return any(keyword.arg == name for keyword in call.keywords)


@operator("bound", ast.Compare)
def comparison_off_by_one(node, scope):
    left, right, relation = operand(node.left), operand(node.comparators[0]), type(node.ops[0])
    if relation in LOOSER_OR_TIGHTER:
        yield f"{left} {LOOSER_OR_TIGHTER[relation]} {right}"
    if relation is ast.Lt:
        yield f"{left} < {right} - 1"
    if relation is ast.LtE:
        yield f"{left} <= {right} + 1"


@operator("bound", ast.Call)
def division_rounds_down(node, scope):
    if called(node) == "cdiv":
        yield f"{operand(node.args[0])} // {operand(node.args[1])}"


@operator("iteration", ast.Call)
def iteration_dropped(node, scope):
    if called(node) == "range":
        bounds = list(map(operand, node.args))
        start, stop, step = {1: ["0", *bounds, "1"], 2: [*bounds, "1"], 3: bounds}[len(bounds)]
        yield f"{unparse(node.func)}({start} + {step}, {stop}, {step})"
        yield f"{unparse(node.func)}({start}, {stop} - {step}, {step})"


@operator("term", ast.BinOp)
def operand_dropped(node, scope):
    if not isinstance(node.op, ast.BitAnd):
        yield unparse(node.left)
    if isinstance(node.op, ast.Add | ast.Mult):
        yield unparse(node.right)


@operator("term", ast.AugAssign)
def update_dropped(node, scope):
    yield "pass"
    yield f"{unparse(node.target)} = {unparse(node.value)}"


@operator("term", ast.Call)
def call_dropped(node, scope):
    if called(node) in ("abs", "clamp", "maximum", "minimum", "trans"):
        yield unparse(node.args[0])
    if called(node) in ("maximum", "minimum"):
        yield unparse(node.args[1])
    if called(node) == "dot" and len(node.args) == 3:
        yield unparse(ast.Call(node.func, node.args[:2], node.keywords))


@operator("constant", ast.Constant)
def float_changed(node, scope):
    if isinstance(node.value, float) and node.value != 0:
        yield f"{node.value * 1.01:.9e}"
        if (shorter := float(f"{node.value:.3g}")) != node.value:
            yield repr(shorter)


@operator("constant", ast.Name)
def float_argument_changed(node, scope):
    if node.id in scope.floats and isinstance(node.ctx, ast.Load):
        yield f"{node.id} * {10.0 if node.id == 'eps' else 1.01}"


@operator("mask", ast.Call)
def mask_dropped(node, scope):
    if has_keyword(node, "mask"):
        yield without_keywords(node, "mask", "other")
    if called(node) == "where":
        yield unparse(node.args[1])


@operator("mask", ast.BinOp)
def half_of_mask_dropped(node, scope):
    if isinstance(node.op, ast.BitAnd):
        yield unparse(node.left)
        yield unparse(node.right)


@operator("mask", ast.Call)
def filling_changed(node, scope):
    if has_keyword(node, "other"):
        yield f"{without_keywords(node, 'other')[:-1]}, other=1.0)"
    if has_keyword(node, "padding_mode"):
        yield without_keywords(node, "padding_mode")
    if unparse(node) == "float('-inf')":
        yield "0.0"


@operator("index", ast.Name)
def size_or_stride_changed(node, scope):
    if node.id in scope.integers and isinstance(node.ctx, ast.Load):
        yield f"{node.id} - 1"
        others = {name for sizes in CONFUSED_SIZES if node.id in sizes for name in sizes} - {node.id}
        yield from sorted((others | {CONFUSED_TILES.get(node.id)}) & scope.parameters)


@operator("index", ast.Call)
def index_shifted(node, scope):
    if called(node) == "arange":
        yield f"{unparse(node)} + 1"
    if called(node) in ("program_id", "bid"):
        yield f"{unparse(node.func)}({1 - node.args[0].value})"


@operator("swap", ast.BinOp)
def operands_or_operator_swapped(node, scope):
    if isinstance(node.op, ast.Sub | ast.Div):
        yield unparse(ast.BinOp(node.right, node.op, node.left))
    if type(node.op) in CONFUSED_OPERATORS:
        yield f"{operand(node.left)} {CONFUSED_OPERATORS[type(node.op)]} {operand(node.right)}"


@operator("swap", ast.Call)
def function_swapped(node, scope):
    if called(node) in CONFUSED_FUNCTIONS:
        yield unparse(node).replace(f".{called(node)}(", f".{CONFUSED_FUNCTIONS[called(node)]}(", 1)


def reachable(tree, kernel):
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    found = [functions[kernel]]
    for function in found:
        for node in ast.walk(function):
            if isinstance(node, ast.Name) and node.id in functions and functions[node.id] not in found:
                found.append(functions[node.id])
    return found


def scope_of(function, scalars):
    parameters = {parameter.arg for parameter in function.args.args}
    at_run_time = {parameter.arg for parameter in function.args.args if parameter.annotation is None}
    integers, floats = ({name for name in at_run_time if type(scalars.get(name)) is kind} for kind in (int, float))
    return Scope(integers, floats, parameters)


def replaced(lines, node, text):
    """Keeps every line's number."""
    text = text if isinstance(node, ast.stmt) else f"({text})"
    before = "".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
    after = lines[node.end_lineno - 1][node.end_col_offset :] + "".join(lines[node.end_lineno :])
    return before + text + " \\\n" * (node.end_lineno - node.lineno) + after


def plant(source, kernel, scalars):
    """Every distinct source with one mistake in it. `scalars` holds the launch's numbers by name."""
    tree, lines = ast.parse(source), source.splitlines(keepends=True)
    seen, mistakes = {ast.dump(tree)}, []
    for function in reachable(tree, kernel):
        scope = scope_of(function, scalars)
        for node in (node for statement in function.body for node in ast.walk(statement)):
            for kind, node_types, mutate in OPERATORS:
                for text in mutate(node, scope) if isinstance(node, node_types) else ():
                    changed = replaced(lines, node, text)
                    if (shape := ast.dump(ast.parse(changed))) not in seen:
                        seen.add(shape)
                        mistakes.append(Mistake(kind, node.lineno, unparse(node), text, changed))
    return sorted(mistakes, key=lambda mistake: mistake.line)
