#include "inspect/geometry.hpp"

#include "inspect/rotation.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

constexpr Index least_frames = 64;

/// As cpi.reconstruct would have it with the parameter file and the mask.
Correlation corrected(const Job& job, const Findings& findings) {
  Correlation correlation{findings.acquisition};
  Acquisition& acquisition = correlation.acquisition;
  acquisition.ranges = steady_ranges(job, findings);
  acquisition.lag = findings.lag_of(findings.steady);
  acquisition.frames = 0;
  for (const FrameRange& range : acquisition.ranges) acquisition.frames += range.count;
  const bool is_joined = acquisition.ranges.size() != 1;
  acquisition.a.first_frame = is_joined ? 0 : acquisition.ranges.front().first;
  acquisition.b.first_frame = is_joined ? 0 : acquisition.a.first_frame + acquisition.lag;
  for (const std::size_t s : {0, 1}) {
    Sensor& sensor = s == 0 ? acquisition.a : acquisition.b;
    for (const Index pixel : findings.pixel_defects[s].hot) {
      sensor.masked.resize(sensor.unbinned_pixels(sensor.whole()));
      sensor.masked[pixel] = 1;
    }
  }
  if (const auto& correction = findings.correction) {
    acquisition.b.mirror_x = correction->mirror[0];
    acquisition.b.mirror_y = correction->mirror[1];
  }
  acquisition.rotate_b(findings.correction ? findings.correction->rotation
                                           : job.parameter("rotate_b").real());
  if (findings.drift.matters()) {
    correlation.block = findings.drift.block * std::lround(findings.speckle.frames);
  }
  return correlation;
}

Aperture optics_of(const Job& job, const Findings& findings) {
  const Index bin_b = findings.acquisition.b.bin;
  Aperture optics = read_optics(job, findings.acquisition.a.bin, bin_b);
  if (const auto& correction = findings.correction) {
    const auto bin = static_cast<double>(bin_b);
    optics.mag_b = job.parameter("mag_a").real() * correction->magnification / bin;
    optics.axis_b = {correction->axis[0] / bin, correction->axis[1] / bin};
  }
  return optics;
}

/// Turns B back about its centre, and moves the axis so that the pivot stays in line.
void undo(const Rotation& rotation, const std::array<double, 2>& axis_a, Correction& correction) {
  std::array<double, 2> on_b{};
  for (const std::size_t i : {0, 1}) {
    on_b[i] = correction.axis[i] + correction.magnification * (rotation.pivot[i] - axis_a[i]);
  }
  const double angle = -rotation.degrees.value * M_PI / 180;
  correction.axis[0] += on_b[0] * (std::cos(angle) - 1) - on_b[1] * std::sin(angle);
  correction.axis[1] += on_b[0] * std::sin(angle) + on_b[1] * (std::cos(angle) - 1);
  correction.rotation += correction.handedness() * -rotation.degrees.value;
}

/// A disc that is off centre sees only a part of the rotation, so what is left is measured again.
void follow_rotation(Job& job, Findings& findings) {
  Correction& correction = *findings.correction;
  const Sensor& a = findings.sensors[0];
  const double half_side = static_cast<double>(std::max(a.rows, a.columns)) / 2;
  for (int round = 0; round < 4 && !findings.aperture.aperture.is_open(); ++round) {
    const Rotation rest =
        measure_rotation(job, corrected(job, findings),
                         optics_of(job, findings).with_radius(findings.aperture.aperture.radius));
    findings.rotation = {correction.rotation - correction.handedness() * rest.degrees.value,
                         rest.degrees.error};
    const double size = std::abs(rest.degrees.value);
    const bool matters = round == 0
                             ? size > 4 * rest.degrees.error && size * M_PI / 180 * half_side > 1
                             : size > rest.degrees.error;
    if (!matters) return;
    undo(rest, axis_offset(job, 'a', 1), correction);
    findings.aperture = measure_aperture(job, corrected(job, findings), optics_of(job, findings));
  }
}

/// √(λ |(z − z_a)(z_b − z) / (z_b − z_a)|), at the worst of the planes or else midway. Without a
/// wavelength, λ |z_b − z_a| is π times the aperture's radius and the speckle's width.
std::optional<double> resolution_limit(const Job& job, const Findings& findings) {
  const Attributes& given = job.parameters();
  const bool has_depths = given.has("focal") || (given.has("z_a") && given.has("z_b"));
  const auto [z_a, z_b] = has_depths ? sensor_depths(job) : std::pair(0.0, 1.0);
  double worst = has_depths && given.has("z") ? 0 : 0.25;
  for (const double z :
       has_depths&& given.has("z") ? given["z"].numbers() : std::vector<double>()) {
    worst = std::max(worst, std::abs((z - z_a) * (z_b - z)) / std::pow(z_b - z_a, 2));
  }
  if (given.has("wavelength")) {
    if (!has_depths) refuse("--wavelength needs --z-a and --z-b, or --focal");
    return std::sqrt(worst * given["wavelength"].real() * std::abs(z_b - z_a));
  }
  const Aperture& aperture = findings.aperture.aperture;
  if (aperture.is_open() || findings.speckle.width == 0) return std::nullopt;
  return std::sqrt(worst * M_PI * aperture.radius * findings.speckle.width /
                   std::abs(given["mag_a"].real()));
}

}  // namespace

std::vector<FrameRange> steady_ranges(const Job& job, const Findings& findings) {
  const Stretch& steady = findings.steady;
  const Index lag = findings.lag_of(steady);
  const Index first = std::max(findings.frame_number(0, steady.first), -lag);
  const Index end = std::min(findings.frame_number(0, steady.first + steady.count - 1) + 1,
                             frames_of(job)[1].shape()[0] - lag);
  std::vector<FrameRange> ranges;
  for (const FrameRange& range : findings.acquisition.ranges) {
    const Index from = std::max(first, range.first);
    const Index to = std::min(end, range.first + range.count);
    if (from < to) ranges.push_back({from, to - from});
  }
  return ranges;
}

void measure_geometry(Job& job, Findings& findings) {
  if (findings.correction || findings.is_microscope) {
    const Correlation correlation = corrected(job, findings);
    if (correlation.acquisition.frames >= least_frames) {
      findings.aperture = measure_aperture(job, correlation, optics_of(job, findings));
    }
  }
  if (findings.correction) follow_rotation(job, findings);
  findings.resolution_limit = resolution_limit(job, findings);
}

}  // namespace plenor::cpi
