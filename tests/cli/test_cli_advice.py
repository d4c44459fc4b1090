"""The analysis and the advice that `tilescope profile` gives with no GPU."""

import re
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "resources/examples"
SLOW = EXAMPLES / "slow"
RULES = sorted(path.stem.removesuffix("_fixed") for path in SLOW.glob("*_fixed.toml"))
TRITON = ("--toolchain", "triton@3.6.0")


def advice_of(report, code):
    return [found for found in report["advice"] if found["code"] == code]


def line_text(found):
    return Path(found["file"]).read_text().splitlines()[found["line"] - 1]


def accesses_of(report, kind):
    return [access for access in report["analysis"]["accesses"] if access["kind"] == kind]


def launch_of(tilescope, source, kernel, args, more=""):
    name = "kernel.cu" if "__global__" in source else "kernel.py"
    tilescope.write(name, source)
    tilescope.write("kernel.toml", f'format = 1\nsource = "{name}"\nkernel = "{kernel}"\n{more}\n[args]\n{args}\n')
    return "kernel.toml"


def check_pair(tilescope, rule, *options):
    code = rule.replace("_", "-")
    slow = advice_of(tilescope.report("profile", SLOW / f"{rule}.toml", *options), code)
    assert any(re.search(rf"(#|//) .*{code}", line_text(found)) for found in slow), slow
    assert all(found["problem"] and found["evidence"] and found["change"] for found in slow)
    assert tilescope.report("profile", SLOW / f"{rule}_fixed.toml", *options)["advice"] == []


def test_every_documented_rule_has_a_pair():
    manual = (EXAMPLES.parents[1] / "docs/advice.md").read_text()
    documented = re.findall(r"^\| `([a-z-]+)` \|", manual, re.M)
    assert sorted(set(documented)) == [rule.replace("_", "-") for rule in RULES]


@pytest.mark.parametrize("rule", RULES)
def test_the_slow_launch_gets_its_advice_and_the_fixed_one_none(tilescope, rule):
    check_pair(tilescope, rule)


@pytest.mark.parametrize("rule", ["narrow_access", "uncoalesced", "shallow_pipeline"])
def test_triton_gets_the_same_advice(tilescope, rule):
    check_pair(tilescope, rule, *TRITON)


def test_triton_is_told_of_tf32_and_then_of_the_order_that_wgmma_wants_it_in(tilescope):
    [ieee] = tilescope.report("profile", SLOW / "no_tensor_cores.toml", *TRITON)["advice"]
    assert "no-tensor-cores" in line_text(ieee)
    assert 'input_precision="tf32"' in ieee["change"]
    [tf32] = tilescope.report("profile", SLOW / "no_tensor_cores_fixed.toml", *TRITON)["advice"]
    assert tf32["code"] == "bank-conflicts"
    assert "store b with a stride of 1" in tf32["change"]


@pytest.mark.parametrize("launch", sorted((EXAMPLES / "bench").glob("*.toml")), ids=lambda path: path.stem)
def test_tuned_kernels_get_no_advice_and_have_every_access_explained(tilescope, launch):
    report = tilescope.report("profile", launch)
    assert report["advice"] == []
    unexplained = [
        access["kind"]
        for access in report["analysis"]["accesses"]
        if access["bits"] and not access.get("sectors") and not access.get("bank_conflicts")
    ]
    # Beside a store by the TMA stands a plain one for negative offsets, which this launch does not have.
    assert unexplained == ["global store"] * len(accesses_of(report, "shared to global"))
    assert ("access patterns" in [missing["part"] for missing in report["missing"]]) == bool(unexplained)
    assert accesses_of(report, "global atomic") == []
    most_live = max(facts["live_registers"] for facts in report["analysis"]["instructions"])
    assert 0.6 * report["resources"]["registers"] - 8 <= most_live <= report["resources"]["registers"]


@pytest.mark.parametrize("options", [(), TRITON], ids=["embedded", "triton"])
def test_only_the_argument_that_breaks_vectors_is_blamed(tilescope, options):
    odd = ("--set", "M=4001", "--set", "K=4001")
    [found] = advice_of(tilescope.report("profile", EXAMPLES / "bench/matmul.toml", *odd, *options), "narrow-access")
    assert "tl.load(left" in line_text(found)
    assert "K = 4001 is not a multiple of 16" in found["evidence"]
    assert "M =" not in found["evidence"]
    assert "pad K to 4016" in found["change"]


