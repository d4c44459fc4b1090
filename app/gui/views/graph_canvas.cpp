#include "app/gui/views/graph_canvas.h"

#include <QApplication>
#include <QKeyEvent>
#include <QPainter>
#include <QToolTip>
#include <algorithm>
#include <cmath>

#include "app/gui/models/line_notes.h"
#include "app/gui/views/bands.h"
#include "app/gui/views/theme.h"

namespace tilescope::gui {
namespace {

using Way = ControlFlow::Way;

constexpr double kLeastScale = 0.05;
constexpr double kMostScale = 3;
/// Below this, text cannot be read.
constexpr double kLeastTextScale = 0.4;
constexpr double kZoomStep = 1.25;
constexpr int kRow = FlowGraph::kRowHeight;

QFont box_font(bool bold = false) {
  QFont font = code_font();
  font.setPixelSize(11);
  font.setBold(bold);
  return font;
}

void write(QPainter& painter, const QRect& row, const QString& text, const QColor& color) {
  painter.setPen(color);
  painter.drawText(row, Qt::AlignLeft | Qt::AlignVCenter,
                   painter.fontMetrics().elidedText(text, Qt::ElideRight, row.width()));
}

QString size_text(const ControlFlow::Block& block) {
  QString text = count_text(block.instructions) + (block.instructions == 1 ? " instruction" : " instructions");
  if (block.depth > 0)
    text += QString(block.loop_instructions > 0 ? " · loop head, depth %1" : " · loop depth %1").arg(block.depth);
  return text;
}

}  // namespace

GraphCanvas::GraphCanvas(const ListingLook& look) : look_(look) {
  setFocusPolicy(Qt::StrongFocus);
  setAccessibleName("Control-flow graph");
  follow_theme(this, [this] { update(); });
}

void GraphCanvas::show_graph(std::shared_ptr<const FlowGraph> graph, bool stays) {
  stays = stays && graph_ != nullptr;
  graph_ = std::move(graph);
  set_lit({}, -1);
  stays ? move_to(corner_) : start_at_top();
}

void GraphCanvas::set_heat_stale(bool stale) {
  heat_stale_ = stale;
  update();
}

void GraphCanvas::set_lit(std::vector<bool> lit, int current) {
  lit_ = std::move(lit);
  lit_.resize(graph_ != nullptr ? graph_->boxes.size() : 0);
  current_ = current;
  update();
}

void GraphCanvas::start_at_top() {
  zoomed_ = false;
  if (graph_ == nullptr || graph_->boxes.empty()) return;
  scale_ = std::clamp(static_cast<double>(width()) / graph_->width, 0.75, 1.0);
  move_to({graph_->boxes.front().x + (FlowGraph::kBoxWidth - width() / scale_) / 2, 0});
}

void GraphCanvas::move_to(QPointF corner) {
  if (graph_ == nullptr) return;
  const auto kept = [this](double at, int extent, int room) {
    const double spare = extent - room / scale_;
    return spare < 0 ? spare / 2 : std::clamp(at, 0.0, spare);
  };
  corner_ = {kept(corner.x(), graph_->width, width()), std::max(0.0, kept(corner.y(), graph_->height, height()))};
  update();
}

void GraphCanvas::zoom_at(QPointF pixel, double scale) {
  const QPointF anchor = corner_ + pixel / scale_;
  scale_ = std::clamp(scale, kLeastScale, kMostScale);
  zoomed_ = true;
  move_to(anchor - pixel / scale_);
}

void GraphCanvas::zoom(double factor) { zoom_at(rect().center(), scale_ * factor); }

void GraphCanvas::fit() {
  if (graph_ == nullptr || graph_->boxes.empty()) return;
  zoom_at({}, std::min({1.0 * width() / graph_->width, 1.0 * height() / graph_->height, 1.0}));
}

QRectF GraphCanvas::rectangle_of(int block) const {
  const FlowGraph::Box& box = graph_->boxes[block];
  return {(QPointF(box.x, box.y) - corner_) * scale_, QSizeF(FlowGraph::kBoxWidth, box.height) * scale_};
}

void GraphCanvas::reveal(int block) {
  const QRectF box = rectangle_of(block);
  if (!QRectF(rect()).contains(box)) move_to(corner_ + (box.center() - rect().center()) / scale_);
}

void GraphCanvas::reveal_lit() {
  if (current_ >= 0) return reveal(current_);
  int best = -1;
  for (int block = 0; block < std::ssize(lit_); ++block) {
    if (!lit_[block]) continue;
    if (QRectF(rect()).contains(rectangle_of(block).center())) return;
    if (best < 0 || graph_->flow.blocks[block].depth > graph_->flow.blocks[best].depth) best = block;
  }
  if (best >= 0) reveal(best);
}

int GraphCanvas::block_at(QPointF pixel) const {
  for (int block = 0; block < std::ssize(lit_); ++block) {
    if (rectangle_of(block).contains(pixel)) return block;
  }
  return -1;
}

void GraphCanvas::pick(int block, int line) {
  picked(line);
  current_ = block;
  update();
}

// Up and down go along an edge if there is one. Every block can be reached, as they otherwise go to the next rank.
int GraphCanvas::neighbour(int key) const {
  const FlowGraph::Box& here = graph_->boxes[current_];
  const bool is_sideways = key == Qt::Key_Left || key == Qt::Key_Right;
  const int sign = key == Qt::Key_Left || key == Qt::Key_Up ? -1 : 1;
  const auto leads = [this](int from, int to) {
    return std::ranges::count(graph_->flow.blocks[from].edges, to, &ControlFlow::Edge::to) > 0;
  };
  int best = -1;
  std::tuple<bool, int> least;
  for (int block = 0; block < std::ssize(lit_); ++block) {
    const FlowGraph::Box& box = graph_->boxes[block];
    if (box.rank != here.rank + (is_sideways ? 0 : sign) || (is_sideways && (box.x - here.x) * sign <= 0)) continue;
    const std::tuple cost(!is_sideways && !leads(current_, block) && !leads(block, current_), std::abs(box.x - here.x));
    if (best >= 0 && cost >= least) continue;
    best = block;
    least = cost;
  }
  return best;
}

void GraphCanvas::keyPressEvent(QKeyEvent* event) {
  if (lit_.empty()) return QWidget::keyPressEvent(event);
  const int key = event->key();
  switch (key) {
    case Qt::Key_Plus:
    case Qt::Key_Equal: return zoom(kZoomStep);
    case Qt::Key_Minus: return zoom(1 / kZoomStep);
    case Qt::Key_0: return zoom(1 / scale_);
    case Qt::Key_Home: return fit();
    case Qt::Key_PageUp: return move_to(corner_ - QPointF(0, 0.9 * height() / scale_));
    case Qt::Key_PageDown: return move_to(corner_ + QPointF(0, 0.9 * height() / scale_));
    case Qt::Key_Return:
    case Qt::Key_Enter: return current_ >= 0 ? opened() : void();
    case Qt::Key_Up:
    case Qt::Key_Down:
    case Qt::Key_Left:
    case Qt::Key_Right: break;
    default: return QWidget::keyPressEvent(event);
  }
  const int first_lit = static_cast<int>((std::find(lit_.begin(), lit_.end(), true) - lit_.begin()) % std::ssize(lit_));
  const int next = current_ < 0 ? first_lit : neighbour(key);
  if (next < 0) return;
  pick(next, graph_->flow.blocks[next].first_instruction);
  reveal(next);
}

void GraphCanvas::resizeEvent(QResizeEvent* /*event*/) {
  !zoomed_&& corner_.y() == 0 ? start_at_top() : move_to(corner_);
}

void GraphCanvas::wheelEvent(QWheelEvent* event) {
  if (event->modifiers().testFlag(Qt::ControlModifier)) {
    return zoom_at(event->position(), scale_ * std::pow(kZoomStep, event->angleDelta().y() / 120.0));
  }
  const QPointF turn =
      event->modifiers().testFlag(Qt::ShiftModifier) ? event->angleDelta().transposed() : event->angleDelta();
  move_to(corner_ - turn * 0.6 / scale_);
}

void GraphCanvas::mousePressEvent(QMouseEvent* event) {
  pressed_at_ = event->position();
  pressed_corner_ = corner_;
  dragging_ = false;
}

void GraphCanvas::mouseMoveEvent(QMouseEvent* event) {
  const QPointF moved = event->position() - pressed_at_;
  dragging_ = dragging_ || moved.manhattanLength() >= QApplication::startDragDistance();
  if (dragging_) move_to(pressed_corner_ - moved / scale_);
}

void GraphCanvas::mouseReleaseEvent(QMouseEvent* event) {
  const int block = dragging_ || event->button() != Qt::LeftButton ? -1 : block_at(event->position());
  if (block < 0) return;
  const std::vector<FlowGraph::Source>& sources = graph_->boxes[block].sources;
  const double down = (event->position().y() - rectangle_of(block).top()) / scale_ - FlowGraph::kPadding;
  const int row = static_cast<int>(down / kRow) - FlowGraph::kTitleRows;
  pick(block,
       row >= 0 && row < std::ssize(sources) ? sources[row].first_line : graph_->flow.blocks[block].first_instruction);
}

void GraphCanvas::mouseDoubleClickEvent(QMouseEvent* event) {
  dragging_ = true;  // So that the release picks nothing.
  if (block_at(event->position()) >= 0) opened();
}

QString GraphCanvas::tip_of(int block) const {
  const FlowGraph::Box& box = graph_->boxes[block];
  QStringList lines{to_qt(box.title), size_text(graph_->flow.blocks[block])};
  if (const int size = graph_->flow.blocks[block].loop_instructions)
    lines << "The loop has " + count_text(size) + " in all.";
  if (box.heat > 0) lines << to_qt(percent_text(box.heat)) + " of the stall samples" + (heat_stale_ ? " (stale)" : "");
  for (const FlowGraph::Source& source : box.sources)
    lines << QString::number(source.number) + ": " + to_qt(source.text);
  if (!box.footer.empty()) lines << to_qt(box.footer);
  return lines.join('\n');
}

bool GraphCanvas::event(QEvent* event) {
  const auto* help = event->type() == QEvent::ToolTip ? static_cast<QHelpEvent*>(event) : nullptr;
  const int block = help != nullptr ? block_at(help->pos()) : -1;
  if (block < 0) return QWidget::event(event);
  QToolTip::showText(help->globalPos(), plain_tooltip(tip_of(block)), this, rectangle_of(block).toRect());
  return true;
}

void GraphCanvas::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), theme().paper);
  if (graph_ == nullptr) return;
  painter.setRenderHint(QPainter::Antialiasing, scale_ >= kLeastTextScale);
  painter.scale(scale_, scale_);
  painter.translate(-corner_);
  const double top = corner_.y();
  const double bottom = top + height() / scale_;
  const double right = corner_.x() + width() / scale_;
  for (const FlowGraph::Route& route : graph_->routes) {
    if (route.bottom < top || route.top > bottom) continue;
    // Most long edges only pass by, in a lane that is out of view.
    const bool ends_in_view = route.top + 2 * kRow > top || route.bottom - 2 * kRow < bottom;
    if (ends_in_view || (route.points[2].x >= corner_.x() && route.points[2].x <= right) || route.points.size() == 4)
      paint_route(painter, route);
  }
  for (int block = 0; block < std::ssize(lit_); ++block) {
    const FlowGraph::Box& box = graph_->boxes[block];
    const bool is_level = box.y <= bottom && box.y + box.height >= top;
    if (is_level && box.x <= right && box.x + FlowGraph::kBoxWidth >= corner_.x()) paint_box(painter, block);
  }
}

