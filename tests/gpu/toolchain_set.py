"""The first half of toolchains.py: a folder of saved reports, with `index.json` to list them."""

import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from program import GALLERY, GALLERY_LAUNCHES, PROGRAM, ROOT, NoReport, errors_of, tilescope

LAUNCHES = Path(__file__).resolve().parent / "launches"
EXAMPLES = ROOT / "resources/examples"

# Small enough for NumPy to be quick, and as divisible as the originals, so that the code is the same.
MATRICES = ("M=512", "N=768", "K=1024")
HEADS = ("heads=2", "length=1024")
SHRUNK_BENCH = {
    "add": ("n=1048592",),
    "softmax": ("rows=256",),
    "rms_norm": ("rows=128",),
    "transpose": ("rows=1024", "cols=528"),
    "running_sum": ("rows=256",),
    "quantize_rows": ("rows=256",),
    "matmul": MATRICES,
    "matmul_descriptors": (*MATRICES, "programs=5"),
    "matmul_block_scaled": MATRICES,
    "attention": HEADS,
    "attention_causal": HEADS,
}
CORPUS = [
    "arithmetic/scalars",
    "memory/host_descriptors",
    "memory/descriptors",
    "dots/host_descriptors",
    "dots/matmul_odd_sizes",
    "dots/matmul_tf32",
    "dots/split_k",
    "memory/update_in_place_large",
    "reductions/online_softmax",
]
# These keep their PTX, for `diff`.
COMPARED = ("timed/", "examples/", "abi/specialised")


@dataclass(frozen=True)
class Case:
    name: str
    launch: Path
    sets: tuple = ()

    def front_end(self):
        """The kind of toolchain that builds it; None for a file that needs none."""
        source = self.launch.parent / re.search(r"""^source\s*=\s*["'](.*)["']""", self.launch.read_text(), re.M)[1]
        if source.suffix != ".py":
            return "nvrtc" if source.suffix == ".cu" else None
        return "cutile" if re.search(r"cuda\.tile|from cuda import tile", source.read_text()) else "triton"


def all_cases(extra_launches):
    """The most telling first, as a short run may not reach the end. Those under timed/ are for comparing."""

    def bench(name, launch, *sets):
        return Case(name, EXAMPLES / f"bench/{launch}.toml", sets)

    launches = [*(path for path in EXAMPLES.rglob("*.toml") if GALLERY not in path.parents), *GALLERY_LAUNCHES]
    examples = [Case(f"examples/{path.relative_to(EXAMPLES).with_suffix('')}", path) for path in launches]
    return [
        *(Case(f"abi/{path.stem}", path) for path in sorted(LAUNCHES.glob("abi/*.toml"))),
        *sorted((case for case in examples if case.front_end() != "triton"), key=lambda case: case.name),
        *(Case(f"extra/{path.parent.name}/{path.stem}", path) for path in map(Path.resolve, extra_launches)),
        *(Case(f"corpus/{name}", ROOT / f"tests/kernels/{name}.toml") for name in CORPUS),
        *(bench(f"bench/{name}", name, *sets) for name, sets in SHRUNK_BENCH.items()),
        bench("bench/matmul_2_ctas", "matmul", *MATRICES, "num_ctas=2"),
        bench(
            "bench/matmul_descriptors_2_ctas", "matmul_descriptors", *SHRUNK_BENCH["matmul_descriptors"], "num_ctas=2"
        ),
        bench("timed/softmax", "softmax", "rows=4096"),
        bench("timed/matmul", "matmul", "M=2048", "N=2048", "K=4096"),
    ]


