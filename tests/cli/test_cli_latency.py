"""The short cuts that keep SASS up with typing give what the long way gives, and leave nothing behind.

A few launches stand for the rest. EVERY_LAUNCH=1 takes the whole corpus and the benchmarks, in about ten minutes.
"""

import itertools
import json
import os
import signal
import time
from pathlib import Path

import pytest
from build_folder import SANITIZER_OPTIONS

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "resources/examples"
BENCH = sorted((EXAMPLES / "bench").glob("*.toml"))
CORPUS = sorted((ROOT / "tests/kernels").rglob("*.toml"))
BUILDS = [
    (EXAMPLES / "bench/rms_norm.toml", "", "sm_80"),
    (EXAMPLES / "softmax.toml", "", "sm_120"),
    (EXAMPLES / "bench/softmax.toml", "triton@3.6", "sm_90"),
    (EXAMPLES / "cuda/rms_norm.toml", "nvrtc@13.0+ptxas@13.0", "sm_90"),
]
if os.environ.get("EVERY_LAUNCH"):
    BUILDS += [(launch, "", "sm_90") for launch in BENCH + CORPUS]
    BUILDS += [(launch, "triton@3.6", "sm_90") for launch in BENCH]
every_build = pytest.mark.parametrize(
    ("launch", "toolchain", "arch"), BUILDS, ids=lambda value: getattr(value, "stem", value)
)

TWO_KERNELS = """\
__device__ __noinline__ float far(float x) { return 1 / x; }
__device__ __forceinline__ float inner(float x) {
  return __shfl_xor_sync(~0u, x, 1) * x;
}
__device__ __forceinline__ float outer(float x) {
  return inner(x) +
         inner(x * 3);
}
extern "C" __global__ void first(float* a, int n) {
  for (int i = 0; i < n; ++i) a[i] = far(a[i + 1]);
}
extern "C" __global__ void second(float* a, int n) {
  if (threadIdx.x < n) a[0] = outer(a[1]) / n;
}
"""


class Worker:
    """Talks to a worker as the window does."""

    def __init__(self, project):
        self.process = project.start("worker", stderr=None)
        self.source = project.folder / "scale.py"
        self.generation = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.__exit__(None, None, None)

    def send(self, file=None, text=None, **fields):
        self.generation += 1
        request = {"job": "compile", "generation": self.generation, "file": str(file or self.source)} | fields
        if text is not None:
            request["unsaved"] = {str(self.source): text}
        self.process.stdin.write(json.dumps(request) + "\n")
        self.process.stdin.flush()

    def messages_until(self, *kinds):
        messages = []
        while not messages or messages[-1]["message"] not in kinds:
            messages.append(json.loads(self.process.stdout.readline()))
        return messages

    def compile(self, *arguments, **fields):
        self.send(*arguments, **fields)
        report = self.messages_until("report")[-1]["report"]
        assert report["exit_status"] == 0, report["diagnostics"]
        return report


class Spy:
    """Puts scripts in front of the real ptxas and nvdisasm, which note each run."""

    def __init__(self, project, **first_lines):
        project.keep_only_tools("ptxas", "nvdisasm")
        self.log = project.folder / "runs"
        self.log.touch()
        for tool in (project.folder / "toolkit/bin").iterdir():
            real = tool.resolve()
            tool.unlink()
            tool.write_text(
                f'#!/bin/sh\n[ "$1" = --version ] && exec "{real}" "$@"\necho $$ {tool.name} $1 >> "{self.log}"\n'
                f'REAL="{real}"\n{first_lines.get(tool.name, "")}\nexec "{real}" "$@"\n'
            )
            tool.chmod(0o755)

    def runs(self, what):
        """The process ids of the runs of "ptxas", "nvdisasm -b" (held, on raw code) or "nvdisasm -c" (plain)."""
        return [int(line.split()[0]) for line in self.log.read_text().splitlines() if f" {what}" in line]


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return "gone"


def wait_until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def product(report):
    return [report[key] for key in ("stages", "binary", "resources", "diagnostics")]


def spread_out(text):
    """The same code, with comments and blank lines that move its lines by little and by much."""
    gaps = itertools.cycle(["", "\n", "", "", "\n" * 70, "", "\n\n\n"])
    spread = ""
    for line in text.splitlines(keepends=True):
        spread += line
        is_open = line.endswith("\\\n") or spread.count('"""') % 2 == 1
        spread += "" if is_open else next(gaps)
    return spread


