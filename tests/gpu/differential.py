"""Runs seeded random kernels on the first GPU, as the embedded compiler and as the installed Triton build them.

Both are held to the interpreter, and the kernels' results are exact integers, so all three must give the same bits.
So are Triton's random numbers. A launch file may be named too; both builds are then held to its reference.
Exit status: 0 if nothing differs and Triton took at least half of the kernels, 1 otherwise, 3 without a GPU.
"""

import argparse
import collections
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from program import ROOT, NoReport, errors_of, require_gpu, tilescope

sys.path.append(str(ROOT / "tests/emulator"))
from random_dots import DotGenerator  # noqa: E402
from random_kernel import Generator  # noqa: E402

AGREE, REFUSED, OURS_DIFFERS, TRITON_DIFFERS = "agree", "Triton refuses", "embedded differs", "Triton differs"
SECONDS_FOR_A_RUN = 60
RANDOM_NUMBERS = ROOT / "tests/gpu/launches/random_numbers.toml"


def run(launch, toolchain):
    """The verdict, None if there is none, and the errors."""
    try:
        report = tilescope("run", launch, "--toolchain", toolchain, "--device", "cuda", seconds=SECONDS_FOR_A_RUN)
    except NoReport as error:
        return None, str(error)
    # The generator wraps integers on purpose, which is a finding where an address depends on it.
    codes = {found["code"] for found in report["diagnostics"] if found["severity"] == "error"}
    if codes == {"offset-overflow"} and report.get("outputs") and all(each["passed"] for each in report["outputs"]):
        return "pass", ""
    return report.get("verdict"), "; ".join(errors_of(report)[:2])


def compare(launch, triton):
    verdict, errors = run(launch, "embedded")
    if verdict != "pass":
        return OURS_DIFFERS, errors
    verdict, errors = run(launch, triton)
    return {"pass": AGREE, None: REFUSED}.get(verdict, TRITON_DIFFERS), errors


def write_kernel(seed, folder, dots):
    (folder / str(seed)).mkdir(exist_ok=True)
    return (DotGenerator(seed) if dots else Generator(seed, orders_accesses=True)).write(folder / str(seed))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("launches", nargs="*", type=Path, metavar="LAUNCH")
    parser.add_argument("--seeds", type=int, default=100, help="how many random kernels (100)")
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--dots", action="store_true", help="loops of dots, as wgmma and the TMA take them")
    parser.add_argument("--triton", default="triton", metavar="ID")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write the kernels there, each in its seed's folder")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    gpu = require_gpu()

    counts = collections.Counter()
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor(options.jobs) as pool:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        cases = {str(launch): launch for launch in [RANDOM_NUMBERS, *options.launches]}
        seeds = range(options.first, options.first + options.seeds)
        cases |= {f"seed {seed}": write_kernel(seed, folder, options.dots) for seed in seeds}
        results = pool.map(lambda launch: compare(launch, options.triton), cases.values())
        for name, (outcome, errors) in zip(cases, results, strict=True):
            counts[outcome] += 1
            print(f"{outcome}: {name} {' '.join(errors.split())[:300]}", flush=True)
    print(", ".join(f"{outcome}: {count}" for outcome, count in counts.most_common()), f"on {gpu}")
    return 0 if set(counts) <= {AGREE, REFUSED} and counts[AGREE] >= counts[REFUSED] else 1


if __name__ == "__main__":
    sys.exit(main())
