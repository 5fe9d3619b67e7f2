#include "acquisition/one_sensor.hpp"

#include "acquisition/frames.hpp"
#include "correlate/correlation.hpp"

namespace plenor::cpi {

void replace_parameter(std::vector<Parameter>& parameters, const Parameter& parameter) {
  const auto is_namesake = [&](const Parameter& old) { return old.name == parameter.name; };
  std::replace_if(parameters.begin(), parameters.end(), is_namesake, parameter);
}

std::vector<Parameter> experiment_parameters() {
  std::vector<Parameter> parameters = acquisition_parameters();
  for (const Parameter& one : Correlation::correction_parameters()) parameters.push_back(one);
  for (const Parameter& open :
       {Parameter::of(Parameter::Type::region, "roi_a", "Sensor A; by default the whole frame"),
        Parameter::of(Parameter::Type::region, "roi_b",
                      "Sensor B; by default A again, or all of a second camera"),
        Parameter::integer("bin_b", "The same on B; by default 1, or as on A where B is A")
            .at_least(1),
        mirror_parameter('b')}) {
    replace_parameter(parameters, open.optional());
  }
  replace_parameter(parameters, Parameter::flag("differential",
                                                "Take off all that follows B's total in a frame"));
  return parameters;
}

Attributes completed_parameters(const plugin::Job& job, bool splits) {
  Attributes parameters = job.parameters();
  const auto by_default = [&](const char* name, Attributes value) {
    if (!parameters.has(name)) parameters.set(name, std::move(value));
  };
  const plugin::Value frames = job.input("frames");
  check_frames(frames);
  const bool halves = frames.spec().attributes["layout"] == "swissspad2" &&
                      (parameters.has("roi_b") || (splits && !parameters.has("roi_a")));
  if (!job.has_input("frames_b") && !halves) {
    by_default("roi_a", std::vector<Index>{0, 0, frames.shape()[2], frames.shape()[1]});
    if (!parameters.has("roi_b")) {
      by_default("roi_b", parameters["roi_a"]);
      by_default("bin_b", parameters["bin_a"]);
      by_default("mirror_b", parameters["mirror_a"]);
    }
  }
  by_default("bin_b", 1);
  by_default("mirror_b", "none");
  return parameters;
}

bool sensors_overlap(const plugin::Job& job, const Acquisition& acquisition) {
  const auto region = [](const Sensor& sensor) {
    return Region{{sensor.top, sensor.left}, {sensor.rows * sensor.bin, sensor.unbinned_columns()}};
  };
  return !job.has_input("frames_b") &&
         !region(acquisition.a).intersection(region(acquisition.b)).empty();
}

Attributes image_attributes(const Acquisition& acquisition) {
  Attributes attributes = acquisition.attributes;
  attributes.set("frames", acquisition.frames).erase("arrays");
  return attributes;
}

plugin::Value make_image(plugin::Job& job, const Spec& spec, const double* values) {
  return job.make_array(spec, std::vector<float>(values, values + spec.shape.volume()).data());
}

}  // namespace plenor::cpi
