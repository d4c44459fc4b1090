"""What the processes of one capture share: its settings, and a file of lines with tabs between their fields.

python                          a Python has started
claim   KEY VARIANT BYTES       a process will save this launch, and its tensors will take at most so much
saved   FILE
note    FILE TEXT               what that file lacks
failed  KERNEL TEXT             a launch was not saved
"""

from __future__ import annotations

import os

# Read at once, as the program may change its environment.
PREFIX = "TILESCOPE_CAPTURE_"
SETTINGS = {name[len(PREFIX) :]: value for name, value in os.environ.items() if name.startswith(PREFIX)}


def tell(*fields: object) -> None:
    line = "\t".join(" ".join(str(field).splitlines()).replace("\t", " ") for field in fields) + "\n"
    try:
        descriptor = os.open(SETTINGS["JOURNAL"], os.O_WRONLY | os.O_APPEND)
        try:
            os.write(descriptor, line.encode(errors="replace"))
        finally:
            os.close(descriptor)
    except OSError:
        return  # This process has outlived the capture.
