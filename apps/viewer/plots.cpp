#include "plots.hpp"

#include <QMouseEvent>
#include <QPainter>
#include <QPainterPath>
#include <cmath>

namespace plenor::viewer {
namespace {

constexpr QRgb backdrop = 0x202024;

}  // namespace

Histogram::Histogram() {
  setMinimumSize(160, 48);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
  setCursor(Qt::SizeHorCursor);
  setToolTip("The plane's values, with counts on a logarithmic scale. Drag the marks.");
}

void Histogram::set_values(const std::vector<double>& finite, const QColor& colour) {
  colour_ = colour;
  counts_.clear();
  update();
  if (finite.empty()) return;
  const auto [least, most] = std::minmax_element(finite.begin(), finite.end());
  least_ = *least;
  most_ = *most > *least ? *most : *least + 1;
  const double span = most_ - least_;
  if (!std::isnormal(span)) return;
  // Bins that are a whole number wide keep integers from making a comb.
  const bool are_whole =
      std::all_of(finite.begin(), finite.end(), [](double v) { return v == std::floor(v); });
  const double bin = are_whole ? std::ceil((span + 1) / 128) : span / 127.5;
  counts_.resize(static_cast<std::size_t>(span / bin) + 1);
  for (const double value : finite) ++counts_[static_cast<std::size_t>((value - least_) / bin)];
}

void Histogram::set_contrast(Contrast contrast) {
  contrast_ = contrast;
  update();
}

double Histogram::place_of(double value) const {
  return area().left() + area().width() * std::clamp((value - least_) / (most_ - least_), 0.0, 1.0);
}

void Histogram::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), QColor(backdrop));
  if (counts_.empty()) return;
  const double tallest = std::log1p(*std::max_element(counts_.begin(), counts_.end()));
  const double step = area().width() / static_cast<double>(counts_.size());
  for (std::size_t i = 0; i < counts_.size(); ++i) {
    const double height = area().height() * std::log1p(counts_[i]) / tallest;
    const double left = area().left() + step * static_cast<double>(i);
    painter.fillRect(QRectF(left, area().bottom() - height, step + 0.5, height),
                     colour_.darker(130));
  }
  painter.setRenderHint(QPainter::Antialiasing);
  const QLineF ramp(place_of(contrast_.black), area().bottom(), place_of(contrast_.white),
                    area().top());
  painter.setPen(QPen(Qt::white, 1));
  painter.drawLine(ramp);
  painter.setPen(QPen(QColor(255, 200, 60), 3));
  for (const double x : {ramp.x1(), ramp.x2()}) painter.drawLine(QLineF(x, 0, x, height()));
}

void Histogram::mousePressEvent(QMouseEvent* event) {
  holds_white_ = 2 * event->position().x() > place_of(contrast_.black) + place_of(contrast_.white);
  mouseMoveEvent(event);
}

void Histogram::mouseMoveEvent(QMouseEvent* event) {
  if (counts_.empty()) return;
  const double share =
      std::clamp((event->position().x() - area().left()) / area().width(), 0.0, 1.0);
  const double value = least_ + share * (most_ - least_);
  const double gap = (most_ - least_) / area().width();
  on_change(holds_white_ ? Contrast{contrast_.black, std::max(value, contrast_.black + gap)}
                         : Contrast{std::min(value, contrast_.white - gap), contrast_.white});
}

Profile::Profile() { setFixedHeight(130); }

void Profile::set(const Patch& patch, QLine line, const Spacing& spacing,
                  const std::vector<QColor>& colours) {
  const int steps =
      std::max({std::abs(line.dx()) / patch.step, std::abs(line.dy()) / patch.step, 1});
  traces_.clear();
  least_ = std::numeric_limits<double>::infinity();
  most_ = -least_;
  for (std::size_t c = 0; c < colours.size(); ++c) {
    if (!colours[c].isValid()) continue;
    Trace& trace = traces_.emplace_back(Trace{{}, colours[c]});
    for (int step = 0; step <= steps; ++step) {
      const double value = patch.near(QLineF(line).pointAt(1.0 * step / steps).toPoint())[c];
      trace.values.push_back(value);
      if (!std::isfinite(value)) continue;
      least_ = std::min(least_, value);
      most_ = std::max(most_, value);
    }
  }
  const double length = std::hypot(line.dx() * spacing.across, line.dy() * spacing.down);
  QString caption = QString("%1 %2 long").arg(length, 0, 'g', 4).arg(spacing.unit);
  if (least_ <= most_) caption += QString(", values from %1 to %2").arg(least_).arg(most_);
  if (patch.step > 1) caption += QString(", from one pixel in %1: zoom in for all").arg(patch.step);
  setAccessibleDescription(caption);
  update();
}

void Profile::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), QColor(backdrop));
  painter.setPen(Qt::white);
  painter.drawText(rect().adjusted(8, 4, 0, 0), accessibleDescription());
  painter.setRenderHint(QPainter::Antialiasing);
  const QRectF area = QRectF(rect()).adjusted(8, fontMetrics().height() + 10, -8, -8);
  for (const auto& [values, colour] : traces_) {
    QPainterPath path;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!std::isfinite(values[i])) continue;
      const double height = most_ > least_ ? (values[i] - least_) / (most_ - least_) : 0.5;
      const double along = static_cast<double>(i) / static_cast<double>(values.size() - 1);
      const QPointF point(area.left() + along * area.width(),
                          area.bottom() - height * area.height());
      i > 0 && std::isfinite(values[i - 1]) ? path.lineTo(point) : path.moveTo(point);
    }
    painter.strokePath(path, QPen(colour, 1.5));
  }
}

}  // namespace plenor::viewer
