find_library(QSCINTILLA_LIBRARY qscintilla2_qt6 REQUIRED)
find_path(QSCINTILLA_INCLUDE_DIR Qsci/qsciscintilla.h PATH_SUFFIXES qt6 REQUIRED)

tilescope_library(tilescope_gui_views tilescope_gui_models Qt6::Widgets ${QSCINTILLA_LIBRARY})
target_include_directories(tilescope_gui_views SYSTEM PUBLIC ${QSCINTILLA_INCLUDE_DIR})
# Widgets spend their time inside Qt and the models, so optimising them would only slow the build.
target_compile_options(tilescope_gui_views PRIVATE -O0)
tilescope_precompile(tilescope_gui_views <QBoxLayout> <QLabel> <QMenu> <QPushButton> <QTimer> <QTreeWidget>)
