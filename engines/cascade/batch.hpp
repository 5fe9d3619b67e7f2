// The bands that one launch covers, laid out for the kernels. kernels_cl/cascade/stages.cl declares
// the same structures.
#pragma once

#include "search.hpp"
#include "tables.hpp"

namespace plenor::cascade {

constexpr int lanes = 16;

struct DeviceBand {
  std::int32_t frame, step, rows, columns;
  std::int32_t width, height;
  std::int32_t column_taps, row_taps;
  std::int32_t first_window, first_row;
};

struct DeviceBatch {
  std::int32_t image_width, image_rows, window_width, window_height;
  std::int32_t band_count, stage_count, node_count;
  std::int32_t row, odd_columns;
  std::int32_t tilted, squares;
  float inverse_area;
};

/// A run of a tile's bands, the widest first. Its windows are numbered band by band and row by row.
class Batch {
 public:
  /// Takes bands from `first` on, at least one, while they have no more than `most_windows` and
  /// their tables fit. With `stacked`, every band has tables of its own; otherwise they take turns.
  Batch(const SearchWork& work, std::size_t first, Index most_windows, bool stacked)
      : work_(work), first_(first) {
    constexpr Index most_stacked_entries = 1 << 23;
    const Model& model = work.model;
    const int odd_columns =
        static_cast<int>(round_up(work.bands[first].level->size.width / 2 + 1, lanes));
    // An odd number of cache lines spreads a window's rows over all of the cache's sets.
    const int row = 2 * odd_columns + lanes;
    int rows = 0;
    for (std::size_t i = first; i < work.bands.size(); ++i) {
      const Band& band = work.bands[i];
      const Level& level = *band.level;
      const int height = band.height(model.window);
      const bool full = windows_ + band.windows() > most_windows ||
                        (stacked && Index{rows + height} * row > most_stacked_entries);
      if (i > first && full) break;
      bands_.push_back({band.frame, level.step, band.rows, level.columns, level.size.width, height,
                        0, 0, static_cast<int>(windows_), stacked ? rows : 0});
      rows = std::max(rows, bands_.back().first_row + height + 1);
      tallest_ = std::max(tallest_, height);
      grid_ = {std::max(grid_.width, level.columns), std::max(grid_.height, band.rows)};
      windows_ += band.windows();
    }
    const int plane = rows * row;
    const int tilted = model.has_tilted ? plane : 0;
    const int squares = model.is_lbp ? 0 : tilted + plane;
    const Box inner = inner_box(model.window);
    table_entries_ = squares + plane;
    kernel_ = {work.frames.size.width,
               static_cast<int>(work.image_rows),
               model.window.width,
               model.window.height,
               static_cast<int>(bands_.size()),
               static_cast<int>(model.stages.size()),
               static_cast<int>(model.nodes.size()),
               row,
               odd_columns,
               tilted,
               squares,
               1 / static_cast<float>(inner.width * inner.height)};
  }

  const DeviceBatch& kernel() const { return kernel_; }
  std::size_t end() const { return first_ + bands_.size(); }
  Index windows() const { return windows_; }
  int widest() const { return bands_.front().width; }
  int tallest() const { return tallest_; }
  /// The most columns and rows of windows that a band has.
  Size grid() const { return grid_; }
  int table_entries() const { return table_entries_; }

  /// At least the size of what `describe` makes.
  Index tap_bound() const {
    Index count = 0;
    for (std::size_t i = 0; i < bands_.size(); ++i) {
      count += bands_[i].height + (starts_level(i) ? bands_[i].width + lanes : 0);
    }
    return count;
  }

  /// The bands, and the taps to which they point. Those across are padded to whole vectors.
  std::vector<DeviceBand> describe(std::vector<Tap>& taps) const {
    std::vector<DeviceBand> bands = bands_;
    taps.reserve(tap_bound());
    int column_taps = 0;
    for (std::size_t i = 0; i < bands.size(); ++i) {
      const Band& band = work_.bands[first_ + i];
      if (starts_level(i)) {
        column_taps = static_cast<int>(taps.size());
        for (int x = 0; x < round_up(bands[i].width, lanes); ++x) {
          taps.push_back(work_.column_tap(*band.level, x));
        }
      }
      bands[i].column_taps = column_taps;
      bands[i].row_taps = static_cast<int>(taps.size());
      for (int y = 0; y < bands[i].height; ++y) taps.push_back(work_.row_tap(band, y));
    }
    return bands;
  }

  /// For a step of 1, then for a step of 2.
  std::vector<PlacedNode> nodes() const {
    std::vector<PlacedNode> nodes;
    nodes.reserve(3 * work_.model.nodes.size());
    place_nodes(work_.model, {kernel_.row, 1, 0, kernel_.tilted}, nodes);
    place_nodes(work_.model, {kernel_.row, 1, kernel_.odd_columns, kernel_.tilted}, nodes);
    return nodes;
  }

  Hit hit(std::int32_t window) const {
    const auto band =
        std::partition_point(bands_.begin(), bands_.end(),
                             [&](const DeviceBand& b) { return b.first_window <= window; }) -
        1;
    window -= band->first_window;
    return {&work_.bands[first_ + (band - bands_.begin())], window / band->columns,
            window % band->columns};
  }

 private:
  bool starts_level(std::size_t i) const {
    return i == 0 || bands_[i].width != bands_[i - 1].width;
  }

  const SearchWork& work_;
  std::size_t first_;
  std::vector<DeviceBand> bands_;
  DeviceBatch kernel_{};
  Index windows_ = 0;
  int tallest_ = 0;
  Size grid_;
  int table_entries_ = 0;
};

}  // namespace plenor::cascade
