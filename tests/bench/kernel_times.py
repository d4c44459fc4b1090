"""The table of the kernels' times: beside Triton's build, a peer's, and cuBLAS or cuDNN."""

import importlib.util
import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from compilers import PEER
from program import errors_of, tilescope

Report = dict[str, Any]

RATIOS = ("over Triton", "over the peer", "over the library")
TENSOR_CORE_INSTRUCTION = re.compile(r"\b(?:[HIQD]G?MMA|UTC[HIQO]MMA)\b")
# A launch and its reference take several GiB of memory and several cores.
JOBS = 6
ONLY_TIME = ("--skip", "counters,samples,peaks")


def peer_times(command: str, launches: list[Path]) -> dict[str, float]:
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


def library_times(reports: list[Report]) -> dict[str, tuple[str, float]]:
    """By launch name, the library that does the same work and its time in µs. There are none without PyTorch."""
    if importlib.util.find_spec("torch") is None:
        return {}
    command = [sys.executable, str(Path(__file__).with_name("vendor_libraries.py"))]
    text = json.dumps([report["launch"] for report in reports if report.get("launch")])
    return dict(json.loads(subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True).stdout or "{}"))


def time_in_turns(ours: Report, theirs: Report) -> Report:
    """Without a build by Triton, ours is timed alone."""
    with tempfile.TemporaryDirectory() as folder:
        own, other, baseline = (Path(folder, f"{name}.json") for name in ("own", "other", "baseline"))
        own.write_text(json.dumps(ours))
        if not theirs.get("binary"):
            return dict(tilescope("profile", own, *ONLY_TIME))
        other.write_text(json.dumps(theirs))
        tilescope("profile", other, *ONLY_TIME, "-o", baseline)
        return dict(tilescope("profile", own, *ONLY_TIME, "--baseline", baseline))


def number(value: float | None, digits: int = 1) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def compile_columns(report: Report) -> Report:
    resources = report.get("resources") or {}
    sass = [line["text"] for stage in report["stages"] if stage["name"] == "sass" for line in stage["lines"]]
    return {
        "registers": number(resources.get("registers"), 0),
        "spills, B": number(resources.get("spill_bytes"), 0),
        "tensor cores": "-" if not sass else "yes" if any(map(TENSOR_CORE_INSTRUCTION.search, sass)) else "no",
    }


def mean_rows(rows: list[Report]) -> Iterator[list[str]]:
    """For the launches with tensor cores, and for the others. A mean that leaves some out says so."""
    for title, uses in (("matrix", "yes"), ("memory-bound", "no")):
        group = [row for row in rows if row["tensor cores"] == uses]
        means = {}
        for column in RATIOS:
            if ratios := [row[column] for row in group if row.get(column)]:
                share = f" ({len(ratios)} of {len(group)})" * (len(ratios) < len(group))
                means[column] = f"{geometric_mean(ratios):.3f}{share}"
        if means:
            yield list((dict.fromkeys(rows[0], "") | {"launch": f"geometric mean, {title}"} | means).values())


class KernelTimes:
    """All launches are built and validated side by side, and then timed with the GPU to themselves."""

    def __init__(self, launches: list[Path], settings: list[str], on_gpu: bool, peer: str | None) -> None:
        self.launches, self.on_gpu = launches, on_gpu
        self.problems: list[str] = []

        def each(*words: str) -> Iterator[Report]:
            return pool.map(lambda launch: tilescope(words[0], launch, *words[1:], *settings), launches)

        with ThreadPoolExecutor(JOBS) as pool:
            runs = each("run", "--device", "cuda") if on_gpu else iter(())
            theirs = each("compile", "--toolchain", PEER) if on_gpu else iter(())
            self.builds, self.runs, self.theirs = list(each("compile")), list(runs), list(theirs)
        self.peer = peer_times(peer, launches) if on_gpu and peer else None
        self.libraries = library_times(self.builds) if on_gpu else {}

    def run_columns(self, index: int) -> Report:
        name, ran = self.launches[index].stem, self.runs[index]
        timed = time_in_turns(self.builds[index], self.theirs[index]) if ran.get("verdict") == "pass" else ran
        turns = timed.get("against_baseline") or {}
        ours = turns.get("time_us") or timed.get("time_us")
        if ran.get("verdict") != "pass" or not ours:
            self.complain(name, errors_of(timed) or ["it was not checked, or not timed"])
        columns = {"verdict": ran.get("verdict", "error"), "time, µs": number(ours)}
        columns |= {"Triton, µs": number(turns.get("baseline_us")), "over Triton": turns.get("ratio")}
        if self.peer is not None:
            theirs = self.peer.get(name)
            self.complain(name, [] if theirs else ["the peer gave no time"])
            columns |= {"peer, µs": number(theirs), "over the peer": ours / theirs if ours and theirs else None}
        if self.libraries:
            library, theirs = self.libraries.get(name, (None, None))
            columns["library, µs"] = f"{library} {number(theirs)}" if library else "-"
            columns["over the library"] = ours / theirs if ours and theirs else None
        return columns

    def complain(self, name: str, problems: list[str]) -> None:
        self.problems += [f"bench: {name}: {problem}" for problem in problems]

    def rows(self) -> Iterator[list[str]]:
        measured: list[Report] = []
        for index, launch in enumerate(self.launches):
            self.complain(launch.stem, errors_of(self.builds[index]))
            row = {"launch": launch.stem} | (self.run_columns(index) if self.on_gpu else {})
            row |= compile_columns(self.builds[index])
            if not measured:
                yield list(row)
            measured.append(row)
            yield [number(value, 3) if column in RATIOS else value for column, value in row.items()]
        yield from mean_rows(measured)
