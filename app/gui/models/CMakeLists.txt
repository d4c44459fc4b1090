tilescope_library(tilescope_gui_models tilescope_core Qt6::Core)
