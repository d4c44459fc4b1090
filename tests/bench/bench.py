"""Times the benchmark launches, one at a time, and prints Markdown tables: of their `kernels`, of the `latency` from an
edit to PTX and SASS, and of the `scaling` of compile time and memory. Only the kernels' times need a GPU. The part
`captured` is tests/gpu/captured.py, which is run only when named.

Exit status: 1 if a launch does not compile or pass, if the peer gives no time for one, or if captured.py fails.
"""

import argparse
import importlib.util
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "gpu"))
import latency
from program import BENCH_LAUNCHES, ROOT, NoReport, errors_of, find_gpu, tilescope

PARTS = ("kernels", "latency", "scaling")
RATIOS = ("ratio", "over the library")
TENSOR_CORE_INSTRUCTION = re.compile(r"\b(?:[HIQD]G?MMA|UTC[HIQO]MMA)\b")


def peer_times(command, launches):
    """Runs the peer once, on all the launches, and gives its time in µs by launch name."""
    try:
        output = subprocess.run([*shlex.split(command), *launches], stdout=subprocess.PIPE, text=True).stdout
    except OSError as error:
        sys.exit(f"bench: cannot start the peer: {error}")
    times = {}
    for line in output.splitlines():
        try:
            row = json.loads(line)
            times[Path(row["launch"]).stem] = float(row["time_us"])
        except (ValueError, TypeError, KeyError):
            print(f"bench: the peer said: {line}", file=sys.stderr)
    return times


def library_times(launches, settings):
    """By launch name, the library that does the same work and its time in µs. There are none without PyTorch."""
    if importlib.util.find_spec("torch") is None:
        return {}
    evaluated = [tilescope("compile", launch, "--emit", "tile", *settings).get("launch") for launch in launches]
    command = [sys.executable, Path(__file__).with_name("vendor_libraries.py")]
    text = json.dumps([launch for launch in evaluated if launch])
    return json.loads(subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True).stdout or "{}")


def number(value, digits=1):
    return "-" if value is None else f"{value:.{digits}f}"


def compile_columns(report):
    resources = report.get("resources") or {}
    sass = [line["text"] for stage in report["stages"] if stage["name"] == "sass" for line in stage["lines"]]
    return {
        "registers": number(resources.get("registers"), 0),
        "spills, B": number(resources.get("spill_bytes"), 0),
        "tensor cores": "-" if not sass else "yes" if any(map(TENSOR_CORE_INSTRUCTION.search, sass)) else "no",
    }


def run_columns(report, launch, peer, libraries):
    ours = report.get("time_us")
    columns = {"verdict": report.get("verdict", "error"), "time, µs": number(ours)}
    if peer is not None:
        theirs = peer.get(launch.stem)
        columns |= {"peer, µs": number(theirs), "ratio": ours / theirs if ours and theirs else None}
    if libraries:
        name, theirs = libraries.get(launch.stem, (None, None))
        columns["library, µs"] = f"{name} {number(theirs)}" if name else "-"
        columns["over the library"] = ours / theirs if ours and theirs else None
    return columns


def mean_rows(rows):
    """For the launches with tensor cores, and for the others. A mean that leaves some out says so."""
    for title, uses in (("matrix", "yes"), ("memory-bound", "no")):
        group = [row for row in rows if row["tensor cores"] == uses]
        means = {}
        for column in RATIOS:
            if ratios := [row[column] for row in group if row.get(column)]:
                share = f" ({len(ratios)} of {len(group)})" * (len(ratios) < len(group))
                means[column] = f"{geometric_mean(ratios):.3f}{share}"
        if means:
            yield (dict.fromkeys(rows[0], "") | {"launch": f"geometric mean, {title}"} | means).values()


def measure(launch, settings, on_gpu, peer, libraries):
    """A row of the table, and what went wrong."""
    row, compiled = {"launch": launch.stem}, tilescope("compile", launch, "--no-cache", *settings)
    problems = errors_of(compiled)
    if on_gpu:
        ran = tilescope("run", launch, "--device", "cuda", *settings)
        row |= run_columns(ran, launch, peer, libraries)
        if ran.get("verdict") != "pass" or not ran.get("time_us"):
            problems = errors_of(ran) or ["it was not checked, or not timed"]
        if peer is not None and launch.stem not in peer:
            problems.append("the peer gave no time")
    return row | compile_columns(compiled), problems


def print_row(cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def print_table(rows):
    for index, row in enumerate(rows):
        print_row(row)
        if index == 0:
            print_row("---" for _ in row)
    print()


def time_kernels(launches, options):
    """Prints their table, and gives what went wrong."""
    gpu = find_gpu()
    print(f"On {gpu}.\n" if gpu else "There is no GPU, so the kernels were only compiled.\n", flush=True)
    peer = peer_times(options.peer, launches) if gpu and options.peer else None
    settings = [f"--set={setting}" for setting in options.set]
    libraries = library_times(launches, settings) if gpu else {}
    problems = []

    def rows():
        measured = []
        for launch in launches:
            row, found = measure(launch, settings, gpu, peer, libraries)
            problems.extend(f"bench: {launch.stem}: {problem}" for problem in found)
            if not measured:
                yield row.keys()
            measured.append(row)
            yield [number(value, 2) if column in RATIOS else value for column, value in row.items()]
        yield from mean_rows(measured)

    print_table(rows())
    return problems


def main():
    bundled = {launch.stem: launch for launch in BENCH_LAUNCHES}
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("launches", nargs="*", help=f"launch files, or some of: {', '.join(bundled)}")
    parser.add_argument(
        "--peer",
        metavar="COMMAND",
        help="a command that takes launch files and prints a JSON line with `launch` and `time_us` for each",
    )
    parser.add_argument(
        "--set", metavar="NAME=EXPR", action="append", default=[], help="passed to Tilescope, and not to --peer"
    )
    parser.add_argument("--parts", nargs="+", choices=[*PARTS, "captured"], default=PARTS, help="the tables to make")
    options = parser.parse_args()
    launches = [bundled.get(name, Path(name)) for name in options.launches or bundled]
    if missing := [str(launch) for launch in launches if not launch.is_file()]:
        parser.error(f"no such launch: {', '.join(missing)}")

    problems = time_kernels(launches, options) if "kernels" in options.parts else []
    if "latency" in options.parts and not problems:
        print_table(latency.edit_rows(launches, options.set))
    if "scaling" in options.parts:
        print_table(latency.scaling_rows())
    if "captured" in options.parts and subprocess.run([sys.executable, ROOT / "tests/gpu/captured.py"]).returncode:
        problems.append("bench: the captured launches fail their check")
    return "\n".join(problems) or 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except NoReport as error:
        sys.exit(f"bench: {error}")
