# From here on, every reproducer is the same.

import argparse
import base64  # noqa: F401
import importlib
import importlib.metadata
import importlib.util
import inspect
import math
import platform
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

Json = dict[str, Any]

# The names in PyTorch and in Triton. cuTile's are PyTorch's.
DTYPES = {
    "bool": ("bool", "int1"),
    **{f"i{bits}": (f"int{bits}",) * 2 for bits in (8, 16, 32, 64)},
    **{f"u{bits}": (f"uint{bits}",) * 2 for bits in (8, 16, 32, 64)},
    **{f"f{bits}": (f"float{bits}",) * 2 for bits in (16, 32, 64)},
    "bf16": ("bfloat16",) * 2,
    "f8e4m3": ("float8_e4m3fn", "float8e4nv"),
    "f8e5m2": ("float8_e5m2", "float8e5"),
}
# The mantissa's bits, the least exponent, and the largest value.
FLOATS = {
    "f8e4m3": (3, -6, 448.0),
    "f8e5m2": (2, -14, 57344.0),
    "f16": (10, -14, 65504.0),
    "bf16": (7, -126, float.fromhex("0x1.FEp127")),
    "f32": (23, -126, float.fromhex("0x1.FFFFFEp127")),
    "f64": (52, -1022, sys.float_info.max),
}
GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


# The inputs, as Tilescope makes them from the seed.


def scramble(x: Any) -> Any:
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def random_bits(seed: int, name: str, count: int) -> Any:
    key = scramble(np.array([seed], np.uint64) + GOLDEN_RATIO)
    for letter in name.encode():
        key = scramble(key + GOLDEN_RATIO + np.uint64(letter))
    return scramble(key + GOLDEN_RATIO * np.arange(count, dtype=np.uint64))


def normal_quantile(p: Any) -> Any:
    t = np.sqrt(-2 * np.log(np.minimum(p, 1 - p)))
    x = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)))
    return np.where(p < 0.5, -x, x)


def normal(p: Any) -> Any:
    """Interpolated, except in the tails."""
    nodes = np.concatenate([[0], normal_quantile(np.arange(1, 2048) / 2048), [0]])
    cell = (p * 2048).astype(np.int64)
    values = nodes[cell] + (nodes[cell + 1] - nodes[cell]) * (p * 2048 - cell)
    tails = (cell < 8) | (cell >= 2040)
    values[tails] = normal_quantile(p[tails])
    return values


def narrowed(values: Any, dtype: str, rounding: Callable[[Any], Any] = np.rint) -> Any:
    """The nearest values of a dtype; floats stay float64. fp8 saturates."""
    if dtype not in FLOATS:
        return values.astype(DTYPES[dtype][0])
    mantissa, least, largest = FLOATS[dtype]
    values = values.astype(np.float64)
    step = np.maximum(np.frexp(values)[1] - 1, least) - mantissa
    values = np.ldexp(rounding(np.ldexp(values, -step)), step)
    return np.where(abs(values) > largest, np.copysign(largest if dtype.startswith("f8") else np.inf, values), values)


def initial_values(name: str, tensor: Json, seed: int, folder: Path) -> Any:
    """None for a tensor that keeps what its storage holds."""
    dtype, count = tensor["dtype"], math.prod(tensor["shape"])
    if "file" in tensor:
        return narrowed(np.load(folder / tensor["file"]), dtype)
    if "init" not in tensor and ("view_of" in tensor or dtype not in FLOATS):
        return None
    kind, first, second = tensor.get("init", ("randn", 0.0, 1.0))
    if kind in ("full", "arange"):
        values = np.full(count, first) if kind == "full" else np.arange(count)
        return narrowed(values, dtype).reshape(tensor["shape"])
    bits = random_bits(seed, name, count)
    unit = ((bits >> np.uint64(12)).astype(np.float64) + 0.5) * 2.0**-52
    if kind == "randn":
        values = first + second * normal(unit)
    elif kind == "randint":
        span = min(int(second) - int(first), 2**64 - 1)
        values = np.array([int(first) + (each * span >> 64) for each in bits.tolist()], dtype=object)
    else:
        values = first + (second - first) * unit
        values = np.where(narrowed(values, dtype) < second, values, narrowed(values, dtype, np.trunc))
    return narrowed(values, dtype).reshape(tensor["shape"])


