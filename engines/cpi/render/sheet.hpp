// A stack as one labelled picture.
#pragma once

#include <vector>

#include "plenor/plugin/operation.hpp"

namespace plenor::cpi {

Output sheet_output();

/// A uint8 picture of the sensors' mean images (none, or A and B) followed by the stack's planes.
/// Of a long stack it shows evenly spaced planes.
plugin::Value contact_sheet(plugin::Job& job, const plugin::Value& stack,
                            const std::vector<plugin::Value>& means);

}  // namespace plenor::cpi
