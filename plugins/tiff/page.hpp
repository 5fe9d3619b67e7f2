// What a TIFF's directories say of its pages. A chunk is a strip or a tile.
#pragma once

#include <vector>

#include "library.hpp"

namespace plenor::tiff {

struct Extent {
  std::uint64_t offset;
  std::uint64_t bytes;
};

struct Page {
  std::uint64_t directory = 0;
  Index height = 0;
  Index width = 0;
  Index samples = 1;  ///< per pixel
  int bits = 0;       ///< per sample
  int sample_format = SAMPLEFORMAT_UINT;
  int photometric = PHOTOMETRIC_MINISBLACK;
  int compression = COMPRESSION_NONE;
  int predictor = PREDICTOR_NONE;
  bool planar = false;  ///< each chunk holds one sample of its pixels
  bool tiled = false;
  bool swapped = false;        ///< the file's byte order is not the machine's
  bool reversed_bits = false;  ///< of each stored byte
  bool preview = false;        ///< a thumbnail, or a level of a pyramid
  Index chunk_height = 0;
  Index chunk_width = 0;
  std::vector<Extent> chunks;
  std::vector<std::uint16_t> palette;  ///< red, green and blue of each index in turn
  bool deep_palette = false;

  Index chunk_samples() const { return planar ? 1 : samples; }
  Index row_bytes() const { return divide_up(chunk_width * chunk_samples() * bits, 8); }
  Index chunk_bytes() const { return row_bytes() * chunk_height; }
  Index chunks_across() const { return divide_up(width, chunk_width); }
  Index chunks_down() const { return divide_up(height, chunk_height); }
  /// Only the last strip is cut short; tiles are padded.
  Index rows_in(Index chunk) const {
    return tiled ? chunk_height
                 : std::min(chunk_height, height - chunk % chunks_down() * chunk_height);
  }

  /// Subsampled YCbCr, which only libtiff's RGBA interface decodes.
  bool through_rgba() const {
    return compression == COMPRESSION_OJPEG ||
           (photometric == PHOTOMETRIC_YCBCR && compression != COMPRESSION_JPEG);
  }
  bool uncompressed() const { return compression == COMPRESSION_NONE && !through_rgba(); }
  bool deflated() const {
    return (compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE) &&
           !through_rgba();
  }

  /// What it is read as.
  DType dtype() const;
  Index channels() const { return palette.empty() ? samples : 3; }
};

/// The file's pages, and the tags of the first that describe them all.
struct Contents {
  std::vector<Page> pages;
  std::string description;
  double x_resolution = 0;  ///< pixels per unit, or 0
  double y_resolution = 0;
  int resolution_unit = RESUNIT_INCH;
  int orientation = ORIENTATION_TOPLEFT;
};

/// Reads every directory, and checks it against the file's size.
Contents scan(const plugin::File& file);

/// Fails if plenor cannot decode the page.
void require_support(const Page& page);

/// Fails beyond the limit.
void require_page_count(Index count);

}  // namespace plenor::tiff
