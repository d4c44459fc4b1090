"""What softmax.py must compute."""

import numpy as np
from numpy.typing import NDArray


def softmax(x: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
    """Takes launch arguments by name, floating tensors as float64, and returns the outputs by name."""
    weights = np.exp(x - x.max(axis=-1, keepdims=True))
    return {"out": weights / weights.sum(axis=-1, keepdims=True)}
