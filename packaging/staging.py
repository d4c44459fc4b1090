"""What the archive and the .deb share: the installed files of a build, and the checks that they must pass."""

import os
import re
import shutil
import subprocess
from pathlib import Path

PROGRAMS = ["tilescope", "tilescope-gui"]
DEFAULT_XZ_LEVEL = "6"
# Debian packages whose code is in the programs without being one of their shared libraries.
BUILT_IN = ["llvm-22-dev", "libcli11-dev", "libtomlplusplus-dev", "nlohmann-json3-dev", "libeigen3-dev"]
GLIBC = re.compile(r"(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|util|anl))\.so")
NVIDIA = re.compile(r"lib(cuda|cupti|nv).*|libdevice.*\.bc|ptxas|nvdisasm|tileiras|compute-sanitizer|cu(da|pti).*\.h")


class PackagingError(Exception):
    pass


def run(*command: str | Path, cwd: Path | None = None) -> str:
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise PackagingError(f"{' '.join(map(str, command))} failed: {result.stderr.strip()}")
    return result.stdout


def libraries_of(binary: Path) -> dict[str, Path]:
    """All that a binary loads, directly or not, by the names that it asks for. Leaves out glibc."""
    found = dict(re.findall(r"^\s*(\S+) => (/.*?|not found)(?: \(0x\w+\))?$", run("ldd", binary), re.MULTILINE))
    for name, path in found.items():
        if path == "not found":
            raise PackagingError(f"{binary} needs {name}, which is not installed")
        if NVIDIA.fullmatch(name):
            raise PackagingError(f"{binary} links {name}; NVIDIA's libraries must be opened at run time")
    return {name: Path(path) for name, path in found.items() if not GLIBC.match(name)}


def version_of(build: Path) -> str:
    return str(re.findall(r"CMAKE_PROJECT_VERSION:STATIC=(.*)", (build / "CMakeCache.txt").read_text())[0])


def xz_level() -> str:
    level = os.environ.get("TILESCOPE_XZ_LEVEL") or DEFAULT_XZ_LEVEL
    if not re.fullmatch(r"\d", level):
        raise PackagingError(f"TILESCOPE_XZ_LEVEL must be from 0 to 9, not {level}")
    return level


def empty_folder(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def install(build: Path, prefix: Path) -> None:
    # Naming the one component spares install_manifest.txt, which lists the user's own installation.
    options = ["--prefix", str(prefix), "--strip", "--component", "Unspecified"]
    run("cmake", "-E", "env", "--unset=DESTDIR", "cmake", "--install", build, *options)
    loaded = {name: libraries_of(prefix / "bin" / name) for name in PROGRAMS}
    if any(name.startswith("libQt") for name in loaded["tilescope"]):
        raise PackagingError("tilescope links Qt; only tilescope-gui may")


def refuse_nvidia_files(folder: Path) -> None:
    if found := [str(path) for path in folder.rglob("*") if NVIDIA.fullmatch(path.name)]:
        raise PackagingError(f"nothing of NVIDIA's may be in a package: {', '.join(found)}")


def notice_of(package: str) -> str:
    notice = Path("/usr/share/doc", package, "copyright")
    if not notice.exists():
        raise PackagingError(f"{notice} is missing; get it with `apt-get install --reinstall {package}`")
    return notice.read_text(encoding="utf-8")


def publish(package: Path, build: Path) -> Path:
    """Moves a finished package into dist, so that half of one is never there."""
    (build / "dist").mkdir(exist_ok=True)
    return package.replace(build / "dist" / package.name)
