"""Holds the parser and the evaluator to CPython: compare.py PYTHON_DUMP [--all].

Trees are compared over a sample of the standard library, or with --all over the whole of it.
"""

import ast
import itertools
import math
import subprocess
import sys
import sysconfig
import warnings
from collections import Counter
from pathlib import Path

RENAMED = {
    "AsyncFunctionDef": "FunctionDef",
    "AsyncFor": "For",
    "AsyncWith": "With",
    "TryStar": "Try",
    "arg": "Parameter",
    "keyword": "Keyword",
    "alias": "Alias",
    **dict.fromkeys(["TypeVar", "TypeVarTuple", "ParamSpec"], "TypeParameter"),
}
UNPLACED = {"Module", "Generator", "WithItem", "MatchCase"}
BINARY = {"Add": "+", "Sub": "-", "Mult": "*", "MatMult": "@", "Div": "/", "FloorDiv": "//", "Mod": "%", "Pow": "**"}
BINARY |= {"LShift": "<<", "RShift": ">>", "BitAnd": "&", "BitOr": "|", "BitXor": "^"}

OPERANDS = ["0", "1", "-1", "7", "-7", "3", "True", "0.0", "-0.0", "0.1", "-2.5", "None", "'a'", "(1, 2)", "(1,)"]
SPECS = ["", "8", "<8", "*^9", "+d", "08.3f", ".2e", "g", ".3", ".1%", "#x", "#06b", ",", "_d", ".0f", "X"]
EXPRESSIONS = """
2**64 - 1, 1 << 63, -(1 << 100) // 7, (2**64 - 1) % 10, 2**53 + 1 == 2.0**53, 0xFF_FF, 0o17, 0b11, 1e400, 1e-400
1e16, 1e15, 1e-5, 0.0001, 1 / 3, float('-inf'), float(' NaN '), float('1_0.5'), int('-0x1f', 0), int(-2.7), ~5, +True
round(2.5), round(3.5), round(2.675, 2), round(25, -1), round(-35, -1), pow(3, 200, 7), divmod(-7, 2), abs(-0.0)
min(3, 1.5), max([1, 5], key=lambda x: -x), min([], default=0), sum(range(5), 2), any([]), all([0]), len('é漢')
list(zip('ab', range(9))), list(enumerate('ab', 1)), sorted([3, 1, 2], reverse=True), list(reversed(range(3)))
[(i, j) for i in range(3) for j in range(i) if j != 1], {k: v for k, v in [(1, 2), (1.0, 3)]}, {**{1: 2}, 3: 4}
(0, 1, 2, 3)[::-2], 'héllo'[1:-1], range(10)[2::3], [1, 2, 3][-9:9], 4 in range(0, 9, 2), 1 < 2 < 2, 0 or '' or 3
(lambda a, /, b=2, *c, d, **e: (a, b, c, d, e))(1, *[2, 3], d=4, **{'f': 5}), [y := 2, y * y], [*'ab', *(1,)]
f'{1 + 1 = }', f'{"a"!r:>{2 + 3}}', f'{{{3.14159:.2f}}}', '%5.1f|%-3d|%s|%%' % (2.25, 3, None), '{1}{0}'.format(1, 2)
'a,b'.split(','), ' a  b '.split(), '-'.join('xy'), 'Ab'.lower(), 'ab'.startswith(('x', 'a')), "it's", '\\t\\x01'
isinstance(True, int), isinstance(1, (str, float)), (255).bit_length(), hex(-31)
sorted({1, 2} ^ {2, 3}), type(1) is int
math.log(8, 2), math.log2(math.e), math.ceil(-2.5), math.gcd(12, -18), math.lcm(4, 6), math.isqrt(10**30 - 1), math.pi
math.sqrt(-1)
math.log(0)
[1][1]
{}['k']
int('1.5')
(lambda a: a)(1, a=2)
""".strip().splitlines()


def ask(dump, lines, *options):
    result = subprocess.run([dump, *options], input="\n".join(lines).encode(), capture_output=True, check=True)
    return zip(lines, result.stdout.decode().split("\n")[:-1], strict=True)


