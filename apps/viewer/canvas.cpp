#include "canvas.hpp"

#include <QMouseEvent>
#include <QPainter>
#include <cmath>

namespace plenor::viewer {

Canvas::Canvas() {
  setMouseTracking(true);
  setMinimumSize(320, 240);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
}

void Canvas::set_layers(std::vector<Layer> layers) {
  layers_ = std::move(layers);
  update();
}

void Canvas::set_spacing(const Spacing& spacing) {
  spacing_ = spacing;
  update();
}

void Canvas::set_notice(const QString& notice) {
  notice_ = notice;
  setAccessibleName(notice);
  update();
}

void Canvas::set_tool(Tool tool) {
  tool_ = tool;
  mark_.reset();
  is_marking_ = false;
  setCursor(tool == Tool::pan ? Qt::ArrowCursor : Qt::CrossCursor);
  update();
}

void Canvas::zoom_to(double scale, QPointF fixed) {
  scale = std::clamp(scale, 1e-4, 256.0);
  set_view(View{scale, fixed - (fixed - view().origin) * scale / view().scale});
}

QRect Canvas::visible_area() const {
  return (transform().inverted().mapRect(QRectF(rect())) & QRectF(plane())).toAlignedRect();
}

Canvas::View Canvas::view() const {
  const QSizeF size(plane().width(), plane().height() * spacing_.down / spacing_.across);
  const double scale = std::min(width() / size.width(), height() / size.height());
  const QSizeF margin = (QSizeF(width(), height()) - size * scale) / 2;
  return chosen_view_.value_or(View{scale, {margin.width(), margin.height()}});
}

void Canvas::set_view(std::optional<View> view) {
  chosen_view_ = view;
  update();
  on_view_change();
}

QTransform Canvas::transform() const {
  const auto [scale, origin] = view();
  return {scale, 0, 0, scale * spacing_.down / spacing_.across, origin.x(), origin.y()};
}

QPoint Canvas::pixel_at(QPointF point) const {
  const QPointF at = transform().inverted().map(point);
  const auto whole = [](double place) {
    return static_cast<int>(std::floor(std::clamp(place, -2e9, 2e9)));
  };
  return {whole(at.x()), whole(at.y())};
}

QPoint Canvas::nearest_pixel(QPointF point) const {
  const QPoint at = pixel_at(point);
  return {std::clamp(at.x(), 0, plane().right()), std::clamp(at.y(), 0, plane().bottom())};
}

void Canvas::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), QColor(48, 48, 52));
  painter.save();
  painter.setTransform(transform());
  painter.setClipRect(plane());
  for (const auto& [image, area, may_blend] : layers_) {
    // Enlarged pixels stay squares, so that they can be told apart.
    painter.setRenderHint(QPainter::SmoothPixmapTransform,
                          may_blend && view().scale * area.width() < image.width());
    painter.drawImage(area, image);
  }
  painter.restore();
  paint_mark(painter);
  if (!layers_.empty()) paint_scale_bar(painter);
  painter.setPen(Qt::white);
  painter.drawText(rect().adjusted(30, 0, -30, 0), Qt::AlignCenter | Qt::TextWordWrap, notice_);
}

void Canvas::paint_mark(QPainter& painter) const {
  if (!mark_) return;
  const QLineF line = QLineF(*mark_).translated(0.5, 0.5);
  const QRectF box = QRectF(line.p1(), line.p2()).normalized().adjusted(-0.5, -0.5, 0.5, 0.5);
  painter.setRenderHint(QPainter::Antialiasing, tool_ == Tool::line);
  for (const QPen& pen : {QPen(Qt::black, 3), QPen(Qt::yellow, 1.5)}) {
    painter.setPen(pen);
    tool_ == Tool::line ? painter.drawLine(transform().map(line))
                        : painter.drawRect(transform().mapRect(box));
  }
}

/// The longest of 1, 2 or 5 times a power of ten that takes at most a fifth of the width.
void Canvas::paint_scale_bar(QPainter& painter) {
  const double per_unit = view().scale / spacing_.across;
  const double most = width() / 5.0 / per_unit;
  const double power = std::pow(10, std::floor(std::log10(most)));
  const double length = power * (most >= 5 * power ? 5 : most >= 2 * power ? 2 : 1);
  const QString text = QString("%1 %2").arg(length).arg(spacing_.unit);
  setAccessibleDescription("Scale bar: " + text);

  const QRectF bar(16, height() - 18, length * per_unit, 4);
  const double text_height = fontMetrics().height();
  const double panel_width = std::max<double>(bar.width(), fontMetrics().horizontalAdvance(text));
  const QRectF label(bar.left(), bar.top() - text_height - 2, panel_width, text_height);
  painter.fillRect((bar | label).adjusted(-6, -2, 6, 6), QColor(0, 0, 0, 140));
  painter.fillRect(bar, Qt::white);
  painter.setPen(Qt::white);
  painter.drawText(label, Qt::AlignCenter, text);
}

void Canvas::wheelEvent(QWheelEvent* event) {
  zoom_to(view().scale * std::pow(1.25, event->angleDelta().y() / 120.0), event->position());
}

void Canvas::mousePressEvent(QMouseEvent* event) {
  grabbed_ = event->position();
  is_marking_ = tool_ != Tool::pan && event->button() == Qt::LeftButton && !layers_.empty();
  if (is_marking_) mark_ = QLine(nearest_pixel(grabbed_), nearest_pixel(grabbed_));
}

void Canvas::mouseMoveEvent(QMouseEvent* event) {
  if (is_marking_ && mark_) {
    mark_->setP2(nearest_pixel(event->position()));
    on_mark(*mark_, false);
    update();
  } else if (event->buttons() != Qt::NoButton) {
    set_view(View{view().scale, view().origin + event->position() - grabbed_});
    grabbed_ = event->position();
  }
  on_hover(pixel_at(event->position()));
}

void Canvas::mouseReleaseEvent(QMouseEvent* event) {
  if (!std::exchange(is_marking_, false) || !mark_) return;
  mark_->setP2(nearest_pixel(event->position()));
  // A mere click marks nothing.
  if (event->position() == grabbed_) mark_.reset();
  if (mark_) on_mark(*mark_, true);
  update();
}

void Canvas::mouseDoubleClickEvent(QMouseEvent* /*event*/) { fit(); }

}  // namespace plenor::viewer
