#include "app/gui/views/advice_list.h"

#include <QBoxLayout>
#include <QKeyEvent>
#include <QLabel>

#include "app/gui/views/theme.h"
#include "core/file.h"
#include "core/report_text.h"

namespace tilescope::gui {
namespace {

QLabel* wrapped_label(const std::string& text, const char* name) {
  QLabel* label = plain_label();
  label->setObjectName(name);
  label->setWordWrap(true);
  label->setText(to_qt(text));
  return label;
}

class AdviceCard : public QFrame {
 public:
  AdviceCard(const Advice& advice, std::function<void()> choose) : choose_(std::move(choose)) {
    setObjectName("advice");
    setFocusPolicy(Qt::TabFocus);
    const SourcePosition& place = advice.position;
    if (place.line > 0) setCursor(Qt::PointingHandCursor);
    const std::string where = place.line > 0 ? position_text({file_name_of(place.file), place.line}) + ": " : "";
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(8, 3, 6, 3);
    column->setSpacing(1);
    column->addWidget(wrapped_label(where + advice.problem, "heading"));
    column->addWidget(wrapped_label(advice.evidence, "faint"));
    column->addWidget(wrapped_label("Try: " + advice.change, "change"));
  }

 protected:
  void mousePressEvent(QMouseEvent* event) override {
    if (event->button() == Qt::LeftButton) choose_();
  }

  void keyPressEvent(QKeyEvent* event) override {
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) return choose_();
    QFrame::keyPressEvent(event);
  }

 private:
  std::function<void()> choose_;
};

}  // namespace

AdviceList::AdviceList() {
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(4);
}

void AdviceList::set_advice(const std::vector<Advice>& advice, const std::string& note) {
  qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
  for (const Advice& each : advice) {
    layout()->addWidget(new AdviceCard(each, [this, place = each.position] { place_chosen(place); }));
  }
  if (advice.empty()) layout()->addWidget(wrapped_label(note, "faint"));
}

}  // namespace tilescope::gui
