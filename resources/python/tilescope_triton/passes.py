"""Turns the dumps that MLIR and LLVM write into the IR after each pass."""

from __future__ import annotations

import importlib
import os
import re
from typing import Any

from tilescope_helper.serve import Reply
from tilescope_triton.installation import module

DUMP_VARIABLES = ("MLIR_ENABLE_DUMP", "MLIR_DUMP_PATH", "LLVM_IR_ENABLE_DUMP")
HEADER = re.compile(r"^(// -----// .*|(?:; )?\*\*\* IR Dump .*)\n", re.MULTILINE)
# Passes on single functions are those that the inliner runs as a part of its own work.
MLIR_PASS = re.compile(r"// -----// IR Dump Before \S+?:? \(?([\w-]+).*'builtin\.module' operation")
MLIR_END = re.compile(r"^}.*\n(?:#.*\n)*", re.MULTILINE)
LLVM_PASS = re.compile(r"\*\*\* IR Dump After (?:\(anonymous namespace\)::)?(.+?) on ")
LLVM_END = re.compile(r"^(?:Running|Invalidating|Clearing|Skipping) ", re.MULTILINE)
# A thread's share of a tile is one struct, whose type is spelt out at each access to each of its members.
LONG_STRUCT = re.compile(r"struct<\(([\w<>]+)(?:, \1){7,}\)>")

# LLVM prints the module after each of some 130 passes, for each function, and makes a system call for every word
# unless its stream can be given a buffer. These sizes of module cost several seconds.
MOST_LLVM_BYTES = {False: 40_000, True: 1_000_000}


def stop_dumps() -> None:
    for name in DUMP_VARIABLES:
        os.environ.pop(name, None)


def flush_and_buffer_stderr() -> bool:
    """Of LLVM's stream, where Triton's library exports it. Returns whether it does."""
    try:
        ctypes = importlib.import_module("ctypes")
        library = ctypes.CDLL(module("_C.libtriton").__file__)
        errs, set_buffered = library["_ZN4llvm4errsEv"], library["_ZN4llvm11raw_ostream11SetBufferedEv"]
    except (ImportError, AttributeError, OSError):
        return False
    errs.restype = ctypes.c_void_p
    set_buffered(ctypes.c_void_p(errs()))
    return True


class PassRecorder:
    def __init__(self, reply: Reply, kernel: str) -> None:
        self._reply = reply
        self._kernel = kernel
        self._pending = "input"  # The pass whose result is the next IR to be seen.
        self._last = ""
        self._linked = ""  # The LLVM IR before its first pass.
        self._is_buffered = flush_and_buffer_stderr()

    def start(self, stage: str) -> None:
        os.environ["MLIR_ENABLE_DUMP"] = "1"
        if stage == "llir":
            self._watch_llvm()

    def _watch_llvm(self) -> None:
        llvm = module("_C.libtriton").llvm
        optimize = llvm.optimize_module

        def optimize_and_dump(llvm_module: Any, *arguments: Any, **options: Any) -> None:
            llvm.optimize_module = optimize
            self._linked = str(llvm_module)
            if len(self._linked) * self._linked.count("\ndefine ") > MOST_LLVM_BYTES[self._is_buffered]:
                message = (
                    "LLVM's passes are shown as one, since Triton would take too long to print each for this kernel"
                )
                self._reply.remark("note", "passes", message)
                optimize(llvm_module, *arguments, **options)
                return
            # Only a whole module has the line tables. In older versions, making PTX is the one way to set an option.
            if "flags" in options:
                options["flags"] = [*options["flags"], "print-module-scope"]
            else:
                llvm.translate_to_asm("", "nvptx64-nvidia-cuda", "sm_80", "", ["print-module-scope"], False, False)
            os.environ["LLVM_IR_ENABLE_DUMP"] = "1"
            optimize(llvm_module, *arguments, **options)

        llvm.optimize_module = optimize_and_dump

    def finish(self, mlir_module: Any, result: Any) -> str:
        """Reports the passes of a stage, which changed that module in place, and gave `result` or failed. Returns
        whatever else it wrote to stderr."""
        stop_dumps()
        flush_and_buffer_stderr()
        rest, *parts = HEADER.split(self._reply.stderr.take())
        dumps = list(zip(parts[::2], parts[1::2]))
        for header, text in dumps:
            name, end = MLIR_PASS.match(header), header.startswith("//") and MLIR_END.search(text)
            rest += text[end.end() :] if end else ""
            if name and end and f"@{self._kernel}" in text:
                self._add_mlir(text[: end.end()])
                self._pending = name[1]
        if result is not None:
            self._add_mlir(str(mlir_module if isinstance(result, str) else result))
        if isinstance(result, str):
            self._pending = "translate-to-llvm"
            self._add("llvm", self._linked)
            for header, text in dumps:
                name = LLVM_PASS.search(header)
                if name and "\ndefine " in text:
                    self._pending = name[1]
                    self._add("llvm", LLVM_END.split(text, 1)[0])
            self._pending = "O3"
            self._add("llvm", result)
        return rest

    def _add_mlir(self, text: str) -> None:
        has_layouts = re.search(r'^module attributes.*num-warps"', text, re.MULTILINE)
        short = LONG_STRUCT.sub(lambda struct: f"struct<({struct[0].count(',') + 1} x {struct[1]})>", text)
        self._add("ttgir" if has_layouts else "ttir", short)

    def _add(self, stage: str, text: str) -> None:
        if text.strip() != self._last:
            self._last = text.strip()
            self._reply.pass_output(self._pending, stage, text)
