find_package(Qt6 6.4 REQUIRED COMPONENTS Core Widgets)

# Without this, the address of a signal in QScintilla differs between the library and the program.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

tilescope_add_subdirectories()

add_executable(tilescope-gui main.cpp)
target_link_libraries(tilescope-gui PRIVATE tilescope_gui_window)
target_compile_options(tilescope-gui PRIVATE -O0)
