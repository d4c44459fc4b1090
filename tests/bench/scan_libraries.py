"""Measures how many of a library's entry kernels compile with no launch file.

    python3 tests/bench/scan_libraries.py site-packages/liger_kernel site-packages/fla

It needs only Python and the program (TILESCOPE, by default build/bin/tilescope). For each folder it
1. counts the entry kernels with Python's `ast`, and checks that `tilescope scan` found the same ones;
2. scans them as guessed, and with their guessed flags all off and all on;
3. gives each build that failed to the installed Triton or cuTile, under the same guesses.

A kernel compiles if every one of its builds does, but for those that the installed toolchain rejects too. One whose
builds are all rejected by both is not counted. A failure that no toolchain could judge stays a failure.
"""

import argparse
import ast
import json
import os
import re
import subprocess
import sys
import time
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROGRAM = os.environ.get("TILESCOPE", str(Path(__file__).resolve().parents[2] / "build/bin/tilescope"))
GOAL = 0.95

# What a toolchain says of the kernel itself. Any other error means that it never got to see the kernel.
REJECTIONS = {"triton", "cutile", "type", "static-assert", "shared-memory", "ptxas", "tileiras"}
# These may also be Tilescope's own, so they count only in the toolchain's words.
SHARED_CODES = {"unsupported", "undefined-name", "syntax"}


def last_name(node):
    if isinstance(node, ast.Call):
        return last_name(node.func)
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def is_kernel_decorator(node, imports):
    head, _, rest = ast.unparse(node.func if isinstance(node, ast.Call) else node).partition(".")
    name = ".".join(filter(None, [imports.get(head, head), rest]))
    return name.endswith(("triton.jit", "gluon.jit", "cuda.tile.kernel")) or name == "ct.kernel"


def imports_of(tree):
    names = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update({alias.asname: alias.name for alias in node.names if alias.asname})
        elif isinstance(node, ast.ImportFrom):
            names.update({alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names})
    return names


def returns_value(function):
    values = [node.value for node in ast.walk(function) if isinstance(node, ast.Return) and node.value]
    return any(not (isinstance(value, ast.Constant) and value.value is None) for value in values)


def names_called(function):
    """With those passed to a call, as `tl.reduce` takes its combiner."""
    nodes = list(ast.walk(function))
    own = {function.name} | {node.arg for node in nodes if isinstance(node, ast.arg)}
    own |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    passed = [part for call in calls for part in [*call.args, *(keyword.value for keyword in call.keywords)]]
    return {part.id for part in [call.func for call in calls] + passed if isinstance(part, ast.Name)} - own


def names_launched(tree):
    heads = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    subjects = [head.value for head in heads if isinstance(head, ast.Subscript)]
    return {last_name(s.args[0] if isinstance(s, ast.Call) and len(s.args) == 1 else s) for s in subjects}


def count_entry_kernels(folder):
    """A Counter of (file, name): decorated functions that are launched, or return nothing and that no kernel calls."""
    files, imported_calls = {}, set()
    for path in sorted(folder.rglob("*.py") if folder.is_dir() else [folder]):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        text = "" if is_hidden else path.read_text(errors="replace")
        if not re.search(r"@[\w.]*(jit|kernel)\b", text):
            continue
        try:
            tree = ast.parse(text)
        except SyntaxError as error:
            print(f"{path}: this Python cannot parse it: {error}", file=sys.stderr)
            continue
        imports = imports_of(tree)
        functions = [
            node
            for node in ast.walk(tree)
            if isinstance(node, ast.FunctionDef) and any(is_kernel_decorator(d, imports) for d in node.decorator_list)
        ]
        if functions:
            called = set().union(*map(names_called, functions))
            imported_calls |= {imports[name].rpartition(".")[2] for name in called if name in imports}
            files[path] = (functions, called, names_launched(tree))
    return Counter(
        (str(path), function.name)
        for path, (functions, called, launched) in files.items()
        for function in functions
        if function.name in launched or not (returns_value(function) or function.name in called | imported_calls)
    )


def run_json(*words, timeout=None):
    return json.loads(subprocess.run([PROGRAM, *words, "--json"], capture_output=True, timeout=timeout).stdout)


def first_error(report):
    return next((d for d in report["diagnostics"] if d["severity"] == "error"), None)


def judge(kernel, build, options, deadline):
    """What the installed toolchain makes of a build that failed: "accepts", "rejects" or "unjudged", and its words."""
    words = ["compile", kernel["file"], "--kernel", kernel["kernel"], "--arch", options.arch, "--emit", "cubin"]
    words += ["--toolchain", options.cutile if kernel["language"] == "cutile" else options.triton]
    words += [word for setting in build["sets"] for word in ("--set", setting)]
    if time.monotonic() >= deadline:
        return "unjudged", "out of time"
    try:
        error = first_error(run_json(*words, timeout=deadline - time.monotonic()))
    except subprocess.TimeoutExpired:
        return "unjudged", "out of time"
    if error is None:
        return "accepts", ""
    is_quoted = error["code"] in SHARED_CODES and re.search(r"(triton|cutile)@\w", error["message"])
    return "rejects" if error["code"] in REJECTIONS or is_quoted else "unjudged", error["message"].partition("\n")[0]


