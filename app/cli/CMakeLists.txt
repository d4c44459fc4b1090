find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tilescope ${sources})
target_link_libraries(tilescope PRIVATE tilescope_worker CLI11::CLI11)
tilescope_precompile(tilescope)
# CLI11 runs once, and optimising it would take longer than building the rest of this folder.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
