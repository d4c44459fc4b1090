"""Which ptxas assembles an installed Triton's PTX, and that the machine code is Triton's own."""

import base64
import json
import struct
import subprocess

import pytest
from conftest import ROOT
from report_parts import codes
from triton_builder import NEW, OLD, STORE, both, text


def part_path(tilescope, toolchain):
    return next(each["path"] for each in tilescope.report("toolchains")["toolchains"] if each["id"] == toolchain)


REAL_BUILD = """
import sys, types
sys.path.insert(0, sys.argv[1])
sys.modules["setuptools"] = types.ModuleType("setuptools")
import triton
# Hashing the installation takes seconds, and only names a folder of the cache.
triton.compiler.compiler.triton_key = triton.runtime.cache.triton_key = str
from triton.backends.compiler import GPUTarget
from scale import scale

triton.runtime.driver.set_active(types.SimpleNamespace(
    get_current_device=lambda: 0, get_current_stream=lambda _: 0, get_current_target=lambda: GPUTarget("cuda", 90, 32)))
x = types.SimpleNamespace(dtype="float32", data_ptr=lambda: 256)
sys.stdout.buffer.write(scale.run(x, x, 1000, 256, grid=(1,), warmup=True, enable_fp_fusion=False).asm["cubin"])
"""


def machine_code(cubin):
    (table,), (count, names) = struct.unpack_from("<Q", cubin, 40), struct.unpack_from("<HH", cubin, 60)
    sections = [struct.unpack_from("<I20xQQ", cubin, table + 64 * index) for index in range(count)]
    return next(
        cubin[at : at + size] for name, at, size in sections if cubin.startswith(b".text.", sections[names][1] + name)
    )


@both
def test_the_machine_code_is_tritons_own(tilescope, toolchain):
    tilescope.edit("scale.py", "x * 2", "x * x + 2")
    ours = tilescope.report("compile", "scale.toml", "--toolchain", toolchain, "--set", "enable_fp_fusion=False")
    folder = ROOT / ".deps/toolchains" / toolchain.replace("@", "-")
    python = json.loads((folder / "tilescope.json").read_text())["python"]
    environment = tilescope.environment | {"TRITON_CACHE_DIR": str(tilescope.folder / "cache")}
    theirs = subprocess.run(
        [python, "-c", REAL_BUILD, folder], cwd=tilescope.folder, env=environment, capture_output=True
    )
    assert theirs.returncode == 0, theirs.stderr
    assert machine_code(base64.b64decode(ours["binary"]["cubin"])) == machine_code(theirs.stdout)


@pytest.mark.parametrize(
    ("toolchain", "arch", "ptxas", "ptx"),
    [
        (OLD, "sm_89", "12.4.99", "8.4"),
        (f"{OLD}+ptxas@13.0.88", "sm_90", "13.0.88", "9.0"),
        (f"{NEW}+ptxas@12.1.105", "sm_89", "12.1.105", "8.1"),
        (NEW, "sm_100", "12.9.86", "8.8"),
    ],
)
def test_the_ptx_version_follows_the_ptxas(build, toolchain, arch, ptxas, ptx):
    build.kernel("VALUE = tl.constexpr(1.0)" + STORE)
    report = build(toolchain, arch=arch, last_stage="cubin")
    assert report["versions"]["ptxas"] == ptxas
    assert f".version {ptx}" in text(report, "ptx")


def test_a_target_that_is_too_new_is_a_mismatch(build):
    build.kernel("VALUE = tl.constexpr(1.0)" + STORE)
    assert build.error(OLD, status=3, arch="sm_100")["code"] == "toolchain-mismatch"


def test_tritons_variable_chooses_the_ptxas_or_is_reported(build, tilescope):
    def with_variable(path):
        build.kernel(f'import os\nos.environ["TRITON_PTXAS_PATH"] = {path!r}\nVALUE = tl.constexpr(1.0)' + STORE)

    with_variable(part_path(tilescope, "ptxas@13.0.88"))
    assert build(last_stage="cubin")["versions"]["ptxas"] == "13.0.88"
    assert "ptxas-path" in codes(build(arch="sm_100"))
    assert "triton@3.1.0+ptxas@13.0" in build.error(OLD, status=3)["message"]
    with_variable(str(build.folder / "absent"))
    assert "TRITON_PTXAS_PATH" in build.error(status=3)["message"]
