"""The compile times of `./dev bench`, beside warm Triton's: from an edit to PTX and SASS, and as kernels grow."""

import contextlib
import itertools
import re
import sys
from statistics import geometric_mean, median

from compilers import PEER, Triton, Window, Worker
from program import BENCH_LAUNCHES, NoReport

EDITS = 3
SIZES = (1, 2, 5, 10)
PROGRAM_ID = re.compile(r"\b[\w.]*program_id\([^()]*\)")
STACK = """

@triton.jit
def stack(q, k, v, out, length, scale, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, CAUSAL: tl.constexpr):
    for copy in tl.static_range({copies}):
        at = copy * tl.num_programs(1) * length * D
        attention(q + at, k + at, v + at, out + at, length, scale, D, BM, BN, CAUSAL)
"""
serials = itertools.count(1)


def start_peer():
    found = Triton.find()
    if not found:
        print(f"There is no Triton to compare with; `./dev run toolchains install {PEER}` brings one.", file=sys.stderr)
    return Triton(*found) if found else contextlib.nullcontext()


def edited(text):
    """A text that no compiler has seen, and whose machine code differs: each program does another's work."""
    serial = next(serials)
    return PROGRAM_ID.sub(lambda call: f"({call[0]} + {serial})", text)


def source_of(path, worker, settings):
    """The launch's report, and the path and text of its kernel's file."""
    report, _ = worker.compile(path, "ptx", no_cache=True, sets=settings)
    return report, report["sources"][0]["file"], report["sources"][0]["text"]


class Launch:
    """Times the edits of one launch: in a worker, in the window and in the peer by turns."""

    def __init__(self, path, worker, window, settings):
        self.path, self.worker, self.window, self.settings = path, worker, window, settings
        self.report, self.file, self.text = source_of(path, worker, settings)
        self.last_sass = None
        window.open(path, settings)

    def in_worker(self, stage, text, no_cache=True):
        unsaved = {self.file: text}
        return self.worker.compile(self.path, stage, unsaved=unsaved, no_cache=no_cache, sets=self.settings)[1]

    def on_screen(self, text):
        sass, elapsed = self.window.edit(text)
        if sass == self.last_sass:
            raise NoReport(f"{self.path.stem}: an edit of its program ids left the machine code as it was")
        self.last_sass = sass
        return elapsed

    def one_edit(self, peer):
        text = edited(self.text)
        self.window.rest()
        self.worker.rest()
        times = {"ptx": self.in_worker("ptx", text), "sass": self.on_screen(text)}
        self.window.rest()
        if peer:
            theirs = peer.compile(self.report, text, disassemble=True)
            times |= {"peer ptx": theirs["to_ptx"], "peer sass": sum(theirs.values())}
        return times

    def measure(self, peer):
        edits = [self.one_edit(peer) for _ in range(EDITS)]
        times = {name: median(edit[name] for edit in edits) for name in edits[0]}
        # The first two may each find an nvdisasm waiting.
        hurried = [self.on_screen(edited(self.text)) for _ in range(4)][2:]
        times["hurried"] = sum(hurried) / len(hurried)
        self.in_worker("sass", self.text, no_cache=False)
        self.window.rest()
        self.worker.rest()
        times["comment"] = median(
            self.in_worker("sass", "# Why.\n" * (n + 1) + self.text, no_cache=False) for n in range(EDITS)
        )
        return times


def beside(times, stage):
    ours, theirs = times[stage], times.get("peer " + stage)
    return [f"{ours:.1f}", *([f"{theirs:.0f}", f"{theirs / ours:.1f}"] if theirs else ["-", "-"])]


def edit_rows(launches, settings):
    """The head of the table, a row for each launch, and one of geometric means."""
    yield [
        *("Launch", "To PTX, ms", "Triton, ms", "Times faster"),
        *("To SASS on the screen, ms", "Triton and nvdisasm, ms", "Times faster"),
        *("With no pause, ms", "After a comment, ms"),
    ]

    def row(name, times):
        return [
            name,
            *beside(times, "ptx"),
            *beside(times, "sass"),
            f"{times['hurried']:.0f}",
            f"{times['comment']:.1f}",
        ]

    measured = []
    with Worker() as worker, Window() as window, start_peer() as peer:
        Launch(launches[0], worker, window, settings).one_edit(peer)
        for path in launches:
            measured.append(Launch(path, worker, window, settings).measure(peer))
            yield row(path.stem, measured[-1])
    yield row("geometric mean", {name: geometric_mean(times[name] for times in measured) for name in measured[0]})


def scaling_rows():
    """The same for one kernel that holds the code of attention_causal several times over."""
    yield [
        *("Size", "PTX lines", "To PTX, ms", "Triton, ms", "ptxas, ms", "Triton's ptxas, ms"),
        *("Worker's peak, MB", "Triton's peak, MB"),
    ]
    path = next(launch for launch in BENCH_LAUNCHES if launch.stem == "attention_causal")
    with Worker() as worker, start_peer() as peer:
        report, file, source = source_of(path, worker, [])
        if peer:
            peer.compile(report, source, disassemble=False)
        for copies in SIZES:
            text = source + STACK.format(copies=copies)
            unsaved = {file: text, str(path): path.read_text().replace('"attention"', '"stack"', 1)}
            turns = range(max(1, EDITS // copies))
            to_ptx = median(worker.compile(path, "ptx", unsaved=unsaved, no_cache=True)[1] for _ in turns)
            report, _ = worker.compile(path, "cubin", unsaved=unsaved, no_cache=True)
            theirs = peer.compile(report, text, disassemble=False) if peer else {}
            cells = [len(report["stages"][-1]["lines"]), to_ptx, theirs.get("to_ptx")]
            cells += [report["timings_ms"]["cubin"], theirs.get("ptxas")]
            cells += [worker.peak_megabytes(), peer and peer.peak_megabytes()]
            yield [f"{copies}x", *("-" if cell is None else f"{cell:.0f}" for cell in cells)]
