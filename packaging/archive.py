"""Packs a build into tilescope-VERSION-linux-MACHINE.tar.xz.

The archive holds every library that the programs load but glibc, so it runs wherever glibc is as new as the builder's.
"""

import os
import platform
import shutil
from pathlib import Path

import staging
from staging import PackagingError, libraries_of, run

SIZE_LIMIT_MIB = 50
PLUGINS = [
    "platforms/libqoffscreen.so",
    "platforms/libqxcb.so",
    "platforminputcontexts/libcomposeplatforminputcontextplugin.so",
]
FONT_FOLDER = Path("/usr/share/fonts/truetype/dejavu")
FONTS = ["DejaVuSans.ttf", "DejaVuSans-Bold.ttf", "DejaVuSansMono.ttf", "DejaVuSansMono-Bold.ttf"]


def make_relocatable(binary: Path, prefix: Path) -> None:
    run("patchelf", "--set-rpath", f"$ORIGIN/{os.path.relpath(prefix / 'lib', binary.parent)}", binary)


def owner_of(path: Path) -> str:
    """The Debian package of a file, which dpkg may know under /lib rather than /usr/lib."""
    return run("dpkg-query", "--search", f"*{str(path.resolve()).removeprefix('/usr')}").split(":")[0]


def install_licences(files: list[Path], folder: Path) -> None:
    folder.mkdir(parents=True)
    shutil.copy(folder.parent / "doc/tilescope/LICENSE", folder)
    # Debian's notices refer to these texts instead of repeating them.
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    packages = sorted({*staging.BUILT_IN, *map(owner_of, files)})
    for package in packages:
        (folder / f"{package}.txt").write_text(staging.notice_of(package), encoding="utf-8")
    sources = run("dpkg-query", "--show", "--showformat=${Package}: ${source:Package} ${source:Version}\n", *packages)
    (folder / "SOURCES.txt").write_text(f"Built with these Debian packages, from these source packages:\n\n{sources}")


def bundle_libraries(prefix: Path) -> list[Path]:
    """Returns the files that were copied from the system."""
    programs = [prefix / "bin" / name for name in staging.PROGRAMS]
    plugin_folder = libraries_of(programs[1])["libQt6Core.so.6"].resolve().parent / "qt6" / "plugins"
    borrowed = {prefix / "lib" / "plugins" / name: plugin_folder / name for name in PLUGINS}
    for source in [*programs, *borrowed.values()]:
        borrowed |= {prefix / "lib" / name: path for name, path in libraries_of(source).items()}
    for target, source in borrowed.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        run("strip", "--strip-unneeded", "-o", target, source)
    for binary in [*programs, *borrowed]:
        make_relocatable(binary, prefix)
    (prefix / "bin" / "qt.conf").write_text("[Paths]\nPrefix = ..\nPlugins = lib/plugins\n")
    return list(borrowed.values())


def assemble(build: Path, prefix: Path) -> None:
    staging.install(build, prefix)
    borrowed = bundle_libraries(prefix)
    fonts = staging.empty_folder(prefix / "share" / "tilescope" / "fonts")
    for font in FONTS:
        shutil.copy(FONT_FOLDER / font, fonts)
    install_licences([*borrowed, FONT_FOLDER / FONTS[0]], prefix / "share" / "licenses")
    staging.refuse_nvidia_files(prefix)


def pack(build: Path) -> Path:
    level = staging.xz_level()
    name = f"tilescope-{staging.version_of(build)}-linux-{platform.machine()}"
    folder = staging.empty_folder(build / "package" / "archive")
    assemble(build, folder / name)

    archive = folder / f"{name}.tar.xz"
    options = ["--sort=name", "--owner=0", "--group=0", "--numeric-owner", f"--use-compress-program=xz -T0 -{level}"]
    run("tar", *options, "-C", folder, "-cf", archive, name)
    if archive.stat().st_size >= SIZE_LIMIT_MIB * 2**20 and level >= staging.DEFAULT_XZ_LEVEL:
        raise PackagingError(f"{archive} is over the limit of {SIZE_LIMIT_MIB} MiB")
    return staging.publish(archive, build)
