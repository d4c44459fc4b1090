"""Times the benchmark launches, one at a time, and prints Markdown tables: of their `kernels`, of the `latency` from an
edit to PTX and SASS, and of the `scaling` of compile time and memory. Only the kernels' times need a GPU. The part
`captured` is tests/gpu/captured.py, which is run only when named.

Exit status: 1 if a launch does not compile or pass, if the peer gives no time for one, or if captured.py fails.
"""

import argparse
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "gpu"))
import latency
from kernel_times import KernelTimes
from program import BENCH_LAUNCHES, ROOT, NoReport, find_gpu

PARTS = ("kernels", "latency", "scaling")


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
    times = KernelTimes(launches, [f"--set={setting}" for setting in options.set], bool(gpu), options.peer)
    print_table(times.rows())
    return times.problems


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
