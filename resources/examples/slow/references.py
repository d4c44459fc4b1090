"""NumPy references. Each takes kernel arguments by name (floating tensors as float64) and returns the outputs."""


def matmul(a, b):
    return {"c": a @ b}


def double(x):
    return {"out": x * 2}


def geometric_series(x, terms):
    return {"out": (1 - x**terms) / (1 - x)}


def transpose(x):
    return {"out": x.T}
