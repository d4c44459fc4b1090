"""Checks the given files for what only the whole tree shows. Run from its top, with all C++ and Python files."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from layers import INCLUDE, PROJECT

MOST_LINES = 700
TESTS = ("tests/", "resources/examples/slow/")  # The advice is tested on the comments in those examples.

# What stands before a diagnostic's code where one is made, by folder. A code that is computed is not seen.
MAKERS = {
    "": r"\b(?:InputError|MachineError|finding)\(|Severity::\w+,|\.code =|return \{(?=\"\w+-)",
    "compiler/": r"\b(?:fail|warn)\(|\b(?:diagnostic_at|stop|fail|warn)\([^,\"]+,",
    "profiler/advice/": r"\badvice\{|\{\{",
}

# The codes that no test brings about, with what it would take.
UNTRIED = {
    "headers": "an NVRTC with no headers beside it, and a toolkit that has them",
    "mixed-toolchains": "two runners with different releases of one toolchain",
    "no-driver": "a fake driver that lacks graphs, clusters or tensor maps",
    "noisy": "a fake driver whose times scatter",
}


def unused_headers(files: dict[str, str]) -> Iterator[str]:
    """Its own source file does not count as a header's user, nor do tests for a header of the product."""
    used = set()
    for path, text in files.items():
        for header in INCLUDE.findall(text):
            is_own = header.removesuffix(".h") == path.removesuffix(".cpp")
            if not is_own and (header.startswith("tests/") or not path.startswith("tests/")):
                used.add(header)
    for path in files:
        if path.startswith(PROJECT) and path.endswith(".h") and path not in used:
            yield f"{path}: nothing uses this header"


def long_files(files: dict[str, str]) -> Iterator[str]:
    for path, text in files.items():
        if path.endswith((".cpp", ".h")) and text.count("\n") > MOST_LINES:
            yield f"{path}: it has over {MOST_LINES} lines; split it by its jobs"


def codes_made(files: dict[str, str]) -> dict[str, str]:
    """Each diagnostic's code, with a file that makes it."""
    made = {}
    for path, text in files.items():
        if path.startswith((*TESTS, ".ci/")):
            continue
        before = "|".join(pattern for folder, pattern in MAKERS.items() if path.startswith(folder))
        made.update(dict.fromkeys(re.findall(rf'(?:{before})\s*"([a-z]+(?:-[a-z]+)*)"', text), path))
    return made


def untested_codes(files: dict[str, str]) -> Iterator[str]:
    """A code of one word counts only in quotes or brackets, since prose has such words too."""
    tests = "\n".join(text for path, text in files.items() if path.startswith(TESTS))
    named = set(re.findall(r"[a-z]+(?:-[a-z]+)+", tests)) | set(re.findall(r"""["'\[]([a-z]+)(?=["'\]]| \d)""", tests))
    for code, path in codes_made(files).items():
        if code not in named and code not in UNTRIED:
            yield f"{path}: no test names the diagnostic `{code}`; add one that brings it about"
        elif code in named and code in UNTRIED:
            yield f"{path}: a test names `{code}`; take it out of UNTRIED in .ci/tree.py"


def main() -> int:
    files = {path: Path(path).read_text(errors="replace") for path in sys.argv[1:]}
    found = [*unused_headers(files), *long_files(files), *untested_codes(files)]
    for message in found:
        print(message)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
