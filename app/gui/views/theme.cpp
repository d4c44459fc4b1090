#include "app/gui/views/theme.h"

#include <QApplication>
#include <QDir>
#include <QFontDatabase>
#include <QLabel>
#include <QPointer>
#include <cmath>

#include "app/gui/models/settings.h"
#include "core/inspection.h"
#include "core/paths.h"

namespace tilescope::gui {
namespace {

constexpr const char* kBundledSans = "DejaVu Sans";
constexpr const char* kBundledMono = "DejaVu Sans Mono";

constexpr const char* kToneProperty = "tone";

const Theme kLight;
const Theme kDark{.dark = true,
                  .paper = 0x16191e,
                  .stale_paper = 0x25231c,
                  .chrome = 0x20242b,
                  .border = 0x3a414b,
                  .text = 0xdce1e8,
                  .faint_text = 0x939ca8,
                  .accent = 0x58a0f8,
                  .text_selection = 0x27497a,
                  .related_line = 0x1b2f4d,
                  .exact_line = 0x54430f,
                  .related_mark = 0x4d8fe6,
                  .exact_mark = 0xe0a526,
                  .removed_line = 0x3b2614,
                  .added_line = 0x142c45,
                  .moved_line = 0x30252e,
                  .absent_line = 0x1d2026,
                  .removed_mark = 0xf07f1a,
                  .added_mark = 0x3d9bf0,
                  .moved_mark = 0xb07c9a,
                  .tile_border = 0x9aa3ae,
                  .series = 0x56b4e9,
                  .baseline_series = 0xf0a030};
const Theme* current_theme = &kLight;
std::vector<std::pair<QPointer<QObject>, std::function<void()>>> followers;

QColor either(QRgb light, QRgb dark) { return theme().dark ? dark : light; }

QColor blend(const QColor& from, const QColor& to, double share) {
  const auto part = [share](int a, int b) { return static_cast<int>(std::lround(a + (b - a) * share)); };
  return {part(from.red(), to.red()), part(from.green(), to.green()), part(from.blue(), to.blue())};
}

void load_bundled_fonts() {
  try {
    for (const QFileInfo& file : QDir(to_qt(paths::resources() + "/fonts")).entryInfoList({"*.ttf"}, QDir::Files)) {
      QFontDatabase::addApplicationFont(file.filePath());
    }
  } catch (const MachineError&) {
    return;  // The system's fonts will have to do.
  }
}

QPalette make_palette() {
  const Theme& colors = theme();
  QPalette palette(colors.chrome, colors.chrome);
  palette.setColor(QPalette::Base, colors.paper);
  palette.setColor(QPalette::Highlight, colors.text_selection);
  palette.setColor(QPalette::Link, colors.accent);
  palette.setColor(QPalette::PlaceholderText, colors.faint_text);
  for (const auto role : {QPalette::Text, QPalette::WindowText, QPalette::ButtonText, QPalette::HighlightedText}) {
    palette.setColor(role, colors.text);
    palette.setColor(QPalette::Disabled, role, colors.faint_text.lighter(colors.dark ? 70 : 140));
  }
  return palette;
}

QString make_style_sheet() {
  const Theme& colors = theme();
  return QString(R"(
    QMainWindow::separator { background: %1; width: 3px; height: 3px; }
    QMainWindow::separator:hover { background: %4; }
    QToolBar { background: %2; border: none; border-bottom: 1px solid %1; padding: 4px 6px; spacing: 5px; }
    QStatusBar { border-top: 1px solid %1; }
    QStatusBar::item, QTabWidget::pane, QTreeView { border: none; }
    QDialogButtonBox { dialogbuttonbox-buttons-have-icons: 0; }
    QTabBar { qproperty-drawBase: 0; }
    QTabBar::tab { background: %2; color: %5; padding: 5px 12px 4px; border-bottom: 2px solid transparent; }
    QTabBar::tab:selected { color: %6; border-bottom-color: %4; }
    QTabBar::tab:hover { color: %6; }
    QTreeView::item { padding: 2px 4px; }
    QHeaderView::section { background: %3; color: %5; border: none; border-bottom: 1px solid %1; padding: 3px 4px; }
    #profile-pages QHeaderView::section { padding: 3px 9px 3px 3px; }
    QScrollBar { background: %3; border: none; }
    QScrollBar:vertical { width: 12px; }
    QScrollBar:horizontal { height: 12px; }
    QScrollBar::handle { background: %1; border-radius: 4px; margin: 2px; }
    QScrollBar::handle:vertical { min-height: 24px; }
    QScrollBar::handle:horizontal { min-width: 24px; }
    QScrollBar::handle:hover { background: %5; }
    QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
    QScrollBar::add-page, QScrollBar::sub-page { background: none; }
    QAbstractScrollArea::corner { background: %3; border: none; }
    #run, #run-sides { background: %4; color: %3; font-weight: bold; border: none; border-radius: 4px; padding: 5px 16px; }
    #run:hover, #run:focus, #run-sides:hover, #run-sides:focus { background: %7; }
    #run:disabled, #run-sides:disabled { background: %1; }
    #profile { background: %8; color: %9; font-weight: bold; border: 1px solid transparent; border-radius: 4px; padding: 4px 10px; }
    #profile:hover, #profile:focus { border-color: %4; }
    #profile:disabled { background: %1; color: %3; }
    #advice { border: none; border-left: 3px solid %4; }
    #advice:hover, #advice:focus { background: %2; }
    #pane-title { background: %2; border-bottom: 1px solid %1; }
    #find-bar { background: %2; border: 1px solid %1; border-radius: 4px; }
    #view-button { border: 1px solid transparent; border-radius: 4px; padding: 3px 5px; color: %5; }
    #view-button:hover, #view-button:focus { border-color: %1; }
    #view-button:checked { background: %3; border-color: %1; color: %6; }
    #stage { border: 1px solid transparent; border-radius: 4px; padding: 1px 2px; font-weight: bold; }
    #stage:hover, #stage:focus { border-color: %4; }
    #stage::menu-indicator, QToolButton[picker]::menu-indicator { image: none; width: 0; }
    QToolButton[picker] { background: %8; color: %9; border: 1px solid transparent; border-radius: 4px; padding: 1px 3px; }
    QToolButton[picker="following"] { background: transparent; color: %5; }
    QToolButton[picker]:hover, QToolButton[picker]:focus { border-color: %4; }
    QCheckBox::indicator:unchecked:enabled { width: 12px; height: 12px; background: %3; border: 1px solid %5; }
    QTableView { gridline-color: %2; }
    QHeaderView, QTableCornerButton::section { background: %3; border: none; }
    #close-tab { border: none; border-radius: 3px; color: %5; padding: 0; max-width: 14px; max-height: 14px; }
    #close-tab:hover { background: %1; color: %6; }
    #start-page { background: %3; }
    #start-link, #example { text-align: left; border: 1px solid transparent; border-radius: 4px; padding: 4px 7px; color: %4; }
    #example { text-align: center; background: %8; color: %9; }
    #start-link:hover, #start-link:focus, #example:hover, #example:focus { border-color: %4; }
    #palette { background: %3; border: 1px solid %5; }
    QToolTip { background: %3; color: %6; border: 1px solid %5; padding: 3px; }
    #heading { font-weight: bold; }
    #faint { color: %5; }
  )")
      .arg(colors.border.name(), colors.chrome.name(), colors.paper.name(), colors.accent.name(),
           colors.faint_text.name(), colors.text.name(), colors.accent.darker(125).name(),
           colors.wash(Tone::Info).name(), colors.ink(Tone::Info).name());
}

}  // namespace

QColor Theme::token(Token token) const {
  switch (token) {
    case Token::Comment: return either(0x737b86, 0x848e9b);
    case Token::Keyword: return either(0xa626a4, 0xe58ae0);
    case Token::Opcode: return either(0x0a46b4, 0x7db4ff);
    case Token::Modifier: return either(0x4a6fb0, 0x8fa8d0);
    case Token::Register: return either(0x0b6e6e, 0x62cfc4);
    case Token::Number: return either(0xa34a00, 0xf0a868);
    case Token::String: return either(0x2a7a2a, 0x8fd18a);
    case Token::Type: return either(0x6f42c1, 0xbfa2f5);
    case Token::Label: return either(0x8a5a00, 0xdcc069);
    case Token::Predicate: return either(0xc0265d, 0xff8fb0);
    case Token::Plain: break;
  }
  return text;
}

QColor Theme::ink(Tone tone) const {
  switch (tone) {
    case Tone::Info: return either(0x0a4fa3, 0x9cc7ff);
    case Tone::Good: return either(0x116329, 0x7fdc9a);
    case Tone::Warning: return either(0x7a4d00, 0xf0c868);
    case Tone::Bad: return either(0xb3202c, 0xff9a9a);
    case Tone::Neutral: break;
  }
  return either(0x424a53, 0xbcc4ce);
}

QColor Theme::wash(Tone tone) const {
  switch (tone) {
    case Tone::Info: return either(0xdcebff, 0x1d3557);
    case Tone::Good: return either(0xd3f3dc, 0x193d26);
    case Tone::Warning: return either(0xffedb8, 0x453812);
    case Tone::Bad: return either(0xffe4e3, 0x4d2226);
    case Tone::Neutral: break;
  }
  return either(0xe4e7eb, 0x30363f);
}

QColor Theme::group_wash(int group) const {
  constexpr std::array<int, 7> kHues{212, 38, 140, 275, 355, 180, 70};
  return QColor::fromHsl(kHues[group % kHues.size()], dark ? 110 : 210, dark ? 62 : 222);
}

QColor Theme::error_color(uint8_t level) const {
  if (level == grade::kAbsent) return paper;
  if (level == grade::kNotCompared) return either(0xc9cdd3, 0x454b54);
  if (level == grade::kUnwritten) return either(0x9b4fe0, 0xb277f5);
  if (level >= grade::kNonFinite) return either(0x111111, 0xffffff);
  if (grade::fails(level)) {
    const double share = (level - grade::kAtTolerance - 1.0) / (grade::kFarthest - grade::kAtTolerance - 1);
    return blend(either(0xffb02e, 0xffc145), either(0xc4101f, 0xf0303a), share);
  }
  // Most errors of a sound kernel lie in the last few grades, so those get most of the range.
  const double share = static_cast<double>(level - grade::kExact) / (grade::kAtTolerance - grade::kExact);
  return blend(either(0xeef6fc, 0x142230), either(0x5a9fdc, 0x3779b8), share * share * share);
}

QColor Theme::value_color(double share) const {
  return blend(paper, share < 0 ? either(0xffc98f, 0x6b4218) : either(0xa9cdf7, 0x24507f), std::abs(share));
}

QColor Theme::heat_color(double share, bool stale) const {
  const QColor hottest = stale ? either(0xd0d4da, 0x3d444e) : either(0xff8a3d, 0xb8480a);
  return blend(paper, hottest, 0.08 + 0.92 * std::sqrt(std::clamp(share, 0.0, 1.0)));
}

const Theme& theme() { return *current_theme; }

QFont code_font() {
  static const bool has_bundled = QFontDatabase::hasFamily(kBundledMono);  // Which asks fontconfig, slowly.
  QFont font = has_bundled ? QFont(kBundledMono) : QFontDatabase::systemFont(QFontDatabase::FixedFont);
  font.setPointSize(9);
  return font;
}

Tone tone_of(Severity severity) {
  return severity == Severity::Error ? Tone::Bad : severity == Severity::Warning ? Tone::Warning : Tone::Info;
}

void install_theme() {
  load_bundled_fonts();
  // Without a desktop to name a font, Qt would take the first one it finds, which may be the fixed-width one.
  if (!QFontDatabase::hasFamily(QApplication::font().family()) || QApplication::platformName() == "offscreen") {
    QApplication::setFont(QFont(kBundledSans, 9));
  }
  const std::vector<std::string> chosen = remembered("theme");
  const bool dark_desktop = QApplication::palette().color(QPalette::Window).lightness() < 128;
  QApplication::setStyle("Fusion");
  set_dark_theme(chosen.empty() ? dark_desktop : chosen.front() == "dark");
}

void set_dark_theme(bool dark) {
  current_theme = dark ? &kDark : &kLight;
  qApp->setStyleSheet({});  // Under a style sheet, widgets hold on to the palette that they began with.
  QApplication::setPalette(make_palette());
  qApp->setStyleSheet(make_style_sheet());
  for (QWidget* widget : QApplication::allWidgets()) {
    auto* label = qobject_cast<QLabel*>(widget);
    if (label == nullptr || !label->property(kToneProperty).isValid()) continue;
    set_badge(label, label->text(), static_cast<Tone>(label->property(kToneProperty).toInt()));
  }
  for (size_t i = 0; i < followers.size(); ++i) {
    if (followers[i].first != nullptr) std::function(followers[i].second)();
  }
}

void follow_theme(QObject* owner, std::function<void()> repaint) {
  std::erase_if(followers, [](const auto& follower) { return follower.first == nullptr; });
  followers.emplace_back(owner, std::move(repaint));
}

QLabel* plain_label(QWidget* parent) {
  auto* label = new QLabel(parent);
  label->setTextFormat(Qt::PlainText);
  return label;
}

QLabel* paragraph() {
  QLabel* label = plain_label();
  label->setWordWrap(true);
  label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  return label;
}

QString count_text(int64_t count) { return QLocale(QLocale::English).toString(qlonglong{count}); }

QString plain_tooltip(const QString& text) {
  return text.isEmpty() ? text : "<p style='white-space: pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

QString plain_title(QString text) { return text.replace('&', "&&"); }

void set_badge(QLabel* label, const QString& text, Tone tone) {
  label->setText(text);
  label->setProperty(kToneProperty, static_cast<int>(tone));
  const QString style = QString("QLabel { color: %1; background: %2; border-radius: 4px; padding: 2px 5px; }")
                            .arg(theme().ink(tone).name(), theme().wash(tone).name());
  if (label->styleSheet() != style) label->setStyleSheet(style);
}

}  // namespace tilescope::gui