def test_a_tensor_that_starts_off_a_boundary_is_blamed(tilescope):
    tilescope.edit("scale.toml", 'x_ptr = { dtype = "f32",', 'x_ptr = { dtype = "f32", offset = 1,')
    [found] = tilescope.report("profile", "scale.toml", "--set", "n=4096", "--set", "BLOCK=1024")["advice"]
    assert (found["code"], found["line"]) == ("narrow-access", 13)
    assert "x_ptr does not start at a multiple of 16 bytes" in found["evidence"]


def test_a_constant_offset_is_not_met_with_a_false_promise(tilescope):
    tilescope.edit("scale.py", "x_ptr + offsets", "x_ptr + 1 + offsets")
    [found] = tilescope.report("profile", "scale.toml", "--set", "n=4096", "--set", "BLOCK=1024")["advice"]
    assert found["change"] == "make every offset and stride in its address a multiple of 4 elements"


def test_the_offered_constexpr_does_widen_the_loads(tilescope):
    [load, _] = tilescope.report("profile", "scale.toml", "--set", "BLOCK=1024")["advice"]
    assert load["change"] == "pad n to 1008 (or declare it tl.constexpr)"
    tilescope.edit("scale.py", " n, ", " n: tl.constexpr, ")
    report = tilescope.report("profile", "scale.toml", "--set", "BLOCK=1024")
    assert report["advice"] == []
    assert [access["bits"] for access in report["analysis"]["accesses"]] == [128, 128]


def test_a_register_limit_is_blamed_for_the_spills_that_it_causes(tilescope):
    [found] = tilescope.report("profile", SLOW / "spills_fixed.toml", "--set", "maxnreg=128")["advice"]
    assert found["change"].startswith("raise maxnreg from 128")


def test_loads_that_run_a_turn_ahead_in_registers_are_not_said_to_be_waited_for(tilescope):
    source = (SLOW / "kernels.py").read_text().replace("other=0.0", "other=1.0")
    tilescope.write("kernels.py", source)
    tilescope.write("references.py", (SLOW / "references.py").read_text())
    tilescope.write("ones.toml", (SLOW / "shallow_pipeline_fixed.toml").read_text())
    report = tilescope.report("profile", "ones.toml")
    assert [access["in_loop"] for access in accesses_of(report, "global load")] == [True, True]
    assert report["advice"] == []
    assert advice_of(tilescope.report("profile", "ones.toml", "--set", "num_stages=1"), "shallow-pipeline")


def test_hoppers_buffers_say_what_they_are_for(tilescope):
    def purposes(launch):
        return {buffer["purpose"] for buffer in tilescope.report("profile", launch)["analysis"]["shared"]}

    assert purposes(EXAMPLES / "bench/matmul_descriptors.toml") == {
        "a tensor map, while it is written",
        "3 stages of bf16[128, 64]",
        "3 stages of bf16[256, 64]",
        "barriers of a pipeline",
        "bf16[128, 256], for the TMA to store",
    }
    assert "f16[128, 32], an operand of a dot" in purposes(SLOW / "shallow_pipeline.toml")


def test_an_assumed_gpu_is_said_to_be_and_a_doubtful_one_is_not_assumed(tilescope):
    [found] = tilescope.report("profile", SLOW / "small_grid.toml")["advice"]
    assert "8 blocks for 132 SMs (assumed" in found["evidence"]
    assert tilescope.report("profile", SLOW / "small_grid.toml", "--arch", "sm_89")["advice"] == []


@pytest.mark.parametrize("options", [(), TRITON], ids=["embedded", "triton"])
def test_the_stages_of_a_pipeline_are_listed_at_their_loads(tilescope, options):
    analysis = tilescope.report("profile", EXAMPLES / "bench/matmul.toml", *options)["analysis"]
    left, right = [buffer for buffer in analysis["shared"] if "stages" in buffer["purpose"]]
    assert (left["purpose"], left["bytes"]) == ("3 stages of f16[128, 64]", 49152)
    assert (right["purpose"], right["bytes"]) == ("3 stages of f16[64, 256]", 98304)
    assert "tl.load(left" in line_text(left)
    [loop] = analysis["loops"]
    assert "for done in" in line_text(loop)


