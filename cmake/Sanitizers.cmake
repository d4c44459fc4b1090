# The `asan` and `tsan` presets. See docs/sanitizers.md.

set(TILESCOPE_SANITIZE "" CACHE STRING "What follows -fsanitize=, or nothing")

if(TILESCOPE_SANITIZE)
  add_compile_options(-fsanitize=${TILESCOPE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -gline-tables-only)
  add_link_options(-fsanitize=${TILESCOPE_SANITIZE})
  # An index past a vector's size but inside its capacity escapes the sanitizers.
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()

# Lets libFuzzer see which branches of these targets an input takes.
function(tilescope_guide_fuzzers)
  if(TILESCOPE_SANITIZE MATCHES "address")
    foreach(target IN LISTS ARGN)
      target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
    endforeach()
  endif()
endfunction()
