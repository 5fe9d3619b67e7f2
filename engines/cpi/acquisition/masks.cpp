#include "acquisition/masks.hpp"

#include "acquisition/frames.hpp"
#include "acquisition/hot_pixels.hpp"
#include "acquisition/moments.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;
using Mask = std::vector<std::uint8_t>;

Index count_set(const Mask& mask) { return std::count(mask.begin(), mask.end(), 1); }

Mask cropped_mask(Job& job, const Value& mask, const Shape& frame, const Sensor& sensor) {
  if (mask.shape() != frame) {
    fail(mask.origin("the mask"), ": a mask has one value for each pixel of a frame (", frame,
         "), but this one is ", mask.shape());
  }
  Mask masked;
  const auto crop = [&](auto is_set) {
    for (Index y = 0; y < sensor.rows * sensor.bin; ++y) {
      for (Index x = 0; x < sensor.unbinned_columns(); ++x) {
        masked.push_back(is_set(sensor.top + y, sensor.left + x) ? 1 : 0);
      }
    }
  };
  if (mask.dtype() == DType::bit) {
    const auto bits = job.read<std::uint8_t>(mask);
    crop([&](Index y, Index x) { return bits[y * divide_up(frame[1], 8) + x / 8] >> x % 8 & 1; });
  } else {
    visit_dtype(mask.dtype(), [&](auto zero) {
      const auto values = job.read<decltype(zero)>(mask);
      crop([&](Index y, Index x) { return values[y * frame[1] + x] != zero; });
    });
  }
  if (count_set(masked) * 2 > static_cast<Index>(masked.size())) {
    job.warn(concat(mask.origin("the mask"), " leaves out most of a sensor: ",
                    "a mask is non-zero on the pixels to ignore"));
  }
  return masked;
}

std::vector<double> dark_sums(Job& job, const Value& dark, const Shape& frame,
                              const Sensor& sensor) {
  check_frames(dark);
  if (Shape{dark.shape()[1], dark.shape()[2]} != frame) {
    fail(dark.origin("--dark"), ": dark frames have the size of the others (", frame,
         "), but these are ", Shape{dark.shape()[1], dark.shape()[2]});
  }
  Sensor unbinned{dark.origin(),
                  sensor.left,
                  sensor.top,
                  1,
                  sensor.rows * sensor.bin,
                  sensor.unbinned_columns()};
  unbinned.depth = depth_of(dark.dtype());
  return measure(job, {unbinned}, {joined_frames(job, dark)}, dark.shape()[0], false).front().sums;
}

}  // namespace

Calibration read_calibration(Job& job, const Value& frames, const Sensor& sensor, char letter) {
  const bool two_cameras = job.has_input("frames_b");
  for (const char* name : {"mask", "dark"}) {
    if (two_cameras || !job.has_input(concat(name, "_b"))) continue;
    refuse("--", name, "-b is for a second camera; with one camera, --", name,
           " covers both sensors");
  }
  const char* suffix = two_cameras && letter == 'b' ? "_b" : "";
  const Shape frame{frames.shape()[1], frames.shape()[2]};
  Mask masked;
  std::vector<double> dark;
  if (const std::string name = concat("mask", suffix); job.has_input(name)) {
    masked = cropped_mask(job, job.input(name), frame, sensor);
  }
  if (const std::string name = concat("dark", suffix); job.has_input(name)) {
    dark = dark_sums(job, job.input(name), frame, sensor);
    const Mask hot = hot_pixels(dark, job.parameter("hot_sigma").real());
    for (double& sum : dark) sum /= static_cast<double>(job.input(name).shape()[0]);
    job.note(concat("hot pixels left out of sensor ", letter == 'a' ? 'A' : 'B', ": ",
                    count_set(hot), " of ", hot.size()));
    masked.resize(hot.size());
    std::transform(hot.begin(), hot.end(), masked.begin(), masked.begin(), std::bit_or());
  }
  return {count_set(masked) > 0 ? masked : Mask(), dark};
}

}  // namespace plenor::cpi
