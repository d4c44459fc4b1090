"""Holds `tilescope tune` against triton.autotune on the same matmul configurations, both from cold caches.

Tilescope's time is that of the whole command. Triton's is only that of the first call, without importing PyTorch or
opening the GPU. Triton then times both winners in turns. A second search has a planted configuration that is faster
and wrong. Needs PyTorch and Triton. Exit status: 0 if all holds, 1 if not, 3 without a GPU.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time

from program import ROOT, NoReport, describe, errors_of, require_gpu, tilescope

FOLDER = ROOT / "tests/gpu/launches/tune"
FEWEST_CONFIGS = 60
MOST_SLOWDOWN = 1.02
MOST_WALL_SHARE = 0.25
TURNS = 15
PATIENCE_SECONDS = 60


def search(size: int, *words: str) -> dict:
    sizes = [f"--set={name}={size}" for name in "MNK"]
    report = tilescope("tune", FOLDER / "matmul.toml", "--toolchain=triton", *sizes, *words, seconds=PATIENCE_SECONDS)
    if report["exit_status"] != 0:
        rankings = (report.get("tuning") or {}).get("rankings", [])
        details = [each["detail"] for ranking in rankings for each in ranking["candidates"][:3]]
        raise NoReport("; ".join(errors_of(report) + details))
    for found in report["diagnostics"]:
        print(describe(found))
    return report["tuning"]["rankings"][0]


def values_of(candidate: dict) -> dict[str, int]:
    pairs = (setting.split("=") for setting in candidate["sets"])
    return {name: int(value) for name, value in pairs if value != "None"}


class Peer:
    """The same kernel, launched by Triton itself."""

    def __init__(self, size: int) -> None:
        import torch

        sys.path.insert(0, str(FOLDER))
        from matmul import matmul

        self.kernel = matmul
        self.size = size
        self.tensors = [torch.randn(size, size, device="cuda", dtype=torch.float16) for _ in range(3)]
        self.wait = torch.cuda.synchronize
        self.wait()

    def launch(self, kernel, **values: int) -> None:
        def grid(meta: dict[str, int]) -> tuple[int]:
            return (-(-self.size // meta["BM"]) * -(-self.size // meta["BN"]),)

        kernel[grid](*self.tensors, self.size, self.size, self.size, **values)

    def autotune(self) -> tuple[dict[str, int], float]:
        start = time.perf_counter()
        self.launch(self.kernel)
        self.wait()
        seconds = time.perf_counter() - start
        best = self.kernel.best_config
        return {**best.kwargs, "num_warps": best.num_warps, "num_stages": best.num_stages}, seconds

    def times_us(self, *configs: dict[str, int]) -> list[float]:
        from triton.testing import do_bench

        def once(values: dict[str, int]) -> float:
            return 1e3 * do_bench(lambda: self.launch(self.kernel.fn, **values), return_mode="median")

        turns = []
        for turn in range(TURNS):
            step = 1 if turn % 2 == 0 else -1
            turns.append([once(values) for values in configs[::step]][::step])
        return [statistics.median(times) for times in zip(*turns, strict=True)]


def holds(condition: bool, text: str) -> bool:
    print("pass" if condition else "FAIL", text, flush=True)
    return condition


def compare(size: int) -> bool:
    start = time.perf_counter()
    ranking = search(size)
    our_seconds = time.perf_counter() - start
    candidates = ranking["candidates"]
    ours = values_of(candidates[ranking["best"]])
    passed = sum(candidate["outcome"] == "pass" for candidate in candidates)
    refused = [each for each in candidates if each["outcome"] not in ("pass", "too-large")]
    print(f"tilescope tune:  {ours} in {our_seconds:.1f} s; {passed} of {len(candidates)} pass", flush=True)

    start = time.perf_counter()
    search(size, "--restart")
    print(f"the same with its builds cached, which is not judged: {time.perf_counter() - start:.1f} s", flush=True)

    peer = Peer(size)
    theirs, their_seconds = peer.autotune()
    print(f"triton.autotune: {theirs} in {their_seconds:.1f} s, on {len(os.sched_getaffinity(0))} cores", flush=True)

    skipped = size // 8
    planted = search(size, *(f"--set={name}={value}" for name, value in ours.items()), f"--vary=SKIPPED=0,{skipped}")
    wrong = planted["candidates"][1]
    our_us, their_us, wrong_us = peer.times_us(ours, theirs, {**ours, "SKIPPED": skipped})
    results = [
        holds(len(candidates) == len(peer.kernel.configs) >= FEWEST_CONFIGS, f"both tried {len(candidates)} configs"),
        holds(not refused, f"no right config was turned down {[each['detail'] for each in refused[:3]]}"),
        holds(our_us <= MOST_SLOWDOWN * their_us, f"the best takes {our_us:.1f} us, and Triton's {their_us:.1f} us"),
        holds(our_seconds <= MOST_WALL_SHARE * their_seconds, f"in {our_seconds / their_seconds:.0%} of its time"),
        holds(wrong_us < our_us, f"the planted config is faster: {wrong_us:.1f} us"),
        holds(wrong["outcome"] == "wrong" and planted["best"] == 0, f"and is rejected: {wrong['detail']}"),
    ]
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=4096, help="M, N and K")
    size = parser.parse_args().size
    try:
        gpu = require_gpu()
        print(gpu)
        with tempfile.TemporaryDirectory() as folder:
            os.environ.update(TRITON_CACHE_DIR=f"{folder}/triton", XDG_CACHE_HOME=f"{folder}/cache")
            if "TILESCOPE_HOME" in os.environ:
                os.environ["TILESCOPE_HOME"] = f"{folder}/home"
            return 0 if compare(size) else 1
    except NoReport as error:
        print("FAIL", error)
        return 1


if __name__ == "__main__":
    sys.exit(main())
