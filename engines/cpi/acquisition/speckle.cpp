#include "acquisition/speckle.hpp"

#include <cmath>
#include <numeric>

namespace plenor::cpi {
namespace {

using namespace plugin;

constexpr Index most_frames = 8192;
constexpr Index most_places = 384;
constexpr double least_significance = 5;

/// Calls `take(t, value_at)` for `count` frames, where `value_at(pixel)` is of the unbinned region.
template <class Take>
void read_frames(Job& job, const Value& frames, const Sensor& sensor, Index first, Index stride,
                 Index count, Take take) {
  const Index columns = sensor.unbinned_columns();
  const Index skipped = frames.dtype() == DType::bit ? sensor.left % 8 : 0;
  Region part{{0, sensor.top, sensor.left - skipped},
              {1, sensor.rows * sensor.bin, skipped + columns}};
  const Index at_once =
      stride > 1 ? 1 : std::max<Index>(1, (1 << 22) / byte_size(frames.dtype(), part.size));
  for (Index done = 0; done < count; done += at_once) {
    part = part.with(0, first + done * stride,
                     first + done * stride + std::min(at_once, count - done));
    const auto take_all = [&](auto value) {
      for (Index t = 0; t < part.size[0]; ++t) {
        take(done + t, [&](Index pixel) {
          return value(t * part.size[1] + pixel / columns, skipped + pixel % columns);
        });
      }
    };
    if (frames.dtype() == DType::bit) {
      const auto bits = job.read<std::uint8_t>(frames, part);
      const Index pitch = divide_up(part.size[2], 8);
      take_all([&](Index row, Index x) {
        return static_cast<float>(bits[row * pitch + x / 8] >> x % 8 & 1);
      });
      continue;
    }
    std::vector<float> values;
    visit_dtype(frames.dtype(), [&](auto zero) {
      const auto read = job.read<decltype(zero)>(frames, part);
      values.assign(read.begin(), read.end());
    });
    take_all([&](Index row, Index x) { return values[row * columns + x]; });
  }
}

/// Evenly spread over the live pixels that are at least as bright as the average one. Each has a
/// live neighbour to its right, and one below that.
std::vector<Index> lit_places(Job& job, const Value& frames, const Sensor& sensor,
                              const FrameRange& range) {
  const Index columns = sensor.unbinned_columns();
  const Index pixels = sensor.unbinned_pixels(sensor.whole());
  const Index count = std::min<Index>(range.count, 64);
  std::vector<double> sums(pixels);
  read_frames(job, frames, sensor, range.first, range.count / count, count,
              [&](Index, auto value_at) {
                for (Index pixel = 0; pixel < pixels; ++pixel) sums[pixel] += value_at(pixel);
              });
  const double average =
      std::accumulate(sums.begin(), sums.end(), 0.0) / static_cast<double>(pixels);
  const auto is_live = [&](Index pixel) { return sensor.is_live(sensor.whole(), pixel % pixels); };
  std::vector<Index> lit;
  for (Index pixel = 0; pixel < pixels; ++pixel) {
    const bool has_neighbours = (pixel % columns + 1 < columns && pixel + columns < pixels) ||
                                columns == 1 || columns == pixels;
    if (sums[pixel] >= average && has_neighbours && is_live(pixel) && is_live(pixel + 1) &&
        is_live(pixel + columns + 1)) {
      lit.push_back(pixel);
    }
  }
  const auto all = static_cast<Index>(lit.size());
  std::vector<Index> places(std::min(all, most_places));
  for (Index i = 0, size = static_cast<Index>(places.size()); i < size; ++i)
    places[i] = lit[i * all / size];
  return places;
}

/// Some pixels over time, as [frame][place], less their means and less what follows their total.
class Sample {
 public:
  Sample(Index frames, Index places) : frames_(frames), places_(places), values_(frames * places) {}

  float* frame(Index t) { return &values_[t * places_]; }

