// Shows an array: one plane on a canvas, with any labels over it, and a slider for each other axis.
#pragma once

#include <QWidget>

#include "background.hpp"
#include "document.hpp"
#include "patch.hpp"

class QCheckBox;
class QComboBox;
class QGridLayout;
class QLabel;
class QSlider;

namespace plenor::viewer {

class Canvas;
class ColourPanel;
class Profile;

class ImageView : public QWidget {
 public:
  explicit ImageView(const Analyser& analyser);

  /// Labels and the pictures that they fit are found among `documents`. An array of the last one's
  /// shape keeps the zoom and the sliders' places.
  void show_array(const Value& array, const std::vector<Document>& documents);

  std::function<void(const Error&)> on_failure;
  /// A rectangle was dragged in the xy plane.
  std::function<void(QRect)> on_region;

 private:
  struct Slider {
    int axis;
    QSlider* slider;
    QLabel* label;
  };
  /// What is on show of the picture and of the labels. Either may be empty.
  struct Patches {
    Patch picture, labels;
    const Patch& any() const { return picture.empty() ? labels : picture; }
  };

  QLayout* make_controls();
  void offer_partners(const std::vector<Document>& documents);
  /// Takes the picture, the labels and the plane from the controls.
  void arrange();
  const Spec& spec() const { return (picture_ ? picture_ : labels_)->spec(); }
  std::string plane() const;
  PlaneAxes axes() const;
  void make_sliders();
  /// What reads an area of the present plane, on any thread.
  std::function<Patches(Observer&)> reader_of(QRect area) const;
  void load_plane();
  void load_detail();
  void repaint_patches();
  void show_pixel(QPoint at);
  void show_mark(QLine mark, bool done);
  void show_profile();

  const Analyser& analyser_;
  std::optional<Value> chosen_;
  std::vector<Document> partners_;
  std::optional<Value> picture_, labels_;
  std::string arrangement_;  ///< what the sliders were made for
  /// Along each axis, also those that are now the plane's.
  Shape position_;
  Patches overview_;
  /// The visible part, where the overview is thinned out.
  Patches detail_;

  Canvas* canvas_;
  QComboBox* plane_;
  QCheckBox* composite_;
  QComboBox* partner_;
  ColourPanel* colours_;
  Profile* profile_;
  QGridLayout* slider_grid_;
  std::vector<Slider> sliders_;
  QLabel* pixel_;
  Background plane_loader_;
  Background detail_loader_;
};

}  // namespace plenor::viewer
