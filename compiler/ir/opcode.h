#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tilescope::ir {

// The ops of the tile IR, as X(enumerator, spelling, class). Comments give (operands) {attributes}; ? is optional.
// Nothing is implicit: front ends insert every cast and broadcast. Signedness comes from the dtype, integers wrap,
// and each float result is rounded to its dtype. fp8 values are only moved, selected, cast and fed to dot.
// clang-format off
#define TILESCOPE_OPCODES(X)                                                                                           \
  X(Constant, "constant", Source)        /* {value}: an integer, or a double exact in the dtype; fills any shape */    \
  X(Arange, "arange", Source)            /* {start}: i32[n] */                                                         \
  X(ProgramId, "program_id", Source)     /* {axis}: i32 */                                                             \
  X(NumPrograms, "num_programs", Source) /* {axis}: i32 */                                                             \
                                                                                                                       \
  X(Splat, "splat", Shaping)             /* (scalar) */                                                                \
  X(Broadcast, "broadcast", Shaping)     /* (tile): same rank; stretches extents of 1 */                               \
  X(Reshape, "reshape", Shaping)         /* (tile): row-major order; also adds axes, and makes one element a scalar */ \
  X(Permute, "permute", Shaping)         /* (tile) {order}: result axis i is operand axis order[i] */                  \
  X(Join, "join", Shaping)               /* (a, b): a new last axis of extent 2; scalars too */                        \
  X(Split, "split", Shaping)             /* (tile): the inverse, with two results */                                   \
                                                                                                                       \
  X(Add, "add", Elementwise)                                                                                           \
  X(Sub, "sub", Elementwise)                                                                                           \
  X(Mul, "mul", Elementwise)                                                                                           \
  X(Div, "div", Elementwise)             /* {approximate?}: integers truncate; by zero gives any value, no trap */     \
  X(Rem, "rem", Elementwise)             /* takes the dividend's sign, as in C */                                      \
  X(MulHigh, "mul_high", Elementwise)    /* the high half of the unsigned product; 32 and 64 bits */                   \
  X(Min, "min", Elementwise)             /* {propagate_nan?}: otherwise a NaN loses */                                 \
  X(Max, "max", Elementwise)             /* {propagate_nan?} */                                                        \
  X(And, "and", Elementwise)                                                                                           \
  X(Or, "or", Elementwise)                                                                                             \
  X(Xor, "xor", Elementwise)                                                                                           \
  X(Shl, "shl", Elementwise)             /* the count is unsigned; the width or more shifts everything out */          \
  X(Shr, "shr", Elementwise)             /* arithmetic for signed dtypes; the count as for shl */                      \
  X(Eq, "eq", Elementwise)               /* comparisons give bool; with a NaN only ne holds; no pointers */            \
  X(Ne, "ne", Elementwise)                                                                                             \
  X(Lt, "lt", Elementwise)                                                                                             \
  X(Le, "le", Elementwise)                                                                                             \
  X(Gt, "gt", Elementwise)                                                                                             \
  X(Ge, "ge", Elementwise)                                                                                             \
  X(Select, "select", Elementwise)       /* (bool, a, b): pointers too */                                              \
  X(Abs, "abs", Elementwise)                                                                                           \
  X(Fma, "fma", Elementwise)             /* (a, b, c): floats */                                                       \
  X(Exp, "exp", Elementwise)             /* from here to ceil: f32 or f64 */                                           \
  X(Exp2, "exp2", Elementwise)                                                                                         \
  X(Log, "log", Elementwise)                                                                                           \
  X(Log2, "log2", Elementwise)                                                                                         \
  X(Sin, "sin", Elementwise)                                                                                           \
  X(Cos, "cos", Elementwise)                                                                                           \
  X(Erf, "erf", Elementwise)                                                                                           \
  X(Sqrt, "sqrt", Elementwise)           /* {approximate?} */                                                          \
  X(Rsqrt, "rsqrt", Elementwise)                                                                                       \
  X(Floor, "floor", Elementwise)                                                                                       \
  X(Ceil, "ceil", Elementwise)                                                                                         \
  X(Libdevice, "libdevice", Elementwise) /* (args...) {function}: a symbol such as __nv_tanhf */                       \
  X(Cast, "cast", Elementwise)           /* {toward_zero?}: by value. To bool is != 0. Float to integer truncates, */  \
                                         /* saturates at 32 or 64 bits (NaN is 0), then wraps. To fp8 saturates */     \
  X(Bitcast, "bitcast", Elementwise)     /* same width; also between pointers, and between them and i64 or u64 */      \
  X(AddPtr, "addptr", Elementwise)       /* (pointer, integer): counts elements */                                     \
  X(Hint, "hint", Elementwise)           /* (x) {multiple_of?, contiguous?, constant?}: a promise, a list by axis */   \
                                         /* (one entry for a scalar); pointers' multiples are in bytes */              \
  X(Asm, "asm", Elementwise)             /* (args...) {text, constraints, pack}: inline PTX, with one or more */       \
                                         /* results. A run takes any `pack` elements of each value; those narrower */  \
                                         /* than 32 bits share registers. $0... are the results, then the args */      \
                                                                                                                       \
  X(Reduce, "reduce", Collective)        /* (tiles...) {axis}: drops the axis. The region takes the scalars */         \
                                         /* (left..., right...) and yields their combination, in any order */          \
  X(Scan, "scan", Collective)            /* (tiles...) {axis, reverse?}: inclusive. The same region; left is the */    \
                                         /* part scanned first */                                                      \
  X(Dot, "dot", Collective)              /* (a, b, c) {precision?}: a @ b + c in c's dtype; rank 2, or 3 batched. */   \
                                         /* a and b share a dtype, or a kind of 8 bits. For f32, precision is ieee, */ \
                                         /* tf32, which drops the operands' low 13 bits */                             \
                                         /* or a sum of products of narrow parts: tf32x3, bf16x3, bf16x6. For */       \
                                         /* fp8, ieee keeps c out of tensor cores that would add it coarsely */        \
  X(Gather, "gather", Collective)        /* (tile, indices) {axis}: numpy.take_along_axis. The indices are i32, */     \
                                         /* within the axis, and have the tile's extent on every other axis */         \
  X(Histogram, "histogram", Collective)  /* (i32[n]): i32[bins], the count of each value; others count nowhere */      \
                                                                                                                       \
  X(Load, "load", Read)                  /* (pointer, mask?, other?) {cache?, eviction?, volatile?}: masked-off */     \
                                         /* elements are other, or zero */                                             \
  X(Store, "store", Write)               /* (pointer, value, mask?) {cache?, eviction?} */                             \
  X(BlockLoad, "block_load", Read)       /* (base, extents..., strides..., offsets...) {checked, padding?}: scalars,*/ \
                                         /* all but base i64. checked lists the axes kept within [0, extent); */       \
                                         /* padding is zero (the default), nan, or a zero that the language does */    \
                                         /* not promise: undefined, or undetermined if using it is an error, which */  \
                                         /* a load may say too. Also load's attributes */                              \
  X(BlockStore, "block_store", Write)    /* (base, extents..., strides..., offsets..., value) {checked} */             \
                                         /* With {overlaps}, on either, a block wholly outside is out of bounds */     \
  X(Atomic, "atomic", Write)             /* (pointer, value, mask?) {kind, semantics, scope}: gives the old value, */  \
                                         /* or zero if masked off. kind: add, min, max, and, or, xor, exch. */         \
                                         /* semantics: relaxed, acquire, release, acq_rel. scope: cta, gpu, sys */     \
  X(AtomicCas, "atomic_cas", Write)      /* (pointer, expected, value) {semantics, scope}: compares bits */            \
  X(Barrier, "barrier", Write)           /* all threads of the program meet */                                         \
                                                                                                                       \
  X(ImpureAsm, "impure_asm", Effect)     /* as asm, but run where it stands; it may have no results */                 \
  X(Print, "print", Effect)              /* (values...) {text}: printf, once for each element. The values are */       \
                                         /* promoted as in C; the conversions are d, i, u, x, X, f, e, g and p */      \
  X(Assert, "assert", Effect)            /* (bool) {text}: the launch fails unless every element holds */              \
                                                                                                                       \
  X(For, "for", Control)                 /* (start, stop, step, initial...) {stages?}: Python's range over one */      \
                                         /* integer dtype; a zero step runs nothing. Region: (index, carried...) */    \
  X(While, "while", Control)             /* (initial...): both regions take (carried...). The first yields a bool */   \
                                         /* scalar, the second the next carried values */                              \
  X(If, "if", Control)                   /* (bool scalar): always two regions, which yield the results. Passes */      \
                                         /* may add {elected}: one warp runs it for all */                             \
  X(Yield, "yield", Control)             /* ends every block, the kernel's too */                                      \
                                                                                                                       \
  X(Convert, "convert", Lowered)         /* (tile): the same elements in another layout */                             \
  X(SharedRing, "shared_ring", Lowered)  /* {slots, axis?}: shared memory for that many tiles of the result's */       \
                                         /* type; with an axis, in swizzled panels along it */                         \
  X(AsyncCopy, "async_copy", Lowered)    /* (ring, slot, pointer, mask): starts filling a slot; masked-off is zero */  \
  X(AsyncCommit, "async_commit", Lowered) /* closes a group of copies */                                               \
  X(AsyncWait, "async_wait", Lowered)    /* (rings...) {pending}: all but that many newest groups have landed */       \
  X(SharedLoad, "shared_load", Lowered)  /* (ring, slot) */                                                            \
  X(SharedStore, "shared_store", Lowered) /* (ring, slot, tile) */                                                     \
  X(SharedView, "shared_view", Lowered)  /* (ring, slot) {axis}: a dot's operand, left in place; maybe transposed */   \
  X(DotWait, "dot_wait", Lowered)        /* (sums..., rings...) {pending, carried?}: all but that many newest */       \
                                         /* wgmma dots have given the sums and read the rings. carried: one of */      \
                                         /* them is of an earlier turn of the loop */                                  \
                                                                                                                       \
  X(TensorMap, "tensor_map", Lowered)    /* (base, extents..., strides...) {box}: describes a tensor to the TMA. */    \
                                         /* The last axis has the stride 1, which is left out */                       \
  X(Signals, "signals", Lowered)         /* {slots}: the mbarriers that say when a slot is full, and when free */      \
  X(SlotWait, "slot_wait", Lowered)      /* (signals, slot, phase): until it is full */                                \
  X(SlotRelease, "slot_release", Lowered) /* (signals, slot): this warp has read it */                                 \
  X(SlotClaim, "slot_claim", Lowered)    /* (signals, slot, phase?) {bytes}: waits until all have released it */       \
  X(BulkCopy, "bulk_copy", Lowered)      /* (ring, slot, signals, map, offsets...): the TMA fills a claimed slot */    \
  X(SignalsEnd, "signals_end", Lowered)  /* (signals, rings...): gives their memory back */                            \
  X(BulkStore, "bulk_store", Lowered)    /* (ring, slot, map, offsets...): the TMA starts writing the tile out */      \
  X(BulkWait, "bulk_wait", Lowered)      /* (ring): all bulk stores are done */

