#include "acquisition.hpp"

#include <limits>

namespace plenor::cpi {
namespace {

using plugin::Job;
using plugin::Value;

/// The names under which a sensor's settings arrive.
struct Names {
  const char* roi;
  const char* bin;
  const char* mask;
  char flag;  ///< the last letter of its flags
};

void check_frames(const Value& frames) {
  if (frames.shape().rank() != 3) {
    fail(frames.origin(), ": frames have the axes (time, rows, columns), but this is a ",
         frames.spec());
  }
  if (frames.dtype() != DType::bit && frames.dtype() != DType::uint8) {
    fail(frames.origin(), ": frames must be bits, or uint8 zeros and ones, but these are ",
         frames.dtype());
  }
  if (frames.shape().volume() == 0) fail(frames.origin(), ": there are no frames, or no pixels");
}

/// As x, y, width, height. One camera shows A on its left half and B on its right half.
std::vector<Index> default_region(const Job& job, const Value& frames, const Names& names) {
  const Index rows = frames.shape()[1];
  const Index columns = frames.shape()[2];
  if (job.has_input("frames_b") && frames.spec().attributes["layout"] != "swissspad2") {
    return {0, 0, columns, rows};
  }
  if (columns % 2 != 0) {
    refuse(frames.origin(), " has ", columns,
           " columns, which do not split into two sensors: ", "give --roi-a and --roi-b");
  }
  return {names.flag == 'a' ? 0 : columns / 2, 0, columns / 2, rows};
}

std::vector<std::uint8_t> read_mask(Job& job, const Value& mask, const Value& frames,
                                    const Sensor& sensor) {
  const Shape frame{frames.shape()[1], frames.shape()[2]};
  if (mask.shape() != frame) {
    fail(mask.origin("the mask"), ": a mask has one value for each pixel of a frame (", frame,
         "), but this one is ", mask.shape());
  }
  std::vector<std::uint8_t> masked;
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
  if (std::count(masked.begin(), masked.end(), 1) * 2 > static_cast<Index>(masked.size())) {
    job.warn(concat(mask.origin("the mask"), " leaves out most of a sensor: ",
                    "a mask is non-zero on the pixels to ignore"));
  }
  return masked;
}

Sensor read_sensor(Job& job, const Value& frames, const Names& names) {
  check_frames(frames);
  const Attributes& given = job.parameter(names.roi);
  const auto roi = given.is_none() ? default_region(job, frames, names) : given.integers();
  const Index rows = frames.shape()[1];
  const Index columns = frames.shape()[2];
  if (roi[2] < 1 || roi[3] < 1) refuse("--roi-", names.flag, ' ', given, " holds no pixels");
  if (roi[0] < 0 || roi[1] < 0 || roi[2] > columns - roi[0] || roi[3] > rows - roi[1]) {
    refuse("--roi-", names.flag, ' ', given, " (x,y,width,height) reaches outside the frames of ",
           frames.origin(), ", which are ", columns, " wide and ", rows, " high");
  }
  const Index bin = job.parameter(names.bin).integer();
  if (bin > std::min(roi[2], roi[3])) {
    refuse("--bin-", names.flag, ' ', bin, " is larger than the region, which is ", roi[2],
           " wide and ", roi[3], " high");
  }
  if (roi[2] % bin != 0 || roi[3] % bin != 0) {
    job.note(concat("--bin-", names.flag, ' ', bin, " does not divide the region, so its last ",
                    roi[2] % bin, " columns and ", roi[3] % bin, " rows are left out"));
  }
  Sensor sensor{frames.origin(), roi[0], roi[1], bin, roi[3] / bin, roi[2] / bin, {}};
  if (job.has_input(names.mask)) {
    sensor.masked = read_mask(job, job.input(names.mask), frames, sensor);
  }
  return sensor;
}

void select_frames(const Job& job, const std::vector<Value>& cameras, Acquisition& acquisition) {
  const Attributes& given = job.parameter("frames");
  if (given.is_none()) {
    acquisition.frames = cameras[0].shape()[0];
    if (cameras[1].shape()[0] == acquisition.frames) return;
    fail(cameras[0].origin(), " has ", acquisition.frames, " frames, but ",
         cameras[1].origin("the second camera"), " has ", cameras[1].shape()[0],
         ": choose those that both have with --frames");
  }
  if (given.size() != 2) refuse("--frames takes one range, first:count");
  const Index first = acquisition.first_frame = given.integers()[0];
  const Index count = acquisition.frames = given.integers()[1];
  if (first < 0 || count < 1) refuse("--frames ", first, ':', count, " selects no frames");
  for (const Value& camera : cameras) {
    if (count <= camera.shape()[0] - first) continue;
    refuse("--frames ", first, ':', count, " (first:count) goes beyond the ", camera.shape()[0],
           " frames of ", camera.origin());
  }
}

/// Counts have 32 bits. Γ's numerator has 64, and is at most (frames · bin_a · bin_b)² / 4.
void check_exactness(const Acquisition& acquisition) {
  const Index most =
      std::numeric_limits<std::uint32_t>::max() / acquisition.a.bin / acquisition.b.bin;
  if (acquisition.frames <= most) return;
  refuse("counts stay exact for at most ", most, " frames at this binning, and there are ",
         acquisition.frames, ": use --frames, or smaller bins");
}

Attributes describe(const Acquisition& acquisition, const Value& frames) {
  Attributes attributes = Attributes::group(
      {{"frames", acquisition.frames}, {"bin_a", acquisition.a.bin}, {"bin_b", acquisition.b.bin}});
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
      {"frames", "One-bit frames (time, rows, columns): sensor files, or uint8 zeros and ones"},
      {"frames_b", "The frames of a second camera, which then holds sensor B",
       Input::Use::optional},
      {"mask", "An image of the frame's size, non-zero on the pixels to ignore", Input::Use::named},
      {"mask_b", "The same for the second camera", Input::Use::named},
  };
}

std::vector<Parameter> acquisition_parameters() {
  using Type = Parameter::Type;
  return {
      Parameter::of(Type::region, "roi_a", "Sensor A; by default the left half of the frame")
          .optional(),
      Parameter::of(Type::region, "roi_b", "Sensor B; by default the right half of the frame")
          .optional(),
      Parameter::of(Type::spans, "frames", "The frames to use, as first:count; by default all")
          .optional(),
      Parameter::integer("bin_a", "Sum squares of this many pixels a side on A")
          .at_least(1)
          .by_default(1),
      Parameter::integer("bin_b", "The same on B").at_least(1).by_default(1),
  };
}

std::vector<Value> frames_of(const Job& job) {
  return {job.input("frames"), job.input(job.has_input("frames_b") ? "frames_b" : "frames")};
}

Acquisition read_acquisition(Job& job) {
  const bool two_cameras = job.has_input("frames_b");
  if (job.has_input("mask_b") && !two_cameras) {
    refuse("--mask-b is for a second camera; with one camera, --mask covers both sensors");
  }
  const std::vector<Value> cameras = frames_of(job);
  Acquisition acquisition;
  acquisition.a = read_sensor(job, cameras[0], {"roi_a", "bin_a", "mask", 'a'});
  acquisition.b =
      read_sensor(job, cameras[1], {"roi_b", "bin_b", two_cameras ? "mask_b" : "mask", 'b'});
  select_frames(job, cameras, acquisition);
  check_exactness(acquisition);
  acquisition.attributes = describe(acquisition, cameras[0]);
  return acquisition;
}

}  // namespace plenor::cpi
