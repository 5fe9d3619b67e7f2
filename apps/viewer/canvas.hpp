// A picture to zoom with the wheel and pan by dragging.
#pragma once

#include <QMouseEvent>
#include <QPainter>
#include <QWidget>
#include <cmath>
#include <functional>
#include <optional>
#include <vector>

namespace plenor::viewer {

class Canvas : public QWidget {
 public:
  /// An image, and the pixels of the plane that it covers.
  struct Layer {
    QImage image;
    QRect area;
  };

  std::function<void(QPoint pixel)> on_hover;
  std::function<void()> on_view_change;

  Canvas() {
    setMouseTracking(true);
    setMinimumSize(320, 240);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
  }

  /// The first layer covers the plane, and the others are drawn over it.
  void set_layers(std::vector<Layer> layers) {
    layers_ = std::move(layers);
    update();
  }

  /// Keeps the plane filling the canvas until the user zooms or pans.
  void fit() { set_view(std::nullopt); }

  void zoom_to(double scale, QPointF fixed) {
    scale = std::clamp(scale, 1e-4, 256.0);
    set_view(View{scale, fixed - to_plane(fixed) * scale});
  }

  QRect visible_area() const {
    return QRectF(to_plane({0, 0}), to_plane(QPointF(width(), height()))).toAlignedRect() & plane();
  }

 protected:
  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter painter(this);
    painter.fillRect(rect(), QColor(48, 48, 52));
    painter.translate(view().origin);
    painter.scale(view().scale, view().scale);
    painter.setClipRect(plane());
    for (const auto& [image, area] : layers_) {
      // Enlarged pixels stay squares, so that they can be told apart.
      painter.setRenderHint(QPainter::SmoothPixmapTransform,
                            view().scale * area.width() < image.width());
      painter.drawImage(area, image);
    }
  }

  void wheelEvent(QWheelEvent* event) override {
    zoom_to(view().scale * std::pow(1.25, event->angleDelta().y() / 120.0), event->position());
  }

  void mousePressEvent(QMouseEvent* event) override { grabbed_ = event->position(); }
  void mouseDoubleClickEvent(QMouseEvent* /*event*/) override { fit(); }

  void mouseMoveEvent(QMouseEvent* event) override {
    if (event->buttons() != Qt::NoButton) {
      set_view(View{view().scale, view().origin + event->position() - grabbed_});
      grabbed_ = event->position();
    }
    const QPointF at = to_plane(event->position());
    on_hover(QPoint(static_cast<int>(std::floor(at.x())), static_cast<int>(std::floor(at.y()))));
  }

 private:
  struct View {
    double scale;
    QPointF origin;  ///< where the plane's corner is drawn
  };

  QRect plane() const { return layers_.empty() ? QRect(0, 0, 1, 1) : layers_.front().area; }

  View view() const {
    const QSizeF size = plane().size().expandedTo({1, 1});
    const double scale = std::min(width() / size.width(), height() / size.height());
    const QSizeF margin = (QSizeF(width(), height()) - size * scale) / 2;
    return chosen_view_.value_or(View{scale, {margin.width(), margin.height()}});
  }

  void set_view(std::optional<View> view) {
    chosen_view_ = view;
    update();
    on_view_change();
  }

  QPointF to_plane(QPointF point) const { return (point - view().origin) / view().scale; }

  std::vector<Layer> layers_;
  std::optional<View> chosen_view_;
  QPointF grabbed_;
};

}  // namespace plenor::viewer
