// Many image files as one stack.
#pragma once

#include <string>
#include <vector>

#include "plenor/acc/registry.hpp"
#include "plenor/acc/value.hpp"
#include "plenor/core/monitor.hpp"

namespace plenor {

/// The numbered images in a folder, or the images that a wildcard in a file's name matches, in the
/// order of their numbers. Empty if there are none. Throws Error, listing the choices, if a folder
/// holds several series.
std::vector<std::string> find_image_series(const Registry& registry, const std::string& path,
                                           Monitor& monitor);

/// One more axis in front: Z, or T if the layers have a Z. The attribute `files` names the layers.
/// Throws Error if they are not alike.
Value stack_layers(const std::vector<Value>& layers);

}  // namespace plenor
