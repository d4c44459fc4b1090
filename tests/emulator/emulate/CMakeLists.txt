add_executable(emulate main.cpp)
target_link_libraries(emulate PRIVATE tilescope_emulator)
set_target_properties(emulate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
