"""Holds a command line to what its program says that it takes, without running it."""

import functools
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from manual_pages import ROOT

sys.path.insert(0, str(ROOT / "packaging"))
from command_help.table import Command, read_command  # noqa: E402

PROGRAM = Path(os.environ.get("TILESCOPE", ROOT / "build/bin/tilescope")).resolve()


@functools.cache
def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True, timeout=300).stdout


@functools.cache
def command_table() -> Command:
    return read_command(json.loads(output_of(PROGRAM, "command-table")))


def without_dev_run(line: str) -> str:
    return re.sub(r"^\./dev run\b", "tilescope", line)


def unknown_to_tilescope(words: list[str]) -> list[str]:
    command, unknown, rest = command_table(), [], iter(words)
    for word in rest:
        options = {name: option for option in command.options for name in option.names}
        commands = {each.name: each for each in command.commands}
        if word == "--" and command.runs_command:
            break
        if word in options:
            if options[word].value and not options[word].value.startswith("["):
                next(rest, None)
        elif word in commands:
            command = commands[word]
        # Where a command could stand, a plain word is not taken for a file.
        elif word.startswith("-") or not command.arguments or (commands and re.fullmatch("[a-z-]+", word)):
            unknown.append(word)
    return unknown


def unknown_to_help(words: list[str], *program: str | Path) -> list[str]:
    options = [word.partition("=")[0] for word in words if re.match("--?[a-z]", word)]
    if not options:
        return []
    known = re.findall(r"(?<![\w-])--?[a-z][\w-]*", output_of(*program, "--help"))
    return [option for option in options if option not in known]


def unknown_to_script(script: str, words: list[str]) -> list[str]:
    commands = re.search(r" \{(\S+)\} \.\.\.", output_of(sys.executable, script, "--help")) if words else None
    if not commands:
        return unknown_to_help(words, sys.executable, script)
    if words[0] not in commands[1].split(","):
        return words[:1]
    return unknown_to_help(words[1:], sys.executable, script, words[0])


def unknown_to_dev(words: list[str]) -> list[str]:
    if words[:1] == ["bench"]:
        script = "window_speed.py" if "--window" in words else "bench.py"
        return unknown_to_script(f"tests/bench/{script}", [word for word in words[1:] if word != "--window"])
    commands = re.findall(r"(?m)^  (\w+) ", output_of(ROOT / "dev", "--help"))
    return [word for word in words[:1] if word not in commands] + unknown_to_help(words, ROOT / "dev")


def unknown_words(line: str) -> list[str]:
    """The commands and options in this line that its program lacks. Programs that are not ours may have any."""
    words = shlex.split(without_dev_run(line))
    while words and re.match(r"\w+=", words[0]):
        words.pop(0)
    if words and re.search(r"(^|/)python3?$", words[0]):
        words.pop(0)
    program, *rest = words or [""]
    if program == "tilescope":
        return unknown_to_tilescope(rest)
    if program == "tilescope-gui":
        return unknown_to_help(rest, PROGRAM.with_name(program))
    if program == "./dev":
        return unknown_to_dev(rest)
    if re.fullmatch(r"tests/.*\.py", program) and any(word.startswith("-") for word in rest):
        return unknown_to_script(program, rest)
    if program.startswith("build/tests/bin/"):
        targets = "".join(path.read_text() for path in (ROOT / "tests").rglob("CMakeLists.txt"))
        return [] if re.search(rf"\({Path(program).name}\b", targets) else [program]
    return []
