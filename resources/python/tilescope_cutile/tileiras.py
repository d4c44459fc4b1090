"""The tileiras that an installed cuTile would use, and the text of the Tile IR that it is given."""

from __future__ import annotations

import importlib
import os
import re
import shutil
import subprocess
from typing import Any

from tilescope_helper.failures import MachineError

TOOL_SECONDS = 60


def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, timeout=TOOL_SECONDS, check=True).stdout.decode(
        errors="replace"
    )


def with_plain_locations(module: str) -> str:
    """Tile IR wraps each location in its scope, and counts columns from 0."""
    module = re.sub(r"= #cuda_tile\.di_loc<(#\w+) in #\w+>", r"= loc(\1)", module)
    return re.sub(r'(loc\(".*":\d+:)(\d+)\)', lambda match: f"{match[1]}{int(match[2]) + 1})", module)


class Tileiras:
    def __init__(self, folder: str) -> None:
        """Raises whatever cuTile, or the tool, does."""
        compiler = importlib.import_module("cuda.tile._compile")
        self.path: str = compiler._find_compiler_bin().path
        release = re.search(r"\bV(\d+\.\d+\.\d+)", output_of(self.path, "--version"))
        self.version = release[1] if release else "unknown"
        self.targets: list[str] = re.findall(r"=(sm_\d+)", output_of(self.path, "--help"))
        self.bytecode_version: Any = compiler._get_max_supported_bytecode_version(folder)
        self.disassembler = shutil.which("tileirdisasm", path=os.path.dirname(self.path))

    def check_target(self, sm: int, toolchain: str) -> None:
        if self.targets and f"sm_{sm}" not in self.targets:
            raise MachineError(
                "toolchain-mismatch",
                f"{toolchain} uses tileiras {self.version}, which builds for {', '.join(self.targets)} but not "
                f"sm_{sm}; use a newer one, which `tilescope toolchains install cutile` fetches",
            )

    def text_of(self, bytecode_file: str, function: Any) -> str:
        """Before CUDA 13.4 nothing prints bytecode, and cuTile's own IR of the function is the nearest thing."""
        if self.disassembler:
            try:
                return with_plain_locations(output_of(self.disassembler, "--print-debug-info", bytecode_file))
            except (OSError, subprocess.SubprocessError) as error:
                raise MachineError("tool-failed", f"{self.disassembler} failed ({error}); install it again") from None
        text = re.sub(r"  // (/.*):(\d+):(\d+)$", r' loc("\1":\2:\3)', function.to_string(include_loc=True), flags=re.M)
        return with_plain_locations(re.sub(r"  // <unknown>.*", "", text))
