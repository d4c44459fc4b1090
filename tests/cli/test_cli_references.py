"""A reference or a tensor file that is wrong is reported as that: never as a pass, and never as the kernel's fault."""

import json
import pickle
import struct

import numpy as np
import pytest

# As much of PyTorch as a reference's arguments and results pass through, and as strict about them.
TORCH = """\
class Tensor:
    def __init__(self, data, **traits):
        self.data, self.traits = data, traits
    def like(self, **traits):
        return Tensor(self.data, **self.traits | traits)
    def detach(self): return self.like(grad=False)
    def cpu(self): return self.like(cuda=False)
    def double(self): return self.like(bf16=False)
    def is_floating_point(self): return self.data.dtype.kind == "f"
    def numpy(self):
        if any(self.traits.values()):
            raise TypeError(f"cannot convert {self.traits}")
        return self.data

from_numpy = Tensor
"""


def use_function(tilescope, body, keys=""):
    tilescope.write("reference.py", f"import os, sys, threading, time\nimport numpy as np\ndef f(x_ptr):\n    {body}\n")
    use_reference(tilescope, f'python = "reference.py:f"\n{keys}')


def use_reference(tilescope, keys):
    tilescope.edit("scale.toml", "BLOCK = 256", f"BLOCK = 256\n[reference]\n{keys}")


def refusal(tilescope, code):
    report = tilescope.report("run", "scale.toml", status=2)
    assert "verdict" not in report
    (found,) = report["diagnostics"]
    assert found["code"] == code
    assert not found["file"].endswith("scale.py")
    return found["message"]


def safetensors(key, dtype, shape, data):
    header = json.dumps({key: {"dtype": dtype, "shape": shape, "data_offsets": [0, len(data)]}}).encode()
    return struct.pack("<Q", len(header)) + header + data


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("sys.exit(0)", "SystemExit"),
        ("os._exit(0)", "gave no answer"),
        ("os.kill(os.getpid(), 9)", "signal 9"),
        ("raise ValueError('\\udc80 µ')", "ValueError: ? µ"),
        ("yield {}", "returned generator"),
        ("return {}", "omits 'out_ptr'"),
        ("return {'out_ptr': 2.0}", "the shape []"),
        ("return {'out_ptr': x_ptr[:, None]}", "the shape [1000, 1]"),
        ("return {'out_ptr': x_ptr.astype(object)}", "an array of object"),
        ("return {'out_ptr': x_ptr * 2j}", "an array of complex128"),
        ("return {'out_ptr': x_ptr.astype(str)}", "an array of str"),
        ("return {'out_ptr': [[1], [1, 2]]}", "no dense array"),
        ("return {'out_ptr': np.ma.log(x_ptr)}", "masked elements"),
    ],
)
def test_a_broken_function_is_blamed(tilescope, body, words):
    use_function(tilescope, body)
    assert words in refusal(tilescope, "reference")


def test_a_function_that_prints_for_ever_is_stopped(tilescope):
    tilescope.environment["TILESCOPE_REFERENCE_TIMEOUT"] = "2"
    use_function(tilescope, "while True: print('again')")
    printed = tilescope("run", "scale.toml", status=2).stderr
    assert "did not return within 2 s" in printed
    assert len(printed) < 100_000


def test_a_function_may_print_change_its_arguments_and_leave_threads(tilescope):
    thread = "threading.Thread(target=time.sleep, args=[1000]).start()"
    use_function(tilescope, f"print('{{\"outputs\": {{}}}}'); {thread}; x_ptr *= 2; return {{'out_ptr': x_ptr}}")
    result = tilescope("run", "scale.toml", "--json")
    assert json.loads(result.stdout)["verdict"] == "pass"
    assert '{"outputs": {}}' in result.stderr


def test_large_arguments_and_results_arrive_whole(tilescope):
    use_function(tilescope, "x_ptr *= 2; return {'out_ptr': x_ptr}")
    report = tilescope.report("run", "scale.toml", "--full", "--set", "n=5000001", "--set", "BLOCK=4096")
    assert (report["verdict"], report["outputs"][0]["compared"]) == ("pass", 5000001)


def test_an_integer_output_needs_whole_numbers(tilescope):
    tilescope.edit("scale.toml", 'x_ptr = { dtype = "f32"', 'x_ptr = { init = "arange", dtype = "f32"')
    tilescope.edit("scale.toml", 'out_ptr = { dtype = "f32"', 'out_ptr = { dtype = "i32"')
    use_function(tilescope, "return {'out_ptr': 2 * x_ptr + 0 * (x_ptr > 6)}")
    assert tilescope.report("run", "scale.toml")["verdict"] == "pass"
    tilescope.edit("reference.py", "+ 0 *", "+ 0.25 *")
    assert "gives out_ptr[7] the value 14.25, but the launch makes it i32" in refusal(tilescope, "reference")


def test_torch_results_may_need_grad_and_be_bf16_on_a_gpu(tilescope):
    (tilescope.folder / "site").mkdir()
    tilescope.write("site/torch.py", TORCH)
    tilescope.environment["PYTHONPATH"] = str(tilescope.folder / "site")
    body = "return {'out_ptr': type(x_ptr)(2 * x_ptr.data, grad=True, cuda=True, bf16=True)}"
    use_function(tilescope, body, 'arrays = "torch"')
    assert tilescope.report("run", "scale.toml")["verdict"] == "pass"
    tilescope.edit("reference.py", "grad=True", "sparse=True")
    assert "no dense array" in refusal(tilescope, "reference")


def truncated(path):
    np.save(path, np.zeros(1000))
    path.write_bytes(path.read_bytes()[:-1])


