import cuda.tile as ct


@ct.kernel
def sum_list(arrays, out, BLOCK: ct.Constant[int]):
    """A list reaches the kernel as a table in global memory."""
    total = ct.zeros((BLOCK,), dtype=out.dtype)
    for i in range(len(arrays)):
        total += ct.load(arrays[i], (ct.bid(0),), (BLOCK,))
    ct.store(out, (ct.bid(0),), total)
