"""Writes one launch: its launch file, and beside that its tensors and any copy of its source."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import re
import textwrap
from dataclasses import dataclass
from typing import Any

from tilescope_capture import journal
from tilescope_capture.arguments import Arguments
from tilescope_capture.constants import ELEMENTS, as_key, as_toml, quoted
from tilescope_capture.memory import View
from tilescope_capture.source import Source

SUFFIXES = (".toml", ".py", ".in.safetensors", ".out.safetensors")
LONGEST_STEM = 150
WIDTH = 118


@dataclass
class Launch:
    source: Source
    grid: tuple[int, ...]
    arguments: Arguments
    options: dict[str, Any]


def comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(text, WIDTH, break_long_words=False, break_on_hyphens=False)]


def section(title: str, entries: dict[str, str]) -> list[str]:
    return ["", f"[{title}]", *(f"{as_key(name)} = {text}" for name, text in entries.items())] if entries else []


def safetensors(arrays: dict[View, bytes]) -> list[bytes]:
    ends = itertools.accumulate(map(len, arrays.values()))
    header = json.dumps(
        {
            view.name: {
                "dtype": ELEMENTS[view.dtype].safetensors,
                "shape": view.shape,
                "data_offsets": [end - len(data), end],
            }
            for (view, data), end in zip(arrays.items(), ends)
        }
    ).encode()
    header += b" " * (-len(header) % 8)
    return [len(header).to_bytes(8, "little"), header, *arrays.values()]


def contents(view: View, memory: bytes, base: int) -> bytes:
    # A storage of mixed dtypes may end within an element.
    return view.gather(memory.ljust(view.span()[1] - base, b"\0"), base)


class LaunchFile:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._folder = journal.SETTINGS["FOLDER"]
        self._stem = self._reserve_name()
        self._notes: list[str] = []
        self._inputs: list[bytes] | None = None
        self._outputs: list[View] = []
        self.name = self._stem + ".toml"

    def _reserve_name(self) -> str:
        kernel = re.sub(r"[^A-Za-z0-9_]", "_", self._launch.source.kernel)[:LONGEST_STEM]
        number = 0
        while True:
            number += 1
            path = os.path.join(self._folder, f"{kernel}_{number}")
            if not any(os.path.lexists(path + suffix) for suffix in SUFFIXES):
                with contextlib.suppress(FileExistsError), open(path + ".toml", "x"):
                    return os.path.basename(path)

    def _write(self, suffix: str, pieces: list[bytes]) -> None:
        path = os.path.join(self._folder, self._stem + suffix)
        draft = f"{path}.{os.getpid()}.part"
        try:
            with open(draft, "wb") as file:
                file.writelines(pieces)
            os.replace(draft, path)
        finally:
            with contextlib.suppress(OSError):
                os.unlink(draft)

    def discard(self) -> None:
        for suffix in SUFFIXES:
            with contextlib.suppress(OSError):
                os.unlink(os.path.join(self._folder, self._stem + suffix))

    def note(self, text: str) -> None:
        self._notes.append(text)
        journal.tell("note", self.name, text)

    def set_inputs(self, memories: list[bytes]) -> None:
        """One for each region."""
        owners = self._launch.arguments.owners
        arrays = {owner: contents(owner, memory, owner.address) for owner, memory in zip(owners, memories)}
        self._write(".in.safetensors", safetensors(arrays))
        self._inputs = memories

    def set_outputs(self, memories: list[bytes]) -> None:
        """The reference is every tensor that changed, whole, so what the kernel leaves alone must stay as it was."""
        arguments = self._launch.arguments
        arrays: dict[View, bytes] = {}
        for region, owner, before, after in zip(arguments.regions, arguments.owners, self._inputs or [], memories):
            if before == after:
                continue
            explained = bytearray(before)
            for view in region.views:
                data = contents(view, after, region.base)
                if data != contents(view, before, region.base):
                    arrays[view] = data
                    view.copy(after, explained, region.base)
            # Comparing the storage shows a stray store too, but one dtype's rounding is another's gross error.
            is_uniform = all(view.dtype == owner.dtype for view in region.views)
            if owner not in arrays and (is_uniform or explained != after):
                arrays[owner] = contents(owner, after, region.base)
        if not arrays:
            self.note("the launch changed no tensor, so a kernel that stores nothing would pass too")
            for region, after in zip(arguments.regions, memories):
                arrays.update({view: contents(view, after, region.base) for view in region.views if view.is_dense()})
        if arrays:
            self._write(".out.safetensors", safetensors(arrays))
        self._outputs = list(arrays)

    def _fields(self) -> dict[str, dict[str, str]]:
        arguments = self._launch.arguments
        fields: dict[str, dict[str, str]] = {view.name: {} for view in (*arguments.views, *arguments.owners)}
        for region, owner in zip(arguments.regions, arguments.owners):
            if self._inputs is not None:
                fields[owner.name]["file"] = quoted(f"{self._stem}.in.safetensors:{owner.name}")
            else:
                for view in (owner, *(view for view in region.views if view.dtype != owner.dtype)):
                    init = "randint(0, 2)" if view.dtype == "bool" else "zeros" if view.dtype[0] in "iu" else "randn"
                    fields[view.name]["init"] = quoted(init)
            if owner not in region.views:
                fields[owner.name]["role"] = quoted("inout" if owner in self._outputs else "in")
        # The kernel may have stored to these what they held already.
        for view in arguments.views:
            if self._outputs and view not in self._outputs:
                fields[view.name]["partial"] = "true"
        return fields

    def _source_path(self) -> str:
        source, project = self._launch.source, os.path.join(journal.SETTINGS["PROJECT"], "")
        if source.text is not None:
            return self._stem + ".py"
        is_own = source.path.startswith(project) and "site-packages" not in source.path
        # Such a project may then move as a whole.
        if (
            is_own
            and os.path.join(self._folder, "").startswith(project)
            and os.path.realpath(self._folder) == self._folder
        ):
            return os.path.relpath(source.path, self._folder)
        return source.path

    def _comments(self) -> list[str]:
        arguments = self._launch.arguments
        lines = comment(f"Saved by `tilescope capture`. The kernel was {self._launch.source.origin}.")
        integers = [view.name for view in arguments.views if view.dtype[0] in "iu" and view.count]
        if self._inputs is None and arguments.regions:
            lines += comment("The tensors' values are made up: `tilescope capture --tensors` saves the real ones.")
        if self._inputs is None and integers:
            lines += comment(
                f"Integer tensors ({', '.join(integers)}) are zeros, which are safe as indices, offsets and lengths, "
                "but may leave the kernel idle or make its programs collide."
            )
        for region in arguments.regions:
            if not region.is_whole():
                lines += comment(f"{region.views[0].name} is a small part of its storage, and the rest is left out.")
        return lines + [line for note in self._notes for line in comment(f"Note: {note}.")]

    def save(self) -> None:
        launch, arguments, fields = self._launch, self._launch.arguments, self._fields()
        lines = [
            *self._comments(),
            "format = 1",
            f"source = {quoted(self._source_path())}",
            f"kernel = {quoted(launch.source.kernel)}",
            f"grid = {as_toml(launch.grid)}",
            *section("options", {name: as_toml(value) for name, value in launch.options.items()}),
            *section("globals", {name: as_toml(value) for name, value in launch.source.globals.items()}),
            *section("let", {view.name: arguments.spell(view, fields) for view in arguments.lets}),
            *section("args", {name: arguments.spell(value, fields) for name, value in arguments.values.items()}),
            *section(
                "reference.files",
                {view.name: quoted(f"{self._stem}.out.safetensors:{view.name}") for view in self._outputs},
            ),
        ]
        if launch.source.text is not None:
            self._write(".py", [launch.source.text.encode()])
        self._write(".toml", [("\n".join(lines) + "\n").encode()])
