// From the samples that a page stores to the values that they stand for.
#pragma once

#include "series.hpp"

namespace plenor::tiff {

/// Gives RGB for CMYK and L*a*b*, straight colours for premultiplied ones, and calibrated values
/// for ImageJ's. Any other reader comes back as it is.
std::unique_ptr<plugin::Reader> with_meaning(std::unique_ptr<plugin::Reader> stored,
                                             const Page& page, std::vector<float> calibration);

}  // namespace plenor::tiff
