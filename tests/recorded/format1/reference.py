import numpy as np


def blend(x, pair, rows, out, n, scale):
    out[:n] = -np.maximum(x * scale + 0.25 + pair[0] + pair[1] + rows[:n], 0)
    return {"out": out}
