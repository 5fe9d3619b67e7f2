// A point operation: one expression, for any type, size and device.
#include <plenor/plugin/entry.hpp>
#include <plenor/plugin/point.hpp>

PLENOR_PLUGIN("gain", plugin) {
  plenor::OperationDescriptor gain;
  gain.name = "gain.apply";
  gain.summary = "Multiplies each pixel by a factor";
  gain.parameters = {plenor::Parameter::real("factor", "The gain").by_default(2)};
  plugin.add(plenor::plugin::point_operation(
      gain, "image * factor", [](auto image, auto factor) { return image * factor; }));
}
