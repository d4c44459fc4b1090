"""What docs/faults.md promises: full disks, kills, damaged caches, rubbish from helpers, and text that stays text."""

import contextlib
import ctypes
import json
import os
import pty
import re
import resource
import select
import signal
import subprocess
import sys

import pytest
from fake_gpu import FakeGpu
from test_cli_worker import messages_until_report, send

REFERENCE = '[reference]\npython = "reference.py:expected"\n[args]'
RUBBISH = r"printf '\377\376\033]0;title\007{\"message\": [\n@tilescope {\0\n'"


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write_program(project, name, script):
    (project.folder / name).parent.mkdir(parents=True, exist_ok=True)
    project.write(name, f"#!/bin/sh\n{script}\n")
    (project.folder / name).chmod(0o755)


def on_terminal(project, *words):
    ours, theirs = pty.openpty()
    project.environment.update(TERM="xterm", NO_COLOR="")
    shown = b""
    with project.start(*words, stdout=theirs, stderr=theirs), open(ours, "rb", buffering=0) as screen:
        os.close(theirs)
        with contextlib.suppress(OSError):  # A terminal ends with an error.
            while piece := screen.read(65536):
                shown += piece
    return shown.decode(errors="replace")


@pytest.mark.parametrize(
    "words",
    [("compile", "--emit", "tile", "-o", "kept/in/x_ptr.npy"), ("run", "--device", "cpu", "--save", "kept")],
    ids=["-o", "--save"],
)
def test_a_write_that_finds_no_room_leaves_the_old_file(tilescope, words):
    (tilescope.folder / "kept/in").mkdir(parents=True)
    tilescope.write("kept/in/x_ptr.npy", "last week's")
    before = files_under(tilescope.folder / "kept")
    with tilescope.start(
        *words, "scale.toml", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))
    ) as process:
        errors = process.communicate()[1]
    assert process.returncode == 2, errors
    assert re.search(r"cannot write \S*kept/in/x_ptr.npy: File too large", errors)
    assert files_under(tilescope.folder / "kept") == before


def test_a_kill_during_save_would_find_no_file_half_written(tilescope):
    folder = tilescope.folder / "kept/in"
    folder.mkdir(parents=True)
    try:
        os.close(os.open(folder, os.O_WRONLY | os.O_TMPFILE))
    except OSError:
        pytest.skip("this file system has no nameless files")
    tilescope.write("kept/in/x_ptr.npy", "last week's")
    libc, in_modify, in_attrib = ctypes.CDLL(None), 2, 4
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        assert libc.inotify_add_watch(events.fileno(), bytes(folder), in_modify | in_attrib) >= 0
        tilescope("run", "scale.toml", "--device", "cpu", "--save", "kept")
        assert not re.search(rb"\.tmp|\.npy", events.read() or b"")
    assert {path.name: len(data) > 4000 for path, data in files_under(folder).items()} == {
        "x_ptr.npy": True,
        "out_ptr.npy": True,
    }


def test_on_a_full_disk_builds_work_and_writes_say_why_not(tilescope):
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    disk = tilescope.folder / "disk"
    disk.mkdir()
    mount = f"mount -t tmpfs -o size=16k tmpfs '{disk}'"
    if subprocess.run([*private, mount], capture_output=True).returncode != 0:
        pytest.skip("this system lets no user mount a file system")
    tilescope.environment.update(TILESCOPE_HOME=str(disk), TMPDIR=str(disk))
    script = f"""{mount}; echo old > disk/k.sass; head -c 1M /dev/zero > disk/filler
        "$0" compile scale.toml --emit sass | grep -c FADD
        "$0" compile scale.toml -o disk/k.sass; echo $?; cat disk/k.sass; find disk -type f | sort"""
    result = subprocess.run(
        [*private, script, tilescope.program], cwd=tilescope.folder, env=tilescope.environment, capture_output=True
    )
    assert result.stdout.split() == [b"2", b"2", b"old", b"disk/filler", b"disk/k.sass"], result.stderr
    assert b"k.sass: No space left on device; free some space" in result.stderr


