"""Files as people save them: each gives the clean file's result, or a message that names the cause."""

import sys
from collections.abc import Callable

import numpy as np
import pytest
from conftest import LAUNCH, SOURCE, Project
from test_cli_files import LLVM, PTX

CUDA = '#include "factor.h"\nextern "C" __global__ void fill(float* out) {\n    out[0] = FACTOR;\n}\n'
REFERENCE = 'def double(x_ptr):\n    return {"out_ptr": 2 * x_ptr}\n'
WITH_REFERENCE = LAUNCH + '[reference]\npython = "reference.py:double"\n'
IMPORTING = "from factors import FACTOR\n" + SOURCE.replace("x * 2", "x * FACTOR")
FACTORS = "import triton.language as tl\nFACTOR = tl.constexpr(2)\n"
COMPILERS = ["embedded", "triton@3.6"]

FORMS: dict[str, Callable[[str], bytes]] = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "tabs": lambda text: text.replace("    ", "\t").replace(" = ", "\t=\t").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}


def save(project: Project, files: dict[str, str], form: Callable[[str], bytes] = str.encode) -> None:
    for name, text in files.items():
        (project.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (project.folder / name).write_bytes(form(text))


def code(project: Project, *words: str) -> list[tuple[str, int | None]]:
    """The instructions of the PTX, each with its source line."""
    report = project.report("compile", *words, "--emit", "ptx")
    assert [each for each in report["diagnostics"] if each["severity"] != "note"] == []
    lines = report["stages"][-1]["lines"]
    found = [(" ".join(line["text"].split()), line["line"]) for line in lines if ";" in line["text"]]
    assert found
    return found


def passes(project: Project, *words: str) -> bool:
    report = project.report("run", *words, "--python", sys.executable)
    return (report["verdict"], report["reference"]["kind"]) == ("pass", "python")


@pytest.mark.parametrize(
    ("files", "toolchain"),
    [
        *(({"scale.toml": LAUNCH, "scale.py": IMPORTING, "factors.py": FACTORS}, each) for each in COMPILERS),
        ({"k.cu": CUDA, "factor.h": "#define FACTOR 2\n"}, "nvrtc"),
        ({"k.ll": LLVM}, "embedded"),
        ({"k.ptx": PTX}, "embedded"),
    ],
    ids=[*COMPILERS, "cuda", "llvm", "ptx"],
)
def test_line_ends_marks_and_tabs_change_nothing(tilescope: Project, files: dict[str, str], toolchain: str) -> None:
    words = (next(iter(files)), "--toolchain", toolchain)
    save(tilescope, files)
    clean = code(tilescope, *words)

    def all_at_once(text: str) -> bytes:
        for form in FORMS.values():
            text = form(text).decode()
        return text.encode()

    for form in [all_at_once] if toolchain != "embedded" else FORMS.values():
        save(tilescope, files, form)
        assert code(tilescope, *words) == clean


@pytest.mark.parametrize("name", ["scale.py", "scale.toml", "k.cu", "k.ll", "k.ptx", "k.json"])
def test_utf16_is_named(tilescope: Project, name: str) -> None:
    save(tilescope, {name: "{}"}, lambda text: text.encode("utf-16"))
    assert "is UTF-16; save it as UTF-8" in tilescope.error("compile", name, status=2)["message"]


def test_an_empty_kernel_name_is_no_name(tilescope: Project) -> None:
    tilescope.edit("scale.toml", "grid =", 'kernel = ""\ngrid =')
    assert tilescope.report("compile", "scale.toml", "--emit", "tile")["kernel"] == "scale"


def coded(encoding: str, word: str) -> str:
    """Doubles only if `word`, and the backslash after it, are decoded rightly."""
    body = f'    return x * \\\n        (2 if "{word}" == "{word.encode("unicode_escape").decode()}" else 3)  # {word}'
    return f"#!/usr/bin/env python\n# -*- coding: {encoding} -*-\n" + SOURCE.replace("    return x * 2", body)


@pytest.mark.parametrize(
    ("encoding", "word", "toolchain"),
    [
        ("latin-1", "café", "embedded"),
        ("cp1252", "5 €", "embedded"),
        ("shift_jis", "表示", "embedded"),
        ("gbk", "乗法", "embedded"),
        ("gbk", "乗法", "triton@3.6"),
    ],
)
def test_a_coding_line_is_obeyed(tilescope: Project, encoding: str, word: str, toolchain: str) -> None:
    text = coded(encoding, word)
    save(tilescope, {"scale.py": text.replace(encoding, "utf-8")})
    clean = code(tilescope, "scale.py", "--toolchain", toolchain)
    assert not any("0f40400000" in instruction for instruction, _ in clean)
    save(tilescope, {"scale.py": text}, lambda text: text.encode(encoding))
    assert code(tilescope, "scale.py", "--toolchain", toolchain) == clean
    assert tilescope.report("compile", "scale.py", "--emit", "tile")["sources"][0]["text"] == text


@pytest.mark.parametrize(
    ("first_lines", "message"),
    [("# coding: klingon\n", "as klingon"), ("# coding: ascii\n", "as ascii"), ("\n\n# coding: latin-1\n", "UTF-8")],
)
def test_a_wrong_coding_line_is_named(tilescope: Project, first_lines: str, message: str) -> None:
    text = first_lines + SOURCE.replace("x * 2", "x * 2  # café")
    save(tilescope, {"scale.py": text}, lambda text: text.encode("latin-1"))
    assert message in tilescope.error("compile", "scale.py", status=2)["message"]


def test_columns_count_characters(tilescope: Project) -> None:
    line = "\tgröße = x; return größe * len('两倍🙂') * absent"
    text = "# coding: gb18030\n" + SOURCE.replace("    return x * 2", line)
    save(tilescope, {"scale.py": text}, lambda text: text.replace("\n", "\r\n").encode("gb18030"))
    error = tilescope.error("compile", "scale.py", status=2)
    assert (error["code"], error["line"], error["column"]) == ("undefined-name", 8, line.index("absent") + 1)

    line = "grid = [\"len('两倍') + absent\"]"
    save(tilescope, {"scale.py": SOURCE, "scale.toml": line + "\n" + LAUNCH[LAUNCH.index("[args]") :]}, FORMS["bom"])
    error = tilescope.error("compile", "scale.py", status=2)
    assert (error["line"], error["column"]) == (1, line.index("absent") + 1)


def test_the_caret_stands_under_its_character(tilescope: Project) -> None:
    tilescope.edit("scale.py", "x * 2", "len('两é') * absent")
    shown, caret = tilescope("compile", "scale.py", status=2).stderr.splitlines()[1:3]
    assert caret.index("^") == shown.index("absent") + 1  # 两 takes two cells.


def test_tables_line_up_after_wide_names(tilescope: Project) -> None:
    tilescope.write("guessed.py", SOURCE.replace("x_ptr", "输入"))
    rows = tilescope("compile", "guessed.py").stdout.splitlines()
    wide, narrow = (next(row for row in rows if row.startswith(f"  {name} ")) for name in ("输入", "out_ptr"))
    assert wide.index("=") + 2 == narrow.index("=")  # Each of the two takes two cells.


@pytest.mark.parametrize("locale", ["C", "de_DE.UTF-8", "tr_TR.ISO-8859-9"])
def test_any_names_in_any_locale(tilescope: Project, locale: str) -> None:
    tilescope.environment.update(LC_ALL=locale, PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    folder = "my kernels (größe) 'v2'"
    files = {"scale.py": SOURCE, "scale.toml": WITH_REFERENCE.replace("x_ptr", '"输入"'), "reference.py": REFERENCE}
    for name, text in files.items():
        save(
            tilescope,
            {f"{folder}/{name}": "# 两倍\n" + text.replace("x_ptr", "输入").replace("def scale", "def größe")},
        )
    assert passes(tilescope, f"{folder}/scale.py")
    assert "registers" in tilescope("compile", f"{folder}/scale.py").stdout
    if locale == "C":
        words = (f"{folder}/scale.py", "--toolchain", "triton@3.6")
        assert "invalid function identifier: größe" in tilescope.error("compile", *words, status=2)["message"]
        tilescope.edit(f"{folder}/scale.py", "größe", "scale")
        assert code(tilescope, *words)


def test_nothing_is_written_beside_the_files_and_the_cache_is_optional(tilescope: Project) -> None:
    files = {"scale.py": IMPORTING, "factors.py": FACTORS, "scale.toml": WITH_REFERENCE, "reference.py": REFERENCE}
    save(tilescope, {f"shared/{name}": text for name, text in files.items()})
    shared = tilescope.folder / "shared"
    # Permissions do not hold root back, so the home is also below a plain file.
    tilescope.environment["TILESCOPE_HOME"] = str(shared / "scale.py/home")
    tilescope.environment.pop("PYTHONDONTWRITEBYTECODE", None)
    shared.chmod(0o555)
    try:
        assert passes(tilescope, "shared/scale.py")
        assert all(code(tilescope, "shared/scale.py", "--toolchain", toolchain) for toolchain in COMPILERS)
        assert {path.name for path in shared.iterdir()} == set(files)
    finally:
        shared.chmod(0o755)


def test_links_find_the_neighbours_of_their_files(tilescope: Project) -> None:
    reference = "from twice import TWO\n" + REFERENCE.replace("2", "TWO")
    files = {"scale.py": IMPORTING, "factors.py": FACTORS, "reference.py": reference, "twice.py": "TWO = 2"}
    files["launches/up.toml"] = WITH_REFERENCE.replace("scale.py", "../scale.py").replace('"ref', '"../ref')
    save(tilescope, {f"real/{name}": text for name, text in (files | {"scale.toml": WITH_REFERENCE}).items()})
    # What a lexical reading of "launches/../scale.py" would take.
    tilescope.edit("scale.py", "x * 2", "x * 3")
    (tilescope.folder / "launches").symlink_to("real/launches")
    assert passes(tilescope, "launches/up.toml")

    links = tilescope.folder / "links"
    links.mkdir()
    for name in ("scale.toml", "scale.py", "reference.py"):
        (links / name).symlink_to(f"../real/{name}")
        assert passes(tilescope, "links/scale.toml")
    assert code(tilescope, "links/scale.py", "--toolchain", "triton@3.6")


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_in_any_order_and_version(tilescope: Project, version: tuple[int, int]) -> None:
    values = np.arange(1000).reshape(10, 25, 4)
    tilescope.edit(
        "scale.toml", 'x_ptr = { dtype = "f32", shape = ["n"]', 'x_ptr = { dtype = "f32", shape = [10, 25, 4]'
    )
    for dtype, order in [("<f4", "F"), (">f4", "C"), (">f4", "F")]:
        with open(tilescope.folder / "x.npy", "wb") as file:
            np.lib.format.write_array(file, values.astype(dtype, order=order), version)
        tilescope("run", "scale.py", "--set", "x_ptr.file=x.npy", "--save", "saved")
        assert np.load(tilescope.folder / "saved/out/out_ptr.npy").tolist() == list(range(0, 2000, 2))
