"""Ways to decide that a run's outputs are wrong. Each takes a Trial, and is true if it objects."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from saved_run import FORMATS, rounded

# nvFuser's validator (csrc/validator_utils.h of NVIDIA/Fuser) measured these errors, here to four digits, on sums of
# 4, 8, 16, ... unit normal numbers.
SUM_LENGTHS = [2**power for power in range(2, 22)]
F32_SUM_ERRORS = [
    *(1.682e-6, 2.237e-6, 2.958e-6, 4.478e-6, 6.754e-6, 8.579e-6, 1.306e-5, 2.191e-5, 3.345e-5, 5.785e-5),
    *(1.083e-4, 1.221e-4, 1.369e-4, 2.486e-4, 4.076e-4, 5.009e-4, 9.230e-4, 1.569e-3, 2.231e-3, 3.430e-3),
]
F16_SUM_ERRORS = [
    *(0.003906, 0.007812, 0.007812, 0.01553, 0.01563, 0.03120, 0.03125, 0.06200, 0.06251, 0.1247),
    *(0.1250, 0.2495, 0.2500, 0.4989, 0.5001, 0.9851, 1.000, 1.992, 2.000, 3.991),
]
# The documented (rtol, atol) of torch.testing.assert_close. It wants any other dtype exact.
ASSERT_CLOSE = {"f32": (1.3e-6, 1e-5), "f16": (1e-3, 1e-5), "bf16": (1.6e-2, 1e-5)}


@dataclass
class Output:
    name: str
    dtype: str
    reduced: int  # How many terms make an element, with chained reductions multiplied.
    actual: np.ndarray
    expected: np.ndarray

    @property
    def wanted(self):
        """The reference in the output's dtype, as both of the other rules take it."""
        return rounded(self.expected, self.dtype)


@dataclass
class Trial:
    report: dict
    outputs: list

    def codes(self, severity):
        return sorted({found["code"] for found in self.report["diagnostics"] if found["severity"] == severity})


def tilescope_fails(trial):
    return trial.report["exit_status"] == 1


def comparison_fails(trial):
    """Tilescope without its checks of accesses, races and unwritten elements."""
    return any(output["mismatched"] for output in trial.report["outputs"]) and tilescope_fails(trial)


def nvfuser_tolerance(dtype, reduced):
    """(rtol, atol). A sum takes the row after the one that holds it; past the table, twice the last."""
    if dtype not in FORMATS:
        return 0, 0
    errors = F32_SUM_ERRORS if dtype == "f32" else F16_SUM_ERRORS
    if reduced <= 1:
        return errors[1], errors[0]
    row = bisect_left(SUM_LENGTHS, reduced) + 1
    atol = (errors[row] if row < len(errors) else 2 * errors[-1]) * (1 if dtype in ("f32", "f16") else 10)
    return atol / 100, atol


def nvfuser_fails(trial):
    """Its relative tolerance is a share of the result, not of the reference."""
    return not all(
        np.allclose(output.wanted, output.actual, *nvfuser_tolerance(output.dtype, output.reduced), equal_nan=True)
        for output in trial.outputs
    )


def assert_close_fails(trial):
    return not all(
        np.allclose(output.actual, output.wanted, *ASSERT_CLOSE.get(output.dtype, (0, 0))) for output in trial.outputs
    )


JUDGES = {
    "Tilescope": tilescope_fails,
    "its comparison alone": comparison_fails,
    "nvFuser's rule": nvfuser_fails,
    "assert_close": assert_close_fails,
}


def objectors(trial):
    return {name for name, objects in JUDGES.items() if objects(trial)}
