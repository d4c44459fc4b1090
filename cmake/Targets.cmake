# A folder is one target made of its own .cpp files, so adding a file needs no edit here.

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_SLOPPINESS=pch_defines,time_macros
                                  ${CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-sign-compare -Werror
                    -ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections -Wl,--as-needed)
include_directories(${PROJECT_SOURCE_DIR})

function(tilescope_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# tilescope_precompile(NAME HEADER...): parses the standard library, and these, once for the whole target.
function(tilescope_precompile name)
  target_precompile_headers(${name} PRIVATE <algorithm> <array> <chrono> <cmath> <functional> <map> <memory> <optional>
                            <set> <span> <string> <unordered_map> <variant> <vector> <fmt/core.h> ${ARGN})
endfunction()
if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  # With times in it, ccache would never find a precompiled header again.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
endif()

# tilescope_library(NAME DEPENDENCY...)
function(tilescope_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
  list(LENGTH sources count)
  if(count GREATER_EQUAL 6)
    tilescope_precompile(${name})
  endif()
endfunction()

# For a library whose subfolders are part of it, rather than targets of their own.
function(tilescope_absorb_subfolders name)
  file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
  target_sources(${name} PRIVATE ${sources})
endfunction()

# tilescope_test(NAME DEPENDENCY...): one GoogleTest program, run from the top of the source tree.
function(tilescope_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  # Optimising test bodies would double their build time and save nothing.
  target_compile_options(${name} PRIVATE -O0)
  list(LENGTH sources count)
  if(count GREATER_EQUAL 3)
    tilescope_precompile(${name} <gmock/gmock.h>)
  endif()
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()
