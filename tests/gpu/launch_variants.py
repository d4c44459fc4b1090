"""Variations on a launch: fewer programs, scaled inputs, and a launch file to hold them."""

import inspect
import json
import runpy

# For the benchmark launches. Tiles and the lengths of reductions stay as they are.
FEWER_PROGRAMS = {
    "add": {"n": 1048576},
    "attention": {"heads": 1},
    "attention_causal": {"heads": 1},
    "matmul": {"M": 512, "N": 512},
    "matmul_block_scaled": {"M": 256, "N": 512},
    "matmul_descriptors": {"M": 512, "N": 1024},
    "quantize_rows": {"rows": 512},
    "rms_norm": {"rows": 128},
    "running_sum": {"rows": 1024},
    "softmax": {"rows": 512},
    "transpose": {"rows": 2048, "cols": 2048},
}
INPUT_SCALES = (1e-3, 1, 30)


def as_options(values):
    return [f"--set={name}={value}" for name, value in values.items()]


def reference_function(launch):
    """`launch`, here and below, is that of a report."""
    return runpy.run_path(launch["reference"]["python_file"])[launch["reference"]["python_function"]]


def scaled_inits(launch, factor):
    """An `init` for each floating tensor that the Python reference reads, which makes it `factor` times as large."""
    read = inspect.signature(reference_function(launch)).parameters
    inits = {}
    for entry in launch["lets"] + launch["args"]:
        is_floating = entry["kind"] == "tensor" and entry["dtype"].startswith(("f", "bf"))
        if not is_floating or entry["name"] not in read or entry.get("view_of") or entry.get("file"):
            continue
        init = entry.get("init") or {"kind": "randn", "first": 0, "second": 1}
        first, second = float(init["first"]) * factor, float(init["second"]) * factor
        if init["kind"] in ("randn", "rand"):
            inits[entry["name"]] = f"{init['kind']}({first!r}, {second!r})"
        elif init["kind"] == "full":
            inits[entry["name"]] = f"full({first!r})"
    return inits


def toml_value(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml_value(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return repr(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def launch_text(document):
    """The launch file that reads as this dictionary."""
    sections = {name: entries for name, entries in document.items() if isinstance(entries, dict)}
    lines = [f"{key} = {toml_value(value)}" for key, value in document.items() if key not in sections]
    for name, entries in sections.items():
        lines += [f"[{name}]", *(f"{key} = {toml_value(value)}" for key, value in entries.items())]
    return "\n".join(lines) + "\n"
