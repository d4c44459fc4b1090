"""Runners and job arrays on a real one-node Slurm."""

import json

import pytest
from conftest import SOURCE
from fake_gpu import FakeGpu
from servers import slurm_cluster, wait_for
from test_cli_tune import RIGHT, WRONG, choices, column, rankings, with_tunable_gpu

NAMES = ["first", "second", "third", "fourth"]

# While the file `hold` exists, the first task to reach the third kernel names itself and stays there.
PTXAS = """\
#!/bin/sh
for word; do
  if [ -e "{folder}/hold" ] && [ -f "$word" ] && grep -q third "$word" && rm "{folder}/hold"; then
    echo "$SLURM_JOB_ID" > "{folder}/job" && mv "{folder}/job" "{folder}/held"
    exec sleep 1000
  fi
done
[ "$1" = --version ] || echo "${{SLURM_JOB_ID:-here}}" >> "{folder}/assembled"
exec "{folder}/toolkit/bin/real" "$@"
"""


@pytest.fixture(scope="module")
def cluster():
    with slurm_cluster() as slurm:
        yield slurm


@pytest.fixture
def slurm(cluster, tilescope):
    tilescope.environment.update(cluster.settings)
    yield cluster
    cluster.clear()


@pytest.fixture
def library(tilescope, slurm):
    (tilescope.folder / "library").mkdir()
    for number, name in enumerate(NAMES):
        tilescope.write(f"library/{number}.py", SOURCE.replace("def scale", f"def {name}"))
    tilescope.keep_only_tools("ptxas")
    ptxas = tilescope.folder / "toolkit/bin/ptxas"
    ptxas.rename(ptxas.with_name("real"))
    ptxas.write_text(PTXAS.format(folder=tilescope.folder))
    ptxas.chmod(0o755)
    return tilescope


def scan_until_held(project, runner, cut):
    project.write("hold", "")
    with project.start("scan", "library", "--json", "--runner", runner) as process:
        wait_for(lambda: (project.folder / "held").exists() or process.poll() is not None)
        cut((project.folder / "held").read_text().strip())
        report = json.loads(process.communicate()[0])
    assert report["exit_status"] == process.returncode
    return report


def compiled(report):
    assert all(kernel["ok"] for kernel in report["kernels"])
    return [kernel["kernel"] for kernel in report["kernels"]]


def test_run_and_scan_through_srun(library, slurm):
    assert library.report("run", "scale.toml", "--device", "cpu", "--runner", "srun")["verdict"] == "pass"
    assert compiled(library.report("scan", "library", "--runner", "srun --cpus-per-task=2")) == NAMES
    assert "here" not in (library.folder / "assembled").read_text()
    wait_for(lambda: len(slurm.jobs("COMPLETED")) >= 2)


def test_a_scan_that_is_pre_empted_keeps_what_it_has(library, slurm):
    urgent = ("sbatch", "--partition=urgent", "--cpus-per-task=2", "--output=/dev/null", "--wrap=true")
    report = scan_until_held(library, "srun", lambda job: slurm(*urgent))
    assert report["exit_status"] == 3
    assert compiled(report) == NAMES[:2]
    assert [kernel["kernel"] for kernel in report["unscanned"]] == NAMES[2:]
    (error,) = report["diagnostics"]
    assert (error["severity"], error["code"]) == ("error", "runner")
    assert "before the job was done" in error["message"]


def test_the_rest_of_an_array_finishes_what_a_cancelled_task_began(library, slurm):
    report = scan_until_held(library, "sbatch --array=0-3", lambda job: slurm("scancel", task_of(slurm, job)))
    assert report["exit_status"] == 0
    assert compiled(report) == NAMES
    (warning,) = report["diagnostics"]
    assert warning["severity"] == "warning" and "of Slurm job" in warning["message"]
    wait_for(lambda: not slurm.jobs() and not [*library.folder.glob("home/cache/arrays/*")])


def task_of(slurm, job):
    """The number of an array's last task is that of the whole array too."""
    listing = slurm("squeue", "--noheader", "--states=RUNNING", "--format=%A %i")
    return dict(line.split() for line in listing.splitlines())[job]


def test_a_cancelled_array_keeps_what_it_has(library, slurm):
    def cancel(job):
        slurm("scancel", *slurm.jobs("PENDING"))
        slurm.clear()

    report = scan_until_held(library, "sbatch --array=0-2%1", cancel)
    assert report["exit_status"] == 3
    assert compiled(report) == NAMES[:2]
    assert len(report["unscanned"]) == 2


def test_a_matrix_runs_as_an_array(tilescope, slurm):
    FakeGpu(tilescope)
    report = tilescope.report("diff", "triton.toml", "--run", "--vary", "num_stages=1,2,3", "--runner", "sbatch -a 0-1")
    assert [side["verdict"] for side in report["variants"]] == ["pass"] * 3
    assert all(side["time"] for side in report["run"]["sides"][1:])


def test_a_search_runs_as_an_array_and_waits_for_no_queued_task(tilescope, slurm):
    words = [choices((100, WRONG), (300, RIGHT)), "--runner", "sbatch --array=0-3%2"]
    [ranking] = rankings(with_tunable_gpu(tilescope), *words)
    assert (column(ranking, "outcome"), ranking["best"]) == (["pass", "wrong", "pass"], 2)
    wait_for(lambda: not slurm.jobs())


@pytest.mark.parametrize("runner", ["srun", "sbatch --array=0-1"])
def test_a_refused_job_is_quoted(tilescope, slurm, runner):
    error = tilescope.error("scan", "scale.py", "--runner", f"{runner} --partition=none", status=3)
    assert error["code"] == "runner"
    assert "invalid partition" in error["message"]


@pytest.mark.parametrize("runner", ["srun", "sbatch --array=0-1"])
def test_a_killed_command_leaves_no_job_in_the_queue(tilescope, slurm, runner):
    with tilescope.start("scan", "scale.py", "--runner", f"{runner} --begin=now+1hour") as process:
        wait_for(slurm.jobs)
        if runner != "srun":
            # Slurm lists the job before sbatch has told its number. The tasks' files are made after that.
            wait_for(lambda: [*tilescope.folder.glob("home/cache/arrays/*/*.in")])
        process.kill()
    wait_for(lambda: not slurm.jobs() and not [*tilescope.folder.glob("home/cache/arrays/*")])
