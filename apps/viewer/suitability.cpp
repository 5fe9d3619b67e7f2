#include "suitability.hpp"

namespace plenor::viewer {
namespace {

bool are_frames(const Spec& spec) {
  return spec.dtype == DType::bit || spec.axes.rfind('T', 0) == 0;
}
bool has_second_sensor(const Spec& spec) { return spec.axis('y') >= 0; }

/// A point for each thing that is special about the sample and that the value has too.
int likeness(const Spec& sample, const Spec& value) {
  if (sample.kind != Kind::array) return 1;
  if (has_second_sensor(sample) != has_second_sensor(value)) return 0;
  if (are_frames(sample) ? !are_frames(value) : value.dtype == DType::bit) return 0;
  const bool is_photon_data =
      value.dtype == DType::bit || (value.dtype == DType::uint8 && value.axes == "TYX");
  int points = 1 + (sample.dtype == value.dtype ? 1 : 0);
  if (sample.dtype == DType::bit && are_frames(sample) && is_photon_data) points = 3;
  for (const char* name : {"labels", "coordinates"}) {
    if (sample.attributes.has(name) && !value.attributes.has(name)) return 0;
    points += sample.attributes.has(name) ? 1 : 0;
  }
  return points;
}

}  // namespace

int suitability(const OperationDescriptor& operation, const Spec& value) {
  if (operation.inputs.empty()) return 0;
  const Input& input = operation.inputs.front();
  if (input.kind != value.kind || input.use == Input::Use::named ||
      input.use == Input::Use::optional)
    return 0;
  if (input.name == "labels") return value.attributes.has("labels") ? 9 : 0;
  if (operation.example.inputs.empty()) return 1;
  int best = likeness(operation.example.inputs.front(), value);
  for (const Trial& trial : operation.trials) {
    if (!trial.inputs.empty()) best = std::max(best, likeness(trial.inputs.front(), value));
  }
  if (best == 0) return 0;
  const bool works_in_depth =
      std::any_of(operation.parameters.begin(), operation.parameters.end(),
                  [](const Parameter& parameter) { return parameter.name == "3d"; });
  if (works_in_depth && value.axis('Z') >= 0) ++best;
  // The engine that made a value is the likeliest to take it further.
  const std::string maker = to_string(value.attributes["made_by"]["operation"]);
  const std::string engine = operation.name.substr(0, operation.name.find('.') + 1);
  return best + (maker.rfind(engine, 0) == 0 ? 1 : 0);
}

}  // namespace plenor::viewer
