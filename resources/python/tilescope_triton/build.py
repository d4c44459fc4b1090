"""One build, from the user's script to PTX."""

from __future__ import annotations

import importlib
import os
import time
from typing import Any, Callable

from tilescope_helper.script import with_script
from tilescope_helper.serve import Reply, Request
from tilescope_triton.abi import AbiReader, binary_of, check_against_ptx, check_fits
from tilescope_triton.assembler import Assembler, banner_of
from tilescope_triton.errors import Tracker
from tilescope_triton.installation import aim_at, backend_class, module, own_files
from tilescope_triton.passes import PassRecorder, stop_dumps
from tilescope_triton.script import TritonScript
from tilescope_triton.specialize import Specialization, check_options_hold, specialize

Stage = Callable[[Any, "dict[str, Any]"], Any]
STAGE_NAMES = {"ttir": "ttir", "ttgir": "ttgir", "llir": "llvm", "ptx": "ptx"}


class Finished(BaseException):
    """Leaves Triton's compile before it runs ptxas."""


class Compile:
    """Runs `triton.compile` with a watch on each of its stages."""

    def __init__(self, script: TritonScript, tracker: Tracker, assembler: Assembler, launch: Specialization) -> None:
        self._script = script
        self._reply = script.reply
        self._tracker = tracker
        self._assembler = assembler
        self._launch = launch
        self._passes = PassRecorder(script.reply, launch.source.name) if script.request.passes else None
        self._made = ""  # The stage that ran last.
        self._since = time.perf_counter()
        self._source_error: BaseException | None = None
        self.log = ""  # What the last stage wrote to stderr.

    def run(self) -> None:
        source, add_stages = self._launch.source, backend_class().add_stages
        source_hash = source.hash

        def add_watched_stages(backend: Any, stages: dict[str, Stage], options: Any, *others: Any) -> None:
            check_options_hold(self._script, options)
            self._script.dependencies.update(path for _, path in options.extern_libs)
            add_stages(backend, stages, options, *others)
            stages.update({name: self._watched(name, stage) for name, stage in stages.items()})

        def hash_or_defer() -> Any:
            # Hashing checks the names that a kernel uses. Generating its code finds most of the same, with a place.
            try:
                return source_hash()
            except BaseException as error:
                self._source_error = error
                return "0" * 64

        source.hash = hash_or_defer
        backend = backend_class()
        backend.add_stages = add_watched_stages
        try:
            module("compiler.compiler").compile(source, target=self._launch.target, options=self._launch.options)
        except Finished:
            pass
        finally:
            backend.add_stages = add_stages

    def _watched(self, name: str, stage: Stage) -> Stage:
        def run(code: Any, metadata: dict[str, Any]) -> Any:
            if isinstance(self._source_error, Exception):
                raise self._source_error
            # What a stage is given, rather than what the one before made, since an override may come in between.
            if self._made in STAGE_NAMES:
                self._reply.stage(STAGE_NAMES[self._made], str(code))
                self._since = time.perf_counter()
            self._made = name
            if name == "cubin":
                self._finish(code, metadata, stage)
            return self._run_stage(name, stage, code, metadata) if name in STAGE_NAMES else stage(code, metadata)

        return run

    def _run_stage(self, name: str, stage: Stage, code: Any, metadata: dict[str, Any]) -> Any:
        self._reply.progress(f"making {STAGE_NAMES[name]} with {self._script.request.id}")
        passes = self._passes if name != "ptx" else None
        if passes:
            passes.start(name)
        result = None
        try:
            result = stage(code, metadata)
            self._reply.timing(STAGE_NAMES[name], time.perf_counter() - self._since)
            return result
        finally:
            self.log = passes.finish(code, result) if passes else self._reply.stderr.take()
            self._tracker.report_warnings(self.log)

    def _finish(self, ptx: str, metadata: dict[str, Any], make_cubin: Stage) -> None:
        script, path = self._script, self._assembler.path
        arch, flags = self._assembler.intercept(lambda: make_cubin(ptx, metadata))
        abi, binary = AbiReader(script, self._launch.source, metadata).read(), binary_of(metadata, arch)
        check_against_ptx(script.request.id, abi, binary, ptx)
        check_fits(script, metadata)
        script.dependencies.update([path, metadata.get("ir_override") or path])
        script.note_own_helpers()
        texts = {"ptxas": os.path.abspath(path), "banner": banner_of(path)}
        self._reply.send(abi=abi, binary=binary, ptxas_flags=flags, texts=texts)
        raise Finished


def build_script(script: TritonScript) -> None:
    request, reply = script.request, script.reply
    reply.progress(f"loading {os.path.basename(script.path)}")
    kernel = script.load_function()
    script.dependencies |= own_files()
    # After the script, which may set Triton's variables.
    os.environ.pop("TRITON_INTERPRET", None)
    stop_dumps()
    reply.stderr.take(0)
    assembler = Assembler(request, reply)
    compile_ = None
    with Tracker(script) as tracker:
        try:
            launch = specialize(script, kernel)
            assembler.fit_options(launch.options)
            compile_ = Compile(script, tracker, assembler, launch)
            compile_.run()
        except BaseException as error:
            raise tracker.explain(error, (compile_.log if compile_ else "") + reply.stderr.take()) from None


def build(request: Request, reply: Reply) -> None:
    reply.version("triton", importlib.import_module("triton").__version__)
    aim_at(request)
    with_script(TritonScript, request, reply, build_script)
