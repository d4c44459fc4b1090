"""The other side of compiler/toolchain/python_helper.h.

The command is `python SCRIPT PACKAGE_FOLDER PYTHON_PATH`, and the script calls `serve`. A request is one line of JSON
on stdin. The answer is JSON objects on stdout, one a line behind a mark, of which the last is {"complete": true}.
Nothing else can reach those two streams: the user's code finds stdin empty, and what it prints is captured.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence
from types import FrameType
from typing import IO, Any

from tilescope_helper.failures import NOWHERE, Failure, InternalError, MachineError, Position, diagnostic

LOG_LINES = 12
LOG_BYTES = 4096


class Request:
    """A BuildRequest. The launch has the shape that it has in a report (docs/reports.md)."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.id: str = fields["id"]
        self.launch: dict[str, Any] = fields["launch"]
        self.sm: int = fields["sm"]
        self.arch: str = fields["arch"]
        self.max_shared_bytes: int = fields["max_shared_bytes"]
        self.inside_string = Position.from_json(fields["inside_string"]) if fields["inside_string"] else None
        self.passes: bool = fields["passes"]
        self.unsaved: dict[str, str] = fields.get("unsaved", {})
        self.settings: dict[str, str] = fields.get("settings", {})


class Capture:
    """What is written to a descriptor, by Python or by a library, from now on."""

    def __init__(self, descriptor: int) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._descriptor = descriptor
        self._taken = 0
        self._before = os.dup(descriptor)
        os.dup2(self._file.fileno(), descriptor)

    def take(self, most_bytes: int = sys.maxsize) -> str:
        """The end of what has come since the last call."""
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):  # The user's code may have closed or replaced it.
                stream.flush()
        end = os.fstat(self._file.fileno()).st_size
        start, self._taken = max(self._taken, end - most_bytes), end
        return os.pread(self._file.fileno(), end - start, start).decode(errors="replace")

    def close(self) -> None:
        os.dup2(self._before, self._descriptor)
        os.close(self._before)
        self._file.close()


class Reply:
    """Fills the Build. Each part is sent at once, so that a later crash does not lose it."""

    def __init__(self, channel: IO[str]) -> None:
        self._channel = channel
        self.stdout = Capture(1)
        self.stderr = Capture(2)

    def send(self, **parts: Any) -> None:
        """Sets `sources`, `dependencies`, `kernel_names`, `abi`, `binary`, `resources` or `ptxas_flags`, each in a
        report's shape; or `texts`, a dict of strings that `build_in_python` returns."""
        self._channel.write(f"\n@tilescope {json.dumps(parts)}\n")
        self._channel.flush()

    def progress(self, phase: str) -> None:
        self.send(progress=phase)

    def version(self, name: str, version: str) -> None:
        self.send(version={"name": name, "version": version})

    def stage(self, stage: str, text: str) -> None:
        """Any stage but "llvm" and "ptx" is read as MLIR."""
        self.send(stage={"stage": stage, "text": text})

    def timing(self, stage: str, seconds: float) -> None:
        self.send(timing={"stage": stage, "milliseconds": seconds * 1000})

    def pass_output(self, name: str, stage: str, text: str) -> None:
        """The IR after a pass, in the syntax of `stage`. It is dropped if the pass changed nothing."""
        self.send(**{"pass": {"name": name, "stage": stage, "text": text}})

    def remark(
        self, severity: str, code: str, message: str, position: Position = NOWHERE, callers: Sequence[Position] = ()
    ) -> None:
        """A "note" or a "warning"."""
        self.send(diagnostic=diagnostic(severity, code, message, position, callers))

    def close(self) -> None:
        self.stdout.close()
        self.stderr.close()


def last_lines(log: str) -> str:
    return "\n".join(log[-LOG_BYTES:].strip().splitlines()[-LOG_LINES:])


def die_with_descendants() -> None:
    """Tilescope has the kernel kill this process when it dies, which would leave a fork or a tool running."""

    def end_group(_signal: int, _frame: FrameType | None) -> None:
        os.killpg(0, signal.SIGKILL)

    if os.getpgrp() == os.getpid():
        set_parent_death_signal = 1
        signal.signal(signal.SIGTERM, end_group)
        with contextlib.suppress(ImportError):
            importlib.import_module("ctypes").CDLL(None).prctl(set_parent_death_signal, int(signal.SIGTERM), 0, 0, 0)


def import_package(package: str, prepare: Callable[[], None]) -> str:
    """Returns why the package cannot be used, or ""."""
    folder, python_path = sys.argv[1:3]
    sys.path[:1] = [python_path] if python_path else []
    sys.dont_write_bytecode = False  # Only the package's own, which makes the next start several times quicker.
    try:
        prepare()
        found = os.path.dirname(importlib.import_module(package).__file__ or "")
    except (Exception, SystemExit):
        return (
            f"importing it failed; repair that environment, or install it again\n{last_lines(traceback.format_exc())}"
        )
    finally:
        sys.dont_write_bytecode = True
    if os.path.realpath(found) != os.path.realpath(folder):
        return f"that interpreter imports {found} instead of {folder}; check PYTHONPATH"
    return ""


def build_and_exit(build: Callable[[Request, Reply], None], request: Request, reply: Reply, finished: int) -> None:
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        try:
            build(request, reply)
        except Failure as failure:
            reply.send(failure=failure.to_json())
        except BaseException:
            message = f"the helper of {request.id} failed\n{last_lines(traceback.format_exc())}"
            reply.send(failure=InternalError(message).to_json())
        os.write(finished, b".")
    finally:
        os._exit(0)


def build_in_fork(build: Callable[[Request, Reply], None], request: Request, reply: Reply) -> None:
    # An exit status would not do: the user's code, or LLVM, may end the process with any.
    with tempfile.TemporaryFile() as finished:
        child = os.fork()
        if child == 0:
            build_and_exit(build, request, reply, finished.fileno())
        status = os.waitpid(child, 0)[1]
        if os.fstat(finished.fileno()).st_size:
            return
    if os.WIFSIGNALED(status):
        end = f"was killed by signal {os.WTERMSIG(status)} ({signal.strsignal(os.WTERMSIG(status))})"
    else:
        end = f"exited with status {os.WEXITSTATUS(status)}"
    message = f"{request.id} {end} on this kernel; try another version\n{last_lines(reply.stderr.take(LOG_BYTES))}"
    reply.send(failure=MachineError("tool-failed", message.strip()).to_json())


def serve(package: str, prepare: Callable[[], None], build: Callable[[Request, Reply], None]) -> None:
    """Calls `prepare` once, to import `package` and all else that a build needs; it must start no thread. Then calls
    `build` for each request, in a fork that is thrown away. That reports a failure by raising a Failure."""
    requests, channel = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    die_with_descendants()
    problem = import_package(package, prepare)
    for line in requests:
        request = Request(json.loads(line))
        with contextlib.closing(Reply(channel)) as reply:
            if problem:
                message = f"{request.id} does not work in {sys.executable}: {problem}"
                reply.send(failure=MachineError("tool-failed", message).to_json())
            else:
                build_in_fork(build, request, reply)
            reply.send(complete=True)
