#include "app/gui/views/theme.h"

#include <QApplication>
#include <QDir>
#include <QFontDatabase>
#include <QLabel>

#include "core/paths.h"

namespace tilescope::gui {
namespace {

constexpr const char* kBundledSans = "DejaVu Sans";
constexpr const char* kBundledMono = "DejaVu Sans Mono";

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
  palette.setColor(QPalette::PlaceholderText, colors.faint_text);
  for (const auto role : {QPalette::Text, QPalette::WindowText, QPalette::ButtonText, QPalette::HighlightedText}) {
    palette.setColor(role, colors.text);
    palette.setColor(QPalette::Disabled, role, colors.faint_text.lighter(140));
  }
  return palette;
}

QString make_style_sheet() {
  const Theme& colors = theme();
  return QString(R"(
    QMainWindow::separator { background: %1; width: 3px; height: 3px; }
    QMainWindow::separator:hover { background: %4; }
    QToolBar { background: %2; border: none; border-bottom: 1px solid %1; padding: 4px 6px; spacing: 6px; }
    QStatusBar { border-top: 1px solid %1; }
    QStatusBar::item, QTabWidget::pane, QTreeView { border: none; }
    QDialogButtonBox { dialogbuttonbox-buttons-have-icons: 0; }
    QTabBar { qproperty-drawBase: 0; }
    QTabBar::tab { background: %2; color: %5; padding: 5px 12px 4px; border-bottom: 2px solid transparent; }
    QTabBar::tab:selected { color: %6; border-bottom-color: %4; }
    QTabBar::tab:hover { color: %6; }
    QTreeView::item { padding: 2px 4px; }
    QHeaderView::section { background: %3; color: %5; border: none; border-bottom: 1px solid %1; padding: 3px 4px; }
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
    #run { background: %4; color: %3; font-weight: bold; border: none; border-radius: 4px; padding: 5px 0; }
    #run:hover, #run:focus { background: %7; }
    #run:disabled { background: %1; }
    #pane-title { background: %2; border-bottom: 1px solid %1; }
    #find-bar { background: %2; border: 1px solid %1; border-radius: 4px; }
    #faint { color: %5; }
  )")
      .arg(colors.border.name(), colors.chrome.name(), colors.paper.name(), colors.accent.name(),
           colors.faint_text.name(), colors.text.name(), colors.accent.darker(125).name());
}

}  // namespace

QColor Theme::token(Token token) const {
  switch (token) {
    case Token::Comment: return 0x737b86;
    case Token::Keyword: return 0xa626a4;
    case Token::Opcode: return 0x0a46b4;
    case Token::Modifier: return 0x4a6fb0;
    case Token::Register: return 0x0b6e6e;
    case Token::Number: return 0xa34a00;
    case Token::String: return 0x2a7a2a;
    case Token::Type: return 0x6f42c1;
    case Token::Label: return 0x8a5a00;
    case Token::Predicate: return 0xc0265d;
    case Token::Plain: break;
  }
  return text;
}

QColor Theme::ink(Tone tone) const {
  switch (tone) {
    case Tone::Info: return 0x0a4fa3;
    case Tone::Good: return 0x116329;
    case Tone::Warning: return 0x7a4d00;
    case Tone::Bad: return 0xb3202c;
    case Tone::Neutral: break;
  }
  return 0x424a53;
}

QColor Theme::wash(Tone tone) const {
  switch (tone) {
    case Tone::Info: return 0xdcebff;
    case Tone::Good: return 0xd3f3dc;
    case Tone::Warning: return 0xffedb8;
    case Tone::Bad: return 0xffe4e3;
    case Tone::Neutral: break;
  }
  return 0xe4e7eb;
}

const Theme& theme() {
  static const Theme light;
  return light;
}

QFont code_font() {
  QFont font = QFontDatabase::hasFamily(kBundledMono) ? QFont(kBundledMono)
                                                      : QFontDatabase::systemFont(QFontDatabase::FixedFont);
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
  QApplication::setStyle("Fusion");
  QApplication::setPalette(make_palette());
  qApp->setStyleSheet(make_style_sheet());
}

QLabel* plain_label(QWidget* parent) {
  auto* label = new QLabel(parent);
  label->setTextFormat(Qt::PlainText);
  return label;
}

QString plain_tooltip(const QString& text) {
  return text.isEmpty() ? text : "<p style='white-space: pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

QString plain_title(QString text) { return text.replace('&', "&&"); }

void set_badge(QLabel* label, const QString& text, Tone tone) {
  label->setText(text);
  const QString style = QString("QLabel { color: %1; background: %2; border-radius: 4px; padding: 2px 5px; }")
                            .arg(theme().ink(tone).name(), theme().wash(tone).name());
  if (label->styleSheet() != style) label->setStyleSheet(style);
}

}  // namespace tilescope::gui
