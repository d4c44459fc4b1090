"""A launch for each kernel of this folder.

A tensor is written "dtype[shape] init". A reference is the keywords of a `dict`, over NumPy and the launch's names.
"""

from dataclasses import dataclass

WARNS, FAILS, EITHER = {0}, {1}, {0, 1}

REFERENCE_HEAD = """\
import numpy as np
def log_sum_exp(x): return np.logaddexp.reduce(x, -1)
def softmax(x): return np.exp(x - log_sum_exp(x)[..., None])
def peak_of(x): return np.abs(x).max(-1, keepdims=True)
def causal(x): return np.where(np.tri(*x.shape, dtype=bool), x, -np.inf)
def to_fp8(x):
    step = 2.0 ** (np.frexp(np.fmax(np.abs(x), 2.0**-6))[1] - 4)
    return np.rint(x / step) * step
"""


@dataclass
class Launch:
    kernel: str
    grid: list
    reference: str | None
    args: dict
    statuses: set  # For a fault, the exit statuses that are right.
    tolerance: dict


def launch(kernel, grid, reference, args, statuses=FAILS, tolerance=None, **more):
    return Launch(kernel, grid if isinstance(grid, list) else [grid], reference, args | more, statuses, tolerance or {})


def product(K, c="f32[16, 16]", init=""):
    return {"a": f"f16[16, {K}] {init}", "b": f"f16[{K}, 16] {init}", "c": c, "T": 16}


def rows(count, cols, out, dtype="f32", init="", tile=None):
    """`out` is formatted with the input's shape, {0} by {1}."""
    return {"x": f"{dtype}[{count}, {cols}] {init}", "out": out.format(count, cols), "BLOCK": tile or cols}


SAME, EACH, ONE = "f32[{0}, {1}]", "f32[{0}]", "f32[1] zeros"
LINE = {"x": "f32[1000]", "out": "f32[1000]", "BLOCK": 256}
INDICES = {"out": "i32[64]", "BLOCK": 64}
QUOTIENT = LINE | {"y": "f32[1000] rand(1, 2)"}
BLOCKS = rows(8, 64, SAME)
BF16_BLOCKS = rows(8, 64, "bf16[{0}, {1}]", "bf16")
RAGGED = rows(8, 100, EACH, tile=128)
RAGGED_SAME = rows(8, 100, SAME, tile=128)
SQUARES = {"a": "f32[32, 32]", "b": "f32[32, 32]", "c": "f32[32, 32]", "T": 32}
NARROW = {"a": "f16[10, 16]", "b": "f16[16, 12]", "c": "f32[10, 12]", "T": 16}
# Its last row starts 2 GiB in.
FAR_APART = {"dtype": "u8", "shape": [5, 64], "strides": [2**29, 1], "init": "randint(0, 256)"}
FAR = {"x": FAR_APART, "out": "u8[5, 64]", "stride": 2**29, "BLOCK": 64}
PADDED_ROWS = {"dtype": "f32", "shape": [8, 100], "strides": [128, 1]}
SCRATCH = {"dtype": "f32", "shape": [64], "partial": True}
LOCK = "i32[1] zeros"
LOOKUP = {"keys": "i32[512] randint(0, 1000000)", "table": "f32[256]", "out": "f32[512]", "BLOCK": 128}
TOKENS = {"ids": "i32[200] randint(-1, 10)", "table": "f32[10]", "out": "f32[200]", "BLOCK": 128}
TIED = {"x": "f32[256, 16] randint(0, 10)", "y": "f32[256, 16] randint(0, 10)", "BLOCK": 16}
SCORES = "(x * 0.1 + y * 0.3)"
DOUBLE, SUMS, PRODUCT = "out=2 * x", "out=x.sum(-1)", "c=a @ b"
TOTAL, EMBEDDED = "out=x.sum().reshape(1)", "out=np.where(ids >= 0, table[ids].T, 0).T"
TIGHT = {"rtol": 1e-5, "atol": 1e-5}

