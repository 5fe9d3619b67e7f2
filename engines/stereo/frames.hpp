// Every array here is a picture or a recording of them: (frames..., rows, columns[, channels]).
#pragma once

#include <functional>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "plenor/plugin/job.hpp"

// For loops that the compiler vectorises: a second copy for wider registers, chosen at load time.
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define PLENOR_ALSO_FOR_AVX2 [[gnu::target_clones("avx2", "default"), gnu::flatten]]
#else
#define PLENOR_ALSO_FOR_AVX2
#endif

namespace plenor::stereo {

using plugin::Block;
using plugin::Buffer;
using plugin::Device;
using plugin::Footprint;
using plugin::Job;
using plugin::Tile;
using plugin::Value;

inline constexpr float unknown = std::numeric_limits<float>::quiet_NaN();

/// See views.hpp. It stays with all that has the pixels of a rectified view.
inline constexpr const char* views_attribute = "stereo_views";

inline bool has_channels(const Spec& spec) { return !spec.axes.empty() && spec.axes.back() == 'C'; }
/// The axis of the columns follows it.
inline int row_axis(const Spec& spec) { return spec.shape.rank() - (has_channels(spec) ? 3 : 2); }

/// A region, seen as a rectangle in some frames.
struct Window {
  Window(const Region& region, int y)
      : top(region.start[y]),
        left(region.start[y + 1]),
        rows(region.size[y]),
        columns(region.size[y + 1]),
        channels(region.rank() > y + 2 ? region.size[y + 2] : 1) {
    for (int axis = 0; axis < y; ++axis) frames *= region.size[axis];
  }
  explicit Window(const Spec& spec) : Window(Region::whole(spec.shape), row_axis(spec)) {}

  Index area() const { return rows * columns; }
  Index pixels() const { return frames * area(); }
  /// The number of a pixel in a dense block of this window, from its place in the whole picture.
  Index at(Index frame, Index y, Index x) const {
    return (frame * rows + y - top) * columns + x - left;
  }
  bool contains(Index y, Index x) const {
    return y >= top && y < top + rows && x >= left && x < left + columns;
  }
  /// For kernels.
  std::array<std::int32_t, 4> as_int4() const {
    return {static_cast<std::int32_t>(left), static_cast<std::int32_t>(top),
            static_cast<std::int32_t>(columns), static_cast<std::int32_t>(rows)};
  }

  Index top, left, rows, columns, channels;
  Index frames = 1;
};

/// "640x480"
inline std::string size_text(const Spec& spec) {
  const Window window(spec);
  return concat(window.columns, 'x', window.rows);
}

/// An array with the frames and pixels of `like`. With 0 channels it has no axis for them.
inline Spec with_pixels(const Spec& like, DType dtype, Index channels = 0) {
  const int rank = row_axis(like) + 2;
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(like.shape[axis]);
  if (channels > 0) shape.push_back(channels);
  Attributes kept;
  for (const char* name : {"files", "gaps", "pixel_size", "coordinates", views_attribute}) {
    if (like.attributes.has(name)) kept.set(name, like.attributes[name]);
  }
  return Spec::array(dtype, shape, like.axes.substr(0, rank) + (channels > 0 ? "C" : ""), kept);
}

/// The pixels of `region` in an array of `spec`, with all their channels.
inline Region same_pixels(const Region& region, const Spec& spec) {
  Region pixels = Region::whole(spec.shape);
  for (int axis = 0; axis < row_axis(spec) + 2; ++axis) {
    pixels = pixels.with(axis, region.start[axis], region.end(axis));
  }
  return pixels;
}

/// `region` with margins above and below and at its sides, as far as the picture goes.
inline Region with_halo(const Region& region, const Spec& spec, Index rows, Index columns) {
  const int y = row_axis(spec);
  return same_pixels(region, spec).grown(y, rows).grown(y + 1, columns).clipped(spec.shape);
}

/// The numbers of a region's frames, among all those of an array of `spec`.
inline std::vector<Index> frame_numbers(const Region& region, const Spec& spec) {
  std::vector<Index> numbers{0};
  for (int axis = 0; axis < row_axis(spec); ++axis) {
    std::vector<Index> finer;
    for (const Index number : numbers) {
      for (Index i = region.start[axis]; i < region.end(axis); ++i) {
        finer.push_back(number * spec.shape[axis] + i);
      }
    }
    numbers = std::move(finer);
  }
  return numbers;
}

/// A tile of whole rows of one frame.
inline Shape band_of(const Spec& spec, Index rows) {
  Shape tile = spec.shape;
  const int y = row_axis(spec);
  for (int axis = 0; axis < y; ++axis) tile[axis] = 1;
  tile[y] = std::clamp<Index>(rows, 1, tile[y]);
  return tile;
}

/// The layout of a pass that fills `output`, and never cuts between the channels of a pixel.
inline plugin::Layout filling(std::string label, const Spec& output, double cost) {
  plugin::Layout layout;
  layout.label = std::move(label);
  layout.domain = output.shape;
  layout.grain = Shape::filled(output.shape.rank(), 1);
  if (has_channels(output)) layout.grain.back() = output.shape.back();
  layout.cost = cost;
  layout.outputs = {{output}};
  return layout;
}

/// A pass in which a pixel depends only on the same pixel of each input.
class PixelPass : public plugin::Pass {
 public:
  using Map = std::function<void(Tile&, const Window&)>;
  struct Steps {
    std::string label;
    Spec output;
    Map on_host;
    Map on_device{};
    double cost = 3;
  };

  static Value add(Job& job, const std::vector<Value>& inputs, Steps steps) {
    return job.add<PixelPass>(inputs, inputs, std::move(steps));
  }

  PixelPass(const std::vector<Value>& inputs, Steps steps) : steps_(std::move(steps)) {
    for (const Value& input : inputs) inputs_.push_back(input.spec());
  }

  plugin::Layout layout() const override {
    plugin::Layout layout = filling(steps_.label, steps_.output, steps_.cost);
    layout.pullable = true;
    layout.has_device_map = steps_.on_device != nullptr;
    return layout;
  }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      footprint.reads(i, same_pixels(region, inputs_[i]));
    }
  }
  void map_host(Tile& tile) const override { steps_.on_host(tile, window(tile)); }
  void map_device(Tile& tile) const override { steps_.on_device(tile, window(tile)); }

 private:
  Window window(const Tile& tile) const { return {tile.region(), row_axis(steps_.output)}; }

  std::vector<Spec> inputs_;
  Steps steps_;
};

}  // namespace plenor::stereo
