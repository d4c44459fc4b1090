"""Causal attention that never stores the matrix of scores. Tensors are [heads, length, D].

Each program keeps BM queries and walks over the keys, with a running maximum and sum for the softmax.
"""

import triton
import triton.language as tl


@triton.jit
def attention(q, k, v, out, length, scale, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    top = tl.program_id(0) * BM
    rows = top + tl.arange(0, BM)
    head = tl.program_id(1) * length * D + tl.arange(0, D)[None, :]
    query = tl.load(q + head + rows[:, None] * D, mask=rows[:, None] < length, other=0.0)

    peak = tl.full((BM,), float("-inf"), tl.float32)
    mass = tl.zeros((BM,), tl.float32)
    total = tl.zeros((BM, D), tl.float32)
    # No query sees a later key, so the walk ends at this program's last row.
    for start in range(0, top + BM, BN):
        cols = start + tl.arange(0, BN)
        keys = tl.load(k + head + cols[:, None] * D, mask=cols[:, None] < length, other=0.0)
        values = tl.load(v + head + cols[:, None] * D, mask=cols[:, None] < length, other=0.0)
        scores = tl.dot(query, tl.trans(keys)) * scale
        scores = tl.where(cols[None, :] <= rows[:, None], scores, float("-inf"))

        # What was summed under the old maximum fades to fit the new one.
        new_peak = tl.maximum(peak, tl.max(scores, axis=1))
        fade = tl.exp(peak - new_peak)
        weights = tl.exp(scores - new_peak[:, None])
        mass = mass * fade + tl.sum(weights, axis=1)
        total = tl.dot(weights.to(values.dtype), values, total * fade[:, None])
        peak = new_peak

    tl.store(out + head + rows[:, None] * D, total / mass[:, None], mask=rows[:, None] < length)
