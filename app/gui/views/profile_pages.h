#pragma once

#include <QTabWidget>
#include <map>

#include "app/gui/models/profile_history.h"

class QBoxLayout;
class QLabel;
class QPushButton;

namespace tilescope::gui {

class AdviceList;
class TableView;

/// The plots and tables of the shown profile, in tabs.
class ProfilePages : public QTabWidget {
 public:
  ProfilePages(const Session& session, ProfileHistory& history);

  /// By its title in lower case.
  void show_page(const std::string& name);

  Signal<const SourcePosition&> place_chosen;  ///< In the profiled text.
  Signal<> restore_wanted;

 private:
  QBoxLayout* add_page(const QString& title);
  /// Under its title.
  QBoxLayout* table_section(const std::string& name, int most_rows = 24);
  void add_overview();
  void add_history();
  void show_profile();
  void show_restore_button();

  const Session& session_;
  ProfileHistory& history_;
  std::map<std::string, std::pair<QLabel*, TableView*>> tables_;
  QLabel* missing_;
  AdviceList* advice_;
  TableView* records_;
  QPushButton* restore_;
};

}  // namespace tilescope::gui
