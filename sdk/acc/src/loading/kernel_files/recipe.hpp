// What the descriptor of a kernel file says.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "plenor/abi/descriptor.hpp"

namespace plenor::kernel_files {

/// What the .cl file holds.
enum class Form {
  point,    ///< one expression
  stencil,  ///< the body of a function that gives one pixel
  kernel,   ///< a program with the kernel `run`
};

/// A halo along one axis: `factor` pixels, or that many times a parameter, rounded up.
struct HaloRule {
  double factor = 0;
  std::string parameter;
};

struct Recipe {
  OperationDescriptor descriptor;
  Form form = Form::point;
  /// One for each input, and each output. None means the input's own, and the first input's.
  std::vector<std::optional<DType>> input_types;
  std::vector<std::optional<DType>> output_types;
  std::array<HaloRule, 3> halo;  ///< along x, y and z
  std::array<Index, 2> group{64, 4};
};

/// Throws Error with the file and line of what is wrong.
Recipe read_recipe(const std::string& path);

/// The name that stands in the kernel for one of a parameter's choices: `mode_soft`.
std::string constant_for(const Parameter& parameter, const std::string& choice);

/// The number that stands for the value of a flag, a choice, an integer or a real.
double number_for(const Parameter& parameter, const Attributes& value);

}  // namespace plenor::kernel_files
