// Shows an array: a canvas to zoom and pan, a slider for each further axis, contrast and colours.
#pragma once

#include <QWidget>

#include "background.hpp"
#include "patch.hpp"

class QCheckBox;
class QComboBox;
class QGridLayout;
class QLabel;
class QLineEdit;
class QSlider;

namespace plenor::viewer {

class Canvas;

class ImageView : public QWidget {
 public:
  explicit ImageView(const Analyser& analyser);

  /// An array of the last one's shape keeps the zoom and the sliders' places.
  void show_array(const Value& array);

  std::function<void(const Error&)> on_failure;

 private:
  struct Slider {
    int axis;
    QSlider* slider;
    QLabel* label;
  };

  QLayout* make_controls();
  void make_sliders();
  Shape position() const;
  void load_plane();
  void load_detail();
  void repaint_patches();
  void show_pixel(QPoint at);

  const Analyser& analyser_;
  std::optional<Value> array_;
  Patch overview_;
  /// The visible part, where the overview is thinned out.
  Patch detail_;

  Canvas* canvas_;
  QGridLayout* slider_grid_;
  std::vector<Slider> sliders_;
  QComboBox* colour_map_;
  QCheckBox* automatic_;
  QLineEdit* black_;
  QLineEdit* white_;
  QLabel* pixel_;
  Background plane_loader_;
  Background detail_loader_;
};

}  // namespace plenor::viewer
