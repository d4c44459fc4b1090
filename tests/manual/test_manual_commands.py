"""Runs the manual's commands and loads its examples, page by page, in a copy of the gallery."""

import ast
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from manual_pages import PAGES, ROOT, Block, Command, Page
from manual_usage import PROGRAM, command_table, output_of, unknown_words, without_dev_run

# Why a command is not run. Any other must succeed here.
NOT_RUN = {
    "needs a GPU": r"--device (cuda|all)|--sanitize|tune .*--write|tilescope capture |run captured/|tests/gpu/",
    "needs another machine": r"--runner ",
    "needs the network": r"toolchains (install|available) |\bpip install ",
    "needs versions of Triton that the tests lack": r"triton@3\.0\b|diff found\.json",
    "needs a checkout of Triton": r"~/src/triton|triton@mine",
    "needs root": r"^sudo |fresh_system\.py",
    "waits for the user": r"^tilescope( \S+\.py)?$",
    "builds or tests the checkout": r"\./dev |(^| )build/\w+/|tests/(bench|compiler)/",
    "needs a package or an installation": r"tar -C ~/tilescope|cmake --install|install_manifest",
}

# The C++ blocks are compiled through their launch files. Those of text and CMake are only read.
LANGUAGES = ("sh", "console", "toml", "python", "json", "c", "cpp", "cmake", "text")
C_COMPILER = shutil.which("cc") or "clang-22"

COMMANDS = {f"{page}: {each.line}": each for page in PAGES for block in page.blocks for each in block.commands}


def why_not_run(command: Command) -> str | None:
    return next((why for why, pattern in NOT_RUN.items() if re.search(pattern, without_dev_run(command.line))), None)


def shows(shown: list[str], printed: str) -> bool:
    """Whether the output is as a page shows it, but for numbers, spacing, and whatever `...` stands for."""

    def blurred(text: str) -> str:
        return " ".join(re.sub(r"\d+(\.\d+)*", "0", text).split())

    pieces = [re.escape(blurred(piece)) for piece in "\n".join(shown).split("...")]
    return re.match(".*".join(pieces), blurred(printed)) is not None


class Reader:
    """Someone who follows a page, with no GPU, display or package index."""

    def __init__(self, home: Path) -> None:
        shutil.copytree(ROOT / "resources/examples/gallery", home / "gallery")
        self.folder = home / "gallery/triton"
        shutil.copytree(ROOT / "resources/examples", self.folder / "resources/examples")
        shutil.copy(self.folder / "softmax.py", self.folder / "my_kernels.py")
        self.environment = {
            **{name: value for name, value in os.environ.items() if "DISPLAY" not in name},
            "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}",
            "VIRTUAL_ENV": sys.prefix,
            "TILESCOPE_HOME": str(home),
            "TILESCOPE_TOOLCHAIN_PATH": str(ROOT / ".deps/toolchains"),
            "CUDA_VISIBLE_DEVICES": "",
            "PIP_NO_INDEX": "1",
        }

    def run(self, command: Command) -> None:
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", without_dev_run(command.line)],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        assert done.returncode == command.status, f"{command.line}\n{done.stdout}"
        assert shows(command.output, done.stdout), f"{command.line} now prints:\n{done.stdout}"

    def follow(self, block: Block) -> None:
        if block.file:
            with (self.folder / block.file).open("a" if block.is_addition else "w") as file:
                file.write(block.text)
        if block.language == "toml":
            assert block.file, "a TOML block begins with a comment that names its file"
            self.run(Command(f"tilescope compile {block.file}"))
        elif block.language == "python":
            ast.parse(block.text)
            if not re.search(r"(?m)^import (torch|triton)", block.text):
                self.run(Command(shlex.join([sys.executable, "-c", block.text])))
        elif block.language == "c":
            self.run(Command(f"{C_COMPILER} -fsyntax-only -Werror -Isoftmax_launcher {block.file}"))
        elif block.language == "json":
            json.loads(block.text)
        for command in block.commands:
            if not why_not_run(command):
                self.run(command)


@pytest.mark.parametrize("page", [page for page in PAGES if page.blocks], ids=str)
def test_a_reader_can_follow_the_page(page: Page, tmp_path: Path) -> None:
    reader = Reader(tmp_path)
    for block in page.blocks:
        assert block.language in LANGUAGES or block.commands, block.text
        reader.follow(block)


@pytest.mark.parametrize(
    "command",
    [pytest.param(each, id=f"{name} ({why})") for name, each in COMMANDS.items() if (why := why_not_run(each))],
)
def test_a_command_that_is_not_run_is_well_formed(command: Command) -> None:
    subprocess.run(["bash", "-n", "-c", command.line], check=True)
    assert not unknown_words(command.line)


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_commands_in_sentences_exist(page: Page) -> None:
    commands = [span for span in page.code_spans if re.match(r"(tilescope(-gui)?|\./dev|python3|tests/\S+) ", span)]
    # The help leaves out what only Tilescope and its build call.
    hidden = {"tilescope worker", "tilescope far-worker", "tilescope command-table"}
    assert not [command for command in commands if command not in hidden and unknown_words(command)]


def test_every_option_is_described() -> None:
    described = {word for page in PAGES for span in page.code_spans for word in span.split()}
    options = [option.names for command in command_table().walk() for option in command.options]
    options += [
        [name] for name in re.findall(r"(?m)^  (--[\w-]+)", output_of(PROGRAM.with_name("tilescope-gui"), "--help"))
    ]
    assert not [names for names in options if described.isdisjoint(names)]


def test_the_environment_variables_are_those_that_are_read() -> None:
    search = ("grep", "-rIohE", '"TILESCOPE_[A-Z_]+"', "app", "compiler", "core", "profiler", "resources/python")
    # Those of `capture` only pass its options to the program that it watches.
    read = {name.strip('"') for name in output_of(*search).split() if "_CAPTURE_" not in name}
    assert set(re.findall(r"TILESCOPE_\w+", (ROOT / "docs/command-line.md").read_text())) == read


@pytest.mark.parametrize(
    ("line", "unknown"),
    [
        ("tilescope run k.toml --runner 'ssh -p 2 host' --devices all", ["--devices"]),
        ("tilescope compile k.toml --sanitize", ["--sanitize"]),
        ("./dev run validate k.toml", ["validate"]),
        ("tilescope toolchains fetch", ["fetch"]),
        ("tilescope capture --tensors -- python train.py --steps 2", []),
        ("tilescope-gui k.toml --picture k.png", ["--picture"]),
        ("./dev check", ["check"]),
        ("A=1 python3 tests/gpu/cases.py --loud", ["--loud"]),
        ("build/tests/bin/no_test", ["build/tests/bin/no_test"]),
    ],
)
def test_a_wrong_command_is_noticed(line: str, unknown: list[str]) -> None:
    assert unknown_words(line) == unknown


def test_other_output_is_noticed() -> None:
    assert shows(["26  registers", "...", "pass"], "32 registers\nno spills\npass\n")
    assert not shows(["26 registers", "...", "pass"], "32 registers\nfail\n")
