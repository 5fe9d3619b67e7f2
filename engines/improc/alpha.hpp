// Mixing the pixels of a picture that has alpha.
#pragma once

#include <functional>

#include "images.hpp"

namespace plenor::improc {

/// Averages neighbouring pixels of an image, into the given type. It keeps the channels.
using Mix = std::function<plugin::Value(const plugin::Value& image, DType output)>;

/// `mix(image, output)`. If the last channel is alpha, each pixel's colour counts by its alpha, so
/// that a colour that cannot be seen stays out of the result.
plugin::Value mixed(plugin::Job& job, const plugin::Value& image, DType output, const Mix& mix);

}  // namespace plenor::improc
