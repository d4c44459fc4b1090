"""./dev's set-up, in a copy of the scripts with stand-ins for apt, and the layering check."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def test_set_up_announces_what_is_missing_and_explains_a_failed_install(tmp_path):
    shutil.copy(ROOT / "dev", tmp_path)
    shutil.copytree(ROOT / "packaging", tmp_path / "packaging")
    stand_ins = {"dpkg-query": "echo installed cmake", "apt-get": "echo apt noise; exit 100", "sudo": 'exec "$@"'}
    (tmp_path / "bin").mkdir()
    for name, script in stand_ins.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    environment = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}

    result = subprocess.run([tmp_path / "dev", "run"], env=environment, capture_output=True, text=True)

    assert (result.returncode, result.stdout) == (3, "")
    announced = result.stderr.splitlines()[0]
    assert announced.startswith("dev: will install with apt: clang-22")
    assert "cmake" not in announced.split()
    assert "will install into .deps/venv: numpy" in result.stderr
    assert "apt could not install" in result.stderr


@pytest.mark.parametrize(
    ("path", "header", "allowed"),
    [
        ("core/a.cpp", '"compiler/ir/kernel.h"', False),
        ("core/a.cpp", "<llvm/IR/Module.h>", False),
        ("core/a.cpp", "<queue>", True),
        ("compiler/ir/a.cpp", '"profiler/timing.h"', False),
        ("compiler/ir/a.cpp", '"../../profiler/timing.h"', False),
        ("compiler/codegen/a.cpp", "<llvm/IR/Module.h>", True),
        ("app/cli/a.cpp", "<QString>", False),
        ("app/cli/a.cpp", '"app/gui/models/options.h"', False),
        ("app/gui/a.cpp", '"app/jobs/compile.h"', False),
        ("app/gui/a.cpp", "<Qsci/qsciscintilla.h>", True),
    ],
)
def test_layering(tmp_path, path, header, allowed):
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(f"\n#include {header}\n")
    result = subprocess.run(
        [sys.executable, ROOT / ".ci/layers.py", path], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == (0 if allowed else 1)
    assert result.stdout.startswith(f"{path}:2: ") != allowed


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({}, None),
        ({"app/b.cpp": "", "tests/b.cpp": '#include "core/a.h"'}, "core/a.h: nothing uses"),
        ({"core/c.cpp": "\n" * 701}, "core/c.cpp: it has over 700 lines"),
        (
            {"core/c.cpp": 'throw InputError(\n"brand-new", "");'},
            "core/c.cpp: no test names the diagnostic `brand-new`",
        ),
        ({"tests/a.py": "# an odd one"}, "app/b.cpp: no test names the diagnostic `odd`"),
    ],
)
def test_the_check_of_the_tree(tmp_path, changes, complaint):
    files = {
        "core/a.h": "",
        "core/a.cpp": '#include "core/a.h"',
        "app/b.cpp": '#include "core/a.h"\nnotes.push_back({Severity::Note, "odd", ""});',
        "tests/a.py": 'assert code == "odd"',
    } | changes
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    command = [sys.executable, "-B", ROOT / ".ci/tree.py", *files]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == (1 if complaint else 0), result.stderr
    assert result.stdout.startswith(complaint) if complaint else not result.stdout
