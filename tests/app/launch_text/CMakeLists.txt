find_package(tomlplusplus REQUIRED)

tilescope_test(launch_text_test tilescope_gui_models tomlplusplus::tomlplusplus)
