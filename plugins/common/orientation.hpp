// EXIF's and TIFF's orientation: how to turn stored pixels upright.
#pragma once

#include "common/bytes.hpp"
#include "plenor/abi/spec.hpp"

namespace plenor::formats {

/// The first directory of a small TIFF in memory, which is what EXIF and MPF data are.
class TagDirectory {
 public:
  explicit TagDirectory(std::string_view tiff) : tiff_(tiff) {}

  /// 0 beyond the end.
  std::uint64_t number(std::uint64_t at, int size) const {
    return at + size <= tiff_.size() ? load_unsigned(&tiff_[at], size, tiff_[0] == 'M') : 0;
  }
  /// A tag's short value, or else its long value or offset; 0 if it is absent.
  std::uint64_t value(std::uint64_t tag) const {
    const std::uint64_t directory = number(4, 4);
    for (std::uint64_t i = 0; i < number(directory, 2); ++i) {
      const std::uint64_t entry = directory + 2 + 12 * i;
      if (number(entry, 2) == tag) return number(entry + 8, number(entry + 2, 2) == 3 ? 2 : 4);
    }
    return 0;
  }

 private:
  std::string_view tiff_;
};

/// 1 to 8, or 0 if the data does not say.
inline int exif_orientation(std::string_view exif) {
  constexpr std::string_view title{"Exif\0\0", 6};
  if (starts_with(exif, title)) exif.remove_prefix(title.size());
  const std::uint64_t code = TagDirectory(exif).value(0x112);
  return code <= 8 ? static_cast<int>(code) : 0;
}

/// Has the host turn the stored rows and columns upright.
inline void turn_upright(Spec& spec, int orientation) {
  const int y = spec.axis('Y');
  const int x = spec.axis('X');
  if (orientation < 2 || orientation > 8 || y < 0 || x < 0) return;
  std::vector<Index> axes(spec.shape.rank());
  for (int axis = 0; axis < spec.shape.rank(); ++axis) axes[axis] = axis;
  std::vector<Index> reversed;
  if (orientation % 4 == 3 || orientation == 4 || orientation == 6) reversed.push_back(y);
  if (orientation % 4 == 3 || orientation == 2 || orientation == 8) reversed.push_back(x);
  if (orientation >= 5) {
    std::swap(axes[y], axes[x]);
    std::swap(spec.axes[y], spec.axes[x]);
    const Attributes size = spec.attributes["pixel_size"];
    if (size.has("x") && size.has("y")) {
      spec.attributes.set("pixel_size", Attributes(size).set("x", size["y"]).set("y", size["x"]));
    }
  }
  Attributes order = Attributes::group({{"axes", axes}});
  if (!reversed.empty()) order.set("reversed", reversed);
  spec.attributes.set("stored_order", order);
}

}  // namespace plenor::formats
