"""Causal attention that never stores the matrix of scores. Tensors are [heads, length, D].

Each program keeps BM queries and walks over the keys, with a running maximum and sum for the softmax.
"""

import cuda.tile as ct

Size = ct.Constant[int]


def load_rows(array, head, tile, ROWS, D):
    return ct.load(array, (head, tile, 0), (1, ROWS, D), padding_mode=ct.PaddingMode.ZERO).reshape((ROWS, D))


@ct.kernel
def attention(q, k, v, out, scale, D: Size, BM: Size, BN: Size):
    i, head = ct.bid(0), ct.bid(1)
    rows = i * BM + ct.arange(BM, dtype=ct.int32)[:, None]
    query = load_rows(q, head, i, BM, D)

    peak = ct.full((BM, 1), float("-inf"), ct.float32)
    mass = ct.zeros((BM, 1), ct.float32)
    total = ct.zeros((BM, D), ct.float32)
    # No query sees a later key, so the walk ends at this program's last row.
    for j in range(ct.cdiv(min((i + 1) * BM, k.shape[1]), BN)):
        cols = j * BN + ct.arange(BN, dtype=ct.int32)[None, :]
        keys = load_rows(k, head, j, BN, D)
        values = load_rows(v, head, j, BN, D)
        scores = ct.mma(query, ct.transpose(keys), ct.zeros((BM, BN), ct.float32)) * scale
        scores = ct.where(cols <= rows, scores, float("-inf"))

        # What was summed under the old maximum fades to fit the new one.
        new_peak = ct.maximum(peak, ct.max(scores, axis=1, keepdims=True))
        fade = ct.exp(peak - new_peak)
        weights = ct.exp(scores - new_peak)
        mass = mass * fade + ct.sum(weights, axis=1, keepdims=True)
        total = ct.mma(weights.astype(v.dtype), values, total * fade)
        peak = new_peak

    ct.store(out, (head, i, 0), (total / mass).astype(out.dtype).reshape((1, BM, D)))
