// cpi.inspect: one reading of all frames for faults and the lag, then one of as many as it takes to
// see the band of Γ.
#include "inspect/geometry.hpp"
#include "inspect/projecting.hpp"
#include "operations.hpp"
#include "refocus/planes.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// The same pixels, as the frames have them.
Sensor as_stored(Sensor sensor) {
  sensor.rows *= sensor.bin;
  sensor.columns *= sensor.bin;
  sensor.bin = 1;
  sensor.mirror_x = sensor.mirror_y = false;
  return sensor;
}

/// A stays as the user has it. Once mirrored, B shows A's pixel j at magnification·j + a constant.
Correction correction_for(const Alignment& found, const Sensor& a,
                          const std::array<double, 2>& axis_a) {
  Correction correction;
  correction.magnification = found.equal_magnifications ? 1 : found.magnification.value;
  for (const std::size_t axis : {0, 1}) {
    const BandFit& aperture = found.apertures[axis];
    correction.mirror[axis] = (aperture.sign < 0) != (axis == 0 ? a.mirror_x : a.mirror_y);
    correction.axis[axis] = correction.magnification * axis_a[axis] +
                            (correction.mirror[axis] ? -1 : 1) * aperture.numbers[BandFit::offset];
  }
  return correction;
}

Findings examine(Job& job) {
  const std::array axis_a = axis_offset(job, 'a', 1);
  const Acquisition acquisition = read_acquisition(job, true);
  Findings findings{acquisition, {as_stored(acquisition.a), as_stored(acquisition.b)}};
  Recording recording{findings.sensors, selected_frames(job, acquisition), acquisition.frames};
  const Survey surveyed = survey(job, recording);
  findings.pixels = surveyed.pixels;
  findings.frame_defects = find_frame_defects(job, surveyed);
  findings.brightness = brightness_of(job, surveyed, 256);
  findings.timing =
      find_lags(job, surveyed, findings.brightness, job.parameter("max_lag").integer());
  findings.steady = {0, recording.frames};
  const std::vector<Stretch>& stretches = findings.timing.stretches;
  if (!stretches.empty()) {
    findings.steady = *std::max_element(stretches.begin(), stretches.end(),
                                        [](auto& a, auto& b) { return a.count < b.count; });
  }

  for (const std::size_t s : {0, 1}) {
    Sensor& sensor = recording.sensors[s];
    const auto& [hot, dead] = findings.pixel_defects[s] = find_pixel_defects(
        sensor, findings.pixels[s], recording.frames, job.parameter("hot_sigma").real());
    sensor.masked.resize(sensor.rows * sensor.columns);
    for (const Index pixel : hot) sensor.masked[pixel] = 1;
    for (const Index pixel : dead) sensor.masked[pixel] = 1;
  }
  const FrameRange longest = acquisition.longest_range();
  findings.speckle = measure_speckle(job, frames_of(job)[0], recording.sensors[0], longest);
  findings.drift = measure_drift(job, surveyed, findings.speckle.frames);

  findings.projections = project(job, recording, findings.pixels, findings.steady);
  findings.is_microscope = !job.parameter("focal").is_none();
  if (findings.is_microscope) {
    findings.alignment.obstacle = "with --focal, B images the lens and shows no scene to align by";
  } else {
    findings.alignment = align(findings.projections, [&] { job.report(0.9); });
  }
  if (findings.alignment.obstacle.empty()) {
    findings.correction = correction_for(findings.alignment, acquisition.a, axis_a);
  }
  measure_geometry(job, findings);
  return findings;
}

/// As --frames takes them.
std::string steady_frames(const Job& job, const Findings& findings) {
  std::vector<std::string> ranges;
  for (const FrameRange& range : steady_ranges(job, findings)) {
    ranges.push_back(concat(range.first, ':', range.count));
  }
  return join(ranges, ",");
}

/// Those that were given and differ from their defaults, with what was measured in their place.
Attributes parameters_of(const Job& job, const Findings& findings,
                         const std::vector<Parameter>& shared) {
  Attributes parameters = Attributes::group();
  const std::vector<Value> cameras = frames_of(job);
  const Attributes& layout = cameras[0].spec().attributes["layout"];
  if (layout == "swissspad2-512" || layout == "spad512") parameters.set("layout", layout);
  for (const Parameter& parameter : shared) {
    const Attributes& given = job.parameter(parameter.name);
    if (!given.is_none() && given != parameter.default_value) parameters.set(parameter.name, given);
  }
  for (const char* name : {"mask", "mask_b", "dark", "dark_b"}) {
    if (job.has_input(name) && !job.input(name).origin("").empty())
      parameters.set(name, job.input(name).origin());
  }
  if (!findings.timing.stretches.empty()) parameters.set("lag", findings.lag_of(findings.steady));
  if (parameters.has("frames") || findings.timing.stretches.size() > 1 ||
      cameras[0].shape()[0] != cameras[1].shape()[0]) {
    parameters.set("frames", steady_frames(job, findings));
  }
  if (const auto& correction = findings.correction) {
    parameters.set("mirror_b", correction->mirror_text())
        .set("axis_b",
             std::vector{rounded(correction->axis[0], 2), rounded(correction->axis[1], 2)})
        .set("mag_b", job.parameter("mag_a").real() * rounded(correction->magnification, 4));
    if (findings.rotation) parameters.erase("rotate_b");
    if (correction->rotation != 0) parameters.set("rotate_b", rounded(correction->rotation, 2));
  }
  if (const Aperture& found = findings.aperture.aperture; !found.is_open()) {
    parameters.set("aperture", found.radius);
  }
  return parameters;
}

