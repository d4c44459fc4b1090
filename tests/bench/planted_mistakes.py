"""Plants small mistakes in correct kernels, and counts how many Tilescope and two common tolerance rules catch.

A mutant counts if it compiles, and changes some bit of an output or leaves an element unwritten. Every judge sees the
same outputs. Exit status: 1 if Tilescope catches less than 95%, fails an unmutated kernel, or breaks down.
"""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "gpu"))
from launch_variants import INPUT_SCALES, as_options, scaled_inits
from planted.judges import Output, Trial, objectors
from planted.operators import Mistake, plant
from planted.subjects import SUBJECTS, Subject
from planted.tables import print_catches, print_false_alarms
from program import NoReport, describe, errors_of, tilescope
from saved_run import FORMATS, SavedRun, step_at

WANTED_SHARE = 0.95
BROKE = "broke Tilescope"


@dataclass
class Shift:
    """How far a mistake moved the outputs from those of the unmutated kernel."""

    elements: int
    steps: float  # The largest move, in steps of the dtype at that element.
    relative: float  # By the 2-norm.
    error_growth: float  # The distance from the reference, over that of the unmutated kernel.

    def __str__(self):
        return (
            f"moves {self.elements} elements by up to {self.steps:.3g} steps, and the result by {self.relative:.1e}; "
            f"the error grows {self.error_growth:.2f} times"
        )


@dataclass
class Mutant:
    subject: Subject
    mistake: Mistake
    original_objectors: set
    dropped: str = ""
    shift: Shift | None = None
    objectors: set = field(default_factory=set)
    remark: str = ""


@dataclass
class Control:
    """A run of an unmutated kernel."""

    subject: Subject
    scale: float
    seed: int
    out_of_range: bool
    objectors: set
    messages: list


def run(subject, source, options, expected=None):
    """A trial, which has no outputs if the run saved none, and the launch's numbers by name."""
    with tempfile.TemporaryDirectory() as folder:
        launch = subject.write(Path(folder), source, expected)
        report = tilescope("run", launch, "--save", folder, *options, seconds=120)
        if not Path(folder, "out").is_dir() or not report.get("outputs"):
            return Trial(report, []), {}
        saved = SavedRun(report, folder)
        reduced = eval(subject.reduced, {}, saved.scalars)
        outputs = [
            Output(name, saved.dtypes[name], reduced, saved.tensor("out", name), values)
            for name, values in (expected or saved.expected()).items()
        ]
    return Trial(report, outputs), saved.scalars


@np.errstate(all="ignore")
def shift_between(original, trial):
    shifts = []
    for before, after in zip(original.outputs, trial.outputs, strict=True):
        bits = f"u{before.actual.itemsize}"
        if elements := np.count_nonzero(before.actual.view(bits) != after.actual.view(bits)):
            old, new = before.actual.astype(float), np.nan_to_num(after.actual.astype(float), nan=np.inf)
            steps = np.max(np.abs(new - old) / step_at(old, before.dtype))
            growth = np.linalg.norm(new - before.expected) / np.linalg.norm(old - before.expected)
            shifts.append((elements, steps, np.linalg.norm(new - old) / np.linalg.norm(old), growth))
    counts, *sizes = zip(*shifts or [(0, 0, 0, 1)], strict=True)
    return Shift(sum(counts), *map(max, sizes))


class Original:
    """A subject's unmutated run, which its mutants are held against."""

    def __init__(self, subject, device):
        self.subject, self.options = subject, ["--device", device]
        self.trial, scalars = run(subject, subject.source, self.options)
        if not self.trial.outputs:
            sys.exit(f"{subject.name} did not run: {'; '.join(errors_of(self.trial.report))}")
        self.objectors = objectors(self.trial)
        self.mistakes = plant(subject.source, subject.document["kernel"], scalars)

    def mutant(self, mistake):
        mutant = Mutant(self.subject, mistake, self.objectors)
        expected = {output.name: output.expected for output in self.trial.outputs}
        try:
            trial, _ = run(self.subject, mistake.source, self.options, expected)
            status, problems = trial.report["exit_status"], errors_of(trial.report)
        except NoReport as error:
            status, problems = None, [str(error)]
        if status not in (0, 1, 2):
            print(f"{self.subject.name}, {mistake}: {'; '.join(problems)}", file=sys.stderr)
            mutant.dropped = BROKE
        elif not trial.outputs:
            mutant.dropped = "do not compile" if status == 2 else "crash or never end"
        else:
            self.judge(mutant, trial)
        return mutant

    def judge(self, mutant, trial):
        mutant.shift, mutant.objectors = shift_between(self.trial, trial), objectors(trial)
        if not mutant.shift.elements and "unwritten" not in trial.codes("error"):
            fault = "Tilescope" in mutant.objectors - self.objectors
            mutant.dropped = "give the same bits" + ", though Tilescope finds a fault" * fault
        used = max(float(output["tolerance_used"] or 0) for output in trial.report["outputs"])
        mutant.remark = ", ".join([f"{used:.0%} of the tolerance", *(f"warns of {c}" for c in trial.codes("warning"))])

    def control(self, scale, seed):
        inits = scaled_inits(self.trial.report["launch"], scale)
        settings = as_options({f"{name}.init": init for name, init in inits.items()})
        trial, _ = run(self.subject, self.subject.source, [*self.options, "--seed", seed, *settings])
        if not trial.outputs:
            sys.exit(f"{self.subject.name} did not run at scale {scale}: {'; '.join(errors_of(trial.report))}")
        out_of_range = any(
            np.abs(output.wanted).max() > FORMATS[output.dtype][2]
            for output in trial.outputs
            if output.dtype in FORMATS
        )
        messages = [describe(found) for found in trial.report["diagnostics"] if found["severity"] != "note"]
        return Control(self.subject, scale, seed, out_of_range, objectors(trial), messages)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="use only the launches whose names contain one of these")
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    parser.add_argument("--seeds", type=int, default=3, help="for each scale of the unmutated kernels' inputs")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)), help="runs at a time")
    options = parser.parse_args()
    subjects = [subject for subject in SUBJECTS if any(word in subject.name for word in options.words or [""])]
    if not subjects:
        parser.error(f"no such launch; there are: {', '.join(subject.name for subject in SUBJECTS)}")
    os.environ.setdefault("OMP_NUM_THREADS", "1")

    mutants, controls = [], []
    with ThreadPoolExecutor(max(options.jobs, 1)) as pool:
        for original in pool.map(lambda subject: Original(subject, options.device), subjects):
            print(f"{original.subject.name}: {len(original.mistakes)} mutants", file=sys.stderr, flush=True)
            runs = [pool.submit(original.control, x, seed) for x in INPUT_SCALES for seed in range(options.seeds)]
            mutants += pool.map(original.mutant, original.mistakes)
            controls += [control.result() for control in runs]
    print_catches(mutants)
    print_false_alarms(controls)

    caught = ["Tilescope" in mutant.objectors for mutant in mutants if not mutant.dropped]
    alarmed = any("Tilescope" in control.objectors and not control.out_of_range for control in controls)
    broke = any(mutant.dropped == BROKE for mutant in mutants)
    return 1 if alarmed or broke or sum(caught) < WANTED_SHARE * len(caught) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except NoReport as error:
        sys.exit(str(error))
