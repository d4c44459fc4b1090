"""A machine with one Python and nothing else, and stand-ins for the packages and tools that a test puts on it."""

import os
import sys
from pathlib import Path

from build_folder import SANITIZER_OPTIONS

PYTHON = Path(sys.executable).resolve()
LIBRARY = f"python3.{sys.version_info.minor}"


def strip(tilescope):
    """Hides the real machine's toolkits, environments and pip settings, and returns an empty home with a blank."""
    home = tilescope.folder / "my home"
    (home / "bin").mkdir(parents=True)
    (home / "bin/python3").symlink_to(PYTHON)
    tilescope.environment = {
        "HOME": str(home),
        "PATH": str(home / "bin"),
        "TILESCOPE_HOME": str(home / "tilescope"),
        "TILESCOPE_CUDA_PATH": str(home / "cuda"),
        "TILESCOPE_TOOLCHAIN_PATH": "",
        "TILESCOPE_CUDA_DRIVER": os.devnull,
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        **SANITIZER_OPTIONS,
    }
    return home


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    return folder


def tool(version):
    """A ptxas or the like, which leaves a trace beside itself if it is run."""
    return f'#!/bin/sh\n: > "$0.ran"\necho "Cuda compilation tools, release 1.0, V{version}"\n'


def metadata(name, version, *lines):
    text = "\n".join(["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *lines, ""])
    return {f"{name.replace('-', '_')}-{version}.dist-info/METADATA": text}


def triton_files(ptxas="12.4.99", code=""):
    return {"triton/__init__.py": code, "triton/_C/libtriton.so": "", "triton/backends/nvidia/bin/ptxas": tool(ptxas)}


def environment(folder, files):
    """A virtual environment with these files in its site-packages."""
    write_files(folder / "lib" / LIBRARY / "site-packages", files)
    write_files(folder, {"pyvenv.cfg": f"home = {PYTHON.parent}\ninclude-system-site-packages = false\n"})
    (folder / "bin").mkdir()
    (folder / "bin/python").symlink_to(PYTHON)
    return folder


def triton_environment(folder, version, ptxas="12.4.99", name="triton"):
    return environment(folder, triton_files(ptxas) | metadata(name, version))


def listed(tilescope, *words):
    """The entries by id, without the one that is always there."""
    entries = tilescope.report("toolchains", *map(str, words))["toolchains"]
    by_id = {entry["id"]: entry for entry in entries}
    assert len(by_id) == len(entries)
    by_id.pop("embedded", None)
    return by_id
