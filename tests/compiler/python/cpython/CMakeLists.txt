find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_executable(python_dump dump.cpp)
target_link_libraries(python_dump PRIVATE tilescope_python)
set_target_properties(python_dump PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_test(NAME python_matches_cpython COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/compare.py
                                             $<TARGET_FILE:python_dump>)
