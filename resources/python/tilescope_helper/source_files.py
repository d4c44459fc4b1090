"""Reading Python files, and telling whose they are."""

from __future__ import annotations

import ast
import io
import linecache
import os
import sys
import sysconfig
import tokenize

from tilescope_helper.failures import InputError, Position

STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
OWN_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep


def is_installed(path: str) -> bool:
    return "/site-packages/" in path or "/dist-packages/" in path


def decode_source(data: bytes) -> str:
    """As the coding line says, and with the file's own line ends."""
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
    except SyntaxError:
        encoding = "utf-8-sig"
    return data.decode(encoding, errors="replace")


def parse(text: str, path: str) -> ast.Module:
    try:
        return ast.parse(text, path)
    except SyntaxError as error:
        message = f"{error.msg}, says Python {sys.version_info[0]}.{sys.version_info[1]}"
        raise InputError("syntax", message, Position(path, error.lineno or 0, error.offset or 0)) from None


def position_of(path: str, line: int, byte_offset: int) -> Position:
    before = linecache.getline(path, line).encode()[:byte_offset]
    return Position(path, line, len(before.decode(errors="ignore")) + 1)