// A jump that may be taken is solid and coloured, the way on past it is dashed, and the way back round a loop is thick.
void GraphCanvas::paint_route(QPainter& painter, const FlowGraph::Route& route) const {
  const ControlFlow::Edge& edge = route.edge;
  const bool is_declined = edge.way == Way::Next && std::ranges::count(graph_->flow.blocks[route.from].edges,
                                                                       Way::Taken, &ControlFlow::Edge::way) > 0;
  const bool is_current = route.from == current_ || edge.to == current_;
  const QColor color = edge.back                ? theme().baseline_series
                       : edge.way == Way::Taken ? theme().series
                                                : theme().faint_text;
  const double thickness = (edge.back ? 2.4 : 1.2) + (is_current ? 0.8 : 0);
  painter.setPen(QPen(color, scale_ < kLeastTextScale ? 0 : thickness, is_declined ? Qt::DashLine : Qt::SolidLine,
                      Qt::FlatCap, Qt::RoundJoin));
  QPolygonF line;
  const double reach = 4 * height() / scale_;
  for (const FlowGraph::Point& point : route.points)
    line << QPointF(point.x, std::clamp<double>(point.y, corner_.y() - reach, corner_.y() + reach));
  const QPointF tip = line.back();
  line.back() -= QPointF(0, 6);
  painter.drawPolyline(line);
  painter.setPen(Qt::NoPen);
  painter.setBrush(color);
  painter.drawPolygon(QPolygonF{tip, tip + QPointF(-4.5, -8), tip + QPointF(4.5, -8)});
}

