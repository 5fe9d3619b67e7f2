// Rows arrive in order. Each level gathers them into a band, one chunk high, which a job of its own
// compresses and writes, while the band's halved rows go on to the next level.
#include <deque>
#include <future>

#include "common/dense.hpp"
#include "description.hpp"

namespace plenor::zarr {
namespace {

using formats::Byte;
using formats::Bytes;

constexpr Index chunk_side = 512;
constexpr Index smallest_side = 256;

Plan make_plan(const plugin::FileRequest& request, const Spec& spec) {
  Plan plan{spec,
            spec,
            request.options["zarr_version"] == "0.5",
            {},
            request.options["zarr_codec"].text(),
            {}};
  if (plan.codec_name != "none") plan.codec = codec_named(plan.codec_name);
  Shape shape;
  std::string axes;
  for (const char letter : {'T', 'C', 'Z', 'Y', 'X'}) {
    if (spec.axis(letter) < 0) continue;
    shape.push_back(spec.extent(letter));
    axes += letter;
  }
  if (axes.size() != spec.axes.size() || spec.shape.volume() == 0 ||
      !(formats::ends_with(spec.axes, "YX") || formats::ends_with(spec.axes, "YXC"))) {
    refuse("OME-Zarr holds planes of Y and X along T, C and Z, but this is a ", spec,
           "; name its axes with --axes, or write HDF5");
  }
  plan.stored = Spec::array(spec.dtype, shape, axes);
  for (Index height = spec.extent('Y'), width = spec.extent('X');;
       height = divide_up(height, 2), width = divide_up(width, 2)) {
    plan.levels.push_back(
        {height, width, std::min(height, chunk_side), std::min(width, chunk_side)});
    if (std::max(height, width) <= (plan.levels.size() == 1 ? 1 : smallest_side)) break;
  }
  return plan;
}

template <class Element>
Element mean_of(Element a, Element b, Element c, Element d) {
  if constexpr (std::is_floating_point_v<Element>) {
    return (a / 4 + b / 4) + (c / 4 + d / 4);
  } else {
    // In two parts, so that no sum overflows. Halves round up.
    return (a >> 2) + (b >> 2) + (c >> 2) + (d >> 2) +
           (((a & 3) + (b & 3) + (c & 3) + (d & 3) + 2) >> 2);
  }
}

/// A last row or column without a partner stands for both.
template <class Element>
void halve(const Element* rows, Index height, Index width, bool labels, Element* target) {
  for (Index y = 0; y < height; y += 2, target += divide_up(width, 2)) {
    const Element* upper = rows + y * width;
    const Element* lower = y + 1 < height ? upper + width : upper;
    if (labels) {
      for (Index x = 0; x < width; x += 2) target[x / 2] = upper[x];
      continue;
    }
    for (Index x = 0; x < width / 2; ++x)
      target[x] = mean_of(upper[2 * x], upper[2 * x + 1], lower[2 * x], lower[2 * x + 1]);
    const Index last = width - 1;
    if (width % 2 != 0)
      target[width / 2] = mean_of(upper[last], upper[last], lower[last], lower[last]);
  }
}

Range range_of(DType dtype, const Bytes& values) {
  return visit_dtype(dtype, [&](auto zero) {
    using Element = decltype(zero);
    Element low = std::numeric_limits<Element>::max();
    Element high = std::numeric_limits<Element>::lowest();
    const auto* elements = reinterpret_cast<const Element*>(values.data());
    for (std::size_t i = 0; i < values.size() / sizeof(Element); ++i) {
      if (std::is_floating_point_v<Element> && !std::isfinite(double(elements[i]))) continue;
      low = std::min(low, elements[i]);
      high = std::max(high, elements[i]);
    }
    return Range(low, high);
  });
}

class PyramidWriter : public plugin::Writer {
 public:
  PyramidWriter(const plugin::FileRequest& request, const Spec& spec)
      : request_(request),
        plan_(make_plan(request, spec)),
        element_(traits(spec.dtype).bytes),
        samples_(spec.axes.back() == 'C' ? spec.shape.back() : 1),
        bands_(samples_, std::vector<Band>(plan_.levels.size())),
        ranges_(spec.extent('C'),
                {std::numeric_limits<double>::max(), std::numeric_limits<double>::lowest()}) {
    block = spec.shape;
    for (int axis = 0; axis < spec.axis('Y'); ++axis) block[axis] = 1;
    block[spec.axis('Y')] = plan_.levels[0].chunk_height;
    const std::size_t band_bytes = byte_size(spec.dtype, block);
    if (2 * band_bytes > request.memory) {
      fail("a row of its chunks needs ", bytes_text(2 * band_bytes), " at once; raise --memory");
    }
    const Attributes& threads = request.options["threads"];
    most_jobs_ = std::clamp<std::size_t>(request.memory / band_bytes / 2, 1,
                                         threads.is_none() ? 1 : threads.integer());
  }

  void write(const Region& region, const void* data) override {
    const int y = plan_.source.axis('Y');
    const auto* rows = static_cast<const Byte*>(data);
    for_each_position(region, y, [&](const Shape& position) {
      for (Index top = region.start[y]; top < region.end(y); top += block[y]) {
        const Index pixels = std::min(block[y], region.end(y) - top) * plan_.levels[0].width;
        for (Index sample = 0; sample < samples_; ++sample) {
          bands_[sample][0].rows = channel_of(rows, pixels, sample);
          pass_on(position, sample, 0);
        }
        rows += pixels * samples_ * element_;
      }
    });
  }

