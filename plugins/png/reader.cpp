#include "codec.hpp"
#include "common/dense.hpp"
#include "common/row_stream.hpp"
#include "common/stamp.hpp"

namespace plenor::png {
namespace {

using formats::Byte;

/// Follows the chunks to the last one, unless the file plainly ends with it.
void require_end(const plugin::File& file) {
  constexpr std::uint64_t framing = 12;
  std::array<char, 8> chunk{};
  const auto is_end = [&](std::uint64_t offset) {
    file.read(offset, chunk.data(), chunk.size());
    return std::string_view(&chunk[4], 4) == "IEND";
  };
  if (file.size() >= framing && is_end(file.size() - framing)) return;
  for (std::uint64_t offset = signature.size(); offset + framing <= file.size();
       offset += framing + formats::load_unsigned(chunk.data(), 4, true)) {
    if (is_end(offset)) return;
  }
  fail("the file is cut off: it ends before PNG's last chunk");
}

class Decoder : public formats::RowDecoder {
 public:
  explicit Decoder(const plugin::File& file) : file_(&file) {
    library_.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &jump_, on_error, on_warning);
    library_.info = png_create_info_struct(library_.png);
    if (library_.info == nullptr) throw std::bad_alloc();
    png_structp png = library_.png;
    png_infop info = library_.info;
    jump_.run([&] {
      png_set_read_fn(png, this, &Decoder::fill);
      png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      png_set_read_user_chunk_fn(png, this, &Decoder::see_unknown_chunk);
      png_read_info(png, info);
    });
    require_plausible_size();
    jump_.run([&] {
      png_set_expand(png);
      if (!formats::machine_is_big_endian()) png_set_swap(png);
      passes_ = png_set_interlace_handling(png);
      png_read_update_info(png, info);
    });
  }

  void decode(const plugin::File& file, Byte* rows, Index count) override {
    file_ = &file;
    const std::size_t row_bytes = png_get_rowbytes(library_.png, library_.info);
    decoded_ += count;
    jump_.run([&] {
      for (int pass = 0; pass < passes_; ++pass) {
        for (Index y = 0; y < count; ++y) png_read_row(library_.png, rows + y * row_bytes, nullptr);
      }
      if (decoded_ == height()) png_read_end(library_.png, nullptr);
    });
  }

  Spec spec() const {
    const bool deep = png_get_bit_depth(library_.png, library_.info) == 16;
    return formats::picture_spec(deep ? DType::uint16 : DType::uint8, height(), width(),
                                 png_get_channels(library_.png, library_.info));
  }

  Attributes stamp() const {
    png_textp texts = nullptr;
    const int count = png_get_text(library_.png, library_.info, &texts, nullptr);
    for (int i = 0; i < count; ++i) {
      if (texts[i].key == stamp_keyword) return formats::from_json(texts[i].text);
    }
    return {};
  }

  bool interlaced() const { return passes_ > 1; }
  bool animated() const { return animated_; }

 private:
  struct Library {
    png_structp png = nullptr;
    png_infop info = nullptr;
    ~Library() { png_destroy_read_struct(&png, &info, nullptr); }
  };

  Index height() const { return png_get_image_height(library_.png, library_.info); }
  Index width() const { return png_get_image_width(library_.png, library_.info); }

  void require_plausible_size() const {
    if (std::max(height(), width()) > longest_side) {
      fail("its header claims ", height(), " x ", width(), " pixels, beyond the limit of ",
           longest_side, " a side");
    }
    constexpr std::uint64_t best_deflate_ratio = 1032;
    if (png_get_rowbytes(library_.png, library_.info) * height() / best_deflate_ratio >
        file_->size()) {
      fail("its header is corrupt: it claims ", height(), " x ", width(),
           " pixels, beyond the limit of what ", file_->size(), " bytes can hold");
    }
  }

  static void fill(png_structp png, png_bytep data, std::size_t bytes) {
    auto& self = *static_cast<Decoder*>(png_get_io_ptr(png));
    self.jump_.callback([&] { self.file_->read(self.offset_, data, bytes); });
    self.offset_ += bytes;
  }

  static int see_unknown_chunk(png_structp png, png_unknown_chunkp chunk) {
    if (std::memcmp(chunk->name, "acTL", 4) == 0) {
      static_cast<Decoder*>(png_get_user_chunk_ptr(png))->animated_ = true;
    }
    const bool optional = (chunk->name[0] & 0x20U) != 0;
    return optional ? 1 : -1;
  }

  const plugin::File* file_;  ///< of the current call
  std::uint64_t offset_ = 0;
  formats::Jump jump_{"the PNG data is corrupt"};
  Library library_;
  int passes_ = 1;
  Index decoded_ = 0;
  bool animated_ = false;
};

}  // namespace

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request) {
  const plugin::File file = request.file();
  if (formats::read_head(file, signature.size()) != signature) {
    fail("it does not start as a PNG file does");
  }
  require_end(file);
  const Decoder header(file);
  Spec spec = header.spec();
  formats::apply_stamp(request, header.stamp(), spec);
  if (header.animated()) request.warn("it is an animation, of which only the still image is read");
  if (header.interlaced()) formats::require_memory(request, spec.bytes(), "an interlaced PNG");
  return std::make_unique<formats::RowReader>(
      request, spec, header.interlaced(),
      [](const plugin::File& from) { return std::make_unique<Decoder>(from); });
}

}  // namespace plenor::png
