find_package(Boost REQUIRED CONFIG COMPONENTS context)

tilescope_library(tilescope_emulator tilescope_jobs Boost::context)
tilescope_use_llvm(tilescope_emulator asmparser orcjit nativecodegen)
set_source_files_properties(math_operations.cpp PROPERTIES COMPILE_OPTIONS -frounding-math SKIP_PRECOMPILE_HEADERS ON)

tilescope_add_subdirectories()