// cache: ca, cg, cs, cv, nc, wb or wt. eviction: evict_first or evict_last. Flags are the integer 1, or absent.
#define TILESCOPE_ATTRIBUTES(X)                                                                                        \
  X(Value, "value") X(Start, "start") X(Axis, "axis") X(Order, "order") X(Approximate, "approximate")                  \
  X(PropagateNan, "propagate_nan") X(Function, "function") X(TowardZero, "toward_zero") X(MultipleOf, "multiple_of")   \
  X(Contiguous, "contiguous") X(Constant, "constant") X(Reverse, "reverse") X(Precision, "precision")                  \
  X(Cache, "cache") X(Eviction, "eviction") X(Volatile, "volatile") X(Checked, "checked") X(Padding, "padding")        \
  X(Kind, "kind") X(Semantics, "semantics") X(Scope, "scope") X(Stages, "stages") X(Slots, "slots")                    \
  X(Pending, "pending") X(Vector, "vector") X(Via, "via") X(SharedOffset, "shared_offset")                             \
  X(SharedBytes, "shared_bytes") X(Text, "text") X(Constraints, "constraints") X(Pack, "pack")                         \
  X(Overlaps, "overlaps") X(Elected, "elected") X(Carried, "carried") X(Box, "box") X(Bytes, "bytes")                  \
  X(ScratchOffset, "scratch_offset")
