"""Checks the bundled kernels with dots on the first GPU, in many configurations each, by means of `tilescope tune`.

What ptxas makes of wgmma depends on shapes, warps and stages, and the emulator cannot see it.
Exit status: 0 if every configuration that fits is right, 1 otherwise, 3 without a GPU.
"""

import argparse
import collections
import sys
from concurrent.futures import ThreadPoolExecutor

from program import GALLERY, ROOT, NoReport, errors_of, require_gpu, tilescope

BENCH = ROOT / "resources/examples/bench"
SCHEDULES = ["--vary=num_warps=4,8", "--vary=num_stages=1,2,3"]
MATMUL = ["--vary=BM=64,128,256", "--vary=BN=32,64,256", "--vary=BK=32,64"]
HEAD_SIZES = ["--size=D=32", "--size=D=64", "--size=D=128"]
ATTENTION = ["--vary=BM=64,128", "--vary=BN=32,64,128", *HEAD_SIZES]
SMALL = ["--set=M=768", "--set=N=512", "--set=K=1024"]
SHORT = ["--set=heads=2", "--set=length=1024"]
SPACES = {
    **{GALLERY / language / "attention.toml": ATTENTION for language in ("triton", "cutile")},
    **{GALLERY / language / "matmul.toml": MATMUL for language in ("triton", "cutile")},
    **{GALLERY / language / "fp8_matmul.toml": ["--vary=BM=32,64,128"] for language in ("triton", "cutile")},
    BENCH / "attention.toml": [*ATTENTION, *SHORT],
    BENCH / "attention_causal.toml": ["--vary=BM=128,256", "--vary=BN=32,64,128", *HEAD_SIZES, *SHORT],
    BENCH / "matmul.toml": [*MATMUL, *SMALL],
    BENCH / "matmul_descriptors.toml": [*MATMUL, *SMALL, "--set=programs=5"],
    BENCH / "matmul_block_scaled.toml": ["--vary=BM=32,64,128,256", *SMALL],
}
SEARCHES_AT_ONCE = 4


def search(launch):
    """The outcomes' counts, and a line for each fault."""
    schedules = [] if launch.parent.name == "cutile" else SCHEDULES  # cuTile has no such options.
    report = tilescope("tune", launch, "--device=cuda", "--restart", *schedules, *SPACES[launch])
    counts, faults = collections.Counter(), errors_of(report)
    for ranking in report.get("tuning", {}).get("rankings", []):
        for candidate in ranking["candidates"]:
            counts[candidate["outcome"]] += 1
            if candidate["outcome"] not in ("pass", "too-large"):
                settings = " ".join(ranking["size"] + candidate["sets"])
                faults.append(f"{candidate['outcome']} with {settings}: {candidate['detail']}")
    return counts, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the launches whose paths contain one of these")
    words = parser.parse_args().words or [""]
    launches = [launch for launch in SPACES if any(word in str(launch.relative_to(ROOT)) for word in words)]
    if not launches:
        parser.error("no launch matches")
    gpu = require_gpu()
    total, failures = collections.Counter(), 0
    with ThreadPoolExecutor(SEARCHES_AT_ONCE) as pool:
        for launch, (counts, faults) in zip(launches, pool.map(search, launches), strict=True):
            total += counts
            failed = bool(faults) or not counts["pass"]
            failures += failed
            print("FAIL" if failed else "pass", f"{launch.parent.name}/{launch.stem}", dict(counts), flush=True)
            for fault in faults:
                print("   ", " ".join(fault.split())[:300])
    print(dict(total), "on", gpu)
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except NoReport as error:
        sys.exit(str(error))
