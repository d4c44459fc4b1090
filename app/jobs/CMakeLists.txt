tilescope_library(tilescope_jobs tilescope_frontend tilescope_codegen tilescope_toolchain tilescope_interpreter
                  tilescope_profiler tilescope_ir tilescope_core)
set_source_files_properties(compile.cpp PROPERTIES COMPILE_DEFINITIONS TILESCOPE_LLVM_VERSION="${LLVM_PACKAGE_VERSION}")

# Lets the program link in a tree that has no code generator.
if(NOT EXISTS ${PROJECT_SOURCE_DIR}/compiler/codegen/CMakeLists.txt)
  file(CONFIGURE OUTPUT no_backend.cpp CONTENT [[
#include "compiler/codegen/backend.h"
tilescope::codegen::DeviceCode tilescope::codegen::compile_to_ptx(ir::Kernel, const BackendOptions&) {
  throw InputError("unsupported", "this build has no code generator; use --emit tile or --device cpu");
}
]])
  add_library(tilescope_codegen STATIC ${CMAKE_CURRENT_BINARY_DIR}/no_backend.cpp)
endif()
