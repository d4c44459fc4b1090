"""The parameters and the shape of a launch, as this version's own launcher has them (nvidia/driver.py)."""

from __future__ import annotations

import re
from typing import Any

from tilescope_helper.failures import InputError, MachineError
from tilescope_triton.installation import call_with_some, module
from tilescope_triton.script import TritonScript
from tilescope_triton.specialize import given_arguments, located, make_descriptor
from tilescope_triton.values import DTYPE_OF_SIGNATURE, SPELLINGS, bits_of, number_of, tensors_of

TENSOR_MAP_BYTES = 128
TENSOR_MEMORY_COLUMNS = 512


def scalar(name: str, dtype: str, number: bool | int | float, divisor: int = 1) -> dict[str, Any]:
    return {"name": name, "dtype": dtype, "bits": bits_of(name, number, dtype), "divisor": divisor}


def divisible_paths(attributes: Any) -> set[tuple[int, ...]]:
    """A path is a parameter's index, then those within its tuples."""
    if isinstance(attributes, dict):
        return {path for path, facts in attributes.items() if any(fact[0] == "tt.divisibility" for fact in facts)}
    indices = attributes.divisible_by_16 if hasattr(attributes, "divisible_by_16") else attributes.divisibility_16
    return {(index,) for index in indices}


class AbiReader:
    def __init__(self, script: TritonScript, source: Any, metadata: dict[str, Any]) -> None:
        self._script = script
        self._source = source
        self._metadata = metadata
        self._divisible = divisible_paths(source.attrs)
        self._tensor_maps = list(metadata.get("tensordesc_meta") or [])

    def read(self) -> list[dict[str, Any]]:
        given = given_arguments(self._script, self._source.fn)
        abi = []
        for index, name in enumerate(self._source.fn.arg_names):
            # Before 3.3, constants go by their names and keep their types.
            if name in self._source.signature and name not in self._source.constants:
                with located(given[name], self._script):
                    abi += self._flatten(name, (index,), self._source.signature[name], given[name])
        for name in ("global_scratch", "profile_scratch"):
            if f"{name}_size" in self._metadata:
                size, alignment = self._metadata[f"{name}_size"] or 0, self._metadata[f"{name}_align"] or 1
                scratch = {"bytes_per_block": size, "alignment": alignment}
                abi.append({"name": name, "dtype": "u8", "pointer": True, "scratch": scratch})
        return abi

    def _flatten(self, name: str, path: tuple[int, ...], signature: Any, value: dict[str, Any]) -> list[dict[str, Any]]:
        if signature == "constexpr":
            return []
        if isinstance(signature, tuple):
            items = enumerate(zip(signature, value["value"]))
            return [each for at, item in items for each in self._flatten(f"{name}.{at}", (*path, at), *item)]
        divisor = 16 if path in self._divisible else 1
        if value["kind"] == "descriptor" and signature.startswith("tensordesc"):
            return self._descriptor(name, value)
        if value["kind"] == "tensor" and signature.startswith("*"):
            return [{"name": name, "dtype": value["dtype"], "pointer": True, "tensor": name, "divisor": divisor}]
        dtype = DTYPE_OF_SIGNATURE.get(signature)
        if dtype is None or value["kind"] not in ("bool", "int", "float", "scalar"):
            raise InputError("argument", f"'{name}' is declared {signature}, so it cannot be given a {value['kind']}")
        if value["kind"] == "scalar" and value["dtype"] == dtype:
            return [{"name": name, "dtype": dtype, "bits": value["bits"], "divisor": divisor}]
        return [scalar(name, dtype, number_of(value), divisor)]

    def _descriptor(self, name: str, value: dict[str, Any]) -> list[dict[str, Any]]:
        """A tensor map, or where the target has none its parts; then the shape and the strides in any case."""
        tensor = tensors_of(self._script.request.launch)[value["tensor"]]
        driver = module("backends.nvidia.driver")

        def numbers(label: str, dtype: str, key: str) -> list[dict[str, Any]]:
            return [scalar(f"{name}.{label}.{axis}", dtype, number) for axis, number in enumerate(tensor[key])]

        first = {"name": name, "dtype": tensor["dtype"], "tensor": value["tensor"]}
        last = numbers("shape", "i32", "shape") + numbers("stride", "i64", "strides")
        layout = self._tensor_maps.pop(0) if self._tensor_maps else None
        if layout is None:
            passed = call_with_some(driver.make_tensordesc_arg, make_descriptor(name, value, self._script), None, None)
            flags = [each for each in passed if isinstance(each, bool)]
            parts = numbers("base.shape", "i64", "shape") + numbers("base.stride", "i64", "strides")
            parts += [scalar(f"{name}.flag.{index}", "bool", flag) for index, flag in enumerate(flags)]
            return [{**first, "pointer": True}, *parts, *last]
        if layout["fp4_padded"] or layout.get("is_im2col"):
            raise InputError(
                "unsupported", f"'{name}' needs a padded or im2col tensor map, which Tilescope cannot make"
            )
        tensor_map = {
            "box": list(layout["block_size"]),
            "swizzle_bytes": (0, 32, 64, 128)[layout["swizzle"]],
            "data_type": driver.TMA_DTYPE_DEVICE_TO_HOST[layout["elem_type"]],
        }
        return [{**first, "tensor_map": tensor_map}, *last]


