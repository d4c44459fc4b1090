"""usage: package.py BUILD [KIND...]. Writes the packages into BUILD/dist, and prints their paths."""

import os
import sys
from pathlib import Path

import archive
import deb
from staging import PackagingError

PACKERS = {"archive": archive.pack, "deb": deb.pack}


def main(build: Path, kinds: list[str]) -> int:
    if unknown := [kind for kind in kinds if kind not in PACKERS]:
        print(f"dev: there is no package '{unknown[0]}'; name {' or '.join(PACKERS)}", file=sys.stderr)
        return 2
    os.umask(0o022)  # Other users must be able to read what is installed.
    for kind in kinds or PACKERS:
        print(f"dev: packing the {kind}", file=sys.stderr)
        package = PACKERS[kind](build)
        print(f"dev: packed {package.stat().st_size / 2**20:.1f} MiB", file=sys.stderr)
        print(package, flush=True)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
    except PackagingError as error:
        sys.exit(f"dev: {error}")
