// A picture to zoom with the wheel, and to pan or mark by dragging.
#pragma once

#include <QWidget>
#include <functional>
#include <optional>
#include <vector>

#include "patch.hpp"

namespace plenor::viewer {

class Canvas : public QWidget {
 public:
  /// An image, and the pixels of the plane that it covers.
  struct Layer {
    QImage image;
    QRect area;
    bool may_blend = true;  ///< when it is drawn smaller than it is
  };
  /// What dragging does.
  enum class Tool { pan, line, rectangle };

  std::function<void(QPoint pixel)> on_hover;
  std::function<void()> on_view_change;
  /// The first and the last pixel of a drag, while it goes on and when it is `done`.
  std::function<void(QLine mark, bool done)> on_mark;

  Canvas();

  /// The first layer covers the plane, and the others are drawn over it.
  void set_layers(std::vector<Layer> layers);
  /// Gives the pixels their proportions, and the scale bar its unit.
  void set_spacing(const Spacing& spacing);
  /// Shown in the middle: why there is nothing to see.
  void set_notice(const QString& notice);
  /// Also removes the mark.
  void set_tool(Tool tool);
  Tool tool() const { return tool_; }
  std::optional<QLine> mark() const { return mark_; }

  /// Keeps the plane filling the canvas until the user zooms or pans.
  void fit() { set_view(std::nullopt); }
  void zoom_to(double scale, QPointF fixed);
  QRect visible_area() const;

 protected:
  void paintEvent(QPaintEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;

 private:
  struct View {
    double scale;    ///< the width of a pixel
    QPointF origin;  ///< where the plane's corner is drawn
  };

  QRect plane() const { return layers_.empty() ? QRect(0, 0, 1, 1) : layers_.front().area; }
  View view() const;
  void set_view(std::optional<View> view);
  /// From the plane's pixels to the widget's.
  QTransform transform() const;
  QPoint pixel_at(QPointF point) const;
  QPoint nearest_pixel(QPointF point) const;
  void paint_mark(QPainter& painter) const;
  void paint_scale_bar(QPainter& painter);

  std::vector<Layer> layers_;
  Spacing spacing_;
  QString notice_;
  Tool tool_ = Tool::pan;
  std::optional<QLine> mark_;
  bool is_marking_ = false;
  std::optional<View> chosen_view_;
  QPointF grabbed_;
};

}  // namespace plenor::viewer
