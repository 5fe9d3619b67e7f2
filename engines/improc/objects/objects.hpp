// What the operations on objects build from. `z` is the number of the axis along which planes join
// into a volume, or -1. Those that give no Value compute at once.
#pragma once

#include <cstdint>
#include <optional>

#include "images.hpp"

namespace plenor::improc {

/// Along x, y and z.
using Xyz = std::array<double, 3>;

/// A group for each plane and channel, or for each volume and channel.
inline plugin::Groups groups_of(const Spec& image, int z) {
  std::string letters = image.axes;
  for (const char inside : {'Y', 'X', z < 0 ? 'X' : 'Z'}) {
    letters.erase(std::remove(letters.begin(), letters.end(), inside), letters.end());
  }
  return {image, letters};
}

/// An array like `image`, but whose values are of another kind.
inline Spec derived(Spec image, DType dtype) {
  image.dtype = dtype;
  for (const char* name : {"labels", "alpha"}) image.attributes.erase(name);
  return image;
}

inline Spec labels_like(const Spec& image, int z) {
  Spec labels = derived(image, DType::int32);
  labels.attributes.set("labels", z < 0 ? "planes" : "volume");
  return labels;
}

/// Throws Error if --3d asks to join labels that were given plane by plane.
inline void require_labels_of_volume(const plugin::Value& labels, int z) {
  if (z >= 0 && labels.spec().extent('Z') > 1 && labels.spec().attributes["labels"] == "planes") {
    refuse("--3d: ", labels.origin(), " was labelled plane by plane, so one number stands for ",
           "several objects; label it with --3d");
  }
}

/// The connected sets of equal pixels, other than 0 and NaN. Neighbours may differ along
/// `connectivity` axes at once.
plugin::Value labelled(plugin::Job& job, const plugin::Value& input, int z, int connectivity);

/// The pixels of one label in one group, or a part of them.
struct Object {
  Index group;
  std::uint64_t label;
  double area;
  Xyz first, last;  ///< the corners of its bounding box
  /// Sums over its pixels: of each coordinate, and of the products of two.
  Xyz sums;
  std::array<Xyz, 3> products;
  /// Of the intensity. `spread` is the sum of squared distances from the mean.
  double sum, spread, low, high;

  void merge(const Object& part);
  /// Whether it reaches the edge of an image of that size along one of the first `axes` axes.
  bool touches_border(const Spec& image, std::size_t axes) const;
};

/// The objects of the positive labels in `inputs[0]`, by group and then by label. A second input of
/// the same shape gives their intensities.
std::vector<Object> objects_of(plugin::Job& job, const std::vector<plugin::Value>& inputs, int z);

/// The length of an object's outline, or in a volume the area of its surface.
struct Outline {
  double in_pixels = 0;
  double in_units = 0;  ///< of `spacing`
};

/// One for each of `objects`.
std::vector<Outline> outlines_of(plugin::Job& job, const plugin::Value& labels, int z,
                                 const Xyz& spacing, const std::vector<Object>& objects);

/// What becomes of the labels of each group. One that has no entry becomes 0.
class LabelMap {
 public:
  explicit LabelMap(const plugin::Groups& groups) : groups_(groups) {}

  /// In the order of group, then label.
  void add(Index group, std::uint64_t label, std::uint64_t value) {
    firsts_.resize(static_cast<std::size_t>(group) + 1, static_cast<Index>(entries_.size()));
    entries_.push_back({label, value});
  }

  /// `output` has the shape of `labels`, and an integer type.
  plugin::Value apply(plugin::Job& job, const plugin::Value& labels, const Spec& output) &&;

 private:
  plugin::Groups groups_;
  std::vector<Index> firsts_;
  std::vector<std::array<std::uint64_t, 2>> entries_;
};

/// --spacing, which spacing_of reads.
Parameter spacing_parameter();

/// The size of a pixel: from --spacing, or the image's own, or else 1.
Xyz spacing_of(const plugin::Job& job, const plugin::Value& image, int z);

/// float32: the square of the exact distance to the nearest pixel that is 0 or NaN, in pixels of x.
/// With `between_planes`, a voxel gets the greatest of its own and those halfway to its object's
/// voxels in the planes beside it.
plugin::Value squared_distance(plugin::Job& job, const plugin::Value& mask, int z,
                               const Xyz& spacing, bool between_planes = false);

/// Each pixel that has an arrow (see neighbours.hpp) takes the label that the arrows lead it to.
/// `labels` is int32, and is positive wherever arrows end.
plugin::Value followed(plugin::Job& job, const plugin::Value& arrows, plugin::Value labels, int z);

}  // namespace plenor::improc
