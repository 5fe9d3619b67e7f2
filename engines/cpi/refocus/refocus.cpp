// cpi.refocus: from a stored Γ to a stack.
#include "acquisition/acquisition.hpp"
#include "correlate/stored.hpp"
#include "operations.hpp"

namespace plenor::cpi {

using namespace plugin;

namespace {

Index binning(const Job& job, const Value& gamma, const char* name) {
  if (!job.parameter(name).is_none()) return job.parameter(name).integer();
  return recorded_binning(gamma, name).value_or(1);
}

void plan_refocus(Job& job) {
  const Value gamma = job.input("gamma");
  check_gamma(gamma);
  const std::array bins{binning(job, gamma, "bin_a"), binning(job, gamma, "bin_b")};
  Refocusing refocusing = Refocusing::read(job, gamma.shape(), bins[0], bins[1]);
  const StoredGamma stored =
      read_gamma(job, gamma, bins, wanted_flips(job, gamma.spec().attributes, true));
  const Summary& summary = stored.summary;
  if (!summary.has_means() && (job.wants("mean_a") || job.wants("mean_b") || job.wants("g2"))) {
    fail(gamma.origin(), " does not record the mean images, which mean_a, mean_b and g2 need: ",
         "save Γ as HDF5, and take it whole");
  }
  refocusing.use(stored.aperture);
  if (summary.is_differential()) refocusing.check_differential(job);
  set_outputs(job, "stack", {refocusing.of(job, stored.values), summary, refocusing});
}

Spec example_gamma() {
  const auto sensor = [](Index rows, Index columns) {
    return SensorSummary{{rows, columns}, std::vector<double>(rows * columns, 0.5), {}};
  };
  const Summary summary{1000, sensor(9, 19), sensor(7, 35), {}};
  return Spec::array(DType::float32, summary.gamma_shape(), "YXyx", summary.attributes());
}

}  // namespace

Operation refocus() {
  OperationDescriptor about;
  about.name = "cpi.refocus";
  about.summary = "Focuses images on any depths, from the covariances of cpi.correlate";
  about.details =
      "Each plane sums the covariances along the rays that meet in its pixels, with linear "
      "interpolation. The planes have the size and pixel pitch of sensor A. A mirroring that the "
      "file records is not repeated, and an aperture that it records is kept.";
  about.inputs = {{"gamma", "Covariances, float32 or float64 (ya, xa, yb, xb)"}, rays_input()};
  about.outputs = result_outputs({"stack", "The planes, float32 (z, y, x)"}, true);
  about.parameters = plane_parameters();
  about.parameters.push_back(aperture_parameter());
  about.parameters.push_back(
      Parameter::integer("bin_a", "The binning that A had; by default as the file records, or 1")
          .at_least(1)
          .optional());
  about.parameters.push_back(Parameter::integer("bin_b", "The same for B").at_least(1).optional());
  about.parameters.push_back(mirror_parameter('a').optional());
  about.parameters.push_back(mirror_parameter('b').optional());
  about.example = {"gamma.h5 --z-a 0 --z-b 400 --z 0:400:41 -o stack.tif",
                   {example_gamma()},
                   Attributes::group({{"z_a", 0.0}, {"z_b", 100.0}, {"z", "-50:150:5"}})};
  about.trials = {{"an aperture", about.example.inputs, about.example.parameters}};
  about.trials[0].parameters.set("aperture", 5.5);
  about.agreement = {Agreement::Rule::relative, 1e-5};
  return {about, plan_refocus};
}

}  // namespace plenor::cpi