# fmt: off
FAULTS = [
    # out-of-bounds
    launch("unmasked_store", 4, DOUBLE, LINE, n=1000),
    launch("inclusive_mask", 4, DOUBLE, LINE, n=1000),
    launch("unmasked_last_step", 1, PRODUCT, product(40), K=40),
    launch("padding_token", 200, EMBEDDED, {"ids": TOKENS["ids"]}, table="f32[10, 16]", out="f32[200, 16]", WIDTH=16),
    launch("gap_between_rows", 7, "out=x[:7].sum(-1)", RAGGED, x=PADDED_ROWS, out="f32[7]", cols=100),
    launch("bin_past_the_end", 4, "counts=np.bincount(np.minimum(x, 15))", {"x": "i32[256] randint(0, 20)"},
           counts="i32[16] zeros", bins=16, BLOCK=64),
    launch("index_in_elements", 4, DOUBLE, LINE),
    launch("one_tile_too_many", 1, TOTAL, LINE, x="f32[1024]", out="f32[1]"),
    # offset-overflow
    launch("batch_offset", 5, "out=x", FAR),
    launch("widened_too_late", 5, "out=x", FAR),
    launch("growing_offset", 1, "out=x", FAR),
    launch("parts_fit_but_not_their_sum", 4, "out=x[1:]", FAR, out="u8[4, 64]"),
    launch("narrowed_offset", 5, "out=x", FAR),
    launch("byte_codes", 32, "out=table[codes]", {"codes": "u8[32] randint(0, 256)"}, table="f32[256, 4]",
           out="f32[32, 4]", WIDTH=4),
    launch("raw_offset", 5, "out=x", FAR),
    # unwritten
    launch("last_element_left", 4, DOUBLE, LINE, n=1000),
    launch("whole_blocks_only", 1, DOUBLE, LINE, n=1000),
    launch("ignored_rows", 64, "out=np.where(labels < 0, 0, x[np.arange(64), labels])", {"x": "f32[64, 4]"},
           labels="i32[64] randint(-1, 4)", out="f32[64]", cols=4),
    launch("swapped_grid_axes", [2, 4], DOUBLE, {"x": "f32[30, 60]"}, out="f32[30, 60]", rows=30, cols=60, T=16),
    launch("statistic_of_one_row", 8, "out=2 * x, peaks=x.max(-1)", BLOCKS, peaks="f32[8]"),
    launch("tiles_rounded_down", 2, DOUBLE, LINE),
    # race
    launch("plain_histogram", 64, "counts=np.bincount(x, minlength=8)", {"x": "i32[64] randint(0, 8)"},
           counts="i32[8] zeros"),
    launch("split_without_atomics", [4, 8], SUMS, rows(8, 256, EACH, tile=64), cols=256),
    launch("shift_in_place", 4, "x=np.append(x[1:], 0)", {"x": "f32[1000]"}, n=1000, BLOCK=256),
    launch("cleared_by_first_program", 8, TOTAL, BLOCKS, out=ONE),
    launch("shared_scratch", 8, "out=x[:, ::-1]", BLOCKS, scratch=SCRATCH),
    launch("unlocked_too_soon", 8, f"{TOTAL}, lock=lock", BLOCKS, out=ONE, lock=LOCK),
    launch("column_sums_in_place", 8, "out=x.sum(0)", BLOCKS, out="f32[64] zeros"),
    # undefined-value
    launch("sum_without_other", 8, SUMS, RAGGED, WARNS, cols=100),
    launch("max_without_other", 8, "out=x.max(-1)", RAGGED, WARNS, cols=100),
    launch("dot_without_other", 1, PRODUCT, product(40), WARNS, K=40),
    launch("padded_with_nothing", 4, "out=np.pad(x, (0, 24))", LINE, WARNS, out="f32[1024]", n=1000),
    launch("counted_through_a_condition", 8, "out=(x > 0).sum(-1)", RAGGED, WARNS, out="i32[8]", cols=100),
    launch("block_pointer_without_padding", 1, TOTAL, LINE, WARNS, out="f32[1]", n=1000, BLOCK=1024),
    launch("sum_of_padding", 8, SUMS, RAGGED),
    launch("product_of_padding", 1, PRODUCT, product(40)),
    # non-finite
    launch("unshifted_softmax", 8, "out=softmax(x)", rows(8, 64, SAME, init="randn(0, 60)")),
    launch("first_block_all_masked", 1, "out=log_sum_exp(x[:, 100:])", rows(1, 256, EACH, tile=64), skip=100, n=256),
    launch("zero_vector", 8, "out=0 * x", rows(8, 64, SAME, init="zeros")),
    launch("narrowed_product", 8, "out=(x * x).sum(-1)", rows(8, 64, EACH, init="randn(0, 150)")),
    launch("entropy_of_padding", 8, "out=-(x * np.log(x)).sum(-1)", RAGGED, x="f32[8, 100] rand(0.01, 1)", cols=100),
    launch("harmless_then_harmful", 8, "out=np.log(np.where(x > 0, x, 1)) + np.sqrt(np.maximum(x, 0))", BLOCKS),
    launch("naive_softplus", 4, "out=np.logaddexp(0, x)", LINE, x="f32[1000] randn(0, 60)"),
    # reduced-precision
    launch("bf16_accumulator", 8, SUMS, rows(8, 32768, EACH, "bf16", "rand", tile=16), cols=32768),
    launch("f16_dot_accumulator", 1, PRODUCT, product(16384, "f16[16, 16]", "rand"), EITHER, K=16384),
    launch("f16_atomics", 8192, "out=x.sum(0)", rows(8192, 16, "f16[16] zeros", "f16", "rand")),
    launch("tf32_in_a_helper", 1, "c=a @ b / 2", SQUARES, tolerance=TIGHT),
    launch("tf32_in_a_helper", 1, "c=a @ b / 2", SQUARES, EITHER),
    launch("expanded_distance", 64, "out=((x - y) ** 2).sum(-1)", rows(64, 64, EACH, init="randn(100, 0.02)"),
           y="f32[64, 64] randn(100, 0.02)"),
    launch("exp_minus_one", 8, "out=np.expm1(x)", rows(8, 64, SAME, init="randn(0, 1e-5)"), EITHER),
    launch("f16_mma", 1, PRODUCT, product(16384, "f16[16, 16]", "rand"), EITHER),
    launch("one_minus_a_rounded_constant", 8, "out=(1 - 0.9999) * x", BLOCKS),
    # mismatch
    launch("wrong_sign_of_the_few_valid", 1, "out=np.where(np.arange(32) < 6, x, -1e4)",
           rows(1, 32, "f16[{0}, {1}]", "f16"), valid=6),
    launch("mask_that_keeps_a_one", 8, "out=(x <= 0) * -1e9", BLOCKS),
    launch("slightly_off_beside_a_mask", 8, "out=x * 0.30078125 - 8192 * (np.arange(64) == 0)", BF16_BLOCKS),
    launch("few_kept_logits", 8, "out=np.where(x > 1, x / 0.7, -1e9)", BLOCKS, temperature=0.7),
    launch("unscaled_under_an_added_mask", 8, "out=x / 2 + np.where(x > 1, 0, -1e4)",
           rows(8, 64, "f16[{0}, {1}]", "f16")),
    launch("wrong_scale_into_fp8", 8, "out=x", rows(8, 512, "f8e4m3[{0}, {1}]")),
    launch("biased_variance", 8, "out=x.var(-1, ddof=1)", rows(8, 4096, EACH, "f16")),
    launch("mean_over_the_tile", 64, "out=x.mean(-1)", rows(64, 1000, "bf16[{0}]", "bf16", tile=1024), cols=1000),
    launch("never_rescaled", 8, "out=log_sum_exp(x)", rows(8, 256, EACH, tile=64), cols=256),
    launch("truncating_division", 8, "out=x // 8", rows(8, 64, "i32[8, 64]", "i32", "randint(-2, 100)")),
    launch("second_store_wrong", 8, "out=np.hstack([x[:, :32] + x[:, 32:], x[:, :32] - x[:, 32:]])",
           {"x": "f32[8, 64]"}, out="f32[8, 64]", HALF=32),
    launch("epsilon_outside_the_root", 8, "out=x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-4)", BLOCKS),
    launch("padded_with_zero_not_infinity", 8, "out=softmax(x)", rows(8, 127, SAME, tile=128)),
    launch("mean_of_one_too_few", 8, "out=x / np.sqrt((x * x).mean(-1, keepdims=True))",
           rows(8, 64, "bf16[{0}, {1}]", "bf16")),
    launch("truncates_for_rounding", 8, "out=np.floor(x * 100 + 0.5).astype(np.int8)",
           rows(8, 64, "i8[{0}, {1}]", "bf16", "rand(0.5, 1)")),
    # Found by other means than their kind's usual one
    launch("uncached_update", 8, "out=x.sum(0)", BLOCKS, out="f32[64] zeros"),
    launch("reads_a_running_peak", 8, None, BLOCKS, peak=ONE),
    launch("padding_decides_a_count", 8, "out=(x > 0).sum().reshape(1)", RAGGED, WARNS, out="i32[1] zeros", cols=100),
    launch("padding_decides_a_branch", 1, None, {"x": "f32[24] rand"}, out="i32[1]", BLOCK=32),
    launch("adds_to_a_blank", 8, "out=x.sum(0)", BLOCKS, out={"dtype": "f32", "shape": [64], "role": "out"}),
    launch("second_store_too_short", 8, "out=x", {"x": "f32[8, 64]"}, out="f32[8, 64]", HALF=32),
    launch("wrap_turns_lanes_off", 5, "out=x", FAR),
    launch("overflow_turns_finite", 8, "out=x / np.sqrt((x * x).sum(-1, keepdims=True))",
           rows(8, 64, SAME, "f16", "randn(0, 120)")),
    launch("double_through_single", 8, DOUBLE, rows(8, 64, "f64[{0}, {1}]", "f64"), WARNS),
    # false-hint
    launch("rows_that_are_not_aligned", 8, "out=x[:, :64]", BLOCKS, WARNS, x="f32[8, 67]", stride=67),
    # hidden-negative
    launch("remainder_after_overflow", 1, "out=np.fmod(np.arange(64) - 2**31, 16)", INDICES, WARNS, start=2**30),
    launch("quotient_after_a_negative_divisor", 1, "out=-(np.arange(256, 192, -1) // 16)", INDICES, WARNS, n=4),
]