def binary_of(metadata: dict[str, Any], arch: str) -> dict[str, Any]:
    blocks = metadata["num_ctas"]
    return {
        "entry": metadata["name"],
        "arch": arch,
        "threads": 32 * metadata["num_warps"],
        "dynamic_shared_bytes": metadata["shared"] or 0,
        "cluster": list(metadata.get("cluster_dims") or (blocks, 1, 1)) if blocks > 1 else [1, 1, 1],
        "cooperative": bool(metadata.get("launch_cooperative_grid")),
        "cubin": "",
    }


def size_of(parameter: dict[str, Any]) -> int:
    if "tensor_map" in parameter:
        return TENSOR_MAP_BYTES
    return 8 if parameter.get("pointer") else SPELLINGS[parameter["dtype"]].size


def check_against_ptx(toolchain: str, abi: list[dict[str, Any]], binary: dict[str, Any], ptx: str) -> None:
    """A launch with the wrong parameters would give wrong results, and no error."""
    header = ptx.partition(f".entry {binary['entry']}")[2].partition("{")[0]
    declared = re.findall(r"\.param\b[^,]*?\.[busf](\d+)\b[^,\[]*(?:\[(\d+)\])?", header)
    sizes = [(int(bits) + 7) // 8 * int(count or 1) for bits, count in declared]
    expected = [size_of(parameter) for parameter in abi]
    threads = re.search(r"\.(?:reqntid|maxntid)\s+(\d+)", header)
    if sizes != expected:
        fault = f"parameters of {sizes} bytes where its launcher, as Tilescope knows it, passes {expected}"
    elif threads and int(threads[1]) != binary["threads"]:
        fault = f"{threads[1]} threads where its launcher, as Tilescope knows it, starts {binary['threads']}"
    else:
        return
    raise MachineError(
        "toolchain-mismatch", f"{toolchain} built a kernel with {fault}; use a released version of Triton"
    )


def check_fits(script: TritonScript, metadata: dict[str, Any]) -> None:
    """Triton itself makes these checks only when it loads the kernel."""
    request = script.request
    for what, needed, limit in (
        ("bytes of shared memory", metadata["shared"] or 0, request.max_shared_bytes),
        ("columns of tensor memory", metadata.get("tmem_size") or 0, TENSOR_MEMORY_COLUMNS),
    ):
        if needed > limit:
            message = f"under {request.id} the kernel needs {needed:,} {what}, and sm_{request.sm} has {limit:,}"
            raise InputError("shared-memory", f"{message}; use smaller tiles or a lower num_stages", script.position)