@pytest.mark.parametrize("command", [("compile", "--emit", "tile"), ("profile",)], ids=["compile", "profile"])
@pytest.mark.parametrize("output", ["scale.toml", "link.py", "reference.py"])
def test_an_output_never_replaces_an_input(tilescope, command, output):
    tilescope.write("reference.py", "# mine")
    tilescope.edit("scale.toml", "[args]", REFERENCE)
    (tilescope.folder / "link.py").symlink_to("scale.py")
    before = (tilescope.folder / output).read_text()
    assert "would overwrite this input" in tilescope(*command, "scale.py", "-o", output, status=2).stderr
    assert (tilescope.folder / output).read_text() == before


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl+C", "kill"])
def test_what_a_reference_started_ends_with_the_command(tilescope, how):
    pipe = tilescope.folder / "alive"
    os.mkfifo(pipe)
    tilescope.write("reference.py", "import os\ndef expected(x_ptr): os.system('sleep 200 > alive')")
    tilescope.edit("scale.toml", "[args]", REFERENCE)
    words = ("run", "scale.toml", "--python", sys.executable)
    process = tilescope.start(*words, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    with process, open(pipe) as alive:
        process.send_signal(how)
        assert select.select([alive], [], [], 60)[0]


def test_damage_to_any_file_of_the_cache_changes_no_result(tilescope):
    def results():
        report = tilescope.report("compile", "scale.toml")
        return report["stages"], report["versions"], tilescope.report("toolchains")["toolchains"]

    clean = results()
    cached = files_under(tilescope.folder / "home/cache")
    assert "releases.txt" in {path.name for path in cached}
    for damage in (lambda data: data[: len(data) // 2], lambda data: re.sub(rb"(?m)^\d+\.", b"7.", data) + b"\0"):
        for path, data in cached.items():
            path.write_bytes(damage(data))
        assert results() == clean


def test_commands_at_once_share_a_new_home_and_an_output(tilescope):
    words = ("compile", "scale.toml", "-o", "same.json", "--set")
    processes = [tilescope.start(*words, f"BLOCK={block}") for block in (128, 256, 256)]
    assert [(process.communicate()[1], process.returncode) for process in processes] == [("", 0)] * 3
    assert "FADD" in tilescope("compile", "same.json", "--emit", "sass").stdout
    assert not list(tilescope.folder.rglob("*.tmp"))


@pytest.mark.parametrize(
    ("tool", "script", "status", "code"),
    [
        ("ptxas", f"{RUBBISH}; {RUBBISH} >&2; exit 1", 3, "tool-failed"),
        ("ptxas", RUBBISH, 2, "ptxas"),
        ("ptxas", f'"$0.real" "$@"; while [ "$1" != -o ]; do shift; done; {RUBBISH} > "$2"', 3, "tool-failed"),
        ("nvdisasm", RUBBISH, 3, "toolchain-mismatch"),
    ],
    ids=["log", "no cubin", "cubin", "listing"],
)
def test_rubbish_from_a_tool_is_a_diagnostic(tilescope, tool, script, status, code):
    tilescope.keep_only_tools("ptxas", "nvdisasm")
    path = tilescope.folder / "toolkit/bin" / tool
    path.rename(f"{path}.real")
    write_program(tilescope, path, f'[ "$1" = --version ] && exec "$0.real" "$@"\n{script}')
    assert tilescope.error("compile", "scale.toml", status=status)["code"] == code


@pytest.mark.parametrize(
    "answer", ["{}", '{"error": 3}', '{"needs": ["absent"]}', '{"needs": 1}', '{"needs": []}\n{"outputs": {"x": 1}}']
)
def test_rubbish_from_python_is_a_diagnostic(tilescope, answer):
    tilescope.write("reference.py", "")
    tilescope.edit("scale.toml", "[args]", REFERENCE)
    write_program(tilescope, "python", f"{RUBBISH}; echo '{answer}'")
    assert tilescope.error("run", "scale.toml", "--python", "./python", status=2)["code"] == "reference"


def test_a_worker_ends_after_an_error_that_outlasts_the_context(tilescope):
    FakeGpu(tilescope)
    tilescope.environment.update(FAKE_CUDA_MOOD="contained", FAKE_CUDA_TWICE="crash")
    with tilescope.start("worker") as worker:
        send(worker, json.dumps({"job": "run", "file": str(tilescope.folder / "triton.toml")}) + "\n")
        answer = messages_until_report(worker)[-1]
    assert (answer["report"]["diagnostics"][-1]["code"], answer["last"]) == ("driver", True)


def test_looking_at_a_folder_executes_nothing_in_it(tilescope):
    witness = tilescope.folder / "executed"
    for module in ("reference", "importlib", "types", "numpy", "sitecustomize", "platform", "local"):
        tilescope.write(f"{module}.py", f"open({str(witness)!r}, 'a').write(__file__)")
    for program in ("ptxas", "nvdisasm", "python3", ".venv/bin/python", ".venv/bin/ptxas"):
        write_program(tilescope, program, f"echo $0 >> '{witness}'")
    tilescope.write(".venv/pyvenv.cfg", "home = /usr/bin\n")
    tilescope.environment.update(PATH=":" + os.environ["PATH"], VIRTUAL_ENV=sys.prefix)
    tilescope.edit("scale.py", "import triton\n", f"import local\nimport triton\nopen({str(witness)!r}, 'a')\n")
    tilescope.edit("scale.toml", "[args]", REFERENCE)

    tilescope("compile", "scale.py", "-o", "report.json")
    for command in ("compile report.json", "diff scale.toml report.json", "profile scale.toml", "scan .", "toolchains"):
        tilescope(*command.split())
    tilescope("doctor")
    tilescope("compile", "scale.toml", "--set", f"n=open({str(witness)!r}, 'a')", status=2)
    assert not witness.exists(), witness.read_text()


def test_no_text_of_a_file_commands_the_terminal(tilescope):
    commands = "\x1b]0;title\x07\x1b[8m\x9b2J\r"
    tilescope("compile", "scale.toml", "-o", "report.json")
    report = json.loads((tilescope.folder / "report.json").read_text())
    report["stages"][-1]["lines"][0]["text"] += f"größe{commands}end"
    tilescope.write("report.json", json.dumps(report))
    tilescope.write(
        "reference.py", f"def expected(x_ptr):\n    print({commands!r})\n    raise ValueError({commands!r})"
    )
    tilescope.edit("scale.toml", "[args]", REFERENCE)

    listing = on_terminal(tilescope, "compile", "report.json", "--emit", "sass")
    failure = on_terminal(tilescope, "run", "scale.toml", "--python", sys.executable)
    assert "größe?]0;title??[8m?2J?end" in listing
    assert "\x1b[1;31merror" in failure and "ValueError: ?]0;title" in failure
    for shown in (listing, failure):
        assert not re.search("[\x07\x9b]|\x1b(?!\\[(K|[0-2][;0-9]*m))", shown)
    assert commands[:-1] in tilescope("compile", "report.json", "--emit", "sass").stdout
