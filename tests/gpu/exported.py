"""Exports launches, and checks on the first GPU that every form gives what `tilescope run` gave and validated.

The operator runs eagerly, under torch.compile(fullgraph=True) and in a replayed CUDA graph. The C launcher is built,
with CMake where there is one, and runs on a stream and in a graph. The reproducer must end well. Needs PyTorch and a C
compiler.
"""

import argparse
import importlib.util
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import c_caller
import numpy as np
from program import GALLERY, ROOT, NoReport, errors_of, find_gpu, tilescope

BENCH = ROOT / "resources/examples/bench"
ABI = ROOT / "tests/gpu/launches/abi"
SMALL = ("M=256", "N=512", "K=128")


class Case(NamedTuple):
    launch: Path
    toolchain: str = ""
    sets: tuple = ()
    other_size: tuple = ()  # More settings, for which the same export is called again.


BUNDLED = (
    Case(GALLERY / "triton/fp8_cast.toml"),
    Case(GALLERY / "cutile/fp8_matmul.toml"),
    Case(BENCH / "matmul.toml", "", SMALL, ("M=384", "K=320")),
    Case(BENCH / "matmul_descriptors.toml", "triton", SMALL, ("M=384",)),
    Case(ROOT / "tests/kernels/memory/host_descriptors.toml", "triton"),
    Case(ABI / "cluster.toml", "triton"),
    Case(ABI / "cuda_in_place.toml"),
    Case(ABI / "cuda_struct.toml"),
    Case(ROOT / "resources/examples/cutile/matmul.toml", "cutile", (), ("M=128",)),
)


class Failed(Exception):
    pass


class Lacking(Exception):
    """This machine has no such toolchain."""


def succeeded(report):
    if report["exit_status"] == 3:
        raise Lacking("; ".join(errors_of(report)))
    if report["exit_status"]:
        raise Failed("; ".join(errors_of(report)))
    return report


def prepare(case, folder):
    """All that needs no PyTorch: the validated runs, the exports, and the C library."""

    def command(name, sets, *words):
        chosen = ["--toolchain", case.toolchain] if case.toolchain else []
        return succeeded(tilescope(name, case.launch, *chosen, *(f"--set={each}" for each in sets), *words))

    runs = []
    for sets in [case.sets] + ([case.sets + case.other_size] if case.other_size else []):
        saved = folder / f"run{len(runs)}"
        report = command("run", sets, "--device", "cuda", "--save", saved)
        if report["verdict"] != "pass":
            raise Failed(f"`tilescope run` gives the verdict {report['verdict']}; the launch needs a reference")
        script = command("export", sets, "--as", "repro", "-o", folder / f"repro{len(runs)}.py")["export"]["path"]
        runs.append((report, saved, script))
    operator = command("export", case.sets, "-o", folder / "exported_operator.py")["export"]
    launcher = command("export", case.sets, "--as", "c", "-o", folder / "launcher")["export"]
    return runs, operator, launcher, c_caller.build(launcher, folder / "caller")


