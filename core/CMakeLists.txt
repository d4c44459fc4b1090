find_package(tomlplusplus REQUIRED)

tilescope_library(tilescope_core fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
target_link_libraries(tilescope_core PRIVATE tomlplusplus::tomlplusplus)
tilescope_absorb_subfolders(tilescope_core)
set_source_files_properties(report.cpp PROPERTIES COMPILE_DEFINITIONS TILESCOPE_VERSION="${PROJECT_VERSION}")
