tilescope_library(tilescope_profiler tilescope_core ${CMAKE_DL_LIBS})
