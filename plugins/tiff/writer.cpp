// By default all pixels lie in one run after the header, and the directories follow. ImageJ needs
// that of an uncompressed stack, and it lets regions be written in any order.
#include "common/dense.hpp"
#include "common/stamp.hpp"
#include "imagej.hpp"
#include "ome.hpp"

namespace plenor::tiff {
namespace {

using formats::Byte;

constexpr std::uint64_t header_bytes = 16;

int compression_code(const Attributes& name) {
  if (name == "deflate") return COMPRESSION_ADOBE_DEFLATE;
  if (name == "lzw") return COMPRESSION_LZW;
  if (name == "packbits") return COMPRESSION_PACKBITS;
  return name == "zstd" ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

/// How an array is cut into pages and chunks.
struct Plan {
  Plan(const plugin::FileRequest& request, Spec array) : spec(std::move(array)) {
    const Shape& shape = spec.shape;
    if (shape.volume() == 0) refuse("TIFF cannot hold an array of size ", shape);
    const bool coloured =
        shape.rank() >= 3 && spec.axes.back() == 'C' && shape.back() <= UINT16_MAX;
    const int x = shape.rank() - (coloured ? 2 : 1);
    page_rank = std::max(x - 1, 0);
    page.samples = coloured ? shape.back() : 1;
    page.width = x >= 0 ? shape[x] : 1;
    page.height = x >= 1 ? shape[x - 1] : 1;
    if (std::max(page.width, page.height) > INT32_MAX) {
      refuse("a size of ", shape, " is beyond TIFF's limit of 2^31 - 1 a side; write HDF5 or npy");
    }
    page.bits = 8 * traits(spec.dtype).bytes;
    page.compression = compression_code(request.options["compression"]);
    if (TIFFIsCODECConfigured(page.compression) == 0) {
      refuse("this libtiff lacks --compression ", request.options["compression"]);
    }
    const Attributes& tile = request.options["tiff_tile"];
    page.tiled = !tile.is_none();
    if (page.tiled && tile.integer() % 16 != 0) refuse("--tiff-tile must be a multiple of 16");
    page.chunk_width = page.tiled ? tile.integer() : page.width;
    page.chunk_height = page.tiled
                            ? tile.integer()
                            : std::clamp<Index>((256 << 10) / page.row_bytes(), 1, page.height);
    count = shape.volume() / (page.height * page.width * page.samples);
    if (formats::ends_with(lower_case(request.name.substr(0, request.name.rfind('.'))), ".ome")) {
      ome_xml = ome_description(spec, page_rank, page);
    }
  }

  bool in_one_run() const { return page.uncompressed() && !page.tiled; }
  bool has_alpha() const {
    // Four channels of bytes are RGBA, unless they have names of their own.
    return page.samples > 1 &&
           (spec.attributes["alpha"] == true || (page.samples == 4 && spec.dtype == DType::uint8 &&
                                                 !spec.attributes.has("channel_names")));
  }
  bool rgb() const { return page.samples == (has_alpha() ? 4 : 3); }

  bool needs_big_tiff() const {
    const double chunks = 1.0 * count * page.chunks_down() * page.chunks_across();
    const double pixels = in_one_run() ? spec.bytes() : chunks * page.chunk_bytes();
    const double worst_growth = page.uncompressed() ? 1 : 1.5;
    return pixels * worst_growth + chunks * 32 + count * 512.0 + (16 << 20) > UINT32_MAX;
  }

  /// Other programs drop ImageJ's axes of length 1, so those go to it only for their calibration.
  bool suits_imagej() const {
    const std::string plane_axes = spec.axes.substr(page_rank);
    const bool calibrated = spec.attributes.has("pixel_size") || spec.attributes.has("coordinates");
    const bool has_ones = std::find(spec.shape.begin(), spec.shape.end(), 1) != spec.shape.end();
    const bool unsigned_type = spec.dtype == DType::uint8 || spec.dtype == DType::uint16;
    const bool grey_type = unsigned_type || spec.dtype == DType::int16 ||
                           spec.dtype == DType::int32 || spec.dtype == DType::float32;
    const bool readable = !page.tiled && page.compression != COMPRESSION_ZSTD;
    return fits_imagej(spec.axes.substr(0, page_rank)) && readable &&
           ((plane_axes == "YX" && grey_type) ||
            (plane_axes == "YXC" && page.samples == 3 && unsigned_type)) &&
           (calibrated || (count > 1 && !has_ones));
  }

  Spec spec;
  Page page;
  int page_rank = 0;  ///< the number of axes that count pages
  Index count = 0;
  std::string ome_xml;  ///< if the file is named .ome.tif
};

/// ImageJ has its unit in the description. For other programs, TIFF knows inches and centimetres.
void set_resolution(Tiff& tiff, const Plan& plan) {
  const Attributes& pixel_size = plan.spec.attributes["pixel_size"];
  const std::string unit = to_string(pixel_size["unit"]);
  const bool in_cm = unit == "cm" || (unit != "inch" && picometres_in(unit) > 0 &&
                                      !(plan.suits_imagej() && plan.ome_xml.empty()));
  const auto per_unit = [&](const char* axis) {
    const double size = pixel_size[axis].is_number() ? pixel_size[axis].real() : 0;
    return size > 0 ? 1 / convert_length(size, unit, in_cm ? "cm" : unit).value_or(size) : 1;
  };
  tiff.set(TIFFTAG_XRESOLUTION, per_unit("x"));
  tiff.set(TIFFTAG_YRESOLUTION, per_unit("y"));
  tiff.set(TIFFTAG_RESOLUTIONUNIT,
           in_cm ? RESUNIT_CENTIMETER : (unit == "inch" ? RESUNIT_INCH : RESUNIT_NONE));
}

void describe(Tiff& tiff, const Plan& plan) {
  tiff.set(TIFFTAG_SOFTWARE, "plenor");
  if (!plan.ome_xml.empty()) return tiff.set(TIFFTAG_IMAGEDESCRIPTION, plan.ome_xml.c_str());
  if (plan.suits_imagej()) return describe_for_imagej(tiff, plan.spec, plan.page_rank);
  // tifffile's own form, in which the samples of a pixel are the axis S.
  const Attributes stamp = formats::make_stamp(plan.spec);
  std::string axes = plan.spec.axes;
  if (plan.page.samples > 1) axes.back() = 'S';
  const Attributes description =
      Attributes::group({{"shape", stamp["shape"]}, {"axes", axes}, {"plenor", stamp}});
  tiff.set(TIFFTAG_IMAGEDESCRIPTION, formats::to_json(description).c_str());
}

void begin_page(Tiff& tiff, const Plan& plan, Index number) {
  const Page& page = plan.page;
  const DTypeTraits& type = traits(plan.spec.dtype);
  tiff.set(TIFFTAG_IMAGEWIDTH, std::uint32_t(page.width));
  tiff.set(TIFFTAG_IMAGELENGTH, std::uint32_t(page.height));
  tiff.set(TIFFTAG_SAMPLESPERPIXEL, int(page.samples));
  tiff.set(TIFFTAG_BITSPERSAMPLE, page.bits);
  tiff.set(TIFFTAG_SAMPLEFORMAT, type.is_float
                                     ? SAMPLEFORMAT_IEEEFP
                                     : (type.is_signed ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT));
  tiff.set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  tiff.set(TIFFTAG_PHOTOMETRIC, plan.rgb() ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  const Index extra = page.samples - (plan.rgb() ? 3 : 1);
  std::vector<std::uint16_t> kinds(extra, EXTRASAMPLE_UNSPECIFIED);
  if (plan.has_alpha()) kinds.back() = EXTRASAMPLE_UNASSALPHA;
  if (extra > 0) tiff.set(TIFFTAG_EXTRASAMPLES, int(extra), kinds.data());
  tiff.set(TIFFTAG_COMPRESSION, page.compression);
  if (page.deflated()) tiff.set(TIFFTAG_ZIPQUALITY, 2);
  // ImageJ 1.53 overlooks the predictor with any other compression, and shows the differences.
  if (page.compression == COMPRESSION_LZW && page.bits <= 16) {
    tiff.set(TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
  }
  if (page.tiled) tiff.set(TIFFTAG_TILEWIDTH, std::uint32_t(page.chunk_width));
  tiff.set(page.tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP,
           std::uint32_t(page.chunk_height));
  set_resolution(tiff, plan);
  if (number == 0) describe(tiff, plan);
}

class RunWriter : public plugin::Writer {
 public:
  RunWriter(const plugin::FileRequest& request, Plan plan)
      : plan_(std::move(plan)),
        tiff_(request.file(plugin::File::Mode::create), plan_.needs_big_tiff() ? "w8" : "w"),
        pixels_{header_bytes, plan_.spec.dtype, plan_.spec.shape} {
    bytes = header_bytes + pixels_.bytes();
    tiff_.reserve(bytes);
  }

  void write(const Region& region, const void* data) override {
    pixels_.write(tiff_.file(), region, data);
  }

  void finish() override {
    std::uint64_t offset = header_bytes;
    for (Index number = 0; number < plan_.count; ++number) {
      begin_page(tiff_, plan_, number);
      for (Index strip = 0; strip < plan_.page.chunks_down(); ++strip) {
        const Index strip_bytes = plan_.page.rows_in(strip) * plan_.page.row_bytes();
        tiff_.declare_strip(strip, offset, strip_bytes);
        offset += strip_bytes;
      }
      tiff_.check(TIFFWriteDirectory(tiff_) == 1);
    }
  }

 private:
  Plan plan_;
  Tiff tiff_;
  formats::DenseArray pixels_;
};

/// Compressed or tiled pages, from bands of whole chunks.
class ChunkWriter : public plugin::Writer {
 public:
  ChunkWriter(const plugin::FileRequest& request, Plan plan)
      : plan_(std::move(plan)),
        tiff_(request.file(plugin::File::Mode::create), plan_.needs_big_tiff() ? "w8" : "w") {
    block = plan_.spec.shape;
    for (int axis = 0; axis < plan_.page_rank; ++axis) block[axis] = 1;
    if (block.rank() > 1)
      block[plan_.page_rank] = std::min(plan_.page.chunk_height, plan_.page.height);
    if (plan_.page.uncompressed()) bytes = plan_.spec.bytes();
  }

  void write(const Region& region, const void* data) override {
    const Page& page = plan_.page;
    const Index row_bytes = page.width * page.samples * page.bits / 8;
    const auto* rows = static_cast<const Byte*>(data);
    for (const Byte* end = rows + byte_size(plan_.spec.dtype, region.size); rows < end; ++bands_) {
      const Index band = bands_ % page.chunks_down();
      const Index count = std::min(page.chunk_height, page.height - band * page.chunk_height);
      if (band == 0) begin_page(tiff_, plan_, bands_ / page.chunks_down());
      write_band(band, rows, count, row_bytes);
      if (band + 1 == page.chunks_down()) tiff_.check(TIFFWriteDirectory(tiff_) == 1);
      rows += count * row_bytes;
    }
  }

 private:
  void write_band(Index band, const Byte* rows, Index count, Index row_bytes) {
    const Page& page = plan_.page;
    for (Index across = 0; across < page.chunks_across(); ++across) {
      const Index chunk = band * page.chunks_across() + across;
      const Index size = page.rows_in(chunk) * page.row_bytes();
      // A copy even of a strip, since the predictor works in place.
      chunk_.assign(size, 0);
      copy_shared(DType::uint8, rows, Region::whole({count, row_bytes}), chunk_.data(),
                  {{0, across * page.row_bytes()}, {count, page.row_bytes()}});
      tiff_.check(0 <= (page.tiled ? TIFFWriteEncodedTile(tiff_, chunk, chunk_.data(), size)
                                   : TIFFWriteEncodedStrip(tiff_, chunk, chunk_.data(), size)));
    }
  }

  Plan plan_;
  Tiff tiff_;
  Index bands_ = 0;
  formats::Bytes chunk_;
};

}  // namespace

std::unique_ptr<plugin::Writer> create(const plugin::FileRequest& request, const Spec& spec) {
  require_replaceable(request);
  return formats::create_unpacked(spec,
                                  [&](const Spec& unpacked) -> std::unique_ptr<plugin::Writer> {
                                    const Plan plan(request, unpacked);
                                    if (plan.in_one_run())
                                      return std::make_unique<RunWriter>(request, plan);
                                    return std::make_unique<ChunkWriter>(request, plan);
                                  });
}

}  // namespace plenor::tiff
