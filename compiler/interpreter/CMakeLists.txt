find_package(Eigen3 3.4 REQUIRED NO_MODULE)

tilescope_library(tilescope_interpreter tilescope_ir)
target_link_libraries(tilescope_interpreter PRIVATE Eigen3::Eigen tilescope_passes)
# Results must not depend on whether the host fuses multiplies and adds. Without errno, sqrt vectorises.
target_compile_options(tilescope_interpreter PRIVATE -ffp-contract=off -fno-math-errno)
target_compile_definitions(tilescope_interpreter PRIVATE EIGEN_NO_DEBUG)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set_source_files_properties(matrix_product_avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-DEigen=EigenAvx2"
                                                                 SKIP_PRECOMPILE_HEADERS ON)
else()
  set_source_files_properties(matrix_product_avx2.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
