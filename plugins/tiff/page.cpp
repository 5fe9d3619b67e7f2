#include "page.hpp"

#include "common/dense.hpp"
#include "common/stamp.hpp"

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

/// Whether the directory lists every chunk, so that an empty entry is meant. GDAL's tag then gives
/// the value of such chunks.
bool allows_blanks(const plugin::File& file, Page& page, Index count) {
  const RawTag offsets =
      find_raw_tag(file, page, page.tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS);
  if (offsets.count < std::uint64_t(count) || offsets.count > file.size()) return false;
  constexpr int no_data_tag = 42113;
  const RawTag no_data = find_raw_tag(file, page, no_data_tag);
  std::string text(std::min<std::uint64_t>(no_data.count, 64), '\0');
  file.read(no_data.offset, text.data(), text.size());
  page.no_data = parse_number<double>(text.substr(0, text.find('\0'))).value_or(0);
  return page.tiled || count > 1;
}

void read_chunks(const Tiff& tiff, Page& page) {
  const Index count = page.chunks_down() * page.chunks_across() * (page.planar ? page.samples : 1);
  const Index ratio = best_ratio(page);
  bool has_blanks = false;
  for (Index chunk = 0; chunk < count; ++chunk) {
    Extent extent{TIFFGetStrileOffset(tiff, chunk), TIFFGetStrileByteCount(tiff, chunk)};
    if (extent.offset == 0 && extent.bytes == 0) {
      has_blanks = has_blanks || allows_blanks(tiff.file(), page, count);
      if (has_blanks) {
        page.chunks.push_back(extent);
        continue;
      }
    }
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
    if (next.bytes == 0 || next.offset != joined.back().offset + joined.back().bytes) return;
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

Index described_pages(const Tiff& tiff, const Page& page) {
  const std::string_view text = tiff.get<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  if (!formats::starts_with(text, "{\"shape\"")) return 0;
  const Attributes shape =
      formats::from_json(text.substr(text.find(':') + 1, text.find(']') - text.find(':')));
  if (shape.type() != Attributes::Type::integers) return 0;
  double pages = 1.0 / static_cast<double>(page.height * page.width * page.samples);
  for (const Index extent : shape.integers()) pages *= static_cast<double>(extent);
  return std::llround(std::clamp(pages, 0.0, 1e15));
}

void read_description(const Tiff& tiff, Contents& contents) {
  contents.description = tiff.get<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  contents.software = tiff.get<const char*>(TIFFTAG_SOFTWARE, "");
  contents.x_resolution = tiff.get<float>(TIFFTAG_XRESOLUTION);
  contents.y_resolution = tiff.get<float>(TIFFTAG_YRESOLUTION);
  contents.resolution_unit = tiff.get<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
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
  page.orientation = tiff.get<Short>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
  page.ink_set = tiff.get<Short>(TIFFTAG_INKSET, INKSET_CMYK);
  Short extras = 0;
  Short* kinds = nullptr;
  if (TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extras, &kinds) == 1 && extras > 0 &&
      page.samples > 1) {
    page.alpha = kinds[extras - 1];
  }
  page.tiled = TIFFIsTiled(tiff) != 0;
  page.swapped = TIFFIsByteSwapped(tiff) != 0;
  page.reversed_bits = tiff.get<Short>(TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB;
  page.preview = (tiff.get<Long>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0;
  page.chunk_width = page.tiled ? tiff.get<Long>(TIFFTAG_TILEWIDTH) : page.width;
  page.chunk_height =
      page.tiled ? tiff.get<Long>(TIFFTAG_TILELENGTH)
                 : std::min<Index>(page.height, tiff.get<Long>(TIFFTAG_ROWSPERSTRIP, UINT32_MAX));
  require_plausible_size(page);
  page.described_pages = described_pages(tiff, page);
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

bool has_signature(std::string_view head) {
  const bool big_endian = formats::starts_with(head, "MM");
  if (head.size() < 4 || !(big_endian || formats::starts_with(head, "II"))) return false;
  const std::uint64_t version = formats::load_unsigned(&head[2], 2, big_endian);
  return version == TIFF_VERSION_CLASSIC || version == TIFF_VERSION_BIG;
}

RawTag find_raw_tag(const plugin::File& file, const Page& page, int tag) {
  const std::string head = formats::read_head(file, 4);
  const auto number = [&](const char* bytes, int size) {
    return formats::load_unsigned(bytes, size, head[0] == 'M');
  };
  const int word = number(&head[2], 2) == TIFF_VERSION_BIG ? 8 : 4;
  const int count_bytes = word == 8 ? 8 : 2;
  const std::size_t entry_bytes = 4 + 2 * word;
  std::string entries(count_bytes, '\0');
  file.read(page.directory, entries.data(), entries.size());
  entries.resize(std::min<std::uint64_t>(number(entries.data(), count_bytes), 65535) * entry_bytes);
  file.read(page.directory + count_bytes, entries.data(), entries.size());
  for (std::size_t at = 0; at < entries.size(); at += entry_bytes) {
    if (number(&entries[at], 2) != std::uint64_t(tag)) continue;
    RawTag found{int(number(&entries[at + 2], 2)), number(&entries[at + 4], word),
                 number(&entries[at + 4 + word], word)};
    if (found.count * TIFFDataWidth(TIFFDataType(found.type)) <= std::uint64_t(word)) {
      found.offset = page.directory + count_bytes + at + 4 + word;
    }
    return found;
  }
  return {};
}

Contents scan(const plugin::File& file, std::size_t describing_page) {
  if (file.size() == 0) fail("the file is empty");
  Tiff tiff(file, "rmc");
  tiff.check(true);
  Contents contents;
  read_description(tiff, contents);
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
      if (contents.pages.size() == describing_page) read_description(tiff, contents);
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
  if (page.photometric == PHOTOMETRIC_ITULAB) fail("its ITU L*a*b* colours are not read");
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
