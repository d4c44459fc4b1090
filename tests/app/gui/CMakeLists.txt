find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Test)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

tilescope_test(gui_test tilescope_gui_window Qt6::Test fake_driver_support)
# Its tests mostly wait for workers, so it runs in parts side by side.
set_tests_properties(gui_test PROPERTIES ENVIRONMENT "GTEST_TOTAL_SHARDS=3;GTEST_SHARD_INDEX=0")
foreach(part 1 2)
  add_test(NAME gui_test_${part} COMMAND gui_test --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(gui_test_${part} PROPERTIES ENVIRONMENT "GTEST_TOTAL_SHARDS=3;GTEST_SHARD_INDEX=${part}")
endforeach()
add_dependencies(gui_test tilescope tilescope-gui)
target_compile_definitions(gui_test PRIVATE TILESCOPE_PROGRAM="$<TARGET_FILE:tilescope>"
                                            TILESCOPE_GUI_PROGRAM="$<TARGET_FILE:tilescope-gui>")
