#include "page.hpp"

#include "common/dense.hpp"

namespace plenor::tiff {
namespace {

constexpr Index longest_side = (Index{1} << 31) - 1;

/// More than a stream of that kind can expand by, or 0 if there is no such bound.
Index best_ratio(const Page& page) {
  if (page.through_rgba()) return page.compression == COMPRESSION_NONE ? 3 : 0;
  if (page.uncompressed()) return 1;
  if (page.deflated()) return 1032;
  if (page.compression == COMPRESSION_PACKBITS) return 64;
  return page.compression == COMPRESSION_LZW ? 4096 : 0;
}

void require_plausible_size(const Page& page) {
  const auto in_limits = [&](Index height, Index width) {
    const double samples = 1.0 * height * width * page.samples;
    return std::min(height, width) > 0 && std::max(height, width) <= longest_side &&
           samples <= static_cast<double>(max_elements);
  };
  if (!in_limits(page.height, page.width) || !in_limits(page.chunk_height, page.chunk_width) ||
      page.bits > 128) {
    fail("its header claims ", page.height, " x ", page.width, " pixels in pieces of ",
         page.chunk_height, " x ", page.chunk_width,
         ", outside the limit of 2^31 - 1 a side and 2^50 in all");
  }
}

void read_chunks(const Tiff& tiff, Page& page) {
  const Index count = page.chunks_down() * page.chunks_across() * (page.planar ? page.samples : 1);
  const Index ratio = best_ratio(page);
  for (Index chunk = 0; chunk < count; ++chunk) {
    Extent extent{TIFFGetStrileOffset(tiff, chunk), TIFFGetStrileByteCount(tiff, chunk)};
    const Index decoded = page.rows_in(chunk) * page.row_bytes();
    if (page.uncompressed()) extent.bytes = decoded;
    const bool absent = extent.offset == 0 || extent.bytes == 0;
    if (page.compression == COMPRESSION_OJPEG) extent = {0, 0};  // its data lies elsewhere
    if (page.compression != COMPRESSION_OJPEG &&
        (absent || (ratio > 0 && std::uint64_t(decoded / ratio) > extent.bytes))) {
      fail("the file is cut off, or its header is corrupt: it claims ", page.height, " x ",
           page.width, " pixels, but ", page.tiled ? "tile " : "strip ", chunk,
           " has too little data for that");
    }
    formats::require_bytes(tiff.file().size(), extent.offset, extent.bytes);
    page.chunks.push_back(extent);
  }
}

/// Uncompressed strips that follow one another are read as one.
void join_strips(Page& page) {
  if (!page.uncompressed() || page.tiled) return;
  std::vector<Extent> joined;
  for (std::size_t strip = 0; strip < page.chunks.size(); ++strip) {
    const Extent& next = page.chunks[strip];
    if (strip % page.chunks_down() == 0) joined.push_back({next.offset, 0});
    if (next.offset != joined.back().offset + joined.back().bytes) return;
    joined.back().bytes += next.bytes;
  }
  page.chunks = std::move(joined);
  page.chunk_height = page.height;
}

void read_palette(const Tiff& tiff, Page& page) {
  std::uint16_t* red = nullptr;
  std::uint16_t* green = nullptr;
  std::uint16_t* blue = nullptr;
  if (page.photometric != PHOTOMETRIC_PALETTE || page.samples != 1 || page.bits > 16 ||
      TIFFGetField(tiff, TIFFTAG_COLORMAP, &red, &green, &blue) != 1) {
    return;
  }
  for (int index = 0; index < 1 << page.bits; ++index) {
    page.palette.insert(page.palette.end(), {red[index], green[index], blue[index]});
  }
  // Writers store 8-bit colours as they are, or times 256, or times 257.
  const auto all = [&](auto holds) {
    return std::all_of(page.palette.begin(), page.palette.end(), holds);
  };
  if (all([](int level) { return level < 256; })) return;
  page.deep_palette = !all([](int level) { return level % 256 == 0 || level % 257 == 0; });
  if (page.deep_palette) return;
  for (std::uint16_t& level : page.palette) level /= 256;
}

Page read_page(const Tiff& tiff) {
  using Short = std::uint16_t;
  using Long = std::uint32_t;
  Page page;
  page.directory = TIFFCurrentDirOffset(tiff);
  page.height = tiff.get<Long>(TIFFTAG_IMAGELENGTH);
  page.width = tiff.get<Long>(TIFFTAG_IMAGEWIDTH);
  page.samples = tiff.get<Short>(TIFFTAG_SAMPLESPERPIXEL, 1);
  page.bits = tiff.get<Short>(TIFFTAG_BITSPERSAMPLE, 1);
  page.sample_format = tiff.get<Short>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  page.photometric = tiff.get<Short>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  page.compression = tiff.get<Short>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  if (page.deflated()) page.predictor = tiff.get<Short>(TIFFTAG_PREDICTOR, PREDICTOR_NONE);
  page.planar = page.samples > 1 && tiff.get<Short>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  page.tiled = TIFFIsTiled(tiff) != 0;
  page.swapped = TIFFIsByteSwapped(tiff) != 0;
  page.reversed_bits = tiff.get<Short>(TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB;
  page.preview = (tiff.get<Long>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0;
  page.chunk_width = page.tiled ? tiff.get<Long>(TIFFTAG_TILEWIDTH) : page.width;
  page.chunk_height =
      page.tiled ? tiff.get<Long>(TIFFTAG_TILELENGTH)
                 : std::min<Index>(page.height, tiff.get<Long>(TIFFTAG_ROWSPERSTRIP, UINT32_MAX));
  require_plausible_size(page);
  read_chunks(tiff, page);
  join_strips(page);
  read_palette(tiff, page);
  return page;
}

}  // namespace

DType Page::dtype() const {
  if (!palette.empty()) return deep_palette ? DType::uint16 : DType::uint8;
  if (sample_format == SAMPLEFORMAT_IEEEFP) return bits <= 32 ? DType::float32 : DType::float64;
  const bool is_signed = sample_format == SAMPLEFORMAT_INT;
  if (bits <= 8) return is_signed ? DType::int8 : DType::uint8;
  if (bits <= 16) return is_signed ? DType::int16 : DType::uint16;
  if (bits <= 32) return is_signed ? DType::int32 : DType::uint32;
  return is_signed ? DType::int64 : DType::uint64;
}

void require_page_count(Index count) {
  constexpr Index most_pages = Index{1} << 22;
  if (count > most_pages) fail("it is beyond the limit of ", most_pages, " pages");
}

Contents scan(const plugin::File& file) {
  if (file.size() == 0) fail("the file is empty");
  Tiff tiff(file, "rmc");
  tiff.check(true);
  Contents contents;
  contents.description = tiff.get<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  contents.x_resolution = tiff.get<float>(TIFFTAG_XRESOLUTION);
  contents.y_resolution = tiff.get<float>(TIFFTAG_YRESOLUTION);
  contents.resolution_unit = tiff.get<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
  contents.orientation = tiff.get<std::uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
  contents.pages.push_back(read_page(tiff));
  // Pages may share their tables in the file, but each holds its own here.
  constexpr std::size_t most_table_bytes = std::size_t{1} << 28U;
  std::size_t table_bytes = 0;
  while (TIFFLastDirectory(tiff) == 0) {
    const Page& last = contents.pages.back();
    table_bytes +=
        last.chunks.size() * sizeof(Extent) + last.palette.size() * sizeof(std::uint16_t);
    if (table_bytes > most_table_bytes) {
      fail("its lists of strips, tiles and colours are beyond the limit of ",
           bytes_text(most_table_bytes));
    }
    require_page_count(static_cast<Index>(contents.pages.size()) + 1);
    about(concat("page ", contents.pages.size()), [&] {
      tiff.check(TIFFReadDirectory(tiff) == 1);
      contents.pages.push_back(read_page(tiff));
    });
  }
  return contents;
}

void require_support(const Page& page) {
  if (TIFFIsCODECConfigured(page.compression) == 0) {
    fail("it has TIFF compression ", page.compression,
         ", which this libtiff cannot decode; save it with Deflate or LZW");
  }
  const int bits = page.bits;
  if (page.sample_format > SAMPLEFORMAT_VOID) fail("it holds complex numbers, which are not read");
  if (page.sample_format == SAMPLEFORMAT_IEEEFP
          ? bits != 16 && bits != 24 && bits != 32 && bits != 64
          : bits < 1 || bits > 64) {
    fail("its samples of ", bits, " bits are not read");
  }
  if (page.photometric == PHOTOMETRIC_LOGL || page.photometric == PHOTOMETRIC_LOGLUV) {
    fail("its LogLuv colours are not read");
  }
  if (page.through_rgba() && (bits != 8 || page.samples > 3)) {
    fail("YCbCr is read only as 8-bit colour");
  }
  const bool whole_bytes = bits == 8 || bits == 16 || bits == 32 || bits == 64;
  if (page.predictor != PREDICTOR_NONE &&
      !(page.predictor == PREDICTOR_HORIZONTAL && whole_bytes) &&
      !(page.predictor == PREDICTOR_FLOATINGPOINT && bits % 8 == 0)) {
    fail("TIFF predictor ", page.predictor, " on samples of ", bits, " bits is not read");
  }
}

}  // namespace plenor::tiff
