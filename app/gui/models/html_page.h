#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "app/gui/models/alignment.h"
#include "app/gui/models/build.h"

namespace tilescope::gui {

/// What a window shows, copied so that it can be written out on another thread.
struct PageContent {
  struct Pane {
    std::string title;
    std::shared_ptr<const StageOutput> output;
  };
  struct Panel {
    std::string title;
    std::vector<std::string> sentences;
    std::vector<std::vector<std::vector<std::string>>> tables;  ///< Each as rows of cells, the heading first.
  };

  std::string title;
  std::vector<std::pair<std::string, std::string>> facts;
  std::string picture_png;
  std::vector<SourceText> sources;
  SourcePosition picked;
  std::vector<Pane> panes;
  std::shared_ptr<const Alignment> diff;
  std::vector<Panel> panels;
  std::map<std::string, std::string> colors;  ///< By the names of the page's CSS variables.
};

/// One file that needs no other, and in which a click on a line lights its counterparts.
std::string html_page(const PageContent& content);

}  // namespace tilescope::gui
