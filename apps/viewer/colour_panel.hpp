// The controls that say how values become colours: contrast, colour map and channels.
#pragma once

#include <QWidget>
#include <functional>

#include "colours.hpp"

class QCheckBox;
class QComboBox;
class QLineEdit;

namespace plenor::viewer {

class Histogram;

class ColourPanel : public QWidget {
 public:
  std::function<void()> on_change;

  ColourPanel();

  /// Follows a new plane of an array. The settings stay while its channels are the same.
  void set_plane(const Spec& spec, const PlaneAxes& axes, const Patch& overview);
  QImage painted(const Patch& patch) const;
  /// For each channel of the plane; invalid for one that is hidden.
  std::vector<QColor> curve_colours() const;

 private:
  bool is_composite() const { return channels_.size() > 1; }
  Channel& current();
  void measure();
  void show_settings();
  void set_by_hand(Contrast contrast);

  /// A picture that is no composite has one.
  std::vector<Channel> channels_;
  std::vector<std::vector<double>> values_;
  int colours_ = 1;
  bool has_full_range_ = false;

  QComboBox* colour_map_;
  QComboBox* channel_;
  QCheckBox* shown_;
  QCheckBox* automatic_;
  QLineEdit* black_;
  QLineEdit* white_;
  Histogram* histogram_;
};

}  // namespace plenor::viewer