class Compiler:
    """One worker for many builds, as a front end takes seconds to start."""

    def __init__(self):
        self.worker = None
        self.generation = 0

    def compile(self, **request):
        if self.worker is None:
            self.worker = subprocess.Popen(
                [PROGRAM, "worker"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
        self.generation += 1
        request |= {"job": "compile", "generation": self.generation, "last_stage": "cubin"}
        print(json.dumps(request), file=self.worker.stdin, flush=True)
        for message in map(json.loads, self.worker.stdout):
            if message["message"] == "report":
                if message["last"]:
                    self.close()
                return message["report"]
        self.close()
        raise NoReport("the worker ended with no report")

    def close(self):
        if self.worker is not None:
            self.worker.communicate()
        self.worker = None


def files_of(value):
    """The data files that a part of a report's launch names."""
    if isinstance(value, list):
        return [path for item in value for path in files_of(item)]
    if not isinstance(value, dict):
        return []
    own = [value.get("file")] if value.get("kind") == "tensor" else [value.get("path")]
    return [Path(path) for path in own if path] + files_of(list(value.values()))


def save(report, path, keep_listings):
    """A report finds beside itself the files that are not where they were."""
    needed = files_of(report["launch"])
    if reference := report["launch"]["reference"].get("python_file"):
        needed += Path(reference).parent.glob("*.py")
    path.parent.mkdir(parents=True, exist_ok=True)
    for file in needed:
        shutil.copyfile(file, path.parent / file.name)
    kept = ("tile", "ptx") if keep_listings else ("tile",)
    report["stages"] = [stage for stage in report["stages"] if stage["name"] in kept]
    path.write_text(json.dumps(report, separators=(",", ":")))


def build_all(folder, toolchain, arch, cases):
    compiler = Compiler()
    entries = []
    for case in cases:
        entry = {"name": case.name, "toolchain": toolchain or "file"}
        try:
            report = compiler.compile(file=str(case.launch), sets=case.sets, toolchain=toolchain, arch=arch)
            cannot_run = [found["message"] for found in report["diagnostics"] if found["code"] == "no-launch"]
            problem = "; ".join(errors_of(report) + cannot_run)
        except NoReport as error:
            problem = str(error)
        if problem:
            entry["problem"] = " ".join(problem.split())
            print(f"not built: {case.name} by {toolchain}: {entry['problem'][:200]}", flush=True)
        else:
            entry["file"] = f"{case.name}/{entry['toolchain']}.json"
            save(report, folder / entry["file"], keep_listings=case.name.startswith(COMPARED))
        entries.append(entry)
    compiler.close()
    return entries


def installed_front_ends():
    listed = tilescope("toolchains")["toolchains"]
    return [one["id"] for one in listed if one["kind"] in ("triton", "cutile", "nvrtc") and not one["problem"]]


def prepare(folder, toolchains, arch, extra_launches=(), only=(), jobs=1):
    """Adds to what the folder holds."""
    cases = [case for case in all_cases(extra_launches) if not only or any(word in case.name for word in only)]
    toolchains = toolchains or installed_front_ends()
    work = [(one, [case for case in cases if case.front_end() == one.split("@")[0]]) for one in toolchains]
    work.append(("", [case for case in cases if case.front_end() is None]))
    work.append(("embedded", [case for case in cases if case.name.startswith("timed/")]))
    with ThreadPoolExecutor(jobs) as pool:
        entries = [
            entry for part in pool.map(lambda job: build_all(folder, job[0], arch, job[1]), work) for entry in part
        ]
    index = folder / "index.json"
    earlier = json.loads(index.read_text()) if index.is_file() else []
    entries = list({(entry["name"], entry["toolchain"]): entry for entry in earlier + entries}.values())
    ranks = {case.name: rank for rank, case in enumerate(all_cases(extra_launches))}
    entries.sort(key=lambda entry: ranks.get(entry["name"], 0))

    other_arch = "sm_90" if arch.startswith("sm_8") else "sm_80"
    build_all(folder, "embedded", other_arch, [Case("other_arch", LAUNCHES / "healthy.toml")])
    index.write_text(json.dumps(entries, indent=1))
    built = sum("file" in entry for entry in entries)
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    print(f"built {built} of {len(entries)} into {folder}, {size / 2**20:.1f} MiB")
    return 0 if built else 1