  void centre() {
    const auto take_off = [&](const std::vector<double>& series) {
      const double power = std::inner_product(series.begin(), series.end(), series.begin(), 1e-30);
      std::vector<double> shares(places_);
      for (Index t = 0; t < frames_; ++t) {
        for (Index i = 0; i < places_; ++i) shares[i] += frame(t)[i] * (series[t] / power);
      }
      for (Index t = 0; t < frames_; ++t) {
        for (Index i = 0; i < places_; ++i)
          frame(t)[i] -= static_cast<float>(shares[i] * series[t]);
      }
    };
    take_off(std::vector<double>(frames_, 1));
    std::vector<double> totals;
    for (Index t = 0; t < frames_; ++t)
      totals.push_back(std::accumulate(frame(t), frame(t) + places_, 0.0));
    take_off(totals);
  }

  /// The mean product of a frame with the other's frame `lag` later, and its standard error.
  std::pair<double, double> likeness(const Sample& other, Index lag) const {
    double sum = 0;
    double squares = 0;
    for (Index t = 0; t + lag < frames_; ++t) {
      const float* own = &values_[t * places_];
      const double product =
          std::inner_product(own, own + places_, &other.values_[(t + lag) * places_], 0.0F);
      sum += product;
      squares += product * product;
    }
    const auto count = static_cast<double>(frames_ - lag);
    return {sum / count, std::sqrt(std::max(0.0, squares - sum * sum / count)) / count};
  }

  /// Speckle::frames, in this sample's frames. The lag 0 holds shot noise, so the next two stand
  /// in.
  double duration() const {
    const auto [first, error] = likeness(*this, 1);
    if (first <= least_significance * error) return 1;
    const double top = std::clamp(2 * first - likeness(*this, 2).first, first,
                                  std::max(first, likeness(*this, 0).first));
    double area = (top + first) / 2;
    double last = first;
    for (Index lag = 1; lag < frames_ / 2 && last > 0.05 * top;) {
      const Index step = 1 + lag / 3;
      const double next = std::max(0.0, likeness(*this, lag += step).first);
      area += (std::exchange(last, next) + next) / 2 * static_cast<double>(step);
    }
    return 2 * area / top;
  }

 private:
  Index frames_;
  Index places_;
  std::vector<float> values_;
};

}  // namespace

Speckle measure_speckle(Job& job, const Value& frames, const Sensor& sensor,
                        const FrameRange& range) {
  Speckle found;
  if (range.count < 16) return found;
  const std::vector<Index> places = lit_places(job, frames, sensor, range);
  if (places.size() < 2) return found;
  const Index pixels = sensor.unbinned_pixels(sensor.whole());
  const std::array<Index, 3> shifts{0, 1, sensor.unbinned_columns() + 1};
  // Speckle that outlasts a good part of the sample is measured again, on frames further apart.
  for (Index stride = 1;; stride *= 16) {
    const Index count = std::min(range.count / stride, most_frames);
    std::vector samples(shifts.size(), Sample(count, static_cast<Index>(places.size())));
    read_frames(job, frames, sensor, range.first, stride, count, [&](Index t, auto value_at) {
      for (std::size_t s = 0; s < shifts.size(); ++s) {
        std::transform(places.begin(), places.end(), samples[s].frame(t),
                       [&](Index pixel) { return value_at((pixel + shifts.at(s)) % pixels); });
      }
    });
    for (Sample& sample : samples) sample.centre();
    const double beside = samples[0].likeness(samples[1], 0).first;
    const auto [diagonal, error] = samples[0].likeness(samples[2], 0);
    if (stride == 1 && diagonal > least_significance * error && beside > diagonal + error) {
      found.width = 1 / std::sqrt(std::log(beside / diagonal));
    }
    const double duration = samples[0].duration();
    found.frames =
        std::max(found.frames, duration > 1 ? duration * static_cast<double>(stride) : 1);
    if (duration < static_cast<double>(count) / 16 || count * stride * 2 > range.count)
      return found;
  }
}

}  // namespace plenor::cpi
