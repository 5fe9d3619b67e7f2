// The JSON that describes a store which plenor writes.
#pragma once

#include <map>

#include "store.hpp"

namespace plenor::zarr {

/// One size of the image. Its rows of chunks are what a job writes, and in Zarr 3 its shards.
struct Level {
  Index height;
  Index width;
  Index chunk_height;
  Index chunk_width;

  Index chunks_across() const { return divide_up(width, chunk_width); }
};

struct Plan {
  Spec source;
  Spec stored;  ///< with its axes in OME's order
  bool version_3 = false;
  std::optional<Codec> codec;
  std::string codec_name;
  std::vector<Level> levels;

  bool holds_labels() const { return source.attributes.has("labels"); }
};

/// The smallest and the largest value of a channel.
using Range = std::pair<double, double>;

/// The text of each metadata file, by its path in the store.
std::map<std::string, std::string> describe(const Plan& plan, const std::vector<Range>& ranges);

}  // namespace plenor::zarr
