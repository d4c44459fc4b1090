#pragma once

#include <llvm/IR/IRBuilder.h>

#include <functional>
#include <map>
#include <span>

#include "compiler/codegen/backend.h"
#include "compiler/passes/lower.h"

namespace tilescope::codegen {

/// One thread's part of a value, indexed by register as in its layout. fp8 is held as i8, and bool as i1.
using Registers = std::vector<llvm::Value*>;

constexpr unsigned kGlobalSpace = 1;
constexpr unsigned kSharedSpace = 3;

/// The state of writing one kernel as LLVM IR, and the idioms that every kind of op needs.
class Emitter {
 public:
  Emitter(const passes::LoweredKernel& kernel, const BackendOptions& backend, llvm::Module& output);

  const passes::LoweredKernel& lowered;
  const BackendOptions& options;
  llvm::Module& module;
  llvm::IRBuilder<> build;
  passes::ValueTable<Registers> registers;
  /// The ops that made the rings, signals and tensor maps.
  passes::ValueTable<const ir::Op*> owners;
  llvm::Value* scratch = nullptr;     ///< The parameter, if there is one.
  llvm::Value* warp_index = nullptr;  ///< Made on first use; see hopper.h.
  /// Sets the location of the instructions that follow.
  std::function<void(ir::Loc)> locate;

  const ir::Type& type_of(ir::Value value) const { return lowered.kernel.type(value); }
  const layout::Layout& layout_of(ir::Value value) const { return lowered.layouts[value]; }
  llvm::Value* scalar(ir::Value value) { return registers[value].front(); }
  llvm::Type* llvm_type(DType dtype);
  llvm::Type* llvm_type(const ir::Type& type);

  [[noreturn]] void unsupported(const ir::Op& op, const std::string& message) const;

  llvm::BasicBlock* add_block(const char* name);
  /// Runs what `body` emits only in the threads where `condition` holds; in all of them if it is null.
  void when(llvm::Value* condition, const std::function<void()>& body);

  llvm::Value* call_intrinsic(const std::string& name, std::vector<llvm::Value*> arguments = {},
                              const std::vector<llvm::Type*>& overloads = {});
  llvm::Value* call_libdevice(const std::string& name, llvm::Type* result, const std::vector<llvm::Value*>& arguments);
  void barrier();
  void sync_warp();
  /// `mode` is "bfly" or "idx".
  llvm::Value* shuffle(const char* mode, llvm::Value* value, llvm::Value* lane);

  /// Runs `body` at the kernel's entry, where what it emits dominates every later use.
  void at_entry(const std::function<void()>& body);

  /// The product of `columns` and the thread's index, as an i32.
  llvm::Value* thread_part(const layout::Columns& columns);
  /// Whether this thread's index has none of `thread_bits` set; null if there are none.
  llvm::Value* is_first_among(layout::Bits thread_bits);

  /// An element as the integer that memory holds, and back.
  llvm::Value* to_bits(llvm::Value* element);
  llvm::Value* from_bits(llvm::Value* bits, llvm::Type* element);
  /// Elements as integers of up to 32 bits, or of 64 for elements that wide, and back.
  Registers pack(const Registers& elements);
  Registers unpack(const Registers& words, llvm::Type* element);

 private:
  llvm::Value* join_halves(llvm::Value* low, llvm::Value* high);
  void unpack_word(llvm::Value* word, llvm::Type* element, Registers& elements);

  struct Origin {
    llvm::Value* high;
    llvm::Value* word;
  };
  /// For the low half of each word that was taken apart, so that packing it again costs nothing.
  std::map<llvm::Value*, Origin> origins_;
  std::map<layout::Columns, llvm::Value*> thread_parts_;
};

// Each takes one op, whose operands are in `registers`, and puts its results there.
void emit_block(Emitter& emitter, const ir::Block& block);
void emit_source(Emitter& emitter, const ir::Op& op);
void emit_shaping(Emitter& emitter, const ir::Op& op);
void emit_elementwise(Emitter& emitter, const ir::Op& op);
void emit_cast(Emitter& emitter, const ir::Op& op);
void emit_reduce(Emitter& emitter, const ir::Op& op);
void emit_scan(Emitter& emitter, const ir::Op& op);
void emit_gather(Emitter& emitter, const ir::Op& op);
void emit_histogram(Emitter& emitter, const ir::Op& op);
void emit_asm(Emitter& emitter, const ir::Op& op);
void emit_print(Emitter& emitter, const ir::Op& op);
void emit_assert(Emitter& emitter, const ir::Op& op);
void emit_dot(Emitter& emitter, const ir::Op& op);
void emit_load(Emitter& emitter, const ir::Op& op);
void emit_store(Emitter& emitter, const ir::Op& op);
void emit_atomic(Emitter& emitter, const ir::Op& op);
void emit_async_copy(Emitter& emitter, const ir::Op& op);
void emit_async_wait(Emitter& emitter, const ir::Op& op);
void emit_shared_load(Emitter& emitter, const ir::Op& op);
void emit_shared_store(Emitter& emitter, const ir::Op& op);
void emit_shared_view(Emitter& emitter, const ir::Op& op);
void emit_convert(Emitter& emitter, const ir::Op& op);

}  // namespace tilescope::codegen
