"""The times of captured.py: each launch that agrees, as built by the embedded compiler and by Triton."""

import collections
import contextlib
import json
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from program import ROOT, NoReport

sys.path.insert(0, str(ROOT / "tests/bench"))
from compilers import Worker

BAR = 1.1
# Two events round an empty kernel are about 5 µs apart, which draws a short kernel's ratio towards 1.
LONG_US = 15
WORST = 10
RESOURCES = ("registers", "spill_bytes", "shared_bytes")


@dataclass
class Timed:
    launch: Path
    library: str
    ours_us: float
    theirs_us: float
    is_exact: bool

    @property
    def ratio(self) -> float:
        return self.ours_us / self.theirs_us

    def cells(self) -> list[str]:
        builds = [json.loads(path.read_text())["resources"] for path in builds_of(self.launch)]
        times = [f"{self.ours_us:.1f}", f"{self.theirs_us:.1f}", f"{self.ratio:.2f}"]
        resources = [" / ".join(str(build[name]) for build in builds) for name in RESOURCES]
        return [self.launch.stem, self.library, *times, *resources]


def builds_of(launch: Path) -> tuple[Path, Path]:
    """Where the reports of the embedded compiler and of Triton are saved."""
    return launch.with_suffix(".json"), launch.with_suffix(".triton.json")


def save_build(report: dict[str, object], path: Path) -> None:
    path.write_text(json.dumps({name: report[name] for name in report if name not in ("stages", "sources")}))


class TritonBuilds:
    """Builds launches in the background, in warm workers. `problems` has why some failed."""

    def __init__(self, launches: list[Path], toolchain: str, jobs: int, deadline: float) -> None:
        self.problems: dict[Path, str] = dict.fromkeys(launches, "no time was left to build it with Triton")
        self._waiting = collections.deque(launches)
        self._threads = [threading.Thread(target=self._serve, args=(toolchain, deadline)) for _ in range(jobs)]
        for thread in self._threads:
            thread.start()

    def wait(self) -> None:
        for thread in self._threads:
            thread.join()

    def _serve(self, toolchain: str, deadline: float) -> None:
        while self._waiting and time.monotonic() < deadline:
            with contextlib.suppress(IndexError, BrokenPipeError), Worker() as worker, ending(worker.process, deadline):
                while worker.process.poll() is None:
                    self._build(self._waiting.popleft(), worker, toolchain)

    def _build(self, launch: Path, worker: Worker, toolchain: str) -> None:
        try:
            save_build(worker.compile(launch, "cubin", toolchain=toolchain)[0], builds_of(launch)[1])
            del self.problems[launch]
        except NoReport as error:
            self.problems[launch] = f"Triton: {str(error).removeprefix(launch.stem + ': ')}"


@contextlib.contextmanager
def ending(process: subprocess.Popen, deadline: float):
    timer = threading.Timer(deadline - time.monotonic(), process.kill)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def race(libraries: dict[Path, str], deadline: float) -> tuple[list[Timed], dict[Path, str]]:
    """The times of these launches, and why the others have none. Nothing else may be using the GPU."""
    waiting, timed, problems = collections.deque(libraries), [], {}
    while waiting and time.monotonic() < deadline:
        pairs = [",".join(map(str, builds_of(launch))) for launch in waiting]
        command = [sys.executable, Path(__file__).with_name("race.py"), *pairs]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process, ending(process, deadline):
            answer = {}
            for answer in map(json.loads, process.stdout):
                launch = waiting.popleft()
                if "problem" in answer:
                    problems[launch] = answer["problem"]
                else:
                    timed.append(Timed(launch, libraries[launch], *answer["times_us"], answer["last_is_exact"]))
        if waiting and "problem" not in answer and time.monotonic() < deadline:
            problems[waiting.popleft()] = "race.py crashed"
    timed.sort(key=lambda each: -each.ratio)
    return timed, problems | dict.fromkeys(waiting, "no time was left to time it")


def table(timed: list[Timed]) -> list[str]:
    head = ["launch", "library", "µs", "Triton, µs", "ratio", "registers", "spills, B", "shared, B"]
    return ["| " + " | ".join(cells) + " |" for cells in [head, ["---"] * len(head), *map(Timed.cells, timed)]]


def describe_times(timed: list[Timed]) -> tuple[list[str], bool]:
    """The lines to print, and whether the bar is met."""
    if not timed:
        return ["no launch was timed"], False

    def mean(some: list[Timed]) -> str:
        return f"{geometric_mean(each.ratio for each in some):.3f} ({len(some)})" if some else "-"

    lines = ["", *table(timed[:WORST]), "", f"| time over Triton's | launches | of {LONG_US} µs or more |"]
    lines.append("| --- | --- | --- |")
    for library in [*sorted({each.library for each in timed}), "all"]:
        some = [each for each in timed if library in (each.library, "all")]
        long = [each for each in some if max(each.ours_us, each.theirs_us) >= LONG_US]
        lines.append(f"| {library} | {mean(some)} | {mean(long)} |")
    exact = sum(each.is_exact for each in timed)
    lines += ["", f"Triton's build gave the captured outputs bit for bit in {exact} of {len(timed)} timed launches"]
    overall = geometric_mean(each.ratio for each in timed)
    lines.append(f"the geometric mean of kernel time over Triton's is {overall:.3f}; at most {BAR} is wanted")
    return lines, overall <= BAR
