// libpng's reading, from the top row down.
#pragma once

#include "codec.hpp"
#include "common/dense.hpp"
#include "common/row_stream.hpp"
#include "common/stamp.hpp"

namespace plenor::png {

class Decoder : public formats::RowDecoder {
 public:
  /// With `indices` a palette is not applied. `bytes` stands in for the file if it is not empty.
  Decoder(const plugin::File& file, bool indices, std::string bytes = {})
      : file_(&file), bytes_(std::move(bytes)) {
    library_.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &jump_, on_error, on_warning);
    library_.info = png_create_info_struct(library_.png);
    if (library_.info == nullptr) throw std::bad_alloc();
    png_structp png = library_.png;
    png_infop info = library_.info;
    jump_.run([&] {
      png_set_read_fn(png, this, &Decoder::fill);
      png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      png_set_read_user_chunk_fn(png, this, &Decoder::see_unknown_chunk);
      // Chunks that were put together here have no checksums.
      if (!bytes_.empty()) png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
      png_read_info(png, info);
    });
    require_plausible_size();
    has_palette_ = png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE;
    jump_.run([&] {
      if (has_palette_ && indices) {
        png_set_packing(png);
      } else {
        png_set_expand(png);
      }
      if (!formats::machine_is_big_endian()) png_set_swap(png);
      passes_ = png_set_interlace_handling(png);
      png_read_update_info(png, info);
    });
  }

  void decode(const plugin::File& file, formats::Byte* rows, Index count) override {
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
  bool has_palette() const { return has_palette_; }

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
    self.jump_.callback([&] {
      if (self.bytes_.empty()) return self.file_->read(self.offset_, data, bytes);
      formats::require_bytes(self.bytes_.size(), self.offset_, bytes);
      std::memcpy(data, &self.bytes_[self.offset_], bytes);
    });
    self.offset_ += bytes;
  }

  static int see_unknown_chunk(png_structp /*png*/, png_unknown_chunkp chunk) {
    const bool optional = (chunk->name[0] & 0x20U) != 0;
    return optional ? 1 : -1;
  }

  const plugin::File* file_;  ///< of the current call
  std::string bytes_;
  std::uint64_t offset_ = 0;
  formats::Jump jump_{"the PNG data is corrupt"};
  Library library_;
  int passes_ = 1;
  Index decoded_ = 0;
  bool has_palette_ = false;
};

/// Where a chunk's data lies.
struct Chunk {
  std::string name;
  std::uint64_t offset;
  std::uint64_t bytes;

  std::string read(const plugin::File& file) const {
    std::string data(bytes, '\0');
    file.read(offset, data.data(), data.size());
    return data;
  }
};

/// All the frames of an animated PNG, each as a browser shows it. `still` is the spec of one.
std::unique_ptr<plugin::Reader> open_animation(const plugin::FileRequest& request,
                                               const Spec& still, const std::vector<Chunk>& chunks);

}  // namespace plenor::png
