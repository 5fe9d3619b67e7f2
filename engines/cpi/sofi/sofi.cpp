// cpi.sofi: Γ's diagonal, at a lag.
#include "acquisition/one_sensor.hpp"
#include "operations.hpp"
#include "sofi/diagonal.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

void plan_sofi(Job& job) {
  Attributes parameters = completed_parameters(job, false);
  const Index bin_t = parameters["bin_t"].integer();
  if (!parameters.has("lag")) parameters.set("lag", bin_t);
  const Acquisition acquisition = read_acquisition(job, parameters, false);
  const Shape shape{acquisition.a.rows, acquisition.a.columns};
  if (const Shape of_b{acquisition.b.rows, acquisition.b.columns}; of_b != shape) {
    refuse("each pixel of A needs its own on B, but after binning A is ", shape, " and B is ", of_b,
           ": check --roi-b and --bin-b");
  }
  if (parameters["roi_a"] == parameters["roi_b"] && sensors_overlap(job, acquisition) &&
      std::abs(acquisition.lag) < bin_t) {
    job.warn(concat("with --lag ", acquisition.lag, " a pixel meets its own frames, so the image ",
                    "includes their shot noise: --lag ", bin_t, " leaves that out"));
  }
  const Correlation correlation = Correlation::corrected(job, acquisition);
  const Spec image =
      Spec::array(DType::float32, shape, "YX", image_attributes(correlation.acquisition));
  job.promise("image", image);
  job.set_output("image", make_image(job, image, diagonal_of_gamma(job, correlation).data()));
}

}  // namespace

Operation sofi() {
  OperationDescriptor about;
  about.name = "cpi.sofi";
  about.summary = "Gives the second-order SOFI image of blinking emitters";
  about.details =
      "Each pixel's value is its covariance with itself --lag frames later. That keeps what "
      "blinks, with the square of the point spread function, and drops steady light and shot "
      "noise. With --roi-b or a second camera, each pixel of A meets the same one of B. The time "
      "grows with the number of pixels, not with that of their pairs.";
  about.inputs = acquisition_inputs();
  about.outputs = {{"image", "The covariances, float32 (rows, columns)"}};
  about.parameters = experiment_parameters();
  replace_parameter(
      about.parameters,
      Parameter::integer("lag", "Pair frame t with frame t + lag; by default 1, or --bin-t")
          .unit("frames")
          .optional());
  about.example = {"frames/ --detrend 500 -o sofi.tif",
                   {Spec::array(DType::bit, {41, 3, 10}, "TYX")}};
  about.trials = {{"binned uint16 in blocks",
                   {Spec::array(DType::uint16, {12, 4, 7}, "TYX")},
                   Attributes::group({{"bin_a", 2}, {"detrend", 4}})}};
  about.agreement = {Agreement::Rule::relative, 1e-5};
  return {about, plan_sofi};
}

}  // namespace plenor::cpi