ZEROS = safetensors("t", "F32", [1000], bytes(4000))
BAD_FILES = {
    "truncated": ("t.npy", truncated, "is truncated"),
    "empty": ("t.npy", lambda path: path.touch(), "not a .npy file"),
    "shape": ("t.npy", lambda path: np.save(path, np.zeros((10, 100))), "[10, 100]"),
    "integers": ("t.npy", lambda path: np.save(path, np.zeros(1000, "uint16")), "u16"),
    "complex": ("t.npy", lambda path: np.save(path, np.zeros(1000, "complex64")), "has the dtype"),
    "objects": ("t.npy", lambda path: np.save(path, np.zeros(1000, object)), "pickled objects"),
    "pickle": ("t.npy", lambda path: path.write_bytes(pickle.dumps(np.zeros(1000))), "pickles are never loaded"),
    "short": ("t.safetensors:t", lambda path: path.write_bytes(ZEROS[:-1]), "is truncated"),
    "header": ("t.safetensors:t", lambda path: path.write_bytes(ZEROS[:20]), "header"),
    "key": ("t.safetensors:other", lambda path: path.write_bytes(ZEROS), "has no tensor 'other'"),
    "size": ("t.safetensors:t", lambda path: path.write_bytes(ZEROS.replace(b"F32", b"F16")), "does not fit its shape"),
}


@pytest.mark.parametrize("as_reference", [False, True])
@pytest.mark.parametrize("fault", BAD_FILES)
def test_a_bad_file_is_blamed(tilescope, fault, as_reference):
    name, make, words = BAD_FILES[fault]
    make(tilescope.folder / name.split(":")[0])
    if as_reference:
        use_reference(tilescope, f'files = {{ out_ptr = "{name}" }}')
    else:
        tilescope.edit("scale.toml", "x_ptr = {", f'x_ptr = {{ file = "{name}",')
    is_mismatched = as_reference and fault in ("shape", "integers")
    assert words in refusal(tilescope, "reference" if is_mismatched else "tensor-file")


def test_safetensors_serve_as_input_and_reference(tilescope):
    values = np.arange(1000, dtype="float32") % 128
    as_bf16 = ((2 * values).view("uint32") >> 16).astype("uint16")
    (tilescope.folder / "in.safetensors").write_bytes(safetensors("x", "F32", [1000], values.tobytes()))
    (tilescope.folder / "out.safetensors").write_bytes(safetensors("y", "BF16", [1000], as_bf16.tobytes()))
    tilescope.edit("scale.toml", "x_ptr = {", 'x_ptr = { file = "in.safetensors:x",')
    use_reference(tilescope, 'files = { out_ptr = "out.safetensors:y" }')
    assert tilescope.report("run", "scale.toml")["verdict"] == "pass"


def test_a_launch_too_large_for_memory_is_refused(tilescope):
    assert "make it smaller" in tilescope.error("run", "scale.toml", "--set", "n=2**37", status=2)["message"]


@pytest.mark.parametrize("folder", ["golden", "link"])
def test_saving_never_replaces_the_reference(tilescope, folder):
    tilescope("run", "scale.toml", "--save", "golden")
    (tilescope.folder / "link").symlink_to("golden")
    saved = {path: path.read_bytes() for path in (tilescope.folder / "golden").rglob("*.npy")}
    use_reference(tilescope, 'files = { out_ptr = "golden/out/out_ptr.npy" }')
    tilescope.edit("scale.py", "x * 2", "x * 3")
    (found,) = tilescope.report("run", "scale.toml", "--save", folder, "--seed", "5", status=2)["diagnostics"]
    assert "--save would overwrite" in found["message"]
    assert {path: path.read_bytes() for path in saved} == saved
    assert tilescope.report("run", "scale.toml", status=1)["verdict"] == "fail"


def test_a_pass_on_nothing_but_zeros_is_warned_of(tilescope):
    use_function(tilescope, "return {'out_ptr': 3 * x_ptr}")
    integers = ("--set", "x_ptr.dtype=i32", "--set", "out_ptr.dtype=i32")
    (found,) = tilescope.report("run", "scale.toml", *integers)["diagnostics"]
    assert (found["code"], found["severity"]) == ("zero-inputs", "warning")
    assert "'x_ptr'" in found["message"]
    filled = tilescope.report("run", "scale.toml", *integers, "--set", "x_ptr.init=randint(0, 100)", status=1)
    assert [found["code"] for found in filled["diagnostics"]] == ["mismatch"]


def test_zeros_are_warned_of_when_updated_in_place(tilescope):
    use_function(tilescope, "return {'x_ptr': 3 * x_ptr}")
    tilescope.edit("scale.py", "tl.store(out_ptr", "tl.store(x_ptr")
    (found,) = tilescope.report("run", "scale.toml", "--set", "x_ptr.dtype=i32")["diagnostics"]
    assert (found["code"], found["severity"]) == ("zero-inputs", "warning")


@pytest.mark.parametrize("kept", [1, 100])
def test_a_mask_in_an_input_does_not_widen_the_tolerance(tilescope, kept):
    np.save(tilescope.folder / "x.npy", np.where(np.arange(1000) < kept, 0.7, -1e9).astype("f4"))
    masked = ("--set", "x_ptr.file=x.npy")
    use_function(tilescope, "return {'out_ptr': 2 * x_ptr + (x_ptr > 0) * 0.01}")
    assert tilescope.report("run", "scale.toml", *masked, status=1)["verdict"] == "fail"
    tilescope.edit("reference.py", "0.01", "0")
    assert tilescope.report("run", "scale.toml", *masked)["verdict"] == "pass"