def outcome_of(kernel):
    answers = [build["toolchain"] for build in kernel["builds"] if not build["ok"]]
    if any(answer != "rejects" for answer in answers):
        return "fails"
    return "not counted" if len(answers) == len(kernel["builds"]) else "compiles"


def version_of(folder):
    for record in [*folder.parent.glob("*.dist-info/RECORD"), *folder.glob("*.dist-info/RECORD")]:
        if record.parents[1] == folder or f"\n{folder.name}/" in "\n" + record.read_text():
            return record.parent.name.removesuffix(".dist-info")
    return folder.name


def check_count(counted, kernels):
    """Prints the kernels that only one of the two counts has. Returns that of `ast`, and how many scan missed."""
    found = Counter((kernel["file"], kernel["kernel"].partition("@")[0]) for kernel in kernels)
    for label, only in [("only ast has", counted - found), ("only scan has", found - counted)]:
        for file, name in only.elements():
            print(f"{label} {name} in {file}")
    return counted.total(), (counted - found).total()


def print_details(folder, kernels):
    for outcome in ["not counted", "fails"]:
        for kernel in (kernel for kernel in kernels if kernel["outcome"] == outcome):
            failed = [build for build in kernel["builds"] if not build["ok"]]
            build = next((build for build in failed if build["toolchain"] != "rejects"), failed[0])
            error = first_error(build)
            print(f"{outcome}: {os.path.relpath(kernel['file'], folder.parent)} {kernel['kernel']} ({build['flags']})")
            print(f"    ours: [{error['code']}] {error['message'].splitlines()[0][:200]}")
            print(f"    installed toolchain: {build['toolchain']} {build['toolchain_says'][:200]}")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=lambda text: Path(os.path.abspath(text)), metavar="FOLDER")
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--stop-at", default="cubin", metavar="STAGE", help="of the embedded compiler (cubin)")
    parser.add_argument("--timeout", default="60", metavar="SECONDS", help="for one build (60)")
    parser.add_argument("--triton", default="triton", metavar="ID", help="the toolchain that judges Triton failures")
    parser.add_argument("--cutile", default="cutile", metavar="ID", help="the one that judges cuTile failures")
    parser.add_argument("--judge-for", default=600, type=float, metavar="SECONDS", help="then stop asking them (600)")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write every kernel's result there, as JSON")
    return parser.parse_args()


def main():
    warnings.simplefilter("ignore", SyntaxWarning)
    options = parse_options()
    limits = ["--arch", options.arch, "--stop-at", options.stop_at, "--timeout", options.timeout]
    start = time.monotonic()
    with ThreadPoolExecutor(1) as pool:
        counts = pool.map(count_entry_kernels, options.folders)
        report = run_json("scan", *map(str, options.folders), "--flags", "--toolchain", "embedded", *limits)
    if report["exit_status"] > 1:
        sys.exit(first_error(report)["message"])
    kernels = report["kernels"]
    print(f"scanned {len(kernels)} kernels in {time.monotonic() - start:.0f} s", flush=True)

    failures = [(kernel, build) for kernel in kernels for build in kernel["builds"] if not build["ok"]]
    deadline = time.monotonic() + options.judge_for
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        answers = pool.map(lambda failure: judge(*failure, options, deadline), failures)
        for (_, build), answer in zip(failures, answers, strict=True):
            build["toolchain"], build["toolchain_says"] = answer
    for kernel in kernels:
        kernel["outcome"] = outcome_of(kernel)
    if options.out:
        options.out.write_text(json.dumps(report))

    rows, passed = [], True
    for folder, by_ast in zip(options.folders, counts, strict=True):
        own = [kernel for kernel in kernels if Path(kernel["file"]).is_relative_to(folder)]
        print_details(folder, own)
        counted, missed = check_count(by_ast, own)
        outcomes = Counter(kernel["outcome"] for kernel in own)
        crashes = sum(any(d["code"] == "internal" for d in kernel["diagnostics"]) for kernel in own)
        total = len(own) + missed - outcomes["not counted"]
        share = outcomes["compiles"] / max(total, 1)
        passed = passed and share >= GOAL and not crashes and not missed
        cells = [version_of(folder), counted, len(own), sum(kernel["builds"][0]["ok"] for kernel in own)]
        cells += [sum(kernel["ok"] for kernel in own), outcomes["not counted"], crashes]
        rows.append([*cells, f"{outcomes['compiles']} of {total}, {share:.1%}"])
    print(f"\nAs far as {options.stop_at}, for {options.arch}:\n")
    heading = ["package", "ast", "scan", "as guessed", "also off and on", "not counted", "crashes", "compile"]
    for row in [heading, ["---"] * len(heading), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
