find_package(Eigen3 3.4 REQUIRED NO_MODULE)

tilescope_library(tilescope_interpreter tilescope_ir)
target_link_libraries(tilescope_interpreter PRIVATE Eigen3::Eigen)
# Results must not depend on whether the host fuses multiplies and adds. Without errno, sqrt vectorises.
target_compile_options(tilescope_interpreter PRIVATE -ffp-contract=off -fno-math-errno)
target_compile_definitions(tilescope_interpreter PRIVATE EIGEN_NO_DEBUG)
