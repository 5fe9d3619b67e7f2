// The Gaussian blur, and derivatives: of that blur, or by central differences.
#include <cmath>

#include "alpha.hpp"
#include "filters/parameters.hpp"
#include "filters/weighted_sum.hpp"
#include "operations.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

constexpr double largest_sigma = 2000;

/// The weights of a Gaussian's derivative of that order, out to ceil(4 sigma) on each side.
/// With no width, those of the central difference.
std::vector<double> gaussian_weights(double sigma, Index order = 0) {
  if (sigma == 0) {
    return order == 0   ? std::vector{1.0}
           : order == 1 ? std::vector{-0.5, 0.0, 0.5}
                        : std::vector{1.0, -2.0, 1.0};
  }
  const auto radius = static_cast<Index>(std::ceil(4 * sigma));
  std::vector<double> weights;
  double sum = 0;
  for (Index offset = -radius; offset <= radius; ++offset) {
    const double t = static_cast<double>(offset) / sigma;
    const double bell = std::exp(-t * t / 2);
    const double slope = order == 0 ? 1 : order == 1 ? t / sigma : (t * t - 1) / sigma / sigma;
    weights.push_back(bell * slope);
    sum += bell;
  }
  for (double& weight : weights) weight /= sum;
  return weights;
}

Parameter sigma_parameter(const char* name, const char* summary) {
  return Parameter::real(name, summary).between(0, largest_sigma).unit("pixels");
}

Parameter sigma_z_parameter() {
  return sigma_parameter("sigma_z", "The same across planes with --3d; by default, --sigma")
      .unit("planes")
      .optional();
}

/// Blurs as the parameters say, and differentiates `order` times along `axis`.
Value blurred(Job& job, const Value& image, char axis, Index order, DType output) {
  const double sigma = job.parameter("sigma").real();
  const Attributes& given_z = job.parameter("sigma_z");
  const double sigma_z = !is_3d(job, "sigma_z") ? 0 : given_z.is_none() ? sigma : given_z.real();
  const SeparableWeights weights{gaussian_weights(sigma, axis == 'x' ? order : 0),
                                 gaussian_weights(sigma, axis == 'y' ? order : 0),
                                 gaussian_weights(sigma_z, axis == 'z' ? order : 0)};
  const Neighbourhood around{weights.halo(), border_of(job)};
  return add_separable_sum(job, image, around, weights, output);
}

void plan_gaussian(Job& job) {
  const Value image = intensity_input(job);
  const Mix blur = [&](const Value& pixels, DType dtype) {
    return blurred(job, pixels, 'x', 0, dtype);
  };
  job.set_output("result", mixed(job, image, chosen_dtype(job, image.dtype()), blur));
}

void plan_derivative(Job& job) {
  const Value image = intensity_input(job);
  const bool is_wide = traits(image.dtype()).bytes == 8;
  job.set_output("result", blurred(job, image, job.parameter("axis").text()[0],
                                   job.parameter("order").integer(),
                                   is_wide ? DType::float64 : DType::float32));
}

}  // namespace

Operation gaussian() {
  OperationDescriptor descriptor = filter_descriptor(
      "gaussian", "Blurs with a Gaussian", "The window reaches ceil(4 sigma) pixels to each side.",
      {sigma_parameter("sigma", "The standard deviation of the blur").above(0).by_default(1.0),
       sigma_z_parameter(), result_type_parameter()});
  descriptor.example =
      filter_example("cells.tif --sigma 2 -o smooth.tif", Attributes::group({{"sigma", 2.0}}));
  descriptor.agreement = agrees_but_for_rounding;
  descriptor.trials = {
      filter_trial("doubles", DType::float64, {{"sigma", 0.7}}),
      {"alpha",
       {Spec::array(DType::uint8, {9, 14, 4}, "YXC", Attributes::group({{"alpha", true}}))}}};
  return {descriptor, plan_gaussian};
}

Operation derivative() {
  OperationDescriptor descriptor = filter_descriptor(
      "derivative", "Differentiates along one axis",
      "The slope per pixel, as float32 (float64 for 64-bit pixels). The first order is half of "
      "next minus previous, and the second is next minus twice this plus previous. With --sigma it "
      "is the derivative of the Gaussian blur instead.",
      {Parameter::choice("axis", "The direction", {"x", "y", "z"}),
       Parameter::integer("order", "The first or the second derivative")
           .between(1, 2)
           .by_default(1),
       sigma_parameter("sigma", "The standard deviation of a blur against noise").by_default(0.0),
       sigma_z_parameter()});
  descriptor.example =
      filter_example("phase.tif --axis y -o slope.tif", Attributes::group({{"axis", "y"}}));
  descriptor.agreement = agrees_but_for_rounding;
  return {descriptor, plan_derivative};
}

}  // namespace plenor::improc
