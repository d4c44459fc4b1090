tilescope_library(tilescope_core fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
