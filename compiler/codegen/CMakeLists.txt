tilescope_library(tilescope_codegen tilescope_passes)
tilescope_use_llvm(tilescope_codegen NVPTXCodeGen NVPTXDesc NVPTXInfo AsmParser BitReader Linker Passes)
tilescope_precompile(tilescope_codegen <llvm/IR/IRBuilder.h> <llvm/IR/Module.h>)

# See reuse_memo.h.
set(reuse_symbol _ZN4llvm15ScalarEvolution19canReuseInstructionEPKNS_4SCEVEPNS_11InstructionERNS_15SmallVectorImplIS5_EE)
set_source_files_properties(reuse_memo.cpp PROPERTIES COMPILE_DEFINITIONS TILESCOPE_REUSE_SYMBOL="${reuse_symbol}"
                                                      SKIP_PRECOMPILE_HEADERS ON)
target_link_options(tilescope_codegen INTERFACE -Wl,--wrap=${reuse_symbol})
