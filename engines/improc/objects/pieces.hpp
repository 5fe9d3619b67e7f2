// The first step of labelling: the pieces into which bands of rows cut an image's objects.
#pragma once

#include "images.hpp"
#include "kernels.hpp"
#include "shared_work.hpp"

namespace plenor::improc {

/// An image cut into bands of whole rows. Each plane and channel has its own.
struct Bands {
  static constexpr Index rows = 32;

  Shape image;
  int y;

  /// The image's shape with an entry for each band.
  Shape shape() const { return touched_by(Region::whole(image)).size; }
  Region touched_by(const Region& region) const {
    return region.with(y, region.start[y] / rows, divide_up(region.end(y), rows)).with(y + 1, 0, 1);
  }
  /// The number of a pixel's band, in row-major order.
  Index of(const Shape& pixel) const {
    Index number = 0;
    for (int axis = 0; axis < image.rank(); ++axis) {
      if (axis == y) {
        number = number * divide_up(image[y], rows) + pixel[y] / rows;
      } else if (axis != y + 1) {
        number = number * image[axis] + pixel[axis];
      }
    }
    return number;
  }
  /// Keeps whole rows together, in tiles of a multiple of `height` rows.
  Shape grain(Index height) const {
    Shape grain = image;
    for (int axis = 0; axis <= y; ++axis) grain[axis] = axis < y ? 1 : height;
    return grain;
  }
};

inline SharedWork label_kernels(plugin::Tile& tile, DType pixel) {
  return {tile, kernels::label, plugin::Defines()("T", pixel)("BAND", Bands::rows)};
}

/// Gives each pixel the number of its piece, from 1 in each band, and each band its count.
class FindingPieces final : public plugin::Pass {
 public:
  FindingPieces(const Bands& bands, DType pixel, bool diagonal)
      : bands_(bands), pixel_(pixel), diagonal_(diagonal) {}

  plugin::Layout layout() const override {
    plugin::Layout layout = layout_over("labelling", bands_.image, {pixel_});
    layout.grain = bands_.grain(Bands::rows);
    layout.cost = 10;
    layout.outputs = {{Spec::array(DType::int32, bands_.image)},
                      {Spec::array(DType::int32, bands_.shape())}};
    return layout;
  }

  void footprint(const Region& region, const plugin::Device& device,
                 plugin::Footprint& footprint) const override {
    footprint.writes(1, bands_.touched_by(region));
    if (!plugin::is_host(device)) footprint.allocates<std::int32_t>(region.volume());
  }

  void map_host(plugin::Tile& tile) const override {
    const Planes planes(tile.region().size, bands_.y);
    auto* pieces = tile.output(0).data<std::int32_t>();
    auto* counts = tile.output(1).data<std::int32_t>();
    std::fill_n(pieces, tile.region().volume(), 0);
    for (Index plane = 0; plane < planes.count; ++plane) {
      for (Index top = 0; top < planes.height; top += Bands::rows) {
        const Index start = (plane * planes.height + top) * planes.width * planes.channels;
        const Index height = std::min(Bands::rows, planes.height - top);
        for (Index i = start; i < start + planes.channels; ++i) {
          *counts++ = visit_dtype(pixel_, [&](auto zero) {
            return flood(tile.input().data<decltype(zero)>() + i, pieces + i, height, planes);
          });
        }
      }
    }
  }

  void map_device(plugin::Tile& tile) const override {
    const SharedWork work = label_kernels(tile, pixel_);
    const Planes planes(tile.region().size, bands_.y);
    const std::array<std::int32_t, 4> sizes{static_cast<int>(planes.height),
                                            static_cast<int>(planes.width),
                                            static_cast<int>(planes.channels), diagonal_ ? 1 : 0};
    const plugin::Buffer parents = tile.allocate<std::int32_t>(tile.region().volume());
    const auto launch = [&](const char* kernel, Index items_per_band, Index group) {
      const Index bands = divide_up(planes.height, Bands::rows) * planes.channels;
      work.launch(kernel, {items_per_band, bands, planes.count}, group, tile.input(),
                  tile.output(0), parents, tile.output(1), sizes);
    };
    if (!work.gpu()) return launch("sweep", 1, 1);
    launch("plant", Bands::rows * planes.width, 128);
    launch("join", Bands::rows * planes.width, 128);
    launch("number_roots", work.group_size("number_roots"), work.group_size("number_roots"));
    launch("spread", Bands::rows * planes.width, 128);
  }

 private:
  /// Floods one band's pieces row by row, each from its first pixel, and counts them.
  template <class T>
  std::int32_t flood(const T* pixels, std::int32_t* pieces, Index height,
                     const Planes planes) const {
    std::int32_t count = 0;
    const Index reach = diagonal_ ? 1 : 0;
    std::vector<std::pair<Index, Index>> front;
    const auto at = [&](Index y, Index x) { return (y * planes.width + x) * planes.channels; };
    for (Index seed = 0; seed < height * planes.width; ++seed) {
      const T value = pixels[at(0, seed)];
      if (value == 0 || std::isnan(value) || pieces[at(0, seed)] != 0) continue;
      ++count;
      const auto is_open = [&](Index y, Index x) {
        return pieces[at(y, x)] == 0 && pixels[at(y, x)] == value;
      };
      for (front.emplace_back(seed / planes.width, seed % planes.width); !front.empty();) {
        const auto [y, x] = front.back();
        front.pop_back();
        if (!is_open(y, x)) continue;
        Index left = x;
        Index end = x;
        for (; left > 0 && is_open(y, left - 1); --left) pieces[at(y, left - 1)] = count;
        for (; end < planes.width && is_open(y, end); ++end) pieces[at(y, end)] = count;
        const Index first = std::max<Index>(left - reach, 0);
        for (const Index v : {y - 1, y + 1}) {
          for (Index u = first; v >= 0 && v < height && u < std::min(end + reach, planes.width);
               ++u) {
            if (is_open(v, u) && (u == first || !is_open(v, u - 1))) front.emplace_back(v, u);
          }
        }
      }
    }
    return count;
  }

  Bands bands_;
  DType pixel_;
  bool diagonal_;
};

}  // namespace plenor::improc
