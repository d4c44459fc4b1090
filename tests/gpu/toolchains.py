"""Runs what installed toolchains build on a GPU, in two halves, so that the GPU's host needs none of them.

  prepare DIR   with no GPU: builds launches under each toolchain, and saves the reports and their files in DIR
  check DIR     on the GPU's host: runs and compares those reports, then tries the Triton that it finds there

Exit status: 0 if all is well, 1 if any check fails, 3 without a GPU.
"""

import argparse
import os
import sys
from pathlib import Path

from program import NoReport
from toolchain_checks import check
from toolchain_set import prepare


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    halves = parser.add_subparsers(dest="half", required=True)
    first, second = halves.add_parser("prepare"), halves.add_parser("check")
    for half in (first, second):
        half.add_argument("folder", type=Path)
        half.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)), help="commands at a time")
        half.add_argument("--only", action="append", default=[], help="only the cases whose names contain this")
    first.add_argument("launches", nargs="*", type=Path, help="more launch files")
    first.add_argument("--toolchain", action="append", help="by default, every installed front end")
    first.add_argument("--arch", default="sm_90")
    second.add_argument("--seconds", type=float, default=120, help="start nothing after this long")
    second.add_argument("--out", type=Path, default=os.environ.get("OUT"), help="for the reports of failures; $OUT")
    options = parser.parse_args()
    folder, jobs = options.folder.resolve(), max(options.jobs, 1)
    if options.half == "prepare":
        return prepare(folder, options.toolchain, options.arch, options.launches, options.only, jobs)
    # Many checks share the cores, and the interpreter is not what is on trial.
    os.environ.setdefault("TILESCOPE_SAMPLE_SECONDS", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "4")
    return check(folder, options.only, jobs, options.seconds, options.out)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except NoReport as error:
        sys.exit(str(error))