  void finish() override {
    while (!jobs_.empty()) await_job();
    for (const auto& [name, text] : describe(plan_, ranges_)) save(name, text.data(), text.size());
  }

 private:
  struct Band {
    Index top = 0;
    Bytes rows;
  };

  Bytes channel_of(const Byte* rows, Index pixels, Index sample) const {
    if (samples_ == 1) return {rows, rows + pixels * element_};
    Bytes channel(pixels * element_);
    visit_dtype(plan_.stored.dtype, [&](auto zero) {
      constexpr Index size = sizeof zero;
      for (Index i = 0; i < pixels; ++i)
        std::memcpy(&channel[i * size], rows + (i * samples_ + sample) * size, size);
    });
    return channel;
  }

  /// If the band is full, or ends its plane.
  void pass_on(const Shape& position, Index sample, std::size_t number) {
    const Level& level = plan_.levels[number];
    Band& band = bands_[sample][number];
    const Index height = static_cast<Index>(band.rows.size()) / (level.width * element_);
    if (height < level.chunk_height && band.top + height < level.height) return;
    const bool has_next = number + 1 < plan_.levels.size();
    if (has_next) {
      Bytes& next = bands_[sample][number + 1].rows;
      const std::size_t held = next.size();
      next.resize(held + divide_up(height, 2) * divide_up(level.width, 2) * element_);
      visit_dtype(plan_.stored.dtype, [&](auto zero) {
        using Element = decltype(zero);
        halve(reinterpret_cast<const Element*>(band.rows.data()), height, level.width,
              plan_.holds_labels(), reinterpret_cast<Element*>(&next[held]));
      });
    }

    const auto place = [&](char letter) {
      const int axis = plan_.source.axis(letter);
      return axis < 0 ? 0 : axis > plan_.source.axis('Y') ? sample : position[axis];
    };
    std::string folder = concat(number, plan_.version_3 ? "/c/" : "/");
    for (int axis = 0; axis < plan_.stored.axis('Y'); ++axis)
      folder += concat(place(plan_.stored.axes[axis]), '/');
    folder += concat(band.top / level.chunk_height, '/');
    if (jobs_.size() >= most_jobs_) await_job();
    jobs_.emplace_back(
        place('C'),
        std::async(std::launch::async, [this, &level, folder, rows = std::exchange(band.rows, {})] {
          write_band(level, folder, rows);
          return range_of(plan_.stored.dtype, rows);
        }));
    band.top = (band.top + height) % level.height;
    if (has_next) pass_on(position, sample, number + 1);
  }

  void await_job() {
    auto [channel, job] = std::move(jobs_.front());
    jobs_.pop_front();
    const Range range = job.get();
    ranges_[channel] = {std::min(ranges_[channel].first, range.first),
                        std::max(ranges_[channel].second, range.second)};
  }

  /// Chunks of zeros are left out, since that is the arrays' fill value.
  void write_band(const Level& level, const std::string& folder, const Bytes& rows) const {
    const Index row_bytes = level.width * element_;
    const Index pitch = level.chunk_width * element_;
    Bytes shard;
    Bytes index;
    for (Index across = 0; across < level.chunks_across(); ++across) {
      Bytes chunk(level.chunk_height * pitch);
      for (Index y = 0; y < static_cast<Index>(rows.size()) / row_bytes; ++y) {
        std::memcpy(&chunk[y * pitch], &rows[y * row_bytes + across * pitch],
                    std::min(pitch, row_bytes - across * pitch));
      }
      const bool blank = chunk[0] == 0 && std::equal(chunk.begin() + 1, chunk.end(), chunk.begin());
      if (!blank && plan_.codec) chunk = encode(*plan_.codec, chunk, element_);
      append_little_endian(index, blank ? UINT64_MAX : shard.size(), 8);
      append_little_endian(index, blank ? UINT64_MAX : chunk.size(), 8);
      if (blank) continue;
      if (plan_.version_3) {
        shard.insert(shard.end(), chunk.begin(), chunk.end());
      } else {
        save(concat(folder, across), chunk.data(), chunk.size());
      }
    }
    if (shard.empty()) return;
    index = encode(Codec::crc32c, index, 1);
    shard.insert(shard.end(), index.begin(), index.end());
    save(folder + '0', shard.data(), shard.size());
  }

  void save(const std::string& name, const void* data, std::size_t size) const {
    const Path path = std::filesystem::u8path(request_.path) / name;
    std::error_code fault;
    create_directories(path.parent_path(), fault);
    if (fault) fail(fault.message());
    plugin::File(request_.host, path.u8string(), plugin::File::Mode::create).write(0, data, size);
  }

  plugin::FileRequest request_;
  Plan plan_;
  int element_;
  Index samples_;                         ///< of each pixel of the source
  std::vector<std::vector<Band>> bands_;  ///< of each sample and level
  std::vector<Range> ranges_;
  std::size_t most_jobs_ = 1;
  /// Each with its channel. Last, so that they end before what they use is destroyed.
  std::deque<std::pair<Index, std::future<Range>>> jobs_;
};

}  // namespace

std::unique_ptr<plugin::Writer> create(const plugin::FileRequest& request, const Spec& spec) {
  return formats::create_unpacked(spec, [&](const Spec& unpacked) {
    return std::make_unique<PyramidWriter>(request, unpacked);
  });
}

}  // namespace plenor::zarr
