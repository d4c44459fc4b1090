#include "app/gui/views/value_tip.h"

#include <QKeyEvent>
#include <QToolTip>
#include <algorithm>

#include "app/gui/models/layout_watch.h"
#include "app/gui/views/source_editor.h"
#include "app/gui/views/theme.h"
#include "app/gui/views/tiles_view.h"

namespace tilescope::gui {
namespace {

constexpr size_t kMostNames = 6;
constexpr size_t kMostLayouts = 4;
constexpr int kTextWidth = 480;

QString escaped(const std::string& text) { return to_qt(text).toHtmlEscaped(); }

QString wrapped_row(const QString& html) {
  return QString("<tr><td width='%1'>%2</td></tr>").arg(kTextWidth).arg(html);
}

QString placements_html(const LayoutMap& map, const NamedTile& name, size_t most) {
  const std::vector<Placement>& placements = map.values[name.value];
  const size_t count = std::min(most, placements.size());
  const size_t first = std::min<size_t>(name.placement, placements.size() - count);
  QString html;
  for (size_t i = first; i < first + count; ++i) {
    html +=
        wrapped_row("<i>" + escaped(title_of(placements[i], map)) + ".</i> " + escaped(summary_of(placements[i], map)));
  }
  if (count < placements.size()) html += wrapped_row(QString("It has %1 layouts in all.").arg(placements.size()));
  return html;
}

/// Those of the word's values that differ in type or layout. In `x += y`, that is usually one.
std::vector<const NamedTile*> distinct_names(const LayoutMap& map, const Word& word) {
  const auto layouts_of = [&](const NamedTile& name) {
    std::vector<int> layouts;
    for (size_t i = 0; name.value >= 0 && i < map.values[name.value].size(); ++i) {
      layouts.push_back(map.values[name.value][i].layout);
    }
    return layouts;
  };
  std::vector<const NamedTile*> names;
  for (const int index : map.names_at(word.position)) {
    const NamedTile& name = map.names[index];
    const auto is_alike = [&](const NamedTile* other) {
      return other->part == name.part && other->type == name.type &&
             (name.value < 0 || layouts_of(*other) == layouts_of(name));
    };
    if (std::ranges::none_of(names, is_alike)) names.push_back(&name);
  }
  return names;
}

/// "" for a word that holds nothing.
QString types_html(const BuildLayouts& layouts, const Word& word, const std::string& why_no_listing) {
  std::vector<const NamedTile*> names = distinct_names(*layouts.map, word);
  if (names.empty()) return {};
  const size_t total = names.size();
  names.resize(std::min(total, kMostNames));
  const bool tells_calls = std::ranges::any_of(names, [&](auto* name) { return name->called != names[0]->called; });
  QString html;
  bool has_tiles = false;
  for (const NamedTile* name : names) {
    html += "<tr><td style='white-space: pre'><b>" + escaped(title_of(*name) + ": " + name->type) + "</b>" +
            (tells_calls ? ", " + escaped(name->called) : "") + "</td></tr>";
    has_tiles |= name->is_tile;
    if (name->value >= 0) html += placements_html(*layouts.map, *name, total == 1 ? kMostLayouts : 1);
    if (name->is_tile && name->value < 0 && layouts.key.has_listing)
      html += wrapped_row(escaped(why_untraced(layouts)));
  }
  if (total > names.size()) html += QString("<tr><td>and %1 more</td></tr>").arg(total - names.size());
  if (has_tiles) {
    const char* lead = layouts.map->stage == "ttgir" ? "Types by the rules of Triton 3.6, layouts by " : "Layouts by ";
    const std::string source =
        layouts.key.has_listing ? lead + layouts.toolchain + " · drawn in Layouts (Ctrl+Shift+L)" : why_no_listing;
    html += wrapped_row("<i>" + escaped(source) + "</i>");
  }
  return "<table cellspacing='0' cellpadding='1'>" + html + "</table>";
}

}  // namespace

ValueTip::ValueTip(Session& session, LayoutMaps& maps, TileWatch& tiles)
    : session_(session), maps_(maps), tiles_(tiles) {
  maps.arrived.connect([this] { refresh(); });
  session.stage_changed.connect([this](const Build& /*build*/, const std::string& /*stage*/) { refresh(); });
  session.compile_finished.connect([this] { refresh(); });
  session.revised.connect([this](int /*delay_ms*/) { end(); });
  session.opened.connect([this] { end(); });
}

void ValueTip::show_hovered(SourceEditor& editor, const Word& word) { begin(editor, word, false); }

void ValueTip::show_at_caret(SourceEditor& editor, const Word& word) { begin(editor, word, true); }

void ValueTip::begin(SourceEditor& editor, const Word& word, bool by_key) {
  if (editor_ != nullptr) editor_->removeEventFilter(this);
  editor_ = &editor;
  editor.installEventFilter(this);
  word_ = word;
  by_key_ = by_key;
  values_ = values_alone_ = shown_ = "";
  refresh();
}

void ValueTip::end() {
  if (std::exchange(word_, std::nullopt) && !shown_.isEmpty()) QToolTip::hideText();
}

bool ValueTip::eventFilter(QObject* /*watched*/, QEvent* event) {
  const int key = event->type() == QEvent::KeyPress ? static_cast<QKeyEvent*>(event)->key() : 0;
  const bool is_modifier = key >= Qt::Key_Shift && key <= Qt::Key_Alt;
  if ((key != 0 && !is_modifier) || event->type() == QEvent::FocusOut) end();
  return false;
}

void ValueTip::add_values(const Word& word, const PlaceValues* place) {
  if (word != word_) return;
  values_alone_ = tile_tooltip(tiles_, word, place, true);
  // The type has already said all about a constexpr.
  if (place == nullptr || place->kind != PlaceValues::Kind::Constant)
    values_ = tile_tooltip(tiles_, word, place, false);
  refresh();
}

void ValueTip::refresh() {
  if (!word_ || editor_ == nullptr) return;
  const bool was_dismissed = !shown_.isEmpty() && !QToolTip::isVisible();
  if (was_dismissed || (by_key_ ? editor_->word_at_caret() : editor_->hovered_word()) != word_) return word_.reset();
  const Build& build = session_.main_build();
  const std::shared_ptr<const BuildLayouts> layouts = maps_.current(build);
  const std::string why = maps_.listing_of(build) != nullptr ? "Reading the layouts…" : maps_.why_no_listing(build);
  const QString types = layouts != nullptr ? types_html(*layouts, *word_, why) : "";
  QString html = types.isEmpty() ? values_alone_ : types + (values_.isEmpty() ? "" : "<hr>" + values_);
  if (html.isEmpty() && by_key_ && layouts != nullptr) {
    const std::string& remark = layouts->map->remark;
    html = plain_tooltip(to_qt(remark.empty() ? "'" + word_->text + "' is no value of this kernel." : remark));
  }
  if (html.isEmpty() || std::exchange(shown_, html) == html) return;
  const QRect box = editor_->rectangle_of(*word_);
  QWidget* viewport = editor_->viewport();
  QToolTip::showText(viewport->mapToGlobal(box.bottomLeft()), html, viewport, by_key_ ? QRect() : box);
}

}  // namespace tilescope::gui
