"""Installs Tilescope in each of its ways on a fresh Debian 12 with no CUDA toolkit, and uses it as an ordinary user.

It needs root, debootstrap, Xvfb, xdotool and the network. `archive` and `deb` take what `./dev package` wrote, and
`clone` builds the last commit. The X server is the host's, so that its libraries cannot hide a missing dependency.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from debian_root import HOME, RELEASE, Root, host_sources

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests/app/gui"), str(ROOT / "tests/cli")]
from desktop import Desktop, wait_for  # noqa: E402
from on_terminal import on_terminal  # noqa: E402

DOWNLOADS = f"{HOME}/.local/share/tilescope/toolchains"
PASSED = re.compile(r"\bpass\b", re.IGNORECASE)


def newest_package(pattern: str, root: Root) -> str:
    packages = list((ROOT / "build/dist").glob(pattern))
    assert packages, f"there is no build/dist/{pattern}; run ./dev package"
    package = max(packages, key=os.path.getmtime)
    shutil.copy(package, root.path("/tmp"))
    return f"/tmp/{package.name}"


@contextmanager
def window(root: Root, script: str) -> Iterator[Desktop]:
    print(f"  user$ {script}  # on a display", flush=True)
    with Desktop(root.folder) as desktop:
        program = subprocess.Popen(root.command(script, DISPLAY=desktop.environment["DISPLAY"]))
        desktop.programs.append(program)
        search = ["search", "--onlyvisible", "--name", "softmax.*Tilescope"]
        wait_for(lambda: program.poll() is not None or desktop.xdotool(*search), "the window")
        assert program.poll() is None, f"exit status {program.returncode}"
        desktop.xdotool("windowfocus", desktop.xdotool(*search).split()[0])
        yield desktop


def example_in(prefix: str) -> str:
    return f"{prefix}/share/tilescope/examples/softmax.toml"


def accept_offer_in_terminal(root: Root, prefix: str) -> None:
    script = f"{prefix}/bin/tilescope compile {example_in(prefix)}"
    assert "toolchains install ptxas@13.0" in root.run(script, status=3)
    print(f"  user$ {script}  # on a terminal, answering y", flush=True)
    status, shown = on_terminal(root.command(script), "y\n")
    assert status == 0 and "Download ptxas@13.0" in shown and "registers" in shown, shown


def accept_offer_in_window(root: Root, prefix: str) -> None:
    downloads = root.path(DOWNLOADS)
    with window(root, f"{prefix}/bin/tilescope {example_in(prefix)}") as desktop:
        # The button is there once the first compile has failed. Until then, the editor takes the key.
        def press_install() -> str:
            desktop.xdotool("key", "alt+i", "ctrl+z")
            time.sleep(2)
            return desktop.xdotool("search", "--onlyvisible", "--name", "^Toolchains$")

        wait_for(press_install, "the offer")
        wait_for(lambda: list(downloads.glob("ptxas-13.0.*")), "the download", seconds=900)


def use(root: Root, prefix: str) -> None:
    program, example = f"{prefix}/bin/tilescope", example_in(prefix)
    assert "MUFU.EX2" in root.run(f"{program} compile {example} --emit sass")
    verdict = root.run(f"{program} run {example} --json")
    assert re.search(r'"verdict": *"pass"', verdict) and re.search(r'"kind": *"python"', verdict), verdict
    with window(root, program) as desktop:
        script = f"{program}-gui {example} --run --screenshot window.png"
        assert PASSED.search(root.run(script, DISPLAY=desktop.environment["DISPLAY"]))


def try_archive(root: Root, _: argparse.Namespace) -> None:
    root.install("xz-utils", "python3-numpy", "python3-pip-whl")
    root.run(f"mkdir tilescope && tar -C tilescope --strip-components=1 -xf {newest_package('*.tar.xz', root)}")
    accept_offer_in_terminal(root, f"{HOME}/tilescope")
    use(root, f"{HOME}/tilescope")


def try_deb(root: Root, _: argparse.Namespace) -> None:
    root.install(newest_package("*.deb", root))
    assert root.run("dpkg --verify tilescope", user="root") == ""
    accept_offer_in_window(root, "/usr")
    use(root, "/usr")
    root.run("tilescope capture -- python3 -c pass; dpkg --purge tilescope", user="root")
    assert not list(root.path("/usr").rglob("*tilescope*"))


def lend_ccache(root: Root, cache: Path) -> None:
    root.lent_folder = str(cache.resolve())
    root.variables |= {"CCACHE_DIR": "/srv", "CCACHE_READONLY": "1", "CCACHE_TEMPDIR": "/tmp/ccache"}
    # Every object depends on glibc's headers, so the host's version is preferred where the mirror still has it.
    version = subprocess.check_output(["dpkg-query", "--show", "--showformat=${Version}", "libc6-dev"], text=True)
    root.path("/etc/apt/preferences.d/glibc").write_text(
        f"Package: src:glibc\nPin: version {version}\nPin-Priority: 990\n"
    )


def try_clone(root: Root, options: argparse.Namespace) -> None:
    root.install("git", "sudo")
    root.path("/etc/sudoers.d/user").write_text(
        'Defaults env_keep += "http_proxy https_proxy no_proxy"\nuser ALL=(ALL) NOPASSWD: ALL\n'
    )
    subprocess.run(["git", "clone", "-q", "--bare", "--no-local", ROOT, root.path("/opt/tilescope.git")], check=True)
    # At this checkout's own path, ccache finds its objects again.
    place = ROOT if options.ccache else Path(HOME, "tilescope")
    clone = shlex.quote(str(place))
    if options.ccache:
        lend_ccache(root, options.ccache)
    root.run(f"install -d -o user {clone} && chown -R user /opt/tilescope.git", user="root")
    root.run(f"git clone -q file:///opt/tilescope.git {clone}")

    root.run(f"cd {clone} && set -o pipefail && ./dev run | tee ~/example.txt", is_shown=True)
    shown = root.path(f"{HOME}/example.txt").read_text()
    assert "registers" in shown and PASSED.search(shown), shown
    with window(root, f"cd {clone} && ./dev run"):
        pass
    root.run(f"cd {clone} && cmake --install build --prefix ~/.local")
    root.run(f"cd {clone} && ./dev test {shlex.quote(options.tests)}", is_shown=True)

    shutil.rmtree(root.path(place))
    root.install("python3-numpy")
    accept_offer_in_terminal(root, f"{HOME}/.local")
    use(root, f"{HOME}/.local")


WAYS = {"archive": try_archive, "deb": try_deb, "clone": try_clone}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ways", nargs="*", metavar="|".join(WAYS), help="by default, all")
    parser.add_argument("--source", action="append", metavar="LINE", help="of sources.list; by default the host's")
    parser.add_argument("--ccache", type=Path, metavar="FOLDER", help="a cache that the clone's build may read")
    parser.add_argument("--tests", default="", metavar="PATTERN", help="what the clone's `./dev test` is given")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="make the systems in this folder, and leave them")
    options = parser.parse_args()
    sources = options.source or host_sources()
    if not set(options.ways) <= set(WAYS):
        parser.error(f"the ways are {', '.join(WAYS)}")
    if os.geteuid() != 0 or not all(map(shutil.which, ["debootstrap", "Xvfb", "xdotool"])):
        parser.error("run this as root, after `apt-get install debootstrap xvfb xdotool`")
    if not any(RELEASE in line.split() for line in sources):
        parser.error(f"apt knows no mirror of {RELEASE}; run `apt-get update`, or give --source")

    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            parser.error(f"{folder} is not empty")
        print(f"debootstrap {RELEASE}", flush=True)
        base = Root(folder / "base")
        base.bootstrap(sources)
        for way in options.ways or WAYS:
            print(way, flush=True)
            WAYS[way](base.copy_to(folder / way), options)
            print(f"{way}: works", flush=True)


if __name__ == "__main__":
    main()
