"""Decides which launches to save, and sees that no failure of ours reaches the program."""

from __future__ import annotations

import fnmatch
import functools
import hashlib
import os
import sys
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Callable, TypeVar

from tilescope_capture import journal
from tilescope_capture.arguments import Arguments
from tilescope_capture.claims import MOST_LAUNCHES, Claim, Claims
from tilescope_capture.constants import CaptureError, constant_of
from tilescope_capture.launch_file import Launch, LaunchFile
from tilescope_capture.memory import Region, wait_for
from tilescope_capture.source import Source

Result = TypeVar("Result")
if TYPE_CHECKING:
    Snapshot = dict[tuple[int, int], bytes]  # What regions held, by their bounds.

WANTS_TENSORS = bool(journal.SETTINGS["TENSORS"])
PATTERNS = journal.SETTINGS["KERNELS"].split()
COPIES = 2  # The inputs, and the outputs.


@dataclass
class Call:
    """A launch, as the program makes it."""

    kernel: Any
    find_source: Callable[[], Source]
    grid: Any
    arguments: dict[str, Any]
    options: dict[str, Any]
    constexprs: list[str] = field(default_factory=list)
    stream: int | None = None  # If it need not be PyTorch's current one.


@dataclass
class Pending:
    """A launch whose inputs are saved, and whose outputs are still to come."""

    file: LaunchFile
    regions: list[Region]
    inputs: list[bytes]
    stream: int | None


def explain(error: Exception) -> str:
    return str(error) if isinstance(error, CaptureError) else f"{type(error).__name__}: {error}"[:300]


def digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@functools.lru_cache(maxsize=None)
def is_wanted(kernel: str) -> bool:
    return not PATTERNS or any(fnmatch.fnmatchcase(kernel, pattern) for pattern in PATTERNS)


@functools.lru_cache(maxsize=4096)
def report_once(kernel: str, text: str) -> None:
    journal.tell("failed", kernel, text)


def call(action: Callable[[], Result]) -> Result:
    return action()


@functools.lru_cache(maxsize=None)
def untraced_call(disable: Any) -> Any:
    return call if disable is None else disable(call)


def safely(kernel: str, action: Callable[[], Result]) -> Result | None:
    """A kernel may be launched from code that torch.compile watches, which must not trace ours."""
    try:
        result: Result = untraced_call(getattr(sys.modules.get("torch._dynamo"), "disable", None))(action)
    except Exception as error:
        report_once(kernel, explain(error))
        return None
    return result


def read(regions: list[Region], stream: int | None) -> list[bytes]:
    wait_for(stream)
    return [region.read() for region in regions]


