"""Runs a command as if a person sat at it."""

import contextlib
import os
import pty
import subprocess


def on_terminal(command: list[str], answers: str, **options) -> tuple[int, str]:
    """The exit status, and all that the terminal showed."""
    ours, theirs = pty.openpty()
    os.write(ours, answers.encode())
    shown = b""
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, **options) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):  # That is how a terminal says that its other end is closed.
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return process.returncode, shown.decode(errors="replace")
