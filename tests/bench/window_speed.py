"""How soon the window can be used, how long it is ever blocked, and how its memory grows. Prints a Markdown table."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/app/gui"))
from desktop import Desktop, wait_for  # noqa: E402

PROGRAM = ROOT / "build/bin/tilescope"
PARTS = ["start", "typing", "report", "ptx", "memory"]
STARTS = 7


def seconds_until_a_key_is_taken(desktop, arguments):
    begun = time.monotonic()
    program = desktop.open(PROGRAM, *arguments)
    desktop.xdotool("key", "--delay", "0", "space")
    wait_for(desktop.has_unsaved_edits, "the key")
    seconds = time.monotonic() - begun
    program.kill()
    program.wait()
    time.sleep(0.3)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    print("| What | Figure |\n| --- | --- |", flush=True)
    for part in parts:
        with tempfile.TemporaryDirectory() as folder, Desktop(Path(folder, "home")) as desktop:
            if part != "start":
                command = [ROOT / "build/tests/bin/window_bench", PROGRAM, part]
                subprocess.run(command, env=desktop.environment, check=True)
                continue
            for what, arguments in [
                ("a launch file", [ROOT / "resources/examples/bench/matmul.toml"]),
                ("no file", []),
            ]:
                times = []
                for _ in range(STARTS):
                    shutil.rmtree(desktop.home, ignore_errors=True)
                    times.append(seconds_until_a_key_is_taken(desktop, arguments))
                figure = f"{statistics.median(times):.2f} s; the slowest of {STARTS} took {max(times):.2f} s"
                print(f"| from starting with {what} until a key is taken | {figure} |", flush=True)


if __name__ == "__main__":
    main()
