"""Runs each fuzzer in turn, for so many seconds of processor time. See docs/sanitizers.md."""

import argparse
import hashlib
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import seeds


@dataclass
class Fuzzer:
    make_seeds: Callable[[], seeds.Seeds]
    parser_sources: tuple[str, ...]  # Their short strings are the dictionary.
    most_bytes: int = 2000
    program: str = ""  # If it is another fuzzer's.


FUZZERS = {
    "python": Fuzzer(seeds.python, ("compiler/python/*.cpp",), 1000),
    "tile": Fuzzer(seeds.tile, ("compiler/ir/*",)),
    "launch": Fuzzer(seeds.launch, ("compiler/frontend/launch_*.cpp", "compiler/python/builtins.cpp"), 1500),
    "tensor": Fuzzer(seeds.tensor, ("core/tensor_file.cpp",), 500),
    "report": Fuzzer(seeds.report, ("core/*_json.cpp", "core/*/*_json.cpp", "core/tuning/tuning.cpp"), 6000),
    "listing": Fuzzer(
        seeds.listing,
        (
            "compiler/toolchain/*_listing.cpp",
            "compiler/toolchain/files/ptx_module.cpp",
            "compiler/layout/read_*.cpp",
            "compiler/layout/triton_encoding.cpp",
            "core/diff/read_*.cpp",
            "core/diff/sass_*.cpp",
        ),
        8000,
    ),
    # Among the texts, cubins would get a hundredth of the time.
    "cubin": Fuzzer(
        seeds.cubin, ("compiler/toolchain/files/cubin.cpp", "compiler/toolchain/raw_code.cpp"), 16000, "listing"
    ),
    "protocol": Fuzzer(seeds.protocol, ("core/job_protocol.cpp", "app/jobs/remote/link_messages.cpp"), 1000),
}
# By the clock. An input that reaches the evaluator's limits takes a good part of it under the sanitizers.
HANG_SECONDS = 120


def prepare(fuzzer: Fuzzer, folder: Path) -> None:
    """Seeds are made only once: the corpus that grew from them serves the next run."""
    if (folder / "dictionary").exists():
        return
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for seed in fuzzer.make_seeds():
        data = seed.encode() if isinstance(seed, str) else seed
        if len(data) <= fuzzer.most_bytes:
            (folder / "corpus" / hashlib.sha1(data).hexdigest()).write_bytes(data)
    words = {word for word in seeds.strings_in(*fuzzer.parser_sources) if 1 < len(word) <= 32 and word.count(" ") < 2}
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in sorted(words))
    (folder / "dictionary").write_text("".join(f'"{word}"\n' for word in escaped))


def processor_seconds(process: subprocess.Popen[bytes]) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fuzz(program: Path, fuzzer: Fuzzer, folder: Path, seconds: float) -> tuple[bool, float]:
    """Whether it found nothing, and the time that it took. libFuzzer's own limit goes by the clock."""
    command = [program, "corpus", "-dict=dictionary", f"-max_len={fuzzer.most_bytes}", f"-timeout={HANG_SECONDS}"]
    command += ["-malloc_limit_mb=512", "-print_final_stats=1", "-reload=0"]
    # Short stacks for each allocation make it about twice as fast. The stack of a finding stays whole.
    options = {"ASAN_OPTIONS": "malloc_context_size=2:quarantine_size_mb=32", "UBSAN_OPTIONS": "print_stacktrace=1"}
    used = 0.0
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stderr=log, env=options | dict(os.environ))
        while process.poll() is None and (used := processor_seconds(process)) < seconds:
            time.sleep(0.5)
        process.send_signal(signal.SIGUSR1)
        return process.wait() == 0, used


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(FUZZERS)}; by default all")
    parser.add_argument("--seconds", type=float, default=600, help="for each (600)")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.names) - set(FUZZERS):
        parser.error(f"there is no fuzzer {min(unknown)}; choose from {', '.join(FUZZERS)}")
    status = 0
    for name in arguments.names or FUZZERS:
        folder = arguments.build.resolve() / "fuzz" / name
        prepare(FUZZERS[name], folder)
        program = arguments.build.resolve() / f"tests/bin/fuzz_{FUZZERS[name].program or name}"
        is_clean, used = fuzz(program, FUZZERS[name], folder, arguments.seconds)
        log = (folder / "log").read_text(errors="replace")
        runs, edges = (re.findall(pattern, log) or ["0"] for pattern in (r"executed_units: (\d+)", r" cov: (\d+)"))
        print(f"{name}: {used:.0f} s, {int(runs[-1]):,} inputs, {int(edges[-1]):,} edges", flush=True)
        if not is_clean:
            status = 1
            for input_name in re.findall(r"Test unit written to \./(\S+)", log):
                print(f"  to repeat what it found: {program} {folder / input_name}")
            print(f"  it failed; see {folder / 'log'}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
