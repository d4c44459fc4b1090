add_library(fake_cuda MODULE fake_cuda.cpp)
add_library(fake_cupti MODULE fake_cupti.cpp)

# Link this to use fake_driver.h.
add_library(fake_driver_support INTERFACE)
add_dependencies(fake_driver_support fake_cuda)
target_compile_definitions(fake_driver_support INTERFACE TILESCOPE_FAKE_DRIVER="$<TARGET_FILE:fake_cuda>")
