cmake_minimum_required(VERSION 3.25)
project(Tilescope VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Otherwise CMake pads the built programs' RPATH with an empty entry, which loads libraries from the working folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

include(cmake/Sanitizers.cmake)
include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)

enable_testing()
tilescope_add_subdirectories()
tilescope_guide_fuzzers(tilescope_core tilescope_python tilescope_ir tilescope_frontend tilescope_toolchain tilescope_layout)