@pytest.mark.parametrize(
    ("launch", "conflicts", "size"), [("bank_conflicts", 32, 4096), ("bank_conflicts_fixed", 1, 4224)]
)
def test_cuda_arrays_and_their_conflicts(tilescope, launch, conflicts, size):
    report = tilescope.report("profile", SLOW / f"{launch}.toml")
    [tile] = report["analysis"]["shared"]
    assert (tile["purpose"], tile["bytes"]) == ("tile", size)
    assert "__shared__" in line_text(tile)
    assert [access["bank_conflicts"] for access in accesses_of(report, "shared load")] == [conflicts]
    assert [access["bank_conflicts"] for access in accesses_of(report, "shared store")] == [1]


def test_addresses_that_come_from_memory_stay_unknown(tilescope):
    source = """__global__ void pick(const float* x, const int* at, float* out) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (at[i] >= 0) out[2 * i] = x[at[i]];
    }"""
    args = "\n".join(
        f'{name} = {{ dtype = "{dtype}", shape = [1024] }}'
        for name, dtype in [("x", "f32"), ("at", "i32"), ("out", "f32")]
    )
    report = tilescope.report("profile", launch_of(tilescope, source, "pick", args, "grid = [4]\nblock = [128]"))
    seen = {access.get("tensor") or "?": access.get("sectors") for access in report["analysis"]["accesses"]}
    assert seen == {"at": 4, "?": None, "out": 8}
    assert "access patterns" in [missing["part"] for missing in report["missing"]]


def test_cutile_has_its_real_block_and_advice_in_its_own_terms(tilescope):
    source = """import cuda.tile as ct

@ct.kernel
def product(a, b, c):
    x = ct.load(a, (ct.bid(0), 0), (64, 32))
    y = ct.load(b, (0, 0), (32, 64))
    ct.store(c, (ct.bid(0), 0), ct.mma(x, y, ct.zeros((64, 64), ct.float32)))
"""
    shapes = {"a": [65536, 32], "b": [32, 64], "c": [65536, 64]}
    args = "\n".join(f'{name} = {{ dtype = "f32", shape = {shape} }}' for name, shape in shapes.items())
    launch = launch_of(tilescope, source, "product", args, "grid = [1024]")
    report = tilescope.report("profile", launch, "--toolchain", "cutile")
    assert report["analysis"]["occupancy"]["threads"] == report["binary"]["threads"] >= 128
    [found] = advice_of(report, "no-tensor-cores")
    assert found["line"] == 7
    assert "ct.tfloat32" in found["change"]


def test_a_bare_cubin_has_what_its_sass_tells(tilescope):
    tilescope("compile", SLOW / "spills.toml", "-o", "matmul.cubin")
    analysis = tilescope.report("profile", "matmul.cubin")["analysis"]
    assert (analysis["occupancy"]["blocks"], analysis["occupancy"]["limiter"]) == (2, "registers")
    assert any(spill["in_loop"] for spill in analysis["spills"])
    assert any("sets barrier" in facts["control"] for facts in analysis["instructions"])


def cuda_advice(tilescope, body):
    source = f'extern "C" __global__ void k(const float* x, float* out, int n) {{\n  int t = threadIdx.x;\n{body}\n}}\n'
    args = 'x = { dtype = "f32", shape = [1048576] }\nout = { dtype = "f32", shape = [1048576] }\nn = 64'
    return tilescope.report("profile", launch_of(tilescope, source, "k", args, "grid = [4096]\nblock = [256]"))[
        "advice"
    ]


def test_a_local_array_in_a_loop_is_named_but_that_of_a_sine_is_not(tilescope):
    counts = "float h[64] = {}; for (int i = 0; i < n; ++i) h[int(x[i * 256 + t]) & 63] += 1; out[t] = h[n & 63];"
    assert [found["code"] for found in cuda_advice(tilescope, counts) if "array" in found["problem"]] == ["spills"]
    assert cuda_advice(tilescope, "out[t] = sinf(x[t]);") == []


@pytest.mark.parametrize(
    ("launch", "cure"),
    [
        ("host_descriptors", "--toolchain triton"),
        ("single_f64", "--toolchain triton"),
        ("single_one_row", "make its tiles"),
    ],
)
def test_the_cure_fits_the_cause(tilescope, launch, cure):
    advice = tilescope.report("profile", EXAMPLES.parents[1] / f"tests/kernels/dots/{launch}.toml")["advice"]
    assert any(cure in found["change"] for found in advice), advice
