// Which pages of a file make up the array, and on what axes.
#pragma once

#include "page.hpp"

namespace plenor::tiff {

/// What a file's description says of its pages.
struct Arrangement {
  Shape shape;  ///< of the axes that count pages
  std::string axes;
  std::vector<Index> pages;  ///< their numbers in row-major order; empty means all, in file order
  Attributes attributes;
};

struct Series {
  std::vector<Page> pages;  ///< alike in size and type, in row-major order
  /// Planar samples that are not colours make an axis before Y, and not after X.
  bool samples_first = false;
  Spec spec;

  /// Always of rank 4. Without its axes of length 1, `spec.shape` is this with the first axis
  /// split.
  Shape stored_shape() const {
    const Page& page = pages.front();
    const auto count = static_cast<Index>(pages.size());
    return samples_first ? Shape{count, page.channels(), page.height, page.width}
                         : Shape{count, page.height, page.width, page.channels()};
  }
};

/// Fails, listing the choices, if the file holds several arrays and the request names none.
Series find_series(const plugin::FileRequest& request);

/// Nothing if the description is not OME-XML. If its planes lie in other files too, only the
/// calibration.
std::optional<Arrangement> arrange_ome(const plugin::FileRequest& request,
                                       const Contents& contents);

/// Micrometres are "um", whichever letter stood for micro.
inline std::string plain_unit(const std::string& unit) {
  return unit == "\u00B5m" || unit == "\u03BCm" ? "um" : unit;
}

}  // namespace plenor::tiff
