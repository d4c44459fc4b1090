"""The warm processes that the benchmarks time: a worker, the window and Triton."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from program import PROGRAM, NoReport, errors_of, tilescope

PEER = "triton@3.6"
# In a build folder, or copied beside the programs of an archive.
WINDOW_BENCH = [Path(PROGRAM).resolve().parents[1] / folder / "window_bench" for folder in ("tests/bin", "bin")]


def rest(worker_id):
    """Waits, as a user does between two edits, until no child of the worker is at work."""
    quiet = 0
    while quiet < 3:
        time.sleep(0.01)
        try:
            threads = Path(f"/proc/{worker_id}/task").iterdir()
            children = [child for thread in threads for child in (thread / "children").read_text().split()]
            states = [Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[0] for child in children]
        except OSError:
            states = []
        quiet = 0 if {"R", "D"} & set(states) else quiet + 1


class Conversation:
    """A process that answers JSON lines."""

    def __init__(self, command, environment):
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=2**20, env=os.environ | environment
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        self.process.wait()

    def send(self, request):
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()

    def receive(self):
        if line := self.process.stdout.readline():
            return line
        raise NoReport(f"{' '.join(map(str, self.process.args[:2]))} ended before it answered")

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024


class Tilescope(Conversation):
    """With settings and a cache of its own."""

    def __init__(self, command, environment):
        self.home = tempfile.TemporaryDirectory()
        super().__init__(command, {"TILESCOPE_HOME": self.home.name} | environment)

    def __exit__(self, *details):
        super().__exit__(*details)
        self.home.cleanup()


class Worker(Tilescope):
    """A `tilescope worker`, driven as the window drives it."""

    def __init__(self):
        self.generation = 0
        super().__init__([PROGRAM, "worker"], {})

    def compile(self, launch, stage, **fields):
        """The report, and the ms from sending the request until the listing of `stage` has arrived and is decoded."""
        self.generation += 1
        wanted = b'"stage":{"name":"%s"' % stage.encode()
        start, elapsed = time.perf_counter(), None
        self.send({"job": "compile", "generation": self.generation, "file": str(launch), "last_stage": stage} | fields)
        while not (line := self.receive()).startswith(b'{"message":"report"'):
            if wanted in line[:100]:
                json.loads(line)
                elapsed = 1e3 * (time.perf_counter() - start)
        report = json.loads(line)["report"]
        if errors := errors_of(report):
            raise NoReport(f"{Path(launch).stem}: {errors[0]}")
        return report, elapsed

    def profile(self, launch, **fields):
        """The report, and the seconds from the request until it has arrived."""
        start = time.perf_counter()
        self.send({"job": "profile", "file": str(launch)} | fields)
        while not (line := self.receive()).startswith(b'{"message":"report"'):
            pass
        seconds, report = time.perf_counter() - start, json.loads(line)["report"]
        if not report.get("time_us"):
            raise NoReport(f"{launch}: {errors_of(report) or report['missing']}")
        return report, seconds

    def rest(self):
        rest(self.process.pid)


class Window(Tilescope):
    """The real window with its worker, on the display if there is one, and otherwise painting into memory."""

    def __init__(self):
        program = next((path for path in WINDOW_BENCH if path.is_file()), None)
        if not program:
            raise NoReport(f"there is no {WINDOW_BENCH[0]}; `./dev build window_bench` makes it")
        platform = {} if os.environ.get("DISPLAY") else {"QT_QPA_PLATFORM": "offscreen"}
        self.worker_id = None
        super().__init__([program, PROGRAM, "edits"], {"TILESCOPE_CACHE_MB": "0"} | platform)

    def open(self, launch, settings):
        self.send({"open": str(launch.resolve()), "sets": dict(setting.split("=", 1) for setting in settings)})
        self.worker_id = json.loads(self.receive())["worker"]

    def edit(self, text):
        """The SASS on the screen, and the ms from the edit until it was painted."""
        self.send({"text": text})
        answer = json.loads(self.receive())
        return answer["sass"], answer["ms"]

    def rest(self):
        rest(self.worker_id)


class Triton(Conversation):
    def __init__(self, package, nvdisasm):
        record = package.parent / "tilescope.json"
        python = json.loads(record.read_text())["python"] if record.is_file() else sys.executable
        script = Path(__file__).with_name("triton_compiler.py")
        own_nvdisasm = package / "backends/nvidia/bin/nvdisasm"
        super().__init__([python, script, nvdisasm, own_nvdisasm], {"PYTHONPATH": str(package.parent)})

    @staticmethod
    def find():
        """The arguments that start one, or None."""
        doctor = tilescope("doctor")
        found = [part for part in tilescope("toolchains")["toolchains"] if part["id"].startswith(PEER + ".")]
        nvdisasm = next(check["detail"] for check in doctor["checks"] if check["name"] == "nvdisasm")
        return (Path(found[0]["path"]), nvdisasm.partition(", ")[2]) if found else None

    def compile(self, report, text, disassemble):
        """The ms `to_ptx`, of `ptxas` and of `nvdisasm`, for the report's launch and target."""
        sm = int(report["arch"].removeprefix("sm_").rstrip("af"))
        self.send({"launch": report["launch"], "text": text, "sm": sm, "disassemble": disassemble})
        return json.loads(self.receive())
