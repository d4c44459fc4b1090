if(TILESCOPE_SANITIZE MATCHES "address")
  # The tests of exported launchers load it into Python, which has no sanitizer's runtime.
  target_compile_options(fake_cuda PRIVATE -fno-sanitize=all)
  target_link_options(fake_cuda PRIVATE -fno-sanitize=all)
  # As with the real one, its functions are called with a void* for any structure.
  target_compile_options(fake_cupti PRIVATE -fno-sanitize=function)
endif()

if(NOT TILESCOPE_SANITIZE STREQUAL "thread")
  return()
endif()

# The preset is unoptimised, which builds sooner. These are where the tests' time goes.
foreach(target tilescope_core tilescope_interpreter)
  target_compile_options(${target} PRIVATE -O1)
endforeach()

# Each file stands in for calls that ThreadSanitizer would misread.
add_library(plain_clone OBJECT clone.cpp)
set_target_properties(plain_clone PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(tilescope_core INTERFACE $<TARGET_OBJECTS:plain_clone>)

target_sources(tilescope_gui_models PRIVATE qt_handovers.cpp)
target_link_options(tilescope_gui_models INTERFACE
                    LINKER:--wrap=_ZN11QThreadPool5startESt8functionIFvvEEi
                    LINKER:--wrap=_ZN11QThreadPool11waitForDoneEi
                    LINKER:--wrap=_ZN11QThreadPoolD1Ev
                    LINKER:--wrap=_ZN11QMetaObject16invokeMethodImplEP7QObjectPN9QtPrivate15QSlotObjectBaseEN2Qt14ConnectionTypeEPv)