class Recorder:
    def __init__(self) -> None:
        self._claims = Claims()
        self._sources: dict[int, tuple[Any, Source, str]] = {}  # By the kernel's id, which holding it keeps unique.
        self._seen: set[str] = set()
        self._full_variants: set[str] = set()

    def peek(self, arguments: dict[str, Any]) -> Snapshot:
        """What the tensors hold, before it is known whether the launch will be saved."""
        try:
            regions = Arguments(arguments).regions if WANTS_TENSORS else []
            if not regions or COPIES * sum(map(len, regions)) > self._claims.bytes_left:
                return {}
            return {(region.start, region.end): data for region, data in zip(regions, read(regions, None))}
        except CaptureError:
            return {}  # The launch itself will say why.

    def _source_of(self, made: Call) -> tuple[Source, str]:
        if id(made.kernel) not in self._sources:
            source = made.find_source()
            self._sources[id(made.kernel)] = made.kernel, source, digest(source)
        return self._sources[id(made.kernel)][1:]

    def begin(self, made: Call, peeked: Snapshot | None = None) -> Pending | None:
        """Saves a new launch before it runs, so that one which ends the process is there too. If it has run already,
        `peeked` is what its tensors held."""
        grid = tuple(int(constant_of(extent)) for extent in made.grid)[:3]
        if 0 in grid or not os.path.exists(journal.SETTINGS["JOURNAL"]):
            return None
        source, source_key = self._source_of(made)
        arguments = Arguments(made.arguments)
        options = {name: constant_of(value) for name, value in made.options.items() if value is not None}
        constants = [arguments.values[name] for name in made.constexprs]
        dtypes = [view.dtype for view in arguments.views]
        variant = digest(source_key, sorted(options.items()), constants, dtypes)
        key = digest(variant, (*grid, 1, 1)[:3], arguments.identity())
        if key in self._seen or variant in self._full_variants:
            return None

        size = COPIES * sum(map(len, arguments.regions))
        size += sum(view.count * view.size for view in arguments.views if view not in arguments.owners)
        claim = self._claims.claim(key, variant, size if WANTS_TENSORS else 0)
        if claim in (Claim.TOO_MANY, Claim.TOO_MANY_ALIKE):
            self._full_variants.add(variant)
            alike = f"launches beyond the first {self._claims.per_kernel} with the same constants; raise --per-kernel"
            raise CaptureError(alike if claim is Claim.TOO_MANY_ALIKE else f"over {MOST_LAUNCHES} launches in all")
        self._seen.add(key)
        if claim is Claim.TAKEN:
            return None

        file = LaunchFile(Launch(source, grid, arguments, options))
        try:
            if source.doubt:
                file.note(source.doubt)
            inputs = self._save_inputs(file, arguments.regions, claim, made.stream, peeked)
            file.save()
        except BaseException:
            file.discard()
            raise
        journal.tell("saved", file.name)
        return Pending(file, arguments.regions, inputs, made.stream) if inputs else None

    @staticmethod
    def _save_inputs(
        file: LaunchFile,
        regions: list[Region],
        claim: Claim,
        stream: int | None,
        peeked: Snapshot | None,
    ) -> list[bytes]:
        if not WANTS_TENSORS or not regions:
            return []
        try:
            if claim is Claim.WITHOUT_TENSORS:
                raise CaptureError("they would exceed --max-size")
            if peeked is None:
                inputs = read(regions, stream)
            elif peeked:
                inputs = [peeked[region.start, region.end] for region in regions]
            else:
                wait_for(stream)
                raise CaptureError("they could not be read before the launch")
            file.set_inputs(inputs)
        except Exception as error:
            file.note(f"no tensors: {explain(error)}")
            return []
        return inputs

    @staticmethod
    def end(pending: Pending, before_trials: Snapshot | None = None) -> None:
        """An autotuner's trials leave the answer in the outputs, where it would hide a missing store. So a tensor that
        the launch did not change starts as `before_trials` has it."""
        try:
            outputs = read(pending.regions, pending.stream)
            inputs = [
                (before_trials or {}).get((region.start, region.end), before) if before == after else before
                for region, before, after in zip(pending.regions, pending.inputs, outputs)
            ]
            if inputs != pending.inputs:
                pending.file.set_inputs(inputs)
            pending.file.set_outputs(outputs)
        except Exception as error:
            pending.file.note(f"no reference: {explain(error)}")
        pending.file.save()


RECORDER = Recorder()


class Watch:
    """Goes round a launch. `begin` is called within it, just before the kernel starts."""

    def __init__(self, kernel: str, before_trials: Snapshot | None = None) -> None:
        self._kernel = kernel
        self._before_trials = before_trials
        self._pending: Pending | None = None

    def begin(self, describe: Callable[[], Call], peeked: Snapshot | None = None) -> None:
        if is_wanted(self._kernel):
            self._pending = safely(self._kernel, lambda: RECORDER.begin(describe(), peeked))

    def __enter__(self) -> Watch:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_details: object) -> None:
        pending = self._pending
        if pending is not None and failure is not None:
            pending.file.note(f"no reference: the launch raised {failure.__name__}")
            safely(self._kernel, pending.file.save)
        elif pending is not None:
            safely(self._kernel, lambda: RECORDER.end(pending, self._before_trials))
