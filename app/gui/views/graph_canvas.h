#pragma once

#include <QWidget>
#include <memory>

#include "app/gui/models/flow_graph.h"
#include "app/gui/models/listing_look.h"

namespace tilescope::gui {

/// Draws a flow graph, which the wheel and a drag move and the keys walk through.
class GraphCanvas : public QWidget {
 public:
  explicit GraphCanvas(const ListingLook& look);

  /// Null shows nothing. Unless it `stays` where it is, it starts at the top.
  void show_graph(std::shared_ptr<const FlowGraph> graph, bool stays);
  const FlowGraph* graph() const { return graph_.get(); }
  void set_heat_stale(bool stale);

  /// A flag for each block, and the one that holds the picked line or -1.
  void set_lit(std::vector<bool> lit, int current);
  const std::vector<bool>& lit() const { return lit_; }
  int current() const { return current_; }
  /// Pans to the current block, or else to a lit one, unless it is in view.
  void reveal_lit();

  /// In the widget.
  QRectF rectangle_of(int block) const;
  double scale() const { return scale_; }
  void zoom(double factor);
  void fit();

  Signal<int> picked;  ///< With the index of a line of the listing.
  Signal<> opened;     ///< The picked line is wanted in its pane.

  QSize minimumSizeHint() const override { return {120, 80}; }

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  /// Puts that point of the graph at the widget's corner, as far as the graph then stays in view.
  void move_to(QPointF corner);
  void zoom_at(QPointF pixel, double scale);
  void start_at_top();
  void reveal(int block);
  int block_at(QPointF pixel) const;
  int neighbour(int key) const;
  void pick(int block, int line);
  QString tip_of(int block) const;
  void paint_route(QPainter& painter, const FlowGraph::Route& route) const;
  void paint_box(QPainter& painter, int block) const;
  void paint_sources(QPainter& painter, const FlowGraph::Box& box, QRect row) const;

  const ListingLook& look_;
  std::shared_ptr<const FlowGraph> graph_;
  std::vector<bool> lit_;
  int current_ = -1;
  bool heat_stale_ = false;
  QPointF corner_;
  double scale_ = 1;
  bool zoomed_ = false;  ///< By the user. Until then, the zoom follows the widget's width.
  QPointF pressed_at_;
  QPointF pressed_corner_;
  bool dragging_ = false;
};

}  // namespace tilescope::gui
