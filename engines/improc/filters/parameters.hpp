// What the filters' descriptors and plans have in common.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "images.hpp"
#include "plenor/plugin/operation.hpp"
#include "plenor/plugin/stencil.hpp"

namespace plenor::improc {

/// One image in and one out, with `--border` and `--3d` after its own parameters.
inline OperationDescriptor filter_descriptor(const char* name, std::string summary,
                                             std::string details, std::vector<Parameter> parameters,
                                             Parameter border = plugin::border_parameter()) {
  parameters.push_back(std::move(border));
  parameters.push_back(volume_flag("Work across the planes of a stack, not on each alone"));
  return {concat("improc.", name),
          std::move(summary),
          std::move(details),
          {{"image", "A grey or colour image, or a stack"}},
          {{"result", "The image, with its axes and pixel size"}},
          std::move(parameters),
          {},
          {}};
}

inline Example filter_example(std::string command, Attributes parameters = {}) {
  return {std::move(command), {Spec::array(DType::uint8, {37, 150})}, std::move(parameters)};
}

/// A trial on a small image of a type, with parameters as users write them.
inline Trial filter_trial(std::string name, DType dtype,
                          std::initializer_list<Attributes::Member> parameters,
                          const Shape& shape = {13, 70}) {
  return {std::move(name), {Spec::array(dtype, shape)}, Attributes::group(parameters)};
}

/// Sums of floats are taken in an order that depends on the device.
inline constexpr Agreement agrees_but_for_rounding{Agreement::Rule::relative, 1e-5};

/// Whether `--3d` is given. Throws Error if the image then has no planes, or if `depth_parameter`
/// is given without it.
inline bool is_3d(const plugin::Job& job, std::string depth_parameter = {}) {
  const bool wanted = job.parameter("3d").boolean();
  if (!wanted && job.parameters().has(depth_parameter)) {
    std::replace(depth_parameter.begin(), depth_parameter.end(), '_', '-');
    refuse("--", depth_parameter, " needs --3d");
  }
  plugin::ImageAxes::of(job.input("image"), wanted);
  return wanted;
}

inline std::vector<Parameter> window_parameters(double largest) {
  return {Parameter::of(Parameter::Type::size, "size", "The window: a side, or WIDTHxHEIGHT")
              .between(1, largest)
              .unit("pixels")
              .by_default("3"),
          Parameter::integer("size_z", "The window's depth with --3d; by default, its width")
              .between(1, largest)
              .unit("planes")
              .optional()};
}

inline plugin::Neighbourhood window_of(const plugin::Job& job) {
  const std::vector<std::int64_t>& size = job.parameter("size").integers();
  const Attributes& depth = job.parameter("size_z");
  const Index planes = !is_3d(job, "size_z") ? 1 : depth.is_none() ? size[0] : depth.integer();
  return {plugin::Halo::of(size[0], size[1], planes), plugin::border_of(job)};
}

inline Parameter result_type_parameter() {
  return dtype_parameter(
      "The result's type, if not the image's; integers are rounded and saturated");
}

}  // namespace plenor::improc
