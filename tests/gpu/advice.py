"""Profiles each slow launch of resources/examples/slow and its fixed twin on the first GPU, one after another.

The slow one must get its advice at the marked line; the fixed one must not get it, and must be faster. The launches
are sized for 132 SMs. Exit status: 0 if all pass, 1 if any fails, 3 without a GPU.
"""

import argparse
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from program import ROOT, NoReport, errors_of, require_gpu, tilescope

FOLDER = ROOT / "resources/examples/slow"
LEAST_SPEEDUP = 1.1
PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Pair:
    slow: Path
    fixed: Path

    @property
    def code(self):
        return self.slow.stem.replace("_", "-")

    @property
    def marked(self):
        """The name of the source, and the line whose comment names the code."""
        name = re.search(r'^source = "(.*)"', self.slow.read_text(), re.M)[1]
        lines = (FOLDER / name).read_text().splitlines()
        return name, next(at for at, line in enumerate(lines, 1) if re.search(rf"(#|//) .*{self.code}", line))

    def places(self, report):
        return [(Path(found["file"]).name, found["line"]) for found in report["advice"] if found["code"] == self.code]

    def faults_of_advice(self, slow, fixed):
        faults = errors_of(slow) + errors_of(fixed)
        if faults:
            return faults
        if self.marked not in self.places(slow):
            faults.append(f"expected at {self.marked}, given at {self.places(slow)}")
        if self.places(fixed):
            faults.append(f"the fixed launch still gets it at {self.places(fixed)}")
        return faults


PAIRS = [Pair(path.with_name(path.name.replace("_fixed", "")), path) for path in sorted(FOLDER.glob("*_fixed.toml"))]


def profile(launch, out):
    report = tilescope("profile", launch, seconds=PATIENCE_SECONDS)
    if out:
        (out / f"{launch.stem}.json").write_text(json.dumps(report))
    return report


def codes(report):
    return ", ".join(dict.fromkeys(found["code"] for found in report.get("advice", []))) or "none"


def check(pair, out):
    """Prints the pair's row, and returns whether it passed."""
    try:
        slow, fixed = profile(pair.slow, out), profile(pair.fixed, out)
    except NoReport as error:
        print(f"| {pair.code} | | | | | | FAILED: {error} |", flush=True)
        return False
    faults = pair.faults_of_advice(slow, fixed)
    before, after = slow.get("time_us"), fixed.get("time_us")
    times = f"{before:.1f} | {after:.1f} | {before / after:.2f}" if before and after else " | | "
    if not (before and after):
        faults.append("no time")
    elif before / after < LEAST_SPEEDUP:
        faults.append("the fixed launch is not faster")
    verdict = "FAILED: " + "; ".join(faults) if faults else "ok"
    print(f"| {pair.code} | {times} | {codes(slow)} | {codes(fixed)} | {verdict} |", flush=True)
    return not faults


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", help="only the rules whose codes contain one of these")
    parser.add_argument("--out", type=Path, metavar="DIR", help="save the reports here")
    arguments = parser.parse_args()
    pairs = [pair for pair in PAIRS if not arguments.words or any(word in pair.code for word in arguments.words)]
    if not pairs:
        parser.error("no rule matches; there are " + ", ".join(pair.code for pair in PAIRS))
    gpu = require_gpu()
    if arguments.out:
        arguments.out.mkdir(parents=True, exist_ok=True)
    print(f"{gpu}\n\n| rule | slow, us | fixed, us | ratio | advice, slow | advice, fixed | result |\n{'| --- ' * 7}|")
    passed = [check(pair, arguments.out) for pair in pairs]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
