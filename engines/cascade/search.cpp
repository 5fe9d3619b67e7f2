#include "search.hpp"

namespace plenor::cascade {
namespace {

using plugin::Device;
using plugin::Tile;

/// Taller bands repeat fewer rows of their neighbours, but share out less evenly among cores.
constexpr int band_pixel_rows = 128;

Attributes window_table(const std::vector<Detection>& windows) {
  std::array<std::vector<std::int64_t>, 5> columns;
  for (const auto& [frame, box, score] : windows) {
    const std::array<Index, 5> row{frame, box.x, box.y, box.width, box.height};
    for (std::size_t i = 0; i < row.size(); ++i) columns[i].push_back(row[i]);
  }
  return Attributes::group({{"frame", columns[0]},
                            {"x", columns[1]},
                            {"y", columns[2]},
                            {"width", columns[3]},
                            {"height", columns[4]}});
}

std::vector<Detection> windows_of(const Attributes& table) {
  std::vector<Detection> windows;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto cell = [&](const char* name) {
      return static_cast<int>(table[name].integers()[row]);
    };
    windows.push_back(
        {table["frame"].integers()[row], {cell("x"), cell("y"), cell("width"), cell("height")}, 1});
  }
  return windows;
}

/// Its domain is the stack's axes and the image's rows: a tile tries, at every scale, the windows
/// that start in its rows. Rows stay whole, because whether a window is tried depends on those to
/// its left.
class Search : public plugin::Pass {
 public:
  Search(const plugin::Value& image, std::shared_ptr<const Model> model, std::vector<Level> levels)
      : frames_(image),
        shape_(image.shape()),
        model_(std::move(model)),
        levels_(std::move(levels)) {
    for (const Level& level : levels_) windows_ += Index{level.rows} * level.columns;
  }

  plugin::Layout layout() const override {
    constexpr double window_cost = 200;
    plugin::Layout layout;
    layout.label = "detecting";
    layout.domain = frames_.stack;
    layout.domain.push_back(frames_.size.height);
    layout.cost = window_cost * static_cast<double>(windows_) / frames_.size.height;
    layout.has_device_map = true;
    const Attributes source = Attributes::group({{"depends_on", model_->checksum}});
    layout.outputs = {{Spec::table(source), plugin::Combine::append, window_table({})}};
    return layout;
  }

  /// A device takes whole frames where it can, so that each is sent and turned grey once.
  Shape preferred_tile(const Device& device) const override {
    const Index windows = plugin::is_host(device) ? 1 << 18 : 1 << 24;
    Shape tile = Shape::filled(frames_.stack.rank(), 1);
    if (tile.rank() > 0)
      tile.back() = std::clamp<Index>(windows / windows_, 1, frames_.stack.back());
    const Index rows = frames_.size.height;
    const Index least_rows = std::lround(2 * band_pixel_rows * levels_.front().scale);
    const Index parts = std::min(divide_up(windows_, windows), divide_up(rows, least_rows));
    tile.push_back(divide_up(rows, parts));
    return tile;
  }

  void footprint(const Region& region, const Device& device,
                 plugin::Footprint& footprint) const override {
    const SearchWork work = work_in(region);
    const int y = frames_.stack.rank();
    Region read = Region::whole(shape_);
    for (int axis = 0; axis < y; ++axis)
      read = read.with(axis, region.start[axis], region.end(axis));
    footprint.reads(0, read.with(y, work.first_image_row, work.first_image_row + work.image_rows));
    if (work.bands.empty()) return;
    if (plugin::is_host(device)) {
      declare_host_scratch(work, footprint);
    } else {
      declare_device_scratch(work, device, footprint);
    }
  }

  void map_host(Tile& tile) const override { map(tile, search_on_host); }
  void map_device(Tile& tile) const override { map(tile, search_on_device); }

 private:
  /// The windows of one frame that start in the rows from `first` to `end`, in bands of even
  /// height.
  std::vector<Band> bands_between(Index first, Index end) const {
    std::vector<Band> bands;
    for (const Level& level : levels_) {
      const auto rows_above = [&](Index y) {
        return std::min<Index>(
            level.rows, divide_up(y * level.size.height, Index{frames_.size.height} * level.step));
      };
      Index row = rows_above(first);
      const Index last = rows_above(end);
      while (row < last) {
        const Index rows = (last - row) / divide_up(last - row, band_pixel_rows / level.step);
        bands.push_back({&level, 0, static_cast<int>(row), static_cast<int>(rows)});
        row += rows;
      }
    }
    return bands;
  }

  SearchWork work_in(const Region& region) const {
    SearchWork work{*model_, frames_, region.volume() / region.size.back(), 0, 0, {}};
    Index top = frames_.size.height;
    Index bottom = 0;
    for (Band band : bands_between(region.start.back(), region.end(region.rank() - 1))) {
      top = std::min(top, first_pixel(work.row_tap(band, 0)));
      bottom = std::max(bottom, second_pixel(work.row_tap(band, band.height(model_->window) - 1)));
      for (; band.frame < work.frame_count; ++band.frame) work.bands.push_back(band);
    }
    work.first_image_row = top;
    work.image_rows = work.bands.empty() ? 0 : bottom + 1 - top;
    return work;
  }

  void map(Tile& tile, std::vector<Hit> (*search)(const SearchWork&, Tile&)) const {
    std::vector<Index> frame_numbers;
    for_each_position(tile.region(), frames_.stack.rank(), [&](const Shape& position) {
      frame_numbers.push_back(frames_.number(position));
    });
    const SearchWork work = work_in(tile.region());
    if (work.bands.empty()) return;
    std::vector<Detection> windows;
    for (const auto& [band, row, column] : search(work, tile)) {
      const Level& level = *band->level;
      const Size place = scaled({column * level.step, band->top() + row * level.step}, level.scale);
      const Size size = scaled(model_->window, level.scale);
      windows.push_back(
          {frame_numbers[band->frame], {place.width, place.height, size.width, size.height}, 1});
    }
    tile.append(0, window_table(windows));
  }

  Frames frames_;
  Shape shape_;
  std::shared_ptr<const Model> model_;
  std::vector<Level> levels_;
  Index windows_ = 0;
};

}  // namespace

std::vector<Detection> find_windows(plugin::Job& job, const plugin::Value& image,
                                    std::shared_ptr<const Model> model, std::vector<Level> levels) {
  if (levels.empty() || image.shape().volume() == 0) return {};
  const plugin::Value table = job.add<Search>({image}, image, std::move(model), std::move(levels));
  return windows_of(job.read_content(table));
}

}  // namespace plenor::cascade