def detail(node, text):
    if isinstance(node, ast.Name):
        return text()
    if isinstance(node, ast.BinOp):
        return BINARY[type(node.op).__name__]
    value = node.value if isinstance(node, ast.Constant) else None
    if type(value) is float or (type(value) is int and value < 2**127):
        return repr(value)
    if type(value) is str:
        return str(int.from_bytes(value.encode(errors="surrogatepass"), "big") % 65521)
    return ""


def expected_nodes(tree, lines):
    """The nodes as python_dump prints them. Ours also has a Return in each lambda and a Constant in each singleton."""

    def describe(kind, node, extra):
        first, last = lines[node.lineno - 1], lines[node.end_lineno - 1]
        start, end = len(first[: node.col_offset].decode()) + 1, len(last[: node.end_col_offset].decode()) + 1
        return f"{kind},{node.lineno},{start},{node.end_lineno},{end},{extra}"

    for node in ast.walk(tree):
        if hasattr(node, "lineno"):
            kind = type(node).__name__
            extra = detail(node, lambda n=node: lines[n.lineno - 1][n.col_offset : n.end_col_offset].decode())
            yield describe(RENAMED.get(kind, kind), node, extra)
        if isinstance(node, ast.MatchSingleton):
            yield describe("Constant", node, "")


def compare_tree(path, answer):
    source = Path(path).read_bytes()
    try:
        source.decode()
        tree = ast.parse(source)
        compile(source, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return None
    if answer.startswith("error "):
        return answer
    lines = source.removeprefix(b"\xef\xbb\xbf").splitlines()
    ours = Counter(node for node in answer.split(";")[:-1] if node.split(",")[0] not in UNPLACED)
    # Positions inside f-strings are exact only from Python 3.12, and the text between fields varies still.
    fuzzy = [(n.lineno, n.end_lineno) for n in ast.walk(tree) if isinstance(n, ast.JoinedStr)]
    vague = ("Constant", "JoinedStr") if sys.version_info >= (3, 12) else ""
    theirs = Counter(expected_nodes(tree, lines))
    lambdas = sum(isinstance(node, ast.Lambda) for node in ast.walk(tree))
    for node in (ours - theirs + (theirs - ours)).elements():
        first, last = int(node.split(",")[1]), int(node.split(",")[3])
        in_f_string = node.startswith(vague) and any(a <= first <= b for a, b in fuzzy)
        has_named_escape = any(b"\\N{" in line for line in lines[first - 1 : last])
        if node.startswith("Return") and lambdas > 0:
            lambdas -= 1
        elif not in_f_string and not has_named_escape:
            return f"{'ours' if node in ours else 'theirs'} alone has {node}"
    return None


def compare_value(expression, answer):
    try:
        value = eval(expression, {"math": math})
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return None if answer.startswith(("error evaluation", "error call")) else f"{answer}, but Python raises"
    expected = "error unsupported" if isinstance(value, complex) else repr(value)
    return None if answer == expected or answer.startswith(expected + " ") else f"{answer}, but Python gives {expected}"


def main():
    warnings.simplefilter("ignore")
    dump = sys.argv[1]
    files = sorted(str(path) for path in Path(sysconfig.get_path("stdlib")).rglob("*.py") if path.is_file())
    if "--all" not in sys.argv:
        files = files[:: max(1, len(files) // 60)]
    operators = [*BINARY.values(), "==", "<", ">=", "and"]
    expressions = [f"({a}) {op} ({b})" for a, op, b in itertools.product(OPERANDS, operators, OPERANDS)]
    expressions += [f"format({x}, '{spec}')" for x in ["0", "-1234567", "0.5", "120.0", "-1e20"] for spec in SPECS]
    faults = [(line, compare_value(line, answer)) for line, answer in ask(dump, expressions + EXPRESSIONS, "--eval")]
    faults += [(path, compare_tree(path, answer)) for path, answer in ask(dump, files)]
    faults = [f"{case}: {fault}" for case, fault in faults if fault]
    print(*faults, f"{len(files)} files, {len(expressions)} expressions, {len(faults)} differences", sep="\n")
    return 1 if faults or not files else 0


if __name__ == "__main__":
    sys.exit(main())
