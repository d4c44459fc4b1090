"""Which ptxas Triton would run, and with what flags. Tilescope runs it."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tilescope_helper.failures import MachineError
from tilescope_helper.serve import Reply, Request
from tilescope_triton.installation import backend_names, call_with_some

VARIABLES = ("TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH", "TRITON_PTXAS-BLACKWELL_PATH")


@dataclass(eq=False)
class Command(BaseException):
    """Thrown out of Triton in place of running it."""

    words: str | list[str]


def banner_of(path: str, *flags: str) -> str:
    """What `--version` prints, or "" if the program does not run or refuses the flags."""
    try:
        result = subprocess.run([path, *flags, "--version"], capture_output=True, check=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return ""
    return result.stdout.decode(errors="replace")


class Assembler:
    """The settings hold "ptxas" and "ptx_version", the newest that it reads, if the toolchain's id names one."""

    def __init__(self, request: Request, reply: Reply) -> None:
        self._request = request
        self._reply = reply
        self._named = request.settings.get("ptxas")
        if self._named:
            os.environ.update(dict.fromkeys(VARIABLES, self._named))
        asked = {name: os.environ[name] for name in VARIABLES if os.environ.get(name)}
        for name, path in asked.items():
            if not self._named and "release" not in banner_of(path):
                message = f"{name} is {path}, which is no ptxas that runs, so Triton would silently use another"
                raise MachineError("missing-tool", f"{message}; correct or unset it")
        self.path, self._release = self._ask_triton()
        if self._named and self.path != self._named:
            message = f"{request.id} is set to use {self.path}, not {self._named}; remove that setting from the script"
            raise MachineError("toolchain-mismatch", message)
        if asked and self.path not in asked.values():
            message = f"{request.id} does not heed {', '.join(asked)} for sm_{request.sm}, and uses {self.path}"
            reply.remark("warning", "ptxas-path", message)

    def _ask_triton(self) -> tuple[str, str]:
        names = backend_names()
        try:
            if "get_ptxas" in names:
                found = call_with_some(names["get_ptxas"], self._request.sm)
            else:
                found = names["_path_to_binary"]("ptxas")
        except (RuntimeError, OSError, subprocess.SubprocessError) as error:
            cure = f"name one, as in {self._request.id}+ptxas"
            raise MachineError("missing-tool", f"{self._request.id} has no ptxas that runs ({error}); {cure}") from None
        return (found[0], found[1]) if isinstance(found, tuple) else (found.path, found.version)

    def fit_options(self, options: dict[str, Any]) -> None:
        """An old Triton does not know which PTX a newer ptxas reads. With one that the id names, it is told."""
        if options.get("ptx_version"):
            return
        try:
            own = backend_names()["ptx_get_version"](self._release)
        except RuntimeError:
            own = None
        problem = f"{self._request.id} does not know which PTX ptxas {self._release} reads"
        if self._named:
            newest = int(self._request.settings["ptx_version"])
            if own is None or own > newest:
                options["ptx_version"] = newest
                self._reply.remark("note", "ptx-version", f"{problem}, so it was given ptx_version={newest}")
        elif own is None:
            cure = f"set ptx_version under [options], or use {self._request.id}+ptxas@{self._release}, which sets it"
            raise MachineError("toolchain-mismatch", f"{problem}, and refuses {self.path}; {cure}")

    def intercept(self, make_cubin: Callable[[], Any]) -> tuple[str, list[str]]:
        """The arch and the other flags with which that stage of Triton's calls ptxas."""

        real_run = subprocess.run

        def run(words: Any, *others: Any, **options: Any) -> Any:
            if "--version" in words:
                return real_run(words, *others, **options)
            raise Command(words)

        with tempfile.TemporaryDirectory() as folder:
            try:
                tempfile.tempdir = folder
                vars(subprocess)["run"] = run
                make_cubin()
                raise MachineError("toolchain-mismatch", f"{self._request.id} does not assemble with ptxas")
            except Command as command:
                words = command.words
            finally:
                tempfile.tempdir, subprocess.run = None, real_run
        if isinstance(words, str):
            words = ["ptxas", *words[len(self.path) :].replace(folder, "\0").split()]
        flags = [
            word for word in words[1:] if word not in ("", "-v", "-o", "2>") and not word.startswith((folder, "\0"))
        ]
        arch = [flag for flag in flags if flag.startswith("--gpu-name=")][-1]
        return arch.partition("=")[2], [flag for flag in flags if flag != arch and self._keeps(flag)]

    def _keeps(self, flag: str) -> bool:
        """A ptxas that the id names may be older than a flag that Triton always passes to its own."""
        if not self._named or not flag.startswith("--regAllocOptLevel") or banner_of(self.path, flag):
            return True
        self._reply.remark("note", "ptxas", f"ptxas {self._release} lacks {flag}, which {self._request.id} passes")
        return False