def cache_entries(tilescope):
    return {path: path.read_bytes() for path in tilescope.folder.glob("home/cache/builds/*/*")}


def both_routes(tilescope, *words):
    quick = tilescope.report("compile", *words)
    raw_answers = [path for path, entry in cache_entries(tilescope).items() if b"/*7e5a0" in entry]
    for path in raw_answers:
        path.unlink()
    tilescope.environment["TILESCOPE_PLAIN_NVDISASM"] = "1"
    plain = tilescope.report("compile", *words)
    del tilescope.environment["TILESCOPE_PLAIN_NVDISASM"]
    assert raw_answers
    return quick["stages"], plain["stages"]


@every_build
def test_raw_code_gives_the_listing_of_the_cubin(tilescope, launch, toolchain, arch):
    quick, plain = both_routes(
        tilescope, launch, f"--arch={arch}", *([f"--toolchain={toolchain}"] if toolchain else [])
    )
    assert quick == plain
    assert any(line.get("ptx_line") for line in quick[-1]["lines"])


def test_raw_code_gives_the_subroutines_and_inline_chains_of_a_cubin_file(tilescope):
    tilescope.write("two.cu", TWO_KERNELS)
    tilescope("compile", "two.cu", "--kernel=second", "--toolchain=nvrtc@13.0", "-o", "two.cubin")
    quick, plain = both_routes(tilescope, "two.cubin", "--kernel=second")
    assert quick == plain
    lines = quick[-1]["lines"]
    assert any("CALL" in line["text"] and "`($__internal" in line["text"] for line in lines)
    chains = {tuple(place["line"] for place in [line, *line.get("callers", [])]) for line in lines if "line" in line}
    assert {(3, 7, 13), (7, 13)} <= chains


@pytest.mark.parametrize(
    "fault",
    ['[ "$1" = -b ] && exit 1', '[ "$1" = -b ] && { "$REAL" "$@" | sed 9d; exit; }'],
    ids=["refuses", "loses a line"],
)
def test_a_wrong_answer_on_raw_code_is_not_used(tilescope, fault):
    spy = Spy(tilescope, nvdisasm=fault)
    lines = tilescope.report("compile", "scale.py")["stages"][-1]["lines"]
    addresses = [line["address"] for line in lines if "address" in line]
    assert addresses == list(range(0, 16 * len(addresses), 16))
    assert len(spy.runs("nvdisasm -b")) == len(spy.runs("nvdisasm -c")) == 1


def test_a_command_starts_only_the_nvdisasm_that_it_uses(tilescope):
    spy = Spy(tilescope)
    tilescope("compile", "scale.py")
    assert not spy.runs("nvdisasm")
    tilescope("compile", "scale.py", "--emit", "sass")
    assert len(spy.runs("nvdisasm")) == len(spy.runs("nvdisasm -b")) == 1


@pytest.mark.parametrize("how", ["its input ends", "it is killed"])
def test_a_warm_worker_holds_an_nvdisasm_that_ends_with_it(tilescope, how):
    spy = Spy(tilescope)
    with Worker(tilescope) as worker:
        worker.compile()
        wait_until(lambda: len(spy.runs("nvdisasm")) == 2 and state_of(spy.runs("nvdisasm")[1]) == "T")
        if how == "it is killed":
            worker.process.kill()
        else:
            worker.process.stdin.close()
        wait_until(lambda: all(state_of(pid) in ("gone", "Z") for pid in spy.runs("nvdisasm")))


def test_an_edit_uses_the_held_nvdisasm_and_survives_its_loss(tilescope):
    spy = Spy(tilescope)
    with Worker(tilescope) as worker:
        worker.compile()
        for factor, is_lost in ((3, False), (5, True)):
            wait_until(lambda: state_of(spy.runs("nvdisasm -b")[-1]) == "T")
            held = spy.runs("nvdisasm -b")[-1]
            if is_lost:
                os.kill(held, signal.SIGKILL)
            report = worker.compile(text=worker.source.read_text().replace("x * 2", f"x * {factor}"))
            assert any(
                "FMUL" in line["text"] and f", {factor} " in line["text"] for line in report["stages"][-1]["lines"]
            )
            assert (state_of(held), len(spy.runs("nvdisasm -c"))) == ("gone", is_lost)


