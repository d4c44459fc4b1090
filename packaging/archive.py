"""Packs the programs of the build whose folder is given into dist/tilescope-VERSION-linux-MACHINE.tar.xz.

The archive holds every library that the programs load but glibc, so it runs wherever glibc is as new as the builder's.
TILESCOPE_XZ_LEVEL (0 to 9) trades its size for the time that packing takes.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SIZE_LIMIT_MIB = 50
DEFAULT_XZ_LEVEL = "6"
PROGRAMS = ["tilescope", "tilescope-gui"]
PLUGINS = [
    "platforms/libqoffscreen.so",
    "platforms/libqxcb.so",
    "platforminputcontexts/libcomposeplatforminputcontextplugin.so",
]
FONT_FOLDER = Path("/usr/share/fonts/truetype/dejavu")
FONTS = ["DejaVuSans.ttf", "DejaVuSans-Bold.ttf", "DejaVuSansMono.ttf", "DejaVuSansMono-Bold.ttf"]
# Debian packages whose code or data is in the archive without being one of its shared libraries.
BUILT_IN = ["llvm-22-dev", "libcli11-dev", "libtomlplusplus-dev", "nlohmann-json3-dev", "libeigen3-dev"]
GLIBC = re.compile(r"(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|util|anl))\.so")
NVIDIA = re.compile(r"lib(cuda|cupti|nv)")


class PackagingError(Exception):
    pass


def run(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise PackagingError(f"{' '.join(map(str, command))} failed: {result.stderr.strip()}")
    return result.stdout


def libraries_of(binary: Path) -> dict[str, Path]:
    """All that a binary loads, directly or not, by the names that it asks for. Leaves out glibc."""
    found = dict(re.findall(r"^\s*(\S+) => (/.*?|not found)(?: \(0x\w+\))?$", run("ldd", binary), re.MULTILINE))
    for name, path in found.items():
        if path == "not found":
            raise PackagingError(f"{binary} needs {name}, which is not installed")
        if NVIDIA.match(name):
            raise PackagingError(f"{binary} links {name}; NVIDIA's libraries must be opened at run time")
    return {name: Path(path) for name, path in found.items() if not GLIBC.match(name)}


def install_binary(source: Path, target: Path, prefix: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    run("strip", "--strip-unneeded", "-o", target, source)
    run("patchelf", "--set-rpath", f"$ORIGIN/{os.path.relpath(prefix / 'lib', target.parent)}", target)


def owner_of(path: Path) -> str:
    """The Debian package of a file, which dpkg may know under /lib rather than /usr/lib."""
    return run("dpkg-query", "--search", f"*{str(path.resolve()).removeprefix('/usr')}").split(":")[0]


def install_licences(files: list[Path], folder: Path) -> None:
    folder.mkdir(parents=True)
    shutil.copy(ROOT / "LICENSE", folder)
    # Debian's notices refer to these texts instead of repeating them.
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    packages = sorted({*BUILT_IN, *map(owner_of, files)})
    for package in packages:
        notice = Path("/usr/share/doc", package, "copyright")
        if not notice.exists():
            raise PackagingError(f"{notice} is missing; get it with `apt-get install --reinstall {package}`")
        shutil.copy(notice, folder / f"{package}.txt")
    sources = run("dpkg-query", "--show", "--showformat=${Package}: ${source:Package} ${source:Version}\n", *packages)
    (folder / "SOURCES.txt").write_text(f"Built with these Debian packages, from these source packages:\n\n{sources}")


def assemble(build: Path, prefix: Path) -> None:
    programs = [build / "bin" / name for name in PROGRAMS]
    if any(name.startswith("libQt") for name in libraries_of(programs[0])):
        raise PackagingError("tilescope links Qt; only tilescope-gui may")
    plugin_folder = libraries_of(programs[1])["libQt6Core.so.6"].resolve().parent / "qt6" / "plugins"

    binaries = {prefix / "bin" / program.name: program for program in programs}
    binaries |= {prefix / "lib" / "plugins" / name: plugin_folder / name for name in PLUGINS}
    for source in list(binaries.values()):
        binaries |= {prefix / "lib" / name: path for name, path in libraries_of(source).items()}
    for target, source in binaries.items():
        install_binary(source, target, prefix)
    (prefix / "bin" / "qt.conf").write_text("[Paths]\nPrefix = ..\nPlugins = lib/plugins\n")

    share = prefix / "share" / "tilescope"
    shutil.copytree(ROOT / "resources", share, ignore=shutil.ignore_patterns("__pycache__"))
    (share / "fonts").mkdir(exist_ok=True)
    for font in FONTS:
        shutil.copy(FONT_FOLDER / font, share / "fonts")
    borrowed = [source for source in binaries.values() if source not in programs]
    install_licences([*borrowed, FONT_FOLDER / FONTS[0]], prefix / "share" / "licenses")


def pack(build: Path) -> Path:
    level = os.environ.get("TILESCOPE_XZ_LEVEL") or DEFAULT_XZ_LEVEL
    if not re.fullmatch(r"\d", level):
        raise PackagingError(f"TILESCOPE_XZ_LEVEL must be from 0 to 9, not {level}")
    version = re.findall(r"CMAKE_PROJECT_VERSION:STATIC=(.*)", (build / "CMakeCache.txt").read_text())[0]
    name = f"tilescope-{version}-linux-{platform.machine()}"
    staging, archive = build / "package", build / "dist" / f"{name}.tar.xz"
    shutil.rmtree(staging, ignore_errors=True)
    assemble(build, staging / name)

    print(f"dev: compressing with xz -{level}", file=sys.stderr)
    options = ["--sort=name", "--owner=0", "--group=0", "--numeric-owner", f"--use-compress-program=xz -T0 -{level}"]
    run("tar", *options, "-C", staging, "-cf", staging / archive.name, name)
    archive.parent.mkdir(exist_ok=True)
    (staging / archive.name).replace(archive)
    size = archive.stat().st_size / 2**20
    print(f"dev: packed {size:.1f} MiB", file=sys.stderr)
    if size >= SIZE_LIMIT_MIB and level >= DEFAULT_XZ_LEVEL:
        raise PackagingError(f"{archive} is over the limit of {SIZE_LIMIT_MIB} MiB")
    return archive


if __name__ == "__main__":
    try:
        print(pack(Path(sys.argv[1]).resolve()))
    except PackagingError as error:
        sys.exit(f"dev: {error}")
