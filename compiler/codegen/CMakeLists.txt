tilescope_library(tilescope_codegen tilescope_passes)
tilescope_use_llvm(tilescope_codegen NVPTXCodeGen NVPTXDesc NVPTXInfo AsmParser BitReader Linker Passes)
tilescope_precompile(tilescope_codegen <llvm/IR/IRBuilder.h> <llvm/IR/Module.h>)
