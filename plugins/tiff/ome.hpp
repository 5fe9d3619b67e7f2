// OME-TIFF: XML in the first description maps each plane of each image to a page of some file.
#pragma once

#include "series.hpp"

namespace plenor::tiff {

/// Of the annotation that holds plenor's stamp.
inline constexpr const char* stamp_namespace = "plenor";

/// Nothing if the description is not OME-XML. Adds the pages of the set's other files to
/// `contents`. If the request names pages by number, it gives only the calibration.
std::optional<Arrangement> arrange_ome(const plugin::FileRequest& request, Contents& contents);

/// For an array whose first `page_rank` axes count its pages. Refuses what OME cannot hold.
std::string ome_description(const Spec& spec, int page_rank, const Page& page);

}  // namespace plenor::tiff
