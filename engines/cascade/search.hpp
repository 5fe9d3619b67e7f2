// The pass that tries a cascade on every window of a pyramid.
#pragma once

#include "frames.hpp"
#include "grouping.hpp"
#include "pyramid.hpp"

namespace plenor::cascade {

/// Every window of an 8-bit image or stack that passes all the stages, as a box on the image.
std::vector<Detection> find_windows(plugin::Job& job, const plugin::Value& image,
                                    std::shared_ptr<const Model> model, std::vector<Level> levels);

/// A window that passed.
struct Hit {
  const Band* band;
  int row;  ///< in the band
  int column;
};

/// What a map needs to know of its tile.
struct SearchWork {
  const Model& model;
  const Frames& frames;
  Index frame_count;
  Index first_image_row;  ///< the tile's input holds only these rows of each frame
  Index image_rows;
  std::vector<Band> bands;

  Index pixels() const { return frame_count * image_rows * frames.size.width; }
  Tap column_tap(const Level& level, int x) const {
    return tap_at(x, level.size.width, frames.size.width);
  }
  /// For row `y` of a band, among the rows that the input holds.
  Tap row_tap(const Band& band, int y) const {
    return tap_at(band.top() + y, band.level->size.height, frames.size.height) -
           static_cast<Tap>(256 * first_image_row);
  }
};

std::vector<Hit> search_on_host(const SearchWork& work, plugin::Tile& tile);
void declare_host_scratch(const SearchWork& work, plugin::Footprint& footprint);

std::vector<Hit> search_on_device(const SearchWork& work, plugin::Tile& tile);
void declare_device_scratch(const SearchWork& work, const plugin::Device& device,
                            plugin::Footprint& footprint);

}  // namespace plenor::cascade
