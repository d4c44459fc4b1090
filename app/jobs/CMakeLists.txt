tilescope_library(tilescope_jobs tilescope_frontend tilescope_codegen tilescope_toolchain tilescope_interpreter
                  tilescope_profiler tilescope_ir tilescope_core)
tilescope_absorb_subfolders(tilescope_jobs)
set_source_files_properties(building/embedded.cpp PROPERTIES COMPILE_DEFINITIONS TILESCOPE_LLVM_VERSION="${LLVM_PACKAGE_VERSION}")
