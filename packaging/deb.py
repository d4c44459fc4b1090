"""Packs a build into tilescope_VERSION_ARCHITECTURE.deb, for the release of Debian that it was built on."""

import hashlib
import math
from pathlib import Path

import staging
from staging import run

# What no ELF header tells: Python for references, pip for NVIDIA's tools, and a font for the editor.
ALSO_NEEDED = ["python3", "python3-numpy", "python3-pip-whl", "ca-certificates", "fonts-dejavu-core"]

CONTROL = """\
Package: tilescope
Version: {version}
Architecture: {architecture}
Maintainer: Tilescope maintainers <tilescope@localhost>
Installed-Size: {kibibytes}
Depends: {depends}
Suggests: openssh-client, qt6-wayland
Section: devel
Priority: optional
Description: explorer for GPU tile kernels
 Shows the IR, PTX and SASS of Triton, cuTile and CUDA C++ kernels as they are
 typed, compares builds, and validates, times and profiles launches, in a window
 or on the command line.
 .
 NVIDIA's tools are not included. They are taken from a CUDA toolkit, or offered
 for download on first use.
"""

COPYRIGHT = """\
Tilescope is under the GNU General Public License, version 3 or later; see
/usr/share/common-licenses/GPL-3. Code of these packages is built into it.
"""

# Run by root, Python leaves bytecode that dpkg knows nothing of.
PRERM = """\
#!/bin/sh
set -e
find /usr/share/tilescope -name __pycache__ -prune -exec rm -r {} + 2>/dev/null || true
"""


def library_dependencies(programs: list[Path], scratch: Path) -> str:
    # dpkg-shlibdeps insists on a source package round it.
    (staging.empty_folder(scratch / "debian") / "control").touch()
    return run("dpkg-shlibdeps", "-O", *programs, cwd=scratch).strip().removeprefix("shlibs:Depends=")


def follow_debian_layout(share: Path) -> None:
    (share / "zsh" / "site-functions").rename(share / "zsh" / "vendor-completions")
    run("gzip", "-9n", *(share / "man" / "man1").iterdir())
    notices = [f"\n==== {package} ====\n\n{staging.notice_of(package)}" for package in staging.BUILT_IN]
    (share / "doc" / "tilescope" / "copyright").write_text(COPYRIGHT + "".join(notices), encoding="utf-8")


def pack(build: Path) -> Path:
    level = staging.xz_level()
    version, architecture = staging.version_of(build), run("dpkg", "--print-architecture").strip()
    folder = staging.empty_folder(build / "package" / "deb")
    tree = folder / "tree"
    staging.install(build, tree / "usr")
    follow_debian_layout(tree / "usr" / "share")
    staging.refuse_nvidia_files(tree)

    files = sorted(path for path in tree.rglob("*") if path.is_file())
    control = staging.empty_folder(tree / "DEBIAN")
    libraries = library_dependencies([tree / "usr" / "bin" / name for name in staging.PROGRAMS], folder)
    (control / "control").write_text(
        CONTROL.format(
            version=version,
            architecture=architecture,
            kibibytes=sum(math.ceil(file.stat().st_size / 1024) for file in files),
            depends=", ".join([libraries, *ALSO_NEEDED]),
        )
    )
    sums = [f"{hashlib.md5(file.read_bytes()).hexdigest()}  {file.relative_to(tree)}\n" for file in files]
    (control / "md5sums").write_text("".join(sums))
    (control / "prerm").write_text(PRERM)
    (control / "prerm").chmod(0o755)

    package = folder / f"tilescope_{version}_{architecture}.deb"
    run("dpkg-deb", "--root-owner-group", "-Zxz", f"-z{level}", "--build", tree, package)
    return staging.publish(package, build)
