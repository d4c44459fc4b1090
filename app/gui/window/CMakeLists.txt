tilescope_library(tilescope_gui_window tilescope_gui_views)
target_compile_options(tilescope_gui_window PRIVATE -O0)
tilescope_precompile(tilescope_gui_window <QBoxLayout> <QLabel> <QMainWindow> <QMenu> <QTimer>)
