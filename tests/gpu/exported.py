"""Exports launches, and checks on the first GPU that every form gives what `tilescope run` gave and validated.

The operator runs eagerly, under torch.compile(fullgraph=True) and in a replayed CUDA graph. The C launcher is built,
with CMake where there is one, and runs on a stream and in a graph. The reproducer must give the same. Each launch has a
process of its own, as a fault spoils a CUDA context, and every form is tried. Needs PyTorch and a C compiler.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import c_caller
import numpy as np
from program import GALLERY, ROOT, NoReport, errors_of, require_gpu, tilescope

BENCH = ROOT / "resources/examples/bench"
ABI = ROOT / "tests/gpu/launches/abi"
PATIENCE_SECONDS = 170
SKIPPED = 3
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
    Case(BENCH / "matmul_descriptors.toml", "", SMALL, ("M=384",)),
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
        self.folder = Path(script).with_suffix("")
        reproducer.unpack({**reproducer.SOURCES, **reproducer.DATA}, self.folder)
        self.tensors = reproducer.make_tensors(reproducer.CASE, self.folder, "cuda")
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

    def launch_source(self):
        self.reproducer.launch_source(self.reproducer.CASE, self.folder, self.tensors, "cuda")

    def check(self, launch):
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
                raise Failed(f"{wrong} of {actual.size} elements of {output['name']} differ from the run's")

    def check_graph(self, launch):
        import torch

        graph = torch.cuda.CUDAGraph()
        # A capture that fails would leave its own stream current.
        with torch.cuda.stream(torch.cuda.current_stream()), torch.cuda.graph(graph):
            launch()
        for _ in range(2):
            self.check(graph.replay)


def checks_of(trial, module, function, compiled, library):
    """Each form's name, how it is checked, and its launch. Those likeliest to spoil the context come last."""
    import torch

    case = trial.reproducer.CASE

    def eagerly():
        function(*trial.arguments)

    def on_a_thread():
        with ThreadPoolExecutor(1) as pool:
            pool.submit(eagerly).result()

    def from_c():
        c_caller.call(library, torch.cuda.current_stream().cuda_stream, trial.c_arguments)

    def from_the_reproducer():
        launcher = trial.reproducer.load(trial.folder, case["launcher"]["file"])
        launcher.launch(*(trial.tensors[name] for name in case["launcher"]["tensors"]))

    def loaded_afresh():
        module._KERNEL._loaded.clear()
        eagerly()

    return [
        ("eagerly", trial.check, eagerly),
        ("on another thread", trial.check, on_a_thread),
        ("under torch.compile", trial.check, lambda: compiled(*trial.arguments)),
        ("from C", trial.check, from_c),
        ("from the reproducer's cubin", trial.check, from_the_reproducer),
        ("in a CUDA graph", trial.check_graph, eagerly),
        ("compiled, in a CUDA graph", trial.check_graph, lambda: compiled(*trial.arguments)),
        ("from C, in a CUDA graph", trial.check_graph, from_c),
        ("loaded during a capture", trial.check_graph, loaded_afresh),
    ]


def reproduce(script, mode):
    result = subprocess.run([sys.executable, script, mode], capture_output=True, text=True, timeout=120)
    if result.returncode:
        raise Failed(f"it exits with {result.returncode}: {(result.stdout + result.stderr)[-600:]}")


def has_source_compiler(language):
    package = {"triton": "triton", "cutile": "cuda.tile"}.get(language)
    return package and importlib.util.find_spec(package.split(".")[0]) and importlib.util.find_spec(package)


def check_case(case, folder):
    """Prints what is wrong with each form, and gives an exit status."""
    try:
        runs, operator, launcher, library = prepare(case, folder)
    except Lacking as error:
        print(error)
        return SKIPPED
    import torch

    module = load(operator["path"])
    function = getattr(module, operator["name"])
    compiled = torch.compile(lambda *arguments: function(*arguments), fullgraph=True)
    failures = []

    def attempt(what, check, *arguments):
        try:
            check(*arguments)
        except Exception as error:
            failures.append(what)
            print(f"{what}: {type(error).__name__}: {' '.join(str(error).split())[:600]}", flush=True)

    for size, run in enumerate(runs, 1):
        trial = Trial(operator, *run)
        for what, check, launch in checks_of(trial, module, function, compiled, library):
            attempt(f"size {size}, {what}", check, launch)
    report, _, script = runs[0]
    mode = "--source" if case.toolchain and has_source_compiler(report["launch"]["language"]) else "--binary"
    if mode == "--source":
        attempt("from the reproducer's source", trial.check, trial.launch_source)
    attempt(f"the reproducer with {mode}", reproduce, script, mode)
    print(f"{'two sizes' if case.other_size else 'one size'}, by {report['toolchain']}")
    return 1 if failures else 0


def check_in_a_process(at, case):
    """Prints and gives the outcome."""
    start = time.monotonic()
    # Inductor would start a worker for each core in each process.
    environment = os.environ | {"TORCHINDUCTOR_COMPILE_THREADS": "1"}
    # The references need NumPy, which this Python has.
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [sys.executable, *sys.argv, f"--case={at}"]
    try:
        result = subprocess.run(command, env=environment, capture_output=True, timeout=PATIENCE_SECONDS)
        outcome = {0: "pass", SKIPPED: "skip"}.get(result.returncode, "FAIL")
        said = result.stdout + (result.stderr[-1000:] if outcome == "FAIL" else b"")
    except subprocess.TimeoutExpired as error:
        outcome, said = "FAIL", (error.stdout or b"") + b"it took too long"
    name = f"{case.launch.parent.name}/{case.launch.stem} {case.toolchain}".strip()
    lines = "\n      ".join(said.decode(errors="replace").strip().splitlines())
    print(f"{outcome}  {name}  {time.monotonic() - start:.1f} s  {lines}\n", end="", flush=True)
    return outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("launches", nargs="*", type=Path, help="launch files; by default some bundled ones")
    parser.add_argument("--toolchain", default="", help="for the given launch files")
    parser.add_argument("--case", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    cases = [Case(path, options.toolchain) for path in options.launches] or BUNDLED
    if options.case is not None:
        with tempfile.TemporaryDirectory() as folder:
            return check_case(cases[options.case], Path(folder))
    gpu = require_gpu()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(check_in_a_process, range(len(cases)), cases))
    passed, failed, skipped = (outcomes.count(each) for each in ("pass", "FAIL", "skip"))
    print(f"{passed} passed, {failed} failed and {skipped} were skipped on {gpu}")
    return 1 if failed else SKIPPED if skipped and (options.launches or not passed) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except NoReport as error:
        sys.exit(str(error))
