"""Turns the dumps that MLIR and LLVM write to stderr into the IR after each pass."""

from __future__ import annotations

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
LLVM_PASS = re.compile(r"\*\*\* IR Dump After (.+?) on ")


def stop_dumps() -> None:
    for name in DUMP_VARIABLES:
        os.environ.pop(name, None)


def mlir_stage_of(text: str) -> str:
    return "ttgir" if re.search(r'^module attributes.*num-warps"', text, re.MULTILINE) else "ttir"


class PassRecorder:
    def __init__(self, reply: Reply, kernel: str) -> None:
        self._reply = reply
        self._kernel = kernel
        self._pending = "input"  # The pass whose result is the next IR to be seen.
        self._last = ""
        self._linked = ""

    def start(self, stage: str) -> None:
        os.environ["MLIR_ENABLE_DUMP"] = "1"
        if stage == "llir":
            self._dump_llvm()

    def _dump_llvm(self) -> None:
        """Only a whole module has the line tables. Making PTX is Triton's one way to set an option of LLVM's."""
        llvm = module("_C.libtriton").llvm
        llvm.init_targets()
        optimize = llvm.optimize_module

        def optimize_and_dump(llvm_module: Any, *arguments: Any, **options: Any) -> None:
            llvm.optimize_module = optimize
            self._linked = str(llvm_module)
            if "flags" in options:
                options["flags"] = [*options["flags"], "print-module-scope"]
            else:
                llvm.translate_to_asm("", "nvptx64-nvidia-cuda", "sm_80", "", ["print-module-scope"], False, False)
            os.environ["LLVM_IR_ENABLE_DUMP"] = "1"
            optimize(llvm_module, *arguments, **options)

        llvm.optimize_module = optimize_and_dump

    def finish(self, log: str, mlir_module: Any, result: Any) -> str:
        """Reports the passes of a stage, which changed that module in place, and gave `result` or failed. Returns
        the rest of the log."""
        stop_dumps()
        rest, *parts = HEADER.split(log)
        dumps = list(zip(parts[::2], parts[1::2]))
        for header, text in dumps:
            name, end = MLIR_PASS.match(header), MLIR_END.search(text)
            rest += text[end.end() :] if end and header.startswith("//") else ""
            if name and end and f"@{self._kernel}" in text:
                self._add(mlir_stage_of(text), text[: end.end()])
                self._pending = name[1]
        if result is None:
            return rest
        text = str(mlir_module if isinstance(result, str) else result)
        self._add(mlir_stage_of(text), text)
        if isinstance(result, str):
            self._pending = "translate-to-llvm"
            self._add("llvm", self._linked)
            for header, text in dumps:
                name = LLVM_PASS.search(header)
                if name and "\ndefine " in text:
                    self._pending = name[1]
                    self._add("llvm", text)
            self._add("llvm", result)
        return rest

    def _add(self, stage: str, text: str) -> None:
        if text.strip() != self._last:
            self._last = text.strip()
            self._reply.pass_output(self._pending, stage, text)
