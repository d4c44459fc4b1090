#pragma once

#include <QScrollArea>
#include <string>

#include "app/gui/models/gallery.h"
#include "app/gui/models/signal.h"

class QGridLayout;
class QPushButton;
class QVBoxLayout;

namespace tilescope::gui {

/// Recent files, and the gallery: a row for each kernel, with a button for each language.
class StartPage : public QScrollArea {
 public:
  StartPage();

  Signal<const std::string&> file_chosen;
  Signal<> browse_wanted;

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  QPushButton* file_button(const QString& text, const char* kind, const std::string& file);
  void add_recent_files(QVBoxLayout& column);
  void add_gallery(QVBoxLayout& column);
};

}  // namespace tilescope::gui
