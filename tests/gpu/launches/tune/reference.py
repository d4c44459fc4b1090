def matmul(a, b):
    return {"c": a @ b}
