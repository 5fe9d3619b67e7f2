// Which pages of a file make up the array, and on what axes.
#pragma once

#include "common/units.hpp"
#include "page.hpp"

namespace plenor::tiff {

using formats::convert_length;
using formats::in_seconds;
using formats::picometres_in;
using formats::plain_unit;

/// What a file's description says of its pages.
struct Arrangement {
  Shape shape;  ///< of the axes that count pages
  std::string axes;
  std::vector<Index> pages;  ///< their numbers in row-major order; empty means all, in file order
  Attributes attributes;
  Attributes stamp{};
};

struct Series {
  std::vector<Page> pages;  ///< alike in size and type, in row-major order
  /// Planar samples that are not colours make an axis before Y, and not after X.
  bool samples_first = false;
  Spec spec;             ///< of the stored samples
  bool stamped = false;  ///< plenor's stamp describes it
  std::vector<std::string> other_files;
  std::vector<float> calibration;  ///< the value that each stored one stands for, if they differ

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
Series find_series(plugin::FileRequest request);

/// Nothing if it is not one of MetaMorph's files.
std::optional<Arrangement> arrange_metamorph(const plugin::File& file, const Contents& contents);

/// Fails if a writer's `existing_file` has pages that were neither read nor written by plenor.
void require_replaceable(const plugin::FileRequest& request);

}  // namespace plenor::tiff
