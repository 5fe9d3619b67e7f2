// What a TIFF's directories say of its pages. A chunk is a strip or a tile.
#pragma once

#include <vector>

#include "library.hpp"

namespace plenor::tiff {

/// Both are 0 for a chunk that was never written.
struct Extent {
  std::uint64_t offset;
  std::uint64_t bytes;
};

struct Page {
  std::size_t file = 0;  ///< among Contents::other_files, counted from 1; 0 is the file itself
  std::uint64_t directory = 0;
  Index height = 0;
  Index width = 0;
  Index samples = 1;  ///< per pixel
  int bits = 0;       ///< per sample
  int sample_format = SAMPLEFORMAT_UINT;
  int photometric = PHOTOMETRIC_MINISBLACK;
  int compression = COMPRESSION_NONE;
  int predictor = PREDICTOR_NONE;
  int orientation = ORIENTATION_TOPLEFT;
  int alpha = EXTRASAMPLE_UNSPECIFIED;  ///< what the last sample is
  int ink_set = INKSET_CMYK;
  Index described_pages = 0;  ///< of the series that starts here, if tifffile describes one
  double no_data = 0;         ///< the value in chunks that were never written
  bool planar = false;        ///< each chunk holds one sample of its pixels
  bool tiled = false;
  bool swapped = false;        ///< the file's byte order is not the machine's
  bool reversed_bits = false;  ///< of each stored byte
  bool preview = false;        ///< a thumbnail, or a level of a pyramid
  Index chunk_height = 0;
  Index chunk_width = 0;
  std::vector<Extent> chunks;
  std::vector<std::uint16_t> palette;  ///< red, green and blue of each index in turn
  bool deep_palette = false;
  bool was_inverted = false;  ///< white is zero, but the stored values are kept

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

  bool is_cmyk() const {
    return photometric == PHOTOMETRIC_SEPARATED && ink_set == INKSET_CMYK && samples >= 4;
  }
  bool is_lab() const {
    return (photometric == PHOTOMETRIC_CIELAB || photometric == PHOTOMETRIC_ICCLAB) && samples >= 3;
  }
  bool converts_colour() const { return is_cmyk() || is_lab() || alpha == EXTRASAMPLE_ASSOCALPHA; }
  bool is_blank(Index chunk) const {
    return chunks[chunk].bytes == 0 && compression != COMPRESSION_OJPEG;
  }

  /// What it is read as.
  DType dtype() const;
  Index channels() const { return palette.empty() ? samples : 3; }
};

/// The file's pages, and the tags of the one that describes them.
struct Contents {
  std::vector<Page> pages;
  std::vector<std::string> other_files;  ///< that some pages lie in
  std::string description;
  std::string software;
  double x_resolution = 0;  ///< pixels per unit, or 0
  double y_resolution = 0;
  int resolution_unit = RESUNIT_INCH;
};

/// Reads every directory, and checks it against the file's size.
Contents scan(const plugin::File& file, std::size_t describing_page = 0);

/// A tag as the directory has it, for those that libtiff would change or drop.
struct RawTag {
  int type = 0;
  std::uint64_t count = 0;   ///< 0 if it is absent
  std::uint64_t offset = 0;  ///< of its values
};
RawTag find_raw_tag(const plugin::File& file, const Page& page, int tag);

bool has_signature(std::string_view head);

/// Fails if plenor cannot decode the page.
void require_support(const Page& page);

/// Fails beyond the limit.
void require_page_count(Index count);

}  // namespace plenor::tiff
