#include "app/gui/views/profile_pages.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QScrollArea>

#include "app/gui/models/history_table.h"
#include "app/gui/views/advice_list.h"
#include "app/gui/views/history_plot.h"
#include "app/gui/views/register_plot.h"
#include "app/gui/views/roofline_plot.h"
#include "app/gui/views/table_view.h"
#include "app/gui/views/throughput_bars.h"
#include "app/gui/views/time_histogram.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

QLabel* heading(const QString& title) {
  QLabel* label = plain_label();
  label->setObjectName("heading");
  label->setText(title);
  return label;
}

QBoxLayout* section(QLabel* title, QWidget* body) {
  auto* column = new QVBoxLayout;
  column->setSpacing(3);
  column->addWidget(title);
  column->addWidget(body, 1);
  return column;
}

QBoxLayout* side_by_side(QBoxLayout* left, QBoxLayout* right, int left_percent = 50) {
  auto* row = new QHBoxLayout;
  row->setSpacing(20);
  row->addLayout(left, left_percent);
  row->addLayout(right, 100 - left_percent);
  for (QBoxLayout* half : {left, right}) half->addStretch();
  return row;
}

void fill(QBoxLayout* page, std::initializer_list<QBoxLayout*> sections) {
  for (QBoxLayout* each : sections) page->addLayout(each);
  page->addStretch(1);
}

/// One cause, such as having no GPU, often takes several parts with it.
QString missing_text(const std::vector<Missing>& missing) {
  QStringList lines;
  for (auto first = missing.begin(); first != missing.end(); ++first) {
    if (std::ranges::find(missing, first->why, &Missing::why) != first) continue;
    std::vector<std::string> parts;
    for (const Missing& each : missing) {
      if (each.why == first->why) parts.push_back(each.part);
    }
    lines << to_qt("Missing " + join(parts, ", ") + ": " + first->why);
  }
  return lines.join('\n');
}

}  // namespace

ProfilePages::ProfilePages(const Session& session, ProfileHistory& history)
    : session_(session),
      history_(history),
      missing_(paragraph()),
      advice_(new AdviceList),
      records_(new TableView("history", ProfileHistory::kMostRecords)),
      restore_(new QPushButton("Restore Its Source")) {
  setObjectName("profile-pages");
  add_overview();
  fill(add_page("Time"), {section(heading("Distribution"), new TimeHistogram(history)), table_section("roofline"),
                          side_by_side(table_section("peaks"), table_section("device"))});
  fill(add_page("Counters"), {section(heading("Throughput and hit rates"), new ThroughputBars(history)),
                              table_section("stalls", 8), table_section("counters"), table_section("metrics", 60)});
  auto* registers = new RegisterPlot(history);
  registers->place_chosen.connect([this](const SourcePosition& place) { place_chosen(place); });
  fill(add_page("Resources"), {section(heading("Live registers"), registers), table_section("occupancy"),
                               table_section("shared"), table_section("spills")});
  fill(add_page("Code"), {table_section("accesses"), table_section("loops")});
  add_page("Instructions")->addLayout(table_section("instructions", 0));
  add_history();
  history.changed.connect([this] { show_profile(); });
  history.staleness_changed.connect([this] { show_restore_button(); });
}

QBoxLayout* ProfilePages::add_page(const QString& title) {
  auto* scroll = new QScrollArea;
  auto* page = new QWidget;
  auto* column = new QVBoxLayout(page);
  column->setSpacing(12);
  scroll->setWidget(page);
  page->setBackgroundRole(QPalette::Base);
  scroll->setWidgetResizable(true);
  scroll->setFrameShape(QFrame::NoFrame);
  addTab(scroll, title);
  return column;
}

QBoxLayout* ProfilePages::table_section(const std::string& name, int most_rows) {
  auto* view = new TableView(name, most_rows);
  view->row_chosen.connect([this, view](size_t row) { place_chosen(view->table().rows[row].position); });
  tables_[name] = {heading({}), view};
  return section(tables_[name].first, view);
}

void ProfilePages::add_overview() {
  QBoxLayout* page = add_page("Overview");
  missing_->setObjectName("missing");
  page->addWidget(missing_);
  advice_->place_chosen.connect([this](const SourcePosition& place) { place_chosen(place); });
  page->addLayout(section(heading("Advice"), advice_));
  page->addLayout(table_section("lines", 5));
  page->addLayout(side_by_side(section(heading("Roofline"), new RooflinePlot(history_)), table_section("summary"), 54),
                  1);
}

void ProfilePages::add_history() {
  restore_->setObjectName("restore");
  restore_->setToolTip("Put the text and the values of the profile on show back. Undo returns to your text.");
  connect(restore_, &QPushButton::clicked, this, [this] { restore_wanted(); });
  records_->row_chosen.connect([this](size_t row) { history_.show(history_.records().rbegin()[row]); });
  QBoxLayout* list = section(heading("Profiles"), records_);
  list->insertWidget(1, restore_, 0, Qt::AlignLeft);
  fill(add_page("History"), {section(heading("Time across edits"), new HistoryPlot(history_)), list});
}

void ProfilePages::show_page(const std::string& name) {
  for (int i = 0; i < count(); ++i) {
    if (tabText(i).toLower() == to_qt(name)) setCurrentIndex(i);
  }
}

void ProfilePages::show_profile() {
  if (history_.shown() == nullptr) return;
  const Profile& profile = history_.shown()->profile();
  const ProfileRecord* baseline = history_.compared();
  for (Table& table : tables_of(history_.report(), baseline != nullptr ? &baseline->report : nullptr)) {
    if (table.name == "advice") advice_->set_advice(profile.advice, table.note);
    const auto is_repeated = [&](const Missing& part) { return table.note.ends_with(part.why); };
    if (table.name == "lines" && std::ranges::any_of(profile.missing, is_repeated)) table.note = "Missing: see above.";
    const auto found = tables_.find(table.name);
    if (found == tables_.end()) continue;
    found->second.first->setText(to_qt(table.title));
    found->second.second->set_table(std::move(table));
  }
  set_badge(missing_, missing_text(profile.missing), Tone::Warning);
  missing_->setVisible(!profile.missing.empty());
  const std::vector<RecordPointer>& records = history_.records();
  records_->set_table(history_table(history_));
  records_->select(std::find(records.rbegin(), records.rend(), history_.shown()) - records.rbegin());
  show_restore_button();
}

void ProfilePages::show_restore_button() { restore_->setEnabled(history_.stale() && !session_.is_saved_report()); }

}  // namespace tilescope::gui
