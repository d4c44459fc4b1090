find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Test)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_executable(window_bench main.cpp follow_edits.cpp)
target_link_libraries(window_bench PRIVATE tilescope_gui_window Qt6::Test)
target_compile_options(window_bench PRIVATE -O0)
set_target_properties(window_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
