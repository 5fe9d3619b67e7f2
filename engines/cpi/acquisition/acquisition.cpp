#include "acquisition/acquisition.hpp"

#include "acquisition/frames.hpp"
#include "acquisition/masks.hpp"
#include "acquisition/resampling.hpp"
#include "acquisition/sources.hpp"
#include "correlate/summary.hpp"

namespace plenor::cpi {
namespace {

using plugin::Job;
using plugin::Value;

/// As x, y, width, height. One camera shows A on its left half and B on its right half.
std::vector<Index> default_region(const Job& job, const Value& frames, char letter) {
  const Index rows = frames.shape()[1];
  const Index columns = frames.shape()[2];
  if (job.has_input("frames_b") && frames.spec().attributes["layout"] != "swissspad2") {
    return {0, 0, columns, rows};
  }
  if (columns % 2 != 0) {
    refuse(frames.origin(), " has ", columns,
           " columns, which do not split into two sensors: ", "give --roi-a and --roi-b");
  }
  return {letter == 'a' ? 0 : columns / 2, 0, columns / 2, rows};
}

Sensor read_sensor(Job& job, const Attributes& parameters, const Value& frames, char letter) {
  check_frames(frames);
  const Attributes& given = parameters[concat("roi_", letter)];
  const auto roi = given.is_none() ? default_region(job, frames, letter) : given.integers();
  const Index rows = frames.shape()[1];
  const Index columns = frames.shape()[2];
  if (roi[2] < 1 || roi[3] < 1) refuse("--roi-", letter, ' ', given, " holds no pixels");
  if (roi[0] < 0 || roi[1] < 0 || roi[2] > columns - roi[0] || roi[3] > rows - roi[1]) {
    refuse("--roi-", letter, ' ', given, " (x,y,width,height) reaches outside the frames of ",
           frames.origin(), ", which are ", columns, " wide and ", rows, " high");
  }
  constexpr Index most_pixels = Index{1} << 26;  // Kernels number them in 32 bits.
  if (roi[2] * roi[3] > most_pixels) {
    refuse("--roi-", letter, " may hold at most ", most_pixels, " pixels, not ", roi[2] * roi[3]);
  }
  const Index bin = parameters[concat("bin_", letter)].integer();
  if (bin > std::min(roi[2], roi[3])) {
    refuse("--bin-", letter, ' ', bin, " is larger than the region, which is ", roi[2],
           " wide and ", roi[3], " high");
  }
  if (roi[2] % bin != 0 || roi[3] % bin != 0) {
    job.note(concat("--bin-", letter, ' ', bin, " does not divide the region, so its last ",
                    roi[2] % bin, " columns and ", roi[3] % bin, " rows are left out"));
  }
  Sensor sensor{frames.origin(), roi[0], roi[1], bin, roi[3] / bin, roi[2] / bin};
  sensor.depth = job.parameter("linearise") == Attributes(true) ? 1 : depth_of(frames.dtype());
  if (!job.parameter("bin_t").is_none()) sensor.bin_t = job.parameter("bin_t").integer();
  if (sensor.most() >= 0x1p32) {
    refuse("--bin-", letter, ' ', bin, sensor.bin_t > 1 ? " with --bin-t" : "", " makes sums of ",
           sensor.depth, "-bit pixels that need more than 32 bits");
  }
  const std::string& mirror = parameters[concat("mirror_", letter)].text();
  sensor.mirror_x = mirror == "x" || mirror == "xy";
  sensor.mirror_y = mirror == "y" || mirror == "xy";
  return sensor;
}

/// All the frames of A that have a partner.
FrameRange paired_frames(const std::vector<Value>& cameras, Index lag) {
  const Index in_a = cameras[0].shape()[0];
  const Index in_b = cameras[1].shape()[0];
  if (lag >= in_b || lag <= -in_a) {
    refuse("--lag ", lag, " leaves no pair among the ", lag > 0 ? in_b : in_a, " frames of ",
           cameras[lag > 0 ? 1 : 0].origin());
  }
  const Index first = std::max<Index>(-lag, 0);
  return {first, std::min(in_a, in_b - lag) - first};
}

std::vector<FrameRange> read_ranges(const Job& job, const std::vector<Value>& cameras, Index lag,
                                    bool any_lengths) {
  const FrameRange paired = paired_frames(cameras, lag);
  const Attributes& given = job.parameter("frames");
  if (given.is_none()) {
    if (any_lengths || lag != 0 || cameras[0].shape()[0] == cameras[1].shape()[0]) return {paired};
    check_gaps(cameras, {{0, std::max(cameras[0].shape()[0], cameras[1].shape()[0])}}, 0);
    fail(cameras[0].origin(), " has ", cameras[0].shape()[0], " frames, but ",
         cameras[1].origin("the second camera"), " has ", cameras[1].shape()[0],
         ": choose those that both have with --frames");
  }
  std::vector<FrameRange> ranges;
  for (std::size_t i = 0; i + 1 < given.size(); i += 2) {
    const Index first = given.integers()[i];
    const Index count = given.integers()[i + 1];
    const std::string flag = concat("--frames ", first, ':', count);
    if (first < 0 || count < 1) refuse(flag, " selects no frames");
    if (first < paired.first || count > paired.first + paired.count - first) {
      if (lag != 0) {
        refuse(flag, " (first:count) has frames without a partner: with --lag ", lag,
               ", those that have one are ", paired.first, ':', paired.count);
      }
      refuse(flag, " (first:count) goes beyond the ", paired.count, " frames of ",
             cameras[cameras[0].shape()[0] == paired.count ? 0 : 1].origin());
    }
    ranges.push_back({first, count});
  }
  if (ranges.empty()) refuse("--frames selects no frames");
  return ranges;
}

/// In the order of time, with those that touch as one.
std::vector<FrameRange> in_order(std::vector<FrameRange> ranges) {
  std::sort(ranges.begin(), ranges.end(), [](auto& a, auto& b) { return a.first < b.first; });
  std::vector<FrameRange> joined;
  for (const FrameRange& range : ranges) {
    const Index end = joined.empty() ? -1 : joined.back().first + joined.back().count;
    if (range.first < end) {
      refuse("--frames has frame ", range.first, " in two ranges (each is first:count)");
    }
    if (range.first == end) joined.back().count += range.count;
    if (range.first > end) joined.push_back(range);
  }
  return joined;
}

/// Products are summed in 64 bits, and frames are counted in 32.
void check_exactness(const Acquisition& acquisition) {
  const double fitting = 0x1p64 / (acquisition.a.most() * acquisition.b.most());
  const auto most = static_cast<Index>(std::min(fitting, 0x1p32)) - 1;
  if (acquisition.frames <= most) return;
  refuse("sums stay exact for at most ", most, " frames at this depth and binning, and there are ",
         acquisition.frames, ": take them in parts with --frames, and join those with cpi.merge");
}

void sum_in_time(Job& job, Acquisition& acquisition) {
  const Index bin = acquisition.a.bin_t;
  if (bin > acquisition.frames) {
    refuse("--bin-t ", bin, " is more than the ", acquisition.frames, " frames that there are");
  }
  if (acquisition.frames % bin != 0) {
    job.note(concat("--bin-t ", bin, " does not divide the frames, so the last ",
                    acquisition.frames % bin, " are left out"));
  }
  acquisition.frames /= bin;
}

/// Sensor::dark, from the mean of the dark frames.
std::vector<double> binned_dark(const Sensor& sensor, const std::vector<double>& dark,
                                const std::vector<Index>& sources) {
  if (dark.empty()) return {};
  const PixelReader reader(sensor, sensor.whole());
  std::vector<double> sums(sensor.whole().pixels() + 1);
  const Index columns = sensor.unbinned_columns();
  for (Index pixel = 0; pixel < static_cast<Index>(dark.size()); ++pixel) {
    const Index source = sources.empty() ? pixel : sources[pixel];
    if (source < 0) continue;
    sums[reader.target(pixel / columns, pixel % columns)] += dark[source] * sensor.bin_t;
  }
  sums.pop_back();
  return sums;
}

Attributes describe(const Attributes& parameters, const Acquisition& acquisition,
                    const Value& frames) {
  Attributes attributes = Attributes::group({{"lag", acquisition.lag}});
  for (const auto& [letter, sensor] : {std::pair('a', &acquisition.a), {'b', &acquisition.b}}) {
    const Shape size{sensor->rows * sensor->bin, sensor->unbinned_columns()};
    const std::string mirror = concat("mirror_", letter);
    attributes.set(concat("roi_", letter), std::vector{sensor->left, sensor->top, size[1], size[0]})
        .set(concat("bin_", letter), sensor->bin)
        .set(mirror, parameters[mirror]);
    if (sensor->masked.empty()) continue;
    set_array(attributes, concat("mask_", letter), size,
              std::vector<Index>(sensor->masked.begin(), sensor->masked.end()));
  }
  if (acquisition.a.bin_t > 1) attributes.set("bin_t", acquisition.a.bin_t);
  Attributes pixel_size = frames.spec().attributes["pixel_size"];
  if (!pixel_size["x"].is_number() || !pixel_size["y"].is_number()) return attributes;
  pixel_size.erase("z");
  for (const char* axis : {"x", "y"}) {
    pixel_size.set(axis, pixel_size[axis].real() * static_cast<double>(acquisition.a.bin));
  }
  return attributes.set("pixel_size", pixel_size);
}

}  // namespace

std::vector<Input> acquisition_inputs() {
  return {
      {"frames", "Frames (time, rows, columns): one-bit sensor files, or counts of up to 16 bits"},
      {"frames_b", "The frames of a second camera, which then holds sensor B",
       Input::Use::optional},
      {"mask", "An image of the frame's size, non-zero on the pixels to ignore", Input::Use::named},
      {"mask_b", "The same for the second camera", Input::Use::named},
      {"dark", "Frames taken in the dark, whose hot pixels are ignored too", Input::Use::named},
      {"dark_b", "The same for the second camera", Input::Use::named},
  };
}

Parameter mirror_parameter(char sensor) {
  return Parameter::choice(concat("mirror_", sensor),
                           sensor == 'a'
                               ? "Flip A's region: x swaps left and right, y top and bottom"
                               : "The same for B",
                           {"none", "x", "y", "xy"});
}

std::vector<Parameter> acquisition_parameters() {
  using Type = Parameter::Type;
  return {
      Parameter::of(Type::region, "roi_a", "Sensor A; by default the left half of the frame")
          .optional(),
      Parameter::of(Type::region, "roi_b", "Sensor B; by default the right half of the frame")
          .optional(),
      Parameter::of(Type::spans, "frames",
                    "The frames to use, as first:count[,first:count...]; by default all")
          .optional(),
      Parameter::integer("lag", "Pair frame t of A with frame t + lag of B")
          .unit("frames")
          .by_default(0),
      Parameter::integer("bin_a", "Sum squares of this many pixels a side on A")
          .at_least(1)
          .by_default(1),
      Parameter::integer("bin_b", "The same on B").at_least(1).by_default(1),
      mirror_parameter('a'),
      mirror_parameter('b'),
      Parameter::real("rotate_b", "Turn B's region clockwise about its centre, before mirroring")
          .between(-360, 360)
          .unit("degrees")
          .by_default(0.0),
      Parameter::real("hot_sigma", "A hot pixel lies this many deviations above the dark median")
          .above(0)
          .by_default(6.0),
  };
}

std::vector<Value> frames_of(const Job& job) {
  return {job.input("frames"), job.input(job.has_input("frames_b") ? "frames_b" : "frames")};
}

void Acquisition::rotate_b(double degrees) {
  if (degrees == 0) return;
  sources_b = rotation_sources(b, degrees);
  b.masked.clear();
  attributes.set("rotate_b", degrees);
}

std::vector<Value> selected_frames(Job& job, const Acquisition& acquisition) {
  std::vector<Value> cameras = frames_of(job);
  for (const bool is_b : {false, true}) {
    const Sensor& sensor = is_b ? acquisition.b : acquisition.a;
    Value& frames = cameras[is_b ? 1 : 0];
    std::vector<FrameRange> ranges = acquisition.ranges;
    for (FrameRange& range : ranges) range.first += is_b ? acquisition.lag : 0;
    frames = joined_frames(job, frames, ranges, sensor.depth == 1);
    if (is_b && !acquisition.sources_b.empty()) {
      frames = rotated_frames(job, frames, sensor, acquisition.sources_b);
    }
    if (sensor.bin_t == 1) continue;
    const Index first = ranges.size() == 1 ? ranges.front().first : 0;
    frames = summed_frames(job, frames, sensor, first, acquisition.frames);
  }
  return cameras;
}

Acquisition read_acquisition(Job& job, bool inspects) {
  return read_acquisition(job, job.parameters(), inspects);
}

Acquisition read_acquisition(Job& job, const Attributes& parameters, bool inspects) {
  const std::vector<Value> cameras = frames_of(job);
  Acquisition acquisition;
  acquisition.a = read_sensor(job, parameters, cameras[0], 'a');
  const bool same_pixels = !job.has_input("frames_b") && !parameters["roi_a"].is_none() &&
                           parameters["roi_a"] == parameters["roi_b"] &&
                           parameters["bin_a"] == parameters["bin_b"];
  acquisition.b = same_pixels && parameters["mirror_a"] == parameters["mirror_b"]
                      ? acquisition.a
                      : read_sensor(job, parameters, cameras[1], 'b');
  acquisition.lag = parameters["lag"].integer();
  acquisition.ranges = in_order(read_ranges(job, cameras, acquisition.lag, inspects));
  if (!inspects) check_gaps(cameras, acquisition.ranges, acquisition.lag);
  if (acquisition.lag == 0) warn_of_other_starts(job, cameras);
  for (const FrameRange& range : acquisition.ranges) acquisition.frames += range.count;
  sum_in_time(job, acquisition);
  if (acquisition.ranges.size() == 1 && acquisition.a.bin_t == 1) {
    acquisition.a.first_frame = acquisition.ranges.front().first;
    acquisition.b.first_frame = acquisition.a.first_frame + acquisition.lag;
  }
  check_exactness(acquisition);
  const Calibration of_a = read_calibration(job, cameras[0], acquisition.a, 'a');
  const Calibration of_b =
      same_pixels ? of_a : read_calibration(job, cameras[1], acquisition.b, 'b');
  acquisition.a.masked = of_a.masked;
  acquisition.b.masked = of_b.masked;
  acquisition.attributes = describe(parameters, acquisition, cameras[0]);
  if (inspects) return acquisition;
  acquisition.rotate_b(parameters["rotate_b"].real());
  acquisition.a.dark = binned_dark(acquisition.a, of_a.dark, {});
  acquisition.b.dark = binned_dark(acquisition.b, of_b.dark, acquisition.sources_b);
  return acquisition;
}

}  // namespace plenor::cpi
