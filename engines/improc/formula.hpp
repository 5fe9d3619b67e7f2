// A user's formula over pixels.
#pragma once

#include <string>
#include <vector>

#include "plenor/plugin/point.hpp"

namespace plenor::improc {

/// Whether a formula can refer to an input by this name.
bool is_formula_name(const std::string& name);

/// The name that the step gives to an input.
inline std::string operand_name(std::size_t input) { return concat("input", input); }

/// Parses a formula over the named inputs, and refuses a wrong one with the place of the fault.
/// None of its text reaches the kernel: the step's expression is written afresh from the parse.
plugin::PointStep parse_formula(const std::string& text, const std::vector<std::string>& inputs);

}  // namespace plenor::improc
