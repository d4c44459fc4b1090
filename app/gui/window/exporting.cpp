// Saving what the window shows as one HTML page.

#include <QAbstractItemView>
#include <QBuffer>

#include "app/gui/models/html_page.h"
#include "app/gui/models/toolchain_id.h"
#include "app/gui/views/aligned_view.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/listing_pane.h"
#include "app/gui/window/features.h"
#include "app/gui/window/main_window.h"
#include "app/gui/window/prompts.h"
#include "app/gui/window/workspace.h"
#include "core/file.h"
#include "core/report_text.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

constexpr int kMostTableRows = 500;
/// Shorter labels are the captions of controls.
constexpr int kShortestSentence = 20;

std::vector<std::pair<std::string, std::string>> facts_in(MainWindow& window) {
  const Session& session = window.session();
  const Report& report = session.report();
  std::vector<std::string> versions;
  for (const ToolVersion& tool : report.versions) versions.push_back(tool.name + " " + tool.version);
  std::vector<std::string> guesses;
  for (const Guess& guess : report.guesses) guesses.push_back(guess.name + " = " + guess.value);
  std::vector<std::string> problems;
  for (const Diagnostic& problem : window.runner().problems()) problems.push_back(diagnostic_text(problem));
  const std::optional<Report>& run = window.runner().report();
  std::vector<std::pair<std::string, std::string>> facts{
      {"Toolchain", session.main_build().name()},
      {"Versions", join(versions, ", ")},
      {"Target", report.arch},
      {"Overrides", join(session.request(JobKind::Compile).sets, "\n")},
      {"Guessed", join(guesses, "\n")},
      {"Resources", report.resources ? resources_text(*report.resources) : ""},
      {window.runner().stale() ? "Run, before the last change" : "Run", run ? verdict_text(*run) : ""},
      {"Problems", join(problems, "\n")},
      {"Saved by", "Tilescope " + std::string(tilescope_version())}};
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
  return facts;
}

/// Only what the kernel is made of: the other tabs are nobody's business.
std::vector<SourceText> sources_in(const Session& session) {
  std::vector<SourceText> sources = session.report().sources;
  for (const Document& document : session.documents()) {
    const auto known = std::ranges::find(sources, document.path(), &SourceText::file);
    if (known != sources.end()) {
      known->text = document.text();
    } else if (session.home_of(document.path()) == session.file()) {
      sources.push_back({document.path(), document.text()});
    }
  }
  return sources;
}

void add_rows(const QAbstractItemModel& model, const QModelIndex& parent, std::vector<std::vector<std::string>>& rows) {
  for (int row = 0; row < model.rowCount(parent); ++row) {
    if (rows.size() > kMostTableRows) return rows.push_back({"…"});
    rows.emplace_back();
    for (int column = 0; column < model.columnCount(parent); ++column) {
      rows.back().push_back(model.index(row, column, parent).data().toString().toStdString());
    }
    if (const QModelIndex first = model.index(row, 0, parent); model.hasChildren(first)) add_rows(model, first, rows);
  }
}

PageContent::Panel panel_of(const QDockWidget& dock) {
  PageContent::Panel panel{.title = dock.windowTitle().toStdString()};
  for (const QLabel* label : dock.widget()->findChildren<QLabel*>()) {
    if (label->isVisible() && label->textFormat() == Qt::PlainText && label->text().size() >= kShortestSentence) {
      panel.sentences.push_back(label->text().toStdString());
    }
  }
  for (const QAbstractItemView* view : dock.findChildren<QAbstractItemView*>()) {
    const bool is_table = view->inherits("QTableView") || view->inherits("QTreeView");
    const QAbstractItemModel* model = view->model();
    if (!is_table || !view->isVisible() || model == nullptr || model->rowCount() == 0) continue;
    auto& rows = panel.tables.emplace_back(1);
    for (int column = 0; column < model->columnCount(); ++column) {
      rows[0].push_back(model->headerData(column, Qt::Horizontal).toString().toStdString());
    }
    add_rows(*model, {}, rows);
  }
  return panel;
}

std::map<std::string, std::string> page_colors() {
  const Theme& colors = theme();
  std::map<std::string, QColor> named{{"paper", colors.paper},      {"text", colors.text},
                                      {"faint", colors.faint_text}, {"border", colors.border},
                                      {"lit", colors.exact_line},   {"removed", colors.removed_line},
                                      {"added", colors.added_line}, {"moved", colors.moved_line}};
  for (int token = 1; token <= static_cast<int>(Token::Predicate); ++token) {
    named["t" + std::to_string(token)] = colors.token(static_cast<Token>(token));
  }
  std::map<std::string, std::string> spelt;
  for (const auto& [name, color] : named) spelt[name] = color.name().toStdString();
  return spelt;
}

PageContent content_of(MainWindow& window) {
  const Session& session = window.session();
  const std::string& kernel = session.report().kernel;
  PageContent content{.title = (kernel.empty() ? "" : kernel + " in ") + file_name_of(session.file()),
                      .facts = facts_in(window),
                      .sources = sources_in(session),
                      .colors = page_colors()};
  if (!window.selection().chain().empty()) content.picked = window.selection().chain().front();
  for (const QDockWidget* dock : window.workspace().docks()) {
    if (!Workspace::is_on_show(*dock)) continue;
    if (const auto* pane = dynamic_cast<const ListingPane*>(dock)) {
      const std::string title =
          std::string(stage_title(pane->stage())) + " by " + pane->build().name() + (pane->stale() ? " (stale)" : "");
      if (const auto output = pane->build().shared_stage(pane->stage())) content.panes.push_back({title, output});
    } else if (dock != window.workspace().dock(View::Files) && dock != window.workspace().dock(View::Start)) {
      content.panels.push_back(panel_of(*dock));
    }
  }
  if (const AlignedView* aligned = window.aligned_view()) content.diff = aligned->shared_alignment();
  return content;
}

void export_page(MainWindow& window, Background& writer) {
  Session& session = window.session();
  if (session.file().empty()) return session.noticed("Open a kernel first.");
  const std::string name = session.report().kernel.empty() ? "tilescope" : file_name_of(session.report().kernel);
  const auto path = ask_file_to_export(&window, folder_of(session.file()) + "/" + name + ".html");
  if (!path) return;
  writer.start([&window, path = *path, content = share(content_of(window)),
                picture = window.grab().toImage()](const auto& /*dropped*/) -> Background::Delivery {
    QBuffer png;
    picture.save(&png, "PNG");
    content->picture_png = png.data().toStdString();
    try {
      write_file(path, html_page(*content));
      return [&window, path] { window.session().noticed("Saved " + path + "."); };
    } catch (const InputError& error) {
      return [&window, message = std::string(error.what())] { show_error(&window, message); };
    }
  });
}

}  // namespace

void install_exporting(MainWindow& window) {
  Background& writer = window.make<Background>();
  window.add_work([&writer] { return writer.busy(); });
  auto* command = window.add_command(Menu::File, "&Export the View as HTML…", {},
                                     [&window, &writer] { export_page(window, writer); });
  QMenu& menu = window.menu(Menu::File);
  menu.insertAction(menu.findChild<QMenu*>("profile-files")->menuAction(), command);
}

}  // namespace tilescope::gui