IDIOMS = [
    launch("mask_that_bf16_cannot_hold", 8, "out=np.where(x > 0, x * 0.1, -1e9)", BF16_BLOCKS),
    launch("bound_that_bf16_cannot_hold", 8, "out=np.clip(x * 0.75, -0.05, 0.05)", BF16_BLOCKS),
    launch("scaled_after_an_added_mask", 8, "out=(x + np.where(x > 1, 0, -1e9)) * 0.3", BLOCKS),
    launch("rows_that_are_aligned", 8, "out=x", BLOCKS, stride=64),
    launch("remainder_after_a_subtraction", 1, "out=np.fmod(np.arange(64) - 32, 16)", INDICES, shift=32),
    launch("remainder_of_a_hash", 1, "out=np.fmod((np.arange(64) * 1664525893).astype('i4'), 16)", INDICES),
    launch("softmax_padded_with_infinity", 8, "out=softmax(x)", RAGGED_SAME, cols=100),
    launch("online_softmax", 8, "out=log_sum_exp(x[:, 150:])", rows(8, 500, EACH, tile=64), skip=150, cols=500),
    launch("infinity_in_the_output", 8, "out=causal(x / 2)", BLOCKS),
    launch("saturating_sigmoid", 8, "out=np.exp(-np.logaddexp(0, -x))", rows(8, 64, SAME, init="randn(0, 60)")),
    launch("nan_selected_away", 8, "out=x * np.log(np.where(x > 0, x, 1))", BLOCKS),
    launch("atomic_column_sums", 512, "out=x.sum(0)", rows(512, 64, "f32[64] zeros")),
    launch("atomic_histogram_and_peak", 4, "counts=np.bincount(x), peak=x.max(keepdims=True)",
           {"x": "i32[1000] randint(0, 8)"}, counts="i32[8] zeros", peak="i32[1] zeros", n=1000, BLOCK=256),
    launch("spin_lock", 8, "out=x.sum(0), lock=lock", BLOCKS, out="f32[64] zeros", lock=LOCK),
    launch("last_program_finishes", 8, f"{TOTAL}, parts=x.sum(-1), done=np.array([8])", BLOCKS, out="f32[1]",
           parts="f32[8]", done="i32[1] zeros", PROGRAMS=8),
    launch("work_queue", 3, "out=2 * x, taken=np.array([11])", BLOCKS, taken="i32[1] zeros", blocks=8),
    launch("overlapping_last_tile", 4, DOUBLE, LINE, n=1000),
    launch("undefined_lanes_selected_away", 8, "out=(x * x).sum(-1)", RAGGED, cols=100, BLOCK=32),
    launch("undefined_lanes_not_stored", 4, "out=x / y", QUOTIENT, n=1000),
    launch("undefined_rows_of_a_dot", 1, PRODUCT, NARROW, M=10, N=12),
    launch("undefined_tail_of_a_scan", 1, "out=x.cumsum()", LINE, n=1000, BLOCK=1024),
    launch("undefined_index_masked_again", 2, EMBEDDED, TOKENS, n=200),
    launch("halo_masked_at_both_ends", 4, "out=np.append(x[1:], 0) - np.append(0, x[:-1])", LINE, n=1000),
    launch("hashed_lookup", 4, "out=table[(keys.astype(np.int64) * 1103515245 + 12345) & 255]", LOOKUP),
    launch("unsigned_hash_modulo", 4, "out=table[keys.astype(np.int64) * 2654435761 % 2**32 % 251]", LOOKUP, size=251),
    launch("dropout", 8, None, BLOCKS, seed=1234),
    launch("random_lookup", 4, None, {"table": "f32[256]"}, out="f32[512]", seed=1234, BLOCK=128),
    launch("wide_offsets", 5, "out=x", FAR),
    launch("advancing_pointer", 1, "out=x", FAR),
    launch("wrapped_only_where_masked", 1, "out=x[:4, 0]", FAR, out="u8[4]"),
    launch("int8_quantisation", 64, "out=np.rint(x * 127 / peak_of(x)).astype(np.int8)",
           rows(64, 1024, "i8[{0}, {1}]", "bf16")),
    launch("quantised_and_back", 64, "out=np.floor(x * 127 / peak_of(x) + 0.5) * peak_of(x) / 127",
           rows(64, 1024, SAME, "bf16")),
    launch("fp8_quantisation", 64, "out=x * 448 / peak_of(x)", rows(64, 1024, "f8e4m3[{0}, {1}]", "bf16")),
    launch("fp8_quantisation", 64, "out=to_fp8(x * 448 / peak_of(x))", rows(64, 1024, "f8e4m3[{0}, {1}]", "bf16")),
    launch("argmax_of_scores", 256, f"out={SCORES}.argmax(-1)", TIED, out="i32[256]"),
    launch("top_indices", 256, f"out=np.argsort(-{SCORES}, kind='stable')[:, :3]", TIED, out="i32[256, 3]",
           x="f32[256, 16] randint(0, 300)"),
    launch("moving_average", 8, "out=beta * out + (1 - beta) * x * x", BLOCKS, out="f32[8, 64] zeros", beta=0.999),
    launch("top_values", 256, f"out=-np.sort(-{SCORES})[:, :4]", TIED, out="f32[256, 4]"),
    launch("threshold", 256, f"out=np.where({SCORES} > 1.8, {SCORES}, 0)", TIED, out="f32[256, 16]"),
    launch("count_above_threshold", 256, f"out=({SCORES} > 1.8).sum(-1)", TIED, out="i32[256]"),
    launch("residuals_sum_to_zero", 64, "out=(x - x.mean(-1, keepdims=True)).sum(-1)", rows(64, 256, EACH)),
    launch("one_sum_of_mixed_signs", 1, TOTAL, LINE, x="f32[65536]", out="f32[1]", n=65536),
    launch("compensated_sum", 1, "out=x.sum(0)", rows(512, 64, "f32[64]", init="rand"), rows=512),
    launch("welford", 64, "out=x.var(-1)", rows(64, 256, EACH, init="randn(30, 1)")),
    launch("f16_attention_to_f32", 8, "out=softmax(causal(q @ k.T / 4)) @ v", dict.fromkeys("qkv", "f16[128, 16]"),
           out="f32[128, 16]", length=128, T=16),
    launch("f32_dot_in_full", 1, PRODUCT, SQUARES),
    launch("bf16_update_in_place", 8, "x=x / 2 + y", dict.fromkeys("xy", "bf16[8, 64]"), BLOCK=64),
    launch("padding_never_stored", 4, "out=x / y", QUOTIENT),
    launch("padding_selected_away", 8, SUMS, RAGGED),
    launch("padded_with_infinity", 8, "out=softmax(x)", RAGGED_SAME),
    launch("padded_rows_of_a_product", 1, PRODUCT, NARROW),
    launch("gather_past_the_ends", 2, EMBEDDED, TOKENS),
]
# fmt: on
