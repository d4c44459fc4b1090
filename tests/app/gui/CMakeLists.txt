find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Test)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

tilescope_test(gui_test tilescope_gui_window Qt6::Test fake_driver_support)
add_dependencies(gui_test tilescope tilescope-gui)
target_compile_definitions(gui_test PRIVATE TILESCOPE_PROGRAM="$<TARGET_FILE:tilescope>"
                                            TILESCOPE_GUI_PROGRAM="$<TARGET_FILE:tilescope-gui>")