/// Of the frame's size, for the sensors that lie in it: 255 on masked, hot and dead pixels.
Value mask_of(Job& job, const Findings& findings, const std::vector<std::size_t>& sensors) {
  const Shape frames = frames_of(job)[sensors.front()].shape();
  std::vector<std::uint8_t> mask(frames[1] * frames[2]);
  for (const std::size_t s : sensors) {
    const Sensor& sensor = findings.sensors[s];
    const auto mark = [&](Index pixel) {
      mask[(sensor.top + pixel / sensor.columns) * frames[2] + sensor.left +
           pixel % sensor.columns] = 255;
    };
    for (Index pixel = 0; pixel < sensor.rows * sensor.columns; ++pixel) {
      if (!sensor.is_live(sensor.whole(), pixel)) mark(pixel);
    }
    for (const Index pixel : findings.pixel_defects[s].hot) mark(pixel);
    for (const Index pixel : findings.pixel_defects[s].dead) mark(pixel);
  }
  return job.make_array(Spec::array(DType::uint8, {frames[1], frames[2]}), mask.data());
}

Value float_image(Job& job, const std::vector<double>& values, Index columns) {
  const std::vector<float> image(values.begin(), values.end());
  return job.make_array(
      Spec::array(DType::float32, {static_cast<Index>(image.size()) / columns, columns}),
      image.data());
}

/// Those of cpi.reconstruct that describe the set-up.
std::vector<Parameter> shared_parameters() {
  std::vector<Parameter> parameters = acquisition_parameters();
  for (const Parameter& parameter : plane_parameters()) parameters.push_back(parameter);
  parameters.push_back(aperture_parameter());
  return parameters;
}

void plan(Job& job) {
  const Findings findings = examine(job);
  if (job.wants("parameters") && !findings.correction && !findings.is_microscope) {
    job.warn("the parameters hold no mirror, axis or magnification: " +
             findings.alignment.obstacle);
  }
  const Attributes parameters = parameters_of(job, findings, shared_parameters());
  job.set_output("report",
                 job.make_content(Spec::tree(), report_of(findings).set("parameters", parameters)));
  job.set_output("parameters", job.make_content(Spec::tree(), parameters));
  if (job.wants("picture")) job.set_output("picture", picture_of(job, findings));
  const bool two_cameras = job.has_input("frames_b");
  using Sensors = std::vector<std::size_t>;
  job.set_output("mask", mask_of(job, findings, two_cameras ? Sensors{0} : Sensors{0, 1}));
  job.set_output("mask_b", mask_of(job, findings, two_cameras ? Sensors{1} : Sensors{0, 1}));
  for (const std::size_t i : {0, 1}) {
    const Projection& projection = findings.projections[i];
    job.set_output(i == 0 ? "mean_a" : "mean_b",
                   float_image(job, findings.pixels[i].mean, findings.sensors[i].columns));
    job.set_output(i == 0 ? "gamma_x" : "gamma_y",
                   float_image(job, projection.covariance, projection.b.size()));
  }
}

}  // namespace

Operation inspect() {
  OperationDescriptor about;
  about.name = "cpi.inspect";
  about.summary = "Checks an acquisition, and measures how sensor B is aligned with A";
  about.details =
      "Finds hot and dead pixels, blank, repeated and dropped frames, and B's lag, mirroring, "
      "offset, magnification and rotation. It measures the aperture, drift, saturation, the "
      "coherence time and the resolution limit, and names the flag that cures each. Each estimate "
      "says how sure it is, or why it could not be made. "
      "It needs no depths and no special scene, and never holds the covariances. The flags of "
      "cpi.reconstruct that are given here go into the parameter file, where the measured --lag, "
      "--mirror-b, --axis-b, --mag-b, --rotate-b and --aperture replace any given ones.";
  about.inputs = acquisition_inputs();
  about.outputs = {
      {"report", "All findings, for JSON", Kind::tree},
      {"picture", "The same as one labelled picture", Kind::array, "picture"},
      {"parameters", "An XML file for the --params of cpi.reconstruct", Kind::tree, "parameters"},
      {"mask", "For --mask: uint8, 255 on hot, dead and already masked pixels"},
      {"mask_b", "The same for a second camera"},
      {"mean_a", "The mean image of sensor A, unbinned and as stored, float32"},
      {"mean_b", "The same of B"},
      {"gamma_x", "The covariances summed over y, float32 (xa, xb), corrected for saturation"},
      {"gamma_y", "The same summed over x (ya, yb)"}};
  for (Output& output : about.outputs)
    output.is_score = output.name.rfind("mean", 0) == 0 || output.name.rfind("gamma", 0) == 0;
  about.parameters = shared_parameters();
  about.parameters.push_back(
      Parameter::integer("max_lag", "How far from --lag to look for the true one")
          .between(0, 8192)
          .unit("frames")
          .by_default(512));
  about.parameters.push_back(
      Parameter::real("wavelength", "For the resolution limit, in the unit of the depths")
          .above(0)
          .optional());
  about.example = {"frames/ -o report.json -o report.png -o setup.xml",
                   {Spec::array(DType::bit, {300, 7, 42}, "TYX")},
                   Attributes::group({{"max_lag", 4}})};
  about.trials = {{"8 bits", {Spec::array(DType::uint8, {90, 5, 38}, "TYX")}},
                  {"16 bits", {Spec::array(DType::uint16, {90, 18, 6}, "TYX")}}};
  about.agreement = {Agreement::Rule::score, 1e-4};
  return {about, plan};
}

}  // namespace plenor::cpi
