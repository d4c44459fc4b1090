find_package(tomlplusplus REQUIRED)

tilescope_library(tilescope_gui_models tilescope_core Qt6::Core)
target_link_libraries(tilescope_gui_models PRIVATE tomlplusplus::tomlplusplus)
