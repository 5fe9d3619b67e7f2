// ImageJ's way of describing a hyperstack: key=value lines, and two private tags for slice labels.
#pragma once

#include "series.hpp"

namespace plenor::tiff {

/// A group of texts, or none if the description is not ImageJ's.
Attributes parse_imagej(const std::string& description);
Arrangement arrange_imagej(const plugin::FileRequest& request, const Attributes& keys,
                           const Contents& contents);
/// The value that each stored one stands for, from the lowest up; empty if there is no calibration.
std::vector<float> imagej_calibration(const Attributes& keys, const Page& page);
/// From the resolution tags, or none without them.
Attributes pixel_size_from(const Contents& contents, const std::string& unit);

/// Whether ImageJ has a place for the axes that count pages.
bool fits_imagej(std::string_view page_axes);
/// Sets the first page's description, with plenor's stamp in it, and the slice labels.
void describe_for_imagej(Tiff& tiff, const Spec& spec, int page_rank);

}  // namespace plenor::tiff
