"""The program that captured.py captures: Liger's and FLA's own operators, forward and backward.

Several run side by side. Each takes the operators that no other has, by making a file in the folder that it is given,
and leaves the outcome there. Usage: captured_operators.py FOLDER small|large GROUP...
"""

import importlib
import sys
import traceback
import zlib
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
import triton.runtime.autotuner


def sized(small, large):
    """Small sizes are odd, to exercise the masks. Large ones fill a GPU, with a few million elements in a tensor."""
    return large if sys.argv[2] == "large" else small


# Rows and their width; tokens and vocabulary; then batch, time, heads and a head's width.
N, D = sized((24, 200), (2048, 1536))
M, V = sized((24, 500), (256, 16000))
B, T, H, K = sized((2, 100, 2, 64), (2, 1000, 8, 64))


def randn(*shape, dtype=torch.bfloat16):
    return torch.randn(shape, device="cuda").to(dtype)


def labels(*shape):
    return torch.randint(0, V, shape, device="cuda")


def load(path):
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def both_ways(function, arguments, options=None, constant=()):
    """`constant` has the indices of the arguments that take no gradient."""

    def variable(index, value):
        is_variable = torch.is_tensor(value) and value.is_floating_point() and index not in constant
        return value.detach().requires_grad_().clone() if is_variable else value

    results = function(*(variable(index, value) for index, value in enumerate(arguments)), **(options or {}))
    results = results if isinstance(results, tuple | list) else [results]
    results = [result for result in results if torch.is_tensor(result) and result.requires_grad]
    if results:
        torch.autograd.backward(results, [torch.randn_like(result) for result in results])


def liger_operators(dtype):
    x = partial(randn, dtype=dtype)

    def chances(*shape):
        return x(*shape).float().softmax(-1).to(dtype)

    length, narrow = sized(20, 2000), sized(D, 256)

    def heads():
        return x(B, length, 4, K).transpose(1, 2)

    # The function, its arguments, and those of them that take no gradient.
    table = [
        ("rms_norm.LigerRMSNorm", lambda: (x(N, D), x(D), 1e-6)),
        ("rms_norm.LigerRMSNorm", lambda: (x(N, 1000), x(1000), 1e-6, 1.0, "gemma", False)),
        ("layer_norm.LigerLayerNorm", lambda: (x(N, D), x(D), x(D), 1e-6)),
        ("fused_add_rms_norm.LigerFusedAddRMSNorm", lambda: (x(N, D), x(N, D), x(D), 1e-6)),
        ("group_norm.LigerGroupNorm", lambda: (x(*sized((B, 8, 50), (128, 8, 2048))), x(8), x(8), 8, 2, 1e-6)),
        ("poly_norm.LigerPolyNorm", lambda: (x(N, D), x(3), x(1)[0])),
        ("dyt.LigerDyT", lambda: (x(N, D), x(1), x(D), x(D))),
        ("geglu.LigerGELUMul", lambda: (x(N, D), x(N, D))),
        ("swiglu.LigerSiLUMul", lambda: (x(N, D), x(N, D))),
        ("swiglu.LigerFusedGateUpSiLUMul", lambda: (x(N, 2 * D),)),
        ("relu_squared.LigerReLUSquared", lambda: (x(N, D),)),
        ("softmax.LigerSoftmax", lambda: (x(N, D),)),
        ("sparsemax.LigerSparsemax", lambda: (x(N, D), -1)),
        ("rope.LigerRope", lambda: (heads(), heads(), x(1, length, K), x(1, length, K)), 2, 3),
        ("qwen2vl_mrope.LigerQwen2VLMRope", lambda: (heads(), heads(), *x(2, 3, B, length, K), [8, 12, 12]), 2, 3),
        ("cross_entropy.LigerCrossEntropy", lambda: (x(M, V), labels(M), None)),
        ("cross_entropy.LigerCrossEntropy", lambda: (x(M, V), labels(M), None, -100, 1e-4, 0.1, "sum", 30.0)),
        (
            "fused_linear_cross_entropy.LigerFusedLinearCrossEntropy",
            lambda: (x(M, narrow) / 8, x(V, narrow), labels(M)),
        ),
        ("kl_div.LigerKLDivLoss", lambda: (chances(M, V).log(), chances(M, V)), 1),
        ("jsd.LigerJSD", lambda: (chances(M, V).log(), chances(M, V).log()), 1),
        ("tvd.LigerTVDLoss", lambda: (chances(M, V), chances(M, V)), 1),
        ("fused_ce_tvd.LigerFusedCETVD", lambda: (x(M, V), x(M, V), labels(M)), 1),
        ("experimental.embedding.LigerEmbedding", lambda: (x(V, K), labels(B, N))),
        ("attn_res.LigerAttnRes", lambda: (x(4, B, sized(12, 256), D), x(D) / 8, x(D), 1e-6)),
        (
            "multi_token_attention.LigerMultiTokenAttention",
            lambda: (x(B, H, *sized((24, 24), (256, 256))), x(H, H, 3, 3), None, 1, 1),
        ),
        ("fused_neighborhood_attention.LigerFusedNeighborhoodAttention", lambda: tuple(x(3, B, H, sized(64, 256), K))),
    ]

    def run(path, arguments, *constant):
        both_ways(load(f"liger_kernel.ops.{path}Function").apply, arguments(), constant=constant)

    return [(f"{row[0].rpartition('.')[2]} {dtype}", partial(run, *row)) for row in table]


