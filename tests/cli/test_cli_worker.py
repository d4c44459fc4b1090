import json
import os
import select
import shutil
import signal
import time

import pytest


def request(tilescope, generation, **fields):
    file = str(tilescope.folder / "scale.py")
    return json.dumps({"job": "compile", "generation": generation, "file": file, "last_stage": "tile"} | fields) + "\n"


def send(worker, text):
    worker.stdin.write(text)
    worker.stdin.flush()


def messages_until_report(worker):
    messages = []
    while not messages or messages[-1]["message"] != "report":
        messages.append(json.loads(worker.stdout.readline()))
    return messages


def test_a_warm_worker_skips_stale_requests_and_reads_unsaved_text(tilescope):
    source = tilescope.folder / "scale.py"
    unsaved = {str(source): source.read_text().replace("x * 2", "x * 1234")}
    with tilescope.start("worker") as worker:
        send(worker, request(tilescope, 1) + request(tilescope, 2, unsaved=unsaved))
        messages = messages_until_report(worker)
        kinds = [(message["message"], message["generation"]) for message in messages]
        assert [kind for kind in kinds if kind[0] not in ("progress", "draft")] == [
            ("hello", 0),
            ("skipped", 1),
            ("stage", 2),
            ("report", 2),
        ]
        assert "1234" in json.dumps(messages[-2]["stage"])
        send(worker, "rubbish\n")
        assert messages_until_report(worker)[-1]["report"]["exit_status"] == 2
        send(worker, request(tilescope, 3))
        assert messages_until_report(worker)[-1]["report"]["exit_status"] == 0
    assert worker.returncode == 0


@pytest.mark.parametrize("how", ["close the worker's stdin", "kill the command line"])
def test_no_process_is_left_behind(tilescope, how):
    # This ptxas never ends, and holds a pipe open for as long as it lives.
    tilescope.keep_only_tools()
    pipe = tilescope.folder / "alive"
    os.mkfifo(pipe)
    tilescope.write("toolkit/bin/ptxas", f"#!/bin/sh\nexec sleep 1000 > '{pipe}'\n")
    (tilescope.folder / "toolkit/bin/ptxas").chmod(0o755)
    with tilescope.start(*(["worker"] if "stdin" in how else ["compile", "scale.py"])) as process:
        send(process, request(tilescope, 1, last_stage="cubin"))
        with open(pipe) as alive:
            if "stdin" in how:
                process.stdin.close()
            else:
                process.kill()
            assert select.select([alive], [], [], 20)[0]


@pytest.mark.parametrize("command", ["compile", "run"])
def test_a_killed_worker_leaves_a_full_report_and_no_temporary_files(tilescope, command):
    tilescope.keep_only_tools("ptxas")
    tools = tilescope.folder / "toolkit/bin"
    (tools / "ptxas").rename(tools / "real")
    killer = f'#!/bin/sh\n[ "$1" = --version ] && exec "{tools}/real" "$@"\nkill -{signal.SIGKILL:d} $PPID\n'
    tilescope.write("toolkit/bin/ptxas", killer)
    (tools / "ptxas").chmod(0o755)
    tilescope.write("reference.py", "")
    tilescope.edit("scale.toml", "[args]", '[reference]\npython = "reference.py:expected"\n[args]')
    scratch = tilescope.folder / "scratch"
    scratch.mkdir()
    tilescope.environment["TMPDIR"] = str(scratch)

    report = tilescope.report(command, "scale.py", "--python", tools / "ptxas", status=4)
    assert (report["kernel"], report["arch"], report["stages"][0]["name"]) == ("scale", "sm_90a", "tile")
    assert report["sources"][0]["file"] == str(tilescope.folder / "scale.py")
    deadline = time.monotonic() + 60
    while any(scratch.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not any(scratch.iterdir())


def test_options_reach_the_window(tilescope):
    tilescope.program = shutil.copy(tilescope.program, tilescope.folder)
    tilescope.write("tilescope-gui", '#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tilescope.folder / "tilescope-gui").chmod(0o755)
    tilescope.environment["QT_QPA_PLATFORM"] = "offscreen"
    words = tilescope("--arch", "90a", "--set", "n=2 * 8", "scale.py", "--kernel", "scale").stdout.splitlines()
    assert {str(tilescope.folder / "scale.py"), "--arch=90a", "--set=n=2 * 8", "--kernel=scale"} <= set(words)