void GraphCanvas::paint_box(QPainter& painter, int block) const {
  const FlowGraph::Box& box = graph_->boxes[block];
  const ControlFlow::Block& code = graph_->flow.blocks[block];
  const QRect frame(box.x, box.y, FlowGraph::kBoxWidth, box.height);
  const bool is_current = block == current_;
  painter.setBrush(is_current ? theme().exact_line : lit_[block] ? theme().related_line : theme().chrome);
  painter.setPen(is_current    ? QPen(theme().exact_mark, 2.5)
                 : lit_[block] ? QPen(theme().related_mark, 2)
                               : QPen(code.depth > 0 ? theme().baseline_series : theme().border, 1));
  painter.drawRoundedRect(frame, 4, 4);
  QRect row(box.x + 8, box.y + FlowGraph::kPadding, FlowGraph::kBoxWidth - 14, kRow);
  const bool has_text = scale_ >= kLeastTextScale;
  const QRect cell = has_text ? QRect(row.right() - 42, row.top(), 44, kRow) : frame.adjusted(6, 6, -6, -6);
  if (box.heat > 0) painter.fillRect(cell, theme().heat_color(box.heat / graph_->largest_heat, heat_stale_));
  if (!has_text) return;
  painter.setFont(box_font(true));
  write(painter, row.adjusted(0, 0, box.heat > 0 ? -48 : 0, 0), to_qt(box.title), theme().text);
  if (box.heat > 0) painter.drawText(cell, Qt::AlignCenter, to_qt(percent_text(box.heat)));
  painter.setFont(box_font());
  write(painter, row.translated(0, kRow), size_text(code),
        code.depth > 0 ? theme().ink(Tone::Warning) : theme().faint_text);
  paint_sources(painter, box, row.translated(0, FlowGraph::kTitleRows * kRow));
}

void GraphCanvas::paint_sources(QPainter& painter, const FlowGraph::Box& box, QRect row) const {
  const int digits = box.sources.empty() ? 0 : static_cast<int>(QString::number(box.sources.back().number).size());
  const int indent = 10 + painter.fontMetrics().horizontalAdvance(QString(digits, '0'));
  for (const FlowGraph::Source& source : box.sources) {
    if (const int band = look_.band_of(*graph_->output, graph_->output->listing.lines[source.first_line])) {
      painter.fillRect(row.left() - 3, row.top() + 1, 3, kRow - 2, band_color(band));
    }
    write(painter, row.adjusted(3, 0, 0, 0), QString::number(source.number).rightJustified(digits), theme().faint_text);
    write(painter, row.adjusted(indent, 0, 0, 0), to_qt(source.text), theme().text);
    row.translate(0, kRow);
  }
  write(painter, row, to_qt(box.footer), theme().faint_text);
}

}  // namespace tilescope::gui