def fla_operators():
    def qkv(width=K):
        return (*F.normalize(randn(2, B, T, H, width), dim=-1), randn(B, T, H, K))

    def decay(*rest):
        return F.logsigmoid(randn(B, T, H, *rest, dtype=torch.float32)) / 8

    def beta():
        return randn(B, T, H).sigmoid()

    def packed(*tensors):
        return [tensor.flatten(0, 1)[None] for tensor in tensors]

    state = {"output_final_state": True}
    ragged = {"cu_seqlens": torch.tensor([0, T * 37 // 100, T * 120 // 100, B * T], device="cuda")}
    # The function, its arguments, its options, and the arguments that take no gradient. The slowest come first.
    table = [
        ("ops.gla.chunk_gla", lambda: (*qkv(), decay(K)), state),
        ("ops.delta_rule.chunk_delta_rule", lambda: (*qkv(), beta()), state),
        ("ops.gated_delta_rule.chunk_gated_delta_rule", lambda: (*qkv(), decay(), beta()), state),
        ("ops.rwkv6.chunk_rwkv6", lambda: (*qkv(), decay(K), randn(H, K))),
        ("ops.simple_gla.chunk_simple_gla", qkv, state),
        ("ops.attn.parallel_attn", qkv),
        ("ops.gla.fused_recurrent_gla", lambda: (*qkv(), decay(K)), state),
        ("ops.delta_rule.fused_recurrent_delta_rule", lambda: (*qkv(), beta()), state),
        ("ops.hgrn.chunk_hgrn", lambda: (randn(B, T, H * K), decay(K).flatten(2))),
        ("ops.hgrn.fused_recurrent_hgrn", lambda: (randn(B, T, H * K), decay(K).flatten(2))),
        ("modules.norm.layernorm.rms_norm", lambda: (randn(N, D), randn(D), None)),
        ("modules.norm.layernorm.layer_norm", lambda: (randn(N, 1000), randn(1000), randn(1000), randn(N, 1000))),
        ("modules.norm.fused_norm_gate.rms_norm_gated", lambda: (randn(N, D), randn(N, D), randn(D), None)),
        ("modules.norm.l2norm.l2norm", lambda: (randn(N, D),)),
        ("modules.activations.swiglu", lambda: (randn(N, D), randn(N, D))),
        ("modules.activations.swish", lambda: (randn(N, D),)),
        ("modules.activations.sigmoid", lambda: (randn(N, D),)),
        ("modules.activations.logsigmoid", lambda: (randn(N, D),)),
        ("modules.rotary.rotary_embedding", lambda: (randn(B, T, H, K), *randn(2, T, K // 2)), {}, (1, 2)),
        ("modules.token_shift.token_shift", lambda: (randn(B, T, D),)),
        ("modules.causal_conv1d.causal_conv1d", lambda: (randn(B, T, H * K), randn(H * K, 4)), {"activation": "silu"}),
        ("modules.fused_cross_entropy.cross_entropy_loss", lambda: (randn(M, V), labels(M))),
        ("ops.utils.mean_pooling", lambda: (randn(B, T, H, K), 16)),
        ("ops.utils.chunk_global_cumsum", lambda: (decay(),)),
        ("ops.utils.logsumexp_fwd", lambda: (randn(M, V),)),
        ("ops.utils.softmax_fwd", lambda: (randn(M, V),)),
        ("ops.simple_gla.fused_recurrent_simple_gla", lambda: (*qkv(), decay()), state),
        ("ops.gated_delta_rule.fused_recurrent_gated_delta_rule", lambda: (*qkv(), decay()), state, range(4)),
        ("ops.rwkv6.fused_recurrent_rwkv6", lambda: (*qkv(), decay(K), randn(H, K))),
        ("ops.retention.chunk_retention", lambda: packed(*qkv()), ragged),
        ("ops.simple_gla.parallel_simple_gla", lambda: (*qkv(), decay())),
        ("ops.simple_gla.fused_chunk_simple_gla", lambda: (*qkv(), decay())),
        ("ops.forgetting_attn.parallel_forgetting_attn", lambda: packed(*qkv(), decay()), ragged),
        ("ops.based.parallel_based", lambda: qkv(16)),
        ("ops.kda.chunk_kda", lambda: (*qkv(), decay(K), beta()), state),
    ]

    def run(path, arguments, *rest):
        both_ways(load(f"fla.{path}"), arguments(), *rest)

    return [(row[0].rpartition(".")[2], partial(run, *row)) for row in table]


def in_a_graph():
    softmax = load("liger_kernel.ops.softmax.LigerSoftmaxFunction").apply
    x, graph = randn(11, 72, dtype=torch.float32), torch.cuda.CUDAGraph()
    softmax(randn(13, 72, dtype=torch.float32))
    with torch.cuda.graph(graph):
        y = softmax(x)
    graph.replay()
    torch.testing.assert_close(y, x.softmax(-1))


def compiled():
    both_ways(torch.compile(lambda x, w: F.gelu(F.layer_norm(x, (D,), w)).t() + 1), (randn(N, D), randn(D)))


def skip_tuning():
    """The first configuration that the kernel's own pruning leaves is taken, untried."""
    tuner = triton.runtime.autotuner.Autotuner
    tuner._bench = lambda *_arguments, **_options: [0.0] * 3
    torch.compile = lambda function=None, **_options: function or (lambda function: function)


GROUPS = {
    "liger": lambda: [*liger_operators(torch.bfloat16), ("CUDA graph", in_a_graph), *liger_operators(torch.float32)],
    "fla": fla_operators,
    "inductor": lambda: [("torch.compile", compiled)],
}


def main(folder, _sizes, *groups):
    for group in groups:
        if group != "inductor":
            skip_tuning()
        for index, (name, operator) in enumerate(GROUPS[group]()):
            try:
                outcome = Path(folder, f"{group} {index:02} {name}").open("x")  # noqa: SIM115
            except FileExistsError:
                continue
            with outcome:
                try:
                    torch.manual_seed(zlib.crc32(outcome.name.rpartition("/")[2].encode()))
                    operator()
                    torch.cuda.synchronize()
                    outcome.write("ok")
                except Exception:
                    outcome.write(traceback.format_exc(-4))
            # After a kernel's fault this raises, and another process takes over.
            torch.cuda.synchronize()


if __name__ == "__main__":
    main(*sys.argv[1:])
