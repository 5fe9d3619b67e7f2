// The histogram that sets the contrast, and the profile along a line.
#pragma once

#include <QWidget>
#include <functional>

#include "colours.hpp"

namespace plenor::viewer {

/// Dragging moves the nearer of its two marks: the darkest and the brightest value.
class Histogram : public QWidget {
 public:
  std::function<void(Contrast)> on_change;

  Histogram();
  void set_values(const std::vector<double>& finite, const QColor& colour);
  void set_contrast(Contrast contrast);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;

 private:
  QRectF area() const { return QRectF(rect()).adjusted(6, 2, -6, -2); }
  double place_of(double value) const;

  std::vector<double> counts_;
  double least_ = 0, most_ = 1;
  QColor colour_;
  Contrast contrast_;
  bool holds_white_ = false;
};

class Profile : public QWidget {
 public:
  Profile();
  /// A curve for each of `colours` that is valid, from the nearest pixel at each step of `line`.
  void set(const Patch& patch, QLine line, const Spacing& spacing,
           const std::vector<QColor>& colours);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  struct Trace {
    std::vector<double> values;
    QColor colour;
  };
  std::vector<Trace> traces_;
  double least_ = 0, most_ = 0;
};

}  // namespace plenor::viewer