def make_tensors(case: Json, folder: Path, device: str) -> Json:
    torch = importlib.import_module("torch")
    specs = case["tensors"]
    dtypes = {name: getattr(torch, DTYPES[spec["dtype"]][0]) for name, spec in specs.items()}
    sizes: dict[str, int] = {}
    for name, spec in specs.items():
        if any(stride < 0 for stride in spec["strides"]):
            sys.exit(f"{name} has a negative stride, which PyTorch's tensors cannot have; use --unpack")
        last = sum(max(extent - 1, 0) * stride for extent, stride in zip(spec["shape"], spec["strides"], strict=True))
        owner = spec.get("view_of", name)
        sizes[owner] = max(sizes.get(owner, 0), (spec["offset"] + last + 1) * dtypes[name].itemsize)
    storages = {owner: torch.zeros(-(-size // 8) * 8, dtype=torch.uint8) for owner, size in sizes.items()}

    for name, spec in sorted(specs.items(), key=lambda item: "view_of" in item[1]):
        values = initial_values(name, spec, case["seed"], folder)
        if values is None or not values.size:
            continue
        # Through NumPy, because PyTorch will not write a tensor whose elements overlap.
        size = dtypes[name].itemsize
        elements = torch.from_numpy(values.reshape(-1)).to(dtypes[name]).view(torch.uint8).numpy().view(f"u{size}")
        memory = storages[spec.get("view_of", name)].numpy().view(f"u{size}")[spec["offset"] :]
        target = np.lib.stride_tricks.as_strided(memory, spec["shape"], [each * size for each in spec["strides"]])
        target[...] = elements.reshape(spec["shape"])

    storages = {owner: storage.to(device) for owner, storage in storages.items()}
    return {
        name: storages[spec.get("view_of", name)]
        .view(dtypes[name])
        .as_strided(spec["shape"], spec["strides"], spec["offset"])
        for name, spec in specs.items()
    }


# The launch.


def resolve(value: Any, tensors: Json, language: str) -> Any:
    """A value of the case as a kernel of that language takes it, or with no language as a reference does."""
    if isinstance(value, list):
        return tuple(resolve(item, tensors, language) for item in value)
    if not isinstance(value, dict):
        return value
    if "dtype" in value and language == "triton":
        return getattr(importlib.import_module("triton.language"), DTYPES[value["dtype"]][1])
    if "dtype" in value and language == "cutile":
        return getattr(importlib.import_module("cuda.tile"), DTYPES[value["dtype"]][0].replace("bool", "bool_"))
    if "descriptor" in value and language == "triton":
        descriptor = importlib.import_module("triton.tools.tensor_descriptor").TensorDescriptor
        return descriptor.from_tensor(tensors[value["descriptor"]], value["block"])
    return value["dtype"] if "dtype" in value else tensors[value.get("tensor") or value["descriptor"]]


class Overriding(dict[str, Any]):
    """The names of a module while it runs, of which some keep given values whatever is assigned."""

    def __init__(self, names: Json, given: Json) -> None:
        self.names, self.given = names, given

    def __getitem__(self, name: str) -> Any:
        return self.names[name]

    def __setitem__(self, name: str, value: Any) -> None:
        if name in self.given:
            value = type(value)(self.given[name]) if type(value).__name__ == "constexpr" else self.given[name]
        self.names[name] = value

    def __delitem__(self, name: str) -> None:
        del self.names[name]


def load(folder: Path, file: str, given: Json | None = None) -> ModuleType:
    path = folder / file
    package = path.parent
    while package != folder and (package / "__init__.py").exists():
        package = package.parent
    sys.path[:0] = [str(each) for each in (package, *package.parents) if each.is_relative_to(folder)]
    name = ".".join(path.relative_to(package).with_suffix("").parts)
    spec = importlib.util.spec_from_file_location(name if name not in sys.modules else f"{name}_of_the_case", path)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    vars(module).update(given or {})
    names = Overriding(vars(module), given) if given else None
    exec(compile(path.read_bytes(), str(path), "exec"), vars(module), names)
    return module


def launch_source(case: Json, folder: Path, tensors: Json, device: str) -> None:
    torch, language = importlib.import_module("torch"), case["language"]
    given, options, arguments = (
        {name: resolve(value, tensors, language) for name, value in case[section].items()}
        for section in ("globals", "options", "args")
    )
    module = load(folder, case["source"], given)
    kernel: Any = getattr(module, case["kernel"], None)
    if kernel is None or language == "triton" and not hasattr(kernel, "fn"):
        sys.exit(f"{case['kernel']} is not a kernel at the top of {case['source']}; use --binary or --unpack")
    if language == "cutile":
        kernel = kernel.replace_hints(**options) if options else kernel
        values = tuple(list(value) if name in case["lists"] else value for name, value in arguments.items())
        importlib.import_module("cuda.tile").launch(torch.cuda.current_stream(), tuple(case["grid"]), kernel, values)
        return
    triton = importlib.import_module("triton")
    vars(module).update({name: triton.language.constexpr(value) for name, value in given.items()})
    # The case has the values that an autotuner or heuristics chose.
    while not inspect.isfunction(kernel.fn):
        kernel = kernel.fn
    if hasattr(triton, "set_allocator"):
        triton.set_allocator(lambda size, _alignment, _stream: torch.empty(size, dtype=torch.uint8, device=device))
    kernel[tuple(case["grid"])](**{**options, **arguments})


# The results.


def on_host(tensor: Any) -> Any:
    tensor = tensor.detach().cpu()
    return np.array((tensor.double() if tensor.is_floating_point() else tensor).numpy())


def expected_outputs(case: Json, folder: Path, before: Json) -> Json:
    reference = case["reference"]
    if "function" not in reference:
        return {name: np.load(folder / file) for name, file in reference.get("files", {}).items()}
    function = getattr(load(folder, reference["file"]), reference["function"])
    convert = importlib.import_module("torch").from_numpy if reference["torch"] else np.asarray
    arrays = {name: convert(array.copy()) for name, array in before.items()}
    parameters = inspect.signature(function).parameters
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    offered = {**case["let"], **case["args"]}
    results = function(
        **{name: resolve(offered[name], arrays, "") for name in offered if takes_all or name in parameters}
    )
    flat = {}
    for name, result in results.items():
        flat.update(
            {f"{name}.{at}": each for at, each in enumerate(result)} if type(result) is tuple else {name: result}
        )
    return {name: on_host(each) if hasattr(each, "detach") else np.asarray(each) for name, each in flat.items()}


def compare(name: str, actual: Any, expected: Any, reference: Json) -> bool:
    """Prints the largest error. Only a tolerance of the launch file's own can make it a failure."""
    actual, expected = actual.astype(np.float64), np.broadcast_to(expected, actual.shape).astype(np.float64)
    if not actual.size:
        return True
    same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
    with np.errstate(invalid="ignore"):
        errors = np.where(same, 0, np.nan_to_num(abs(actual - expected), nan=np.inf, posinf=np.inf))
    worst = np.unravel_index(errors.argmax(), errors.shape)
    print(f"{name}: the largest error is {errors[worst]:.4g} at {list(map(int, worst))},", end=" ")
    print(f"with {actual[worst]:.8g} for {expected[worst]:.8g}")
    if "rtol" not in reference and "atol" not in reference:
        return True
    close = np.isclose(actual, expected, reference.get("rtol", 0), reference.get("atol", 0), equal_nan=True)
    print(f"{name}: {close.size - close.sum()} of {close.size} elements are outside the tolerance")
    return bool(close.all())


def print_versions(case: Json, device: str) -> None:
    torch = importlib.import_module("torch")
    built = ", ".join(f"{name} {version}" for name, version in case["versions"].items())
    print(f"{case['kernel']} was built for {case['arch']} by {case['toolchain'] or 'its author'}: {built}")
    for line in case["diagnostics"]:
        print(f"  which said: {line}")
    here = [f"python {platform.python_version()}", f"torch {torch.__version__}"]
    for package in ("triton", "cuda-tile"):
        here += [f"{package} {found.version}" for found in importlib.metadata.distributions(name=package)][:1]
    if device != "cpu":
        major, minor = torch.cuda.get_device_capability(device)
        here.append(f"{torch.cuda.get_device_name(device)} (sm_{major}{minor})")
    print(f"this machine has {', '.join(here)}", flush=True)


def run(case: Json, folder: Path, use_binary: bool, device: str) -> int:
    torch = importlib.import_module("torch")
    if device != "cpu":
        if not torch.cuda.is_available():
            sys.exit("PyTorch finds no GPU; for Triton's interpreter, use TRITON_INTERPRET=1 and --source --device cpu")
        torch.cuda.set_device(torch.device(device).index or 0)
    print_versions(case, device)
    tensors = make_tensors(case, folder, device)
    before = {name: on_host(tensor) for name, tensor in tensors.items()}
    print("running the cubin that was built" if use_binary else "building the source", flush=True)
    if use_binary:
        load(folder, case["launcher"]["file"]).launch(*(tensors[name] for name in case["launcher"]["tensors"]))
    else:
        launch_source(case, folder, tensors, device)
    after = {name: on_host(tensor) for name, tensor in tensors.items()}
    expected = expected_outputs(case, folder, before)
    for name, values in after.items():
        if name not in expected and values.tobytes() != before[name].tobytes():
            print(f"{name}: written, with no reference; from {values.min()} to {values.max()}, sum {values.sum()}")
    verdicts = [compare(name, after[name], values, case["reference"]) for name, values in expected.items()]
    return 0 if all(verdicts) else 1


def unpack(files: dict[str, bytes], folder: Path) -> None:
    for name in files:
        if (folder / name).exists():
            sys.exit(f"{folder / name} exists; name a new folder")
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def main(case: Json, files: dict[str, bytes]) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--source", action="store_true")
    modes.add_argument("--binary", action="store_true")
    modes.add_argument("--unpack", type=Path, metavar="FOLDER")
    parser.add_argument("--device", default="cuda:0", help="cuda:N, or cpu for Triton's interpreter")
    chosen = parser.parse_args()
    if chosen.unpack:
        unpack(files, chosen.unpack)
        print(
            f"tilescope run {chosen.unpack / case['launch_file']} --seed {case['seed']} --arch {case['arch']}", end=""
        )
        print(f" --toolchain {case['toolchain']}" if case["toolchain"] else "")
        return 0
    has_source = case["language"] in ("triton", "cutile")
    prefers_binary = not has_source or (case["toolchain"].startswith("embedded") and case["launcher"] is not None)
    use_binary = chosen.binary or (prefers_binary and not chosen.source)
    if use_binary and case["launcher"] is None:
        sys.exit("this case holds no cubin that can be launched; use --unpack")
    if not use_binary and not has_source:
        sys.exit("only Triton and cuTile can be built here; use --binary or --unpack")
    with tempfile.TemporaryDirectory() as folder:
        unpack(files, Path(folder))
        return run(case, Path(folder), use_binary, chosen.device)
