"""What `cmake --install` puts under a prefix, used from there. fresh_system.py tries the packages themselves."""

import configparser
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from build_folder import BUILD

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "packaging"))
import staging  # noqa: E402


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "my prefix"
    staging.install(BUILD, folder)
    return folder


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def helps(prefix, *words):
    """What --help says of each command, from these words down."""
    text = output(prefix / "bin/tilescope", *words, "--help")
    yield words, text
    for name in re.findall(r"(?m)^  (\w+)", text.partition("Subcommands:")[2].partition("\n\n")[0]):
        yield from helps(prefix, *words, name)


def options_in(help_text):
    return {name for names in re.findall(r"(?m)^  (-\S+)", help_text) for name in names.split(",")}


def completed_by_bash(prefix, words, folder=None):
    script = f"""source "$1"; COMP_WORDS=(tilescope {shlex.join(words)}); COMP_CWORD={len(words)}
                 _tilescope; printf '%s\\n' "${{COMPREPLY[@]}}" """
    text = output("bash", "-c", script, "bash", prefix / "share/bash-completion/completions/tilescope", cwd=folder)
    return set(filter(None, text.splitlines()))


def test_the_example_compiles_and_validates_in_the_terminal_and_the_window(prefix, tmp_path):
    environment = os.environ | {"TILESCOPE_HOME": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}
    environment |= {"QT_QPA_PLATFORM": "offscreen", "VIRTUAL_ENV": sys.prefix}
    environment["PATH"] += f":{ROOT}/.deps/cuda/bin"
    example = prefix / "share/tilescope/examples/softmax.toml"
    options = {"env": environment, "cwd": tmp_path}

    assert "MUFU.EX2" in output(prefix / "bin/tilescope", "compile", example, "--emit", "sass", **options)
    report = json.loads(output(prefix / "bin/tilescope", "run", example, "--json", **options))
    assert (report["verdict"], report["reference"]["kind"]) == ("pass", "python")
    assert "pass" in output(prefix / "bin/tilescope-gui", "--run", "--screenshot", "window.png", **options).lower()
    assert not list(prefix.rglob("__pycache__"))


def test_no_program_loads_libraries_from_the_working_folder_or_the_checkout(prefix):
    for folder in (prefix, BUILD):
        for program in staging.PROGRAMS:
            paths = re.findall(r"Library r(?:un)?path: \[(.*)\]", output("readelf", "-d", folder / "bin" / program))
            entries = [entry for path in paths for entry in path.split(":")]
            assert all(entry.startswith(("/", "$ORIGIN")) and str(ROOT) not in entry for entry in entries)
            assert ("$ORIGIN/../lib" in entries) == (program == "tilescope")


def test_the_desktop_entry_names_what_is_installed(prefix):
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(prefix / "share/applications/tilescope.desktop")
    fields = entry["Desktop Entry"]
    assert os.access(prefix / "bin" / fields["Exec"].split()[0], os.X_OK)
    assert {icon.suffix for icon in prefix.glob(f"share/icons/hicolor/*/apps/{fields['Icon']}.*")} == {".png", ".svg"}


def test_the_man_page_and_the_completions_have_every_option_of_the_help(prefix):
    page = (prefix / "share/man/man1/tilescope.1").read_text().replace("\\-", "-")
    zsh = (prefix / "share/zsh/site-functions/_tilescope").read_text()
    fish = (prefix / "share/fish/vendor_completions.d/tilescope.fish").read_text()
    all_helps = dict(helps(prefix))
    assert "--name" in options_in(all_helps["toolchains", "add"])
    for words, text in all_helps.items():
        path, options = " ".join(["tilescope", *words]), options_in(text)
        assert completed_by_bash(prefix, [*words, "-"]) == options
        section = page.split(f".SS {path}\n" if words else ".SH OPTIONS")[1].split("\n.S")[0]
        assert set(re.findall(r"\\fB(-[\w-]+)", section)) | {"-h", "--help"} == options
        function = zsh.split(f"_{path.replace(' ', '_')}() {{")[1].split("\n}")[0]
        assert set(re.findall(r"'\*(-[\w-]+)=?\[", function)) == options
        flags = re.findall(rf"(?m)_is {path}' (?:-s (\w) )?-l (\S+)", fish)
        assert {f"-{short}" for short, _ in flags if short} | {f"--{long}" for _, long in flags} == options


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["t"], {"tune", "toolchains"}),
        (["wor"], set()),
        (["my"], {"my kernel.py"}),
        (["toolchains", "a"], {"add", "available"}),
        (["run", "--seed", "1", "m"], {"my kernel.py"}),
        (["run", "--seed", ""], set()),
        (["run", "--device", ""], {"cpu", "cuda"}),
        (["profile", "--mode", "="], {"cold", "hot", "graph"}),
        (["profile", "--mode", "=", "h"], {"hot"}),
        (["capture", "--", "compge"], {"compgen"}),
    ],
)
def test_bash_completes_commands_values_and_files(prefix, tmp_path, words, expected):
    (tmp_path / "my kernel.py").touch()
    assert completed_by_bash(prefix, words, tmp_path) == expected


@pytest.mark.parametrize("name", ["ptxas", "nvdisasm", "libdevice.10.bc", "libnvrtc.so.13", "libcupti.so.13", "cuda.h"])
def test_a_file_of_nvidias_stops_the_packing(prefix, tmp_path, name):
    staging.refuse_nvidia_files(prefix)
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / name).touch()
    with pytest.raises(staging.PackagingError, match=name):
        staging.refuse_nvidia_files(tmp_path)