// clang-format on

enum class OpClass : uint8_t {
  Source,
  Shaping,
  Elementwise,  ///< Operands and result share one shape.
  Collective,
  Read,
  Write,
  Effect,  ///< Neither pure nor an access to a tensor. Operands and results share one shape.
  Control,
  Lowered,  ///< Made by passes; front ends and the interpreter never see one.
};

#define TILESCOPE_ENUMERATOR(name, ...) name,
enum class Opcode : uint8_t { TILESCOPE_OPCODES(TILESCOPE_ENUMERATOR) };
enum class Attr : uint8_t { TILESCOPE_ATTRIBUTES(TILESCOPE_ENUMERATOR) };
#undef TILESCOPE_ENUMERATOR

std::string_view name_of(Opcode opcode);
std::string_view name_of(Attr attr);
std::optional<Opcode> parse_opcode(std::string_view name);
std::optional<Attr> parse_attr(std::string_view name);
OpClass class_of(Opcode opcode);

/// Whether the results depend on the operands alone, so that the op may be moved, repeated or dropped.
inline bool is_pure(Opcode opcode) { return class_of(opcode) <= OpClass::Collective; }
inline bool is_comparison(Opcode opcode) { return opcode >= Opcode::Eq && opcode <= Opcode::Ge; }

}  // namespace tilescope::ir
