find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tilescope ${sources})
target_link_libraries(tilescope PRIVATE tilescope_worker tilescope_export CLI11::CLI11)
tilescope_precompile(tilescope)
# A copy behind a runner brings its libraries in ../lib. An RPATH, unlike a RUNPATH, also serves those that they need.
set_property(TARGET tilescope APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib")
target_link_options(tilescope PRIVATE LINKER:--disable-new-dtags)
# CLI11 runs once, and optimising it would take longer than building the rest of this folder.
set_source_files_properties(arguments.cpp command_table.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
