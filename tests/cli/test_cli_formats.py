"""Format 1 opens for ever, from wherever its files have been moved to, and a newer format is refused by name."""

import base64
import json
import shutil
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
from bare_machine import listed, tool, write_files
from conftest import ROOT, Project

BLENDED = [-max((2 * i + 1) * 0.5 + 0.25 + i - 20 + 3, 0) for i in range(50)]


@pytest.fixture
def project(tilescope: Project) -> Project:
    shutil.copytree(ROOT / "tests/recorded/format1", tilescope.folder, dirs_exist_ok=True)
    return tilescope


def saved(project: Project, name: str) -> dict[str, Any]:
    return json.loads((project.folder / name).read_text())


def holds(new: Any, old: Any) -> bool:
    """Whether `new` has all that `old` has. It may have more fields."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return isinstance(new, list) and len(new) == len(old) and all(map(holds, new, old))
    return new == old


def lost_fields(new: dict[str, Any], old: dict[str, Any]) -> list[str]:
    return [key for key in old if key not in new or not holds(new[key], old[key])]


@pytest.mark.parametrize("name", ["blend.toml", "compile.json", "run.json"])
def test_the_launch_gives_the_same_values(project: Project, name: str) -> None:
    report = project.report("run", name, "--python", sys.executable, "--save", "saved")
    assert (report["verdict"], report["reference"]["kind"]) == ("pass", "python")
    assert np.load(project.folder / "saved/out/out.npy")[:50].tolist() == BLENDED


def test_every_field_of_the_launch_means_the_same(project: Project) -> None:
    launch = json.dumps(project.report("compile", "blend.toml", "--emit", "tile")["launch"])
    launch = json.loads(launch.replace(str(project.folder), "/project"))
    assert lost_fields(launch, saved(project, "compile.json")["launch"]) == []
    (ranking,) = project.report("tune", "blend.toml", "--python", sys.executable)["tuning"]["rankings"]
    assert {"num_warps=1", "num_warps=2"} <= {each for one in ranking["candidates"] for each in one["sets"]}


def test_the_fields_that_exclude_those(project: Project) -> None:
    report = project.report("run", "expected.toml")
    assert (report["verdict"], report["reference"]["kind"]) == ("pass", "files")
    launch = project.report("compile", "fill.toml", "--emit", "ptx")["launch"]
    wanted = {"block": [32, 2, 1], "shared_bytes": 256, "reference": {"kind": "toolchain", "toolchain": "nvrtc"}}
    assert lost_fields(launch, wanted | {"options": {"nvrtc_flags": ["-DVALUE=2"]}}) == []


@pytest.mark.parametrize("command", ["compile", "profile", "diff"])
def test_a_report_reopens_whole_with_no_tools(project: Project, command: str) -> None:
    project.keep_only_tools()
    name = f"{command}.json"
    assert lost_fields(project.report(command, name), saved(project, name)) == []
    assert saved(project, name)["kernel"] in project(command, name).stdout


def test_a_saved_binary_is_given_back(project: Project) -> None:
    project("compile", "compile.json", "-o", "k.cubin")
    cubin = base64.b64decode(saved(project, "compile.json")["binary"]["cubin"])
    assert (project.folder / "k.cubin").read_bytes() == cubin


def test_a_run_still_reports_every_field(project: Project) -> None:
    old = saved(project, "run.json")
    new = project.report("run", "run.json", "--python", sys.executable)
    assert set(old) <= set(new)
    assert lost_fields(new, {key: old[key] for key in ("verdict", "coverage", "outputs", "abi", "stages")}) == []


def test_an_unknown_field_of_a_report_is_ignored(project: Project) -> None:
    project.write("later.json", json.dumps(saved(project, "compile.json") | {"later": {"field": [1]}}))
    assert project.report("compile", "later.json")["resources"] == saved(project, "compile.json")["resources"]


@pytest.mark.parametrize(
    "words",
    [
        *(f"{command} new.{kind}" for command in ("compile", "run", "profile", "export") for kind in ("json", "toml")),
        "diff new.json",
        "diff compile.json new.json",
        "profile blend.toml --baseline new.json",
    ],
)
def test_a_newer_format_is_refused_by_name(project: Project, words: str) -> None:
    project.write("new.json", '{"command": "later", "diagnostics": 5, "format": 2}')
    project.write("new.toml", "launches = []\nformat = 2\n")
    error = project.error(*words.split(), status=2)
    assert error["code"] == "format"
    assert "has format 2, and this Tilescope reads format 1; upgrade Tilescope" in error["message"]


def test_added_toolchains_are_still_known(project: Project) -> None:
    write_files(project.folder, {"tools/ptxas": tool("12.0.76")})
    stored = (project.folder / "config/toolchains.json").read_text().replace("/project", str(project.folder))
    write_files(project.folder, {"home/config/toolchains.json": stored})
    assert listed(project)["ptxas@mine"]["path"] == str(project.folder / "tools/ptxas")


def options_of(command: dict[str, Any], words: str) -> Iterator[str]:
    for option in command["options"]:
        yield from (f"{words} {name}{' VALUE' if option['value'] else ''}" for name in option["names"])
    for inner in command["commands"]:
        yield from options_of(inner, f"{words} {inner['name']}")


def test_every_command_still_takes_its_options(project: Project) -> None:
    offered = set(options_of(json.loads(project("command-table").stdout), "tilescope"))
    assert set((project.folder / "options.txt").read_text().splitlines()) - offered == set()
