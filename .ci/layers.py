"""Checks that the includes of the given C++ files respect the layering. Run from the top of the tree."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What each folder may include besides itself. The longest matching folder decides; tests may include anything.
ALLOWED = {
    "core/": [],
    "compiler/": ["core/", "llvm/"],
    "profiler/": ["core/"],
    "app/": ["core/", "compiler/", "profiler/"],
    "app/gui/": ["core/", "Qt"],
}
FORBIDDEN = {"app/": ["app/gui/"]}
PROJECT = ("app/", "compiler/", "core/", "profiler/", "tests/")
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def layer_of(header: str) -> str | None:
    """The name that the tables know a header by, or None for one that anybody may use."""
    if re.match(r"Q[A-Z]|Qt|Qsci/|q[a-z]+\.h$", header):
        return "Qt"
    if header.startswith(("llvm/", "llvm-c/")):
        return "llvm/"
    return header if header.startswith(PROJECT) else None


def violations(path: str, text: str) -> Iterator[str]:
    folder = max((folder for folder in ALLOWED if path.startswith(folder)), key=len, default=None)
    if folder is None:
        return
    allowed = (folder, *ALLOWED[folder])
    for number, line in enumerate(text.splitlines(), 1):
        if not (match := INCLUDE.match(line)):
            continue
        header, layer = match[1], layer_of(match[1])
        if ".." in header.split("/"):
            yield f"{path}:{number}: name {header} from the top of the tree"
        elif layer and (not layer.startswith(allowed) or layer.startswith(tuple(FORBIDDEN.get(folder, [])))):
            yield f"{path}:{number}: {folder} may not include {header}; see the table in .ci/layers.py"


def main() -> int:
    found = [message for path in sys.argv[1:] for message in violations(path, Path(path).read_text())]
    for message in found:
        print(message)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