@every_build
def test_moved_lines_give_what_a_new_build_gives(tilescope, launch, toolchain, arch):
    with Worker(tilescope) as worker:
        choices = {"toolchain": toolchain, "arch": arch, "last_stage": "cubin"}
        first = worker.compile(launch, **choices)
        choices["unsaved"] = {source["file"]: spread_out(source["text"]) for source in first["sources"]}
        assembled = {entry for entry in cache_entries(tilescope).values() if b"\x7fELF" in entry}
        moved = worker.compile(launch, **choices)
        assert product(moved) == product(worker.compile(launch, no_cache=True, **choices))
        assert moved["binary"] != first["binary"]
        if "__assertfail" not in json.dumps(moved["stages"]):
            # Another run of ptxas would have replaced the entry.
            assert moved["cached"] and assembled and assembled <= set(cache_entries(tilescope).values())


def test_a_comment_and_an_undo_run_no_tool(tilescope):
    spy = Spy(tilescope)
    with Worker(tilescope) as worker:
        text = worker.source.read_text()
        first = worker.compile()
        edited = worker.compile(text=text.replace("x * 2", "x * 3"))
        assert "cached" not in edited and edited["stages"][-1] != first["stages"][-1]
        wait_until(lambda: state_of(spy.runs("nvdisasm")[-1]) == "T")
        runs = spy.log.read_text()

        assert product(worker.compile(text=text)) == product(first)
        commented = worker.compile(text=text.replace("    x = tl.load", "    # Why.\n\n    x = tl.load"))
        assert commented["timings_ms"]["llvm"] == 0
        assert spy.log.read_text() == runs and state_of(spy.runs("nvdisasm")[-1]) == "T"
        for before, after in zip(first["stages"][-1]["lines"], commented["stages"][-1]["lines"], strict=True):
            assert after == before | {
                "line": before["line"] + 2 * (before["line"] >= 13),
                **({"callers": [before["callers"][0] | {"line": 16}]} if "callers" in before else {}),
            }


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("double", "twofol"),
        ("    x = tl.load", "    # Why.\n    x = tl.load"),
        ("x * 2", "x * -2"),
        ("BLOCK)\n    x", "BLOCK); x"),
    ],
    ids=["a helper's name", "an assertion's line", "a constant", "two lines joined"],
)
def test_what_the_code_holds_of_its_source_is_never_stale(tilescope, old, new):
    tilescope.edit("scale.py", "    tl.store", '    tl.device_assert(n > 0, "empty")\n    tl.store')
    with Worker(tilescope) as worker:
        choices = {"last_stage": "cubin", "sets": ["debug=True"]}
        assert "__assertfail" in json.dumps(worker.compile(**choices)["stages"])
        text = worker.source.read_text().replace(old, new)
        assert text != worker.source.read_text()
        assert product(worker.compile(text=text, **choices)) == product(
            worker.compile(text=text, no_cache=True, **choices)
        )


def test_a_newer_request_kills_the_older_one_s_ptxas_and_keeps_the_worker(tilescope):
    spy = Spy(tilescope, ptxas='case "$*" in *sm_80*) exec sleep 1000;; esac')
    with Worker(tilescope) as worker:
        worker.send(arch="sm_80", last_stage="cubin")
        # All the earlier stages arrive while ptxas is still at work.
        stages = [worker.messages_until("stage")[-1]["stage"]["name"] for _ in range(4)]
        assert stages == ["tile", "layout", "llvm", "ptx"]
        wait_until(lambda: spy.runs("ptxas"))
        worker.send(last_stage="cubin")
        assert worker.messages_until("skipped", "report")[-1] == {"message": "skipped", "generation": 1}
        assert state_of(spy.runs("ptxas")[0]) == "gone"
        last = worker.messages_until("report")[-1]
        assert (last["generation"], last["report"]["exit_status"]) == (2, 0)


@pytest.mark.skipif(bool(SANITIZER_OPTIONS), reason="a sanitizer holds freed memory back")
def test_memory_stays_flat_over_many_edits(tilescope):
    def resident_bytes():
        return int(Path(f"/proc/{worker.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    edits = 2000 if os.environ.get("EVERY_LAUNCH") else 400
    with Worker(tilescope) as worker:
        text = worker.source.read_text()
        for edit in range(edits):
            worker.compile(text=text.replace("x * 2", f"x * {edit}.5"), last_stage="ptx")
            if edit == 100:
                settled = resident_bytes()
        assert resident_bytes() - settled < 2**20
