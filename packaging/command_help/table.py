"""The answer of `tilescope command-table` (app/cli/command_table.h)."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass
class Option:
    names: list[str]  # Empty for a positional argument.
    value: str  # As the help shows it; empty for a flag.
    help: str
    is_required: bool
    takes_many: bool

    @property
    def takes_path(self) -> bool:
        return self.value.strip("[]") in ("FILE", "PATH", "DIR")

    @property
    def choices(self) -> list[str]:
        """The literal words of a value such as `cpu|cuda[:N]` or `N|all`."""
        words = re.sub(r"\[.*?\]", "", self.value).split("|")
        return [word for word in words if re.fullmatch("[a-z]+", word)]


@dataclass
class Command:
    path: str  # Such as "tilescope toolchains add".
    help: str
    footer: str
    options: list[Option]
    arguments: list[Option]
    commands: list[Command]

    @property
    def name(self) -> str:
        return self.path.split()[-1]

    @property
    def takes_path(self) -> bool:
        return any(argument.takes_path for argument in self.arguments)

    @property
    def runs_command(self) -> bool:
        """The parser never sees what follows `--`, so only the help tells of it."""
        return f"{self.path} -- " in self.footer

    def walk(self) -> Iterator[Command]:
        yield self
        for command in self.commands:
            yield from command.walk()


def read_command(entry: dict[str, Any], parent: str = "") -> Command:
    path = f"{parent} {entry['name']}".strip()
    options = [Option(**option) for option in entry["options"]]
    return Command(
        path,
        entry["help"],
        entry["footer"],
        [option for option in options if option.names],
        [option for option in options if not option.names],
        [read_command(command, path) for command in entry["commands"]],
    )
