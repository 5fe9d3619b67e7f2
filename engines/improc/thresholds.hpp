// Levels that split an image's values into background and objects.
#pragma once

#include "images.hpp"

namespace plenor::improc {

/// A level for each group by "otsu", "li" or "triangle", as scikit-image finds it. NaN for a group
/// without a finite value. It computes at once.
std::vector<double> find_levels(plugin::Job& job, const plugin::Value& image,
                                const plugin::Groups& groups, const std::string& method);

}  // namespace plenor::improc