def load(path):
    spec = importlib.util.spec_from_file_location(f"{Path(path).parent.name}_{Path(path).stem}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Trial:
    """One run's tensors on the GPU, and what it left in them."""

    def __init__(self, export, report, saved, script):
        import torch

        self.report, self.saved, self.varying = report, saved, report.get("varying", ())
        self.reproducer = reproducer = load(script)
        with tempfile.TemporaryDirectory() as folder:
            reproducer.unpack(reproducer.DATA, Path(folder))
            self.tensors = reproducer.make_tensors(reproducer.CASE, Path(folder), "cuda")
        self.arguments = c_caller.arguments_of(export, report["launch"], lambda name, _: self.tensors[name])
        self.c_arguments = c_caller.arguments_of(
            export,
            report["launch"],
            lambda name, spec: c_caller.CTensor.of(
                self.tensors[name].data_ptr(), spec["dtype"], spec["shape"], spec["strides"]
            ),
        )
        self.before = {
            name: torch.from_numpy(np.load(saved / "in" / f"{name}.npy")).to(self.tensors[name].dtype).to("cuda")
            for name in (each["name"] for each in export["parameters"] if each["written"])
        }

    def reset(self):
        for name, values in self.before.items():
            self.tensors[name].copy_(values)

    def check(self, what, launch):
        import torch

        self.reset()
        torch.cuda.synchronize()
        launch()
        torch.cuda.synchronize()
        for output in self.report["outputs"]:
            actual = self.reproducer.on_host(self.tensors[output["name"]])
            expected = np.load(self.saved / "out" / f"{output['name']}.npy")
            # Atomics may add up in another order.
            slack = [output["tolerance"][key] if output["name"] in self.varying else 0 for key in ("rtol", "atol")]
            if wrong := (~np.isclose(actual, expected, *slack, equal_nan=True)).sum():
                raise Failed(f"{what}: {wrong} of {actual.size} elements of {output['name']} differ from the run's")

    def check_graph(self, what, launch):
        import torch

        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            launch()
        for _ in range(2):
            self.check(what, graph.replay)


def check_forms(runs, operator, launcher, library):
    import torch

    function = getattr(load(operator["path"]), operator["name"])

    def wrapper(*arguments):
        function(*arguments)

    torch.compiler.reset()
    compiled = torch.compile(wrapper, fullgraph=True)

    def check_run(run):
        trial = Trial(operator, *run)

        def from_c():
            c_caller.call(library, torch.cuda.current_stream().cuda_stream, trial.c_arguments)

        # The graph comes first, so that the kernel is loaded during a capture.
        trial.check_graph("in a CUDA graph", lambda: function(*trial.arguments))
        trial.check("eagerly", lambda: function(*trial.arguments))
        trial.check("under torch.compile", lambda: compiled(*trial.arguments))
        trial.check_graph("compiled, in a CUDA graph", lambda: compiled(*trial.arguments))
        trial.check("from C", from_c)
        trial.check_graph("from C, in a CUDA graph", from_c)

    for run in runs:
        check_run(run)


def reproduce(script, *words):
    result = subprocess.run([sys.executable, script, *words], capture_output=True, text=True, timeout=120)
    if result.returncode:
        raise Failed(f"the reproducer exits with {result.returncode}: {(result.stdout + result.stderr)[-600:]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("launches", nargs="*", type=Path, help="launch files; by default some bundled ones")
    parser.add_argument("--toolchain", default="", help="for the given launch files")
    options = parser.parse_args()
    cases = [Case(path, options.toolchain) for path in options.launches] or BUNDLED
    if not (gpu := find_gpu()):
        print(f"skipped {len(cases)} launches: there is no GPU; see `tilescope doctor`")
        return 3

    failures = skipped = 0
    with tempfile.TemporaryDirectory() as top, ThreadPoolExecutor(8) as pool:
        started = [pool.submit(prepare, case, Path(top, f"case{at}")) for at, case in enumerate(cases)]
        for case, prepared in zip(cases, started, strict=True):
            name, start = f"{case.launch.parent.name}/{case.launch.stem} {case.toolchain}".strip(), time.monotonic()
            try:
                runs, operator, launcher, library = prepared.result()
                reproduced = pool.submit(
                    reproduce, runs[0][2], "--source" if case.toolchain == "triton" else "--binary"
                )
                check_forms(runs, operator, launcher, library)
                reproduced.result()
                sizes = "two sizes" if case.other_size else "one size"
                print(
                    f"pass  {name}  {time.monotonic() - start:.1f} s  {sizes}, by {runs[0][0]['toolchain']}", flush=True
                )
            except Lacking as error:
                skipped += 1
                print(f"skip  {name}  {error}", flush=True)
            except Exception as error:
                failures += 1
                print(f"FAIL  {name}  {type(error).__name__}: {' '.join(str(error).split())[:1500]}", flush=True)
    print(f"{len(cases) - failures - skipped} passed, {failures} failed and {skipped} were skipped on {gpu}")
    return 1 if failures else 3 if skipped and options.launches else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except NoReport as error:
        sys.exit(str(error))
