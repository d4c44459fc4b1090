def twice(x):
    return {"out": 2 * x}


def total(x):
    return {"out": x.sum().reshape(1)}


def twice_with_grad(x):
    return {"out": 2 * x.requires_grad_()}


def twice_on_cuda(x):
    return {"out": (2 * x.cuda()).bfloat16()}
