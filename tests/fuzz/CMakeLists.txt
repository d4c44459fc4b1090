# One program for each parser. With AddressSanitizer it is a fuzzer; otherwise it only tries the files that it is given.
# Either way, its test tries all that it has ever found.

add_library(fuzz_libfuzzer OBJECT libfuzzer.cpp)
add_library(fuzz_replay OBJECT replay.cpp)

# tilescope_fuzzer(NAME DEPENDENCY...)
function(tilescope_fuzzer name)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  if(TILESCOPE_SANITIZE MATCHES "address")
    target_link_libraries(fuzz_${name} PRIVATE fuzz_libfuzzer)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(fuzz_${name} PRIVATE fuzz_replay)
  endif()
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_dependencies(fuzzers fuzz_${name})
  file(GLOB found CONFIGURE_DEPENDS found/${name}/*)
  if(found)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${found})
  endif()
endfunction()

add_custom_target(fuzzers)
tilescope_fuzzer(python tilescope_python)
tilescope_fuzzer(tile tilescope_ir)
tilescope_fuzzer(launch tilescope_frontend)
tilescope_fuzzer(tensor tilescope_core)
tilescope_fuzzer(report tilescope_core)
tilescope_fuzzer(listing tilescope_toolchain tilescope_layout tilescope_profiler)
tilescope_fuzzer(protocol tilescope_jobs)

# The symbol of tilescope::is_file, which python.cpp replaces.
set(is_file _ZN9tilescope7is_fileERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)
target_compile_definitions(fuzz_python PRIVATE TILESCOPE_IS_FILE="${is_file}")
target_link_options(fuzz_python PRIVATE -Wl,--wrap=${is_file})
