#include "codec.hpp"
#include "common/picture_writer.hpp"
#include "common/row_stream.hpp"
#include "common/stamp.hpp"

namespace plenor::png {
namespace {

class Encoder : public formats::RowEncoder {
 public:
  Encoder(plugin::File file, const formats::Picture& picture, const Spec& source)
      : file_(std::move(file)) {
    library_.png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &jump_, on_error, on_warning);
    library_.info = png_create_info_struct(library_.png);
    if (library_.info == nullptr) throw std::bad_alloc();
    png_structp png = library_.png;
    png_infop info = library_.info;

    Spec stored =
        formats::picture_spec(picture.dtype, picture.height, picture.width, picture.channels);
    stored.attributes = source.attributes;
    // As text they would be many times the picture, and beyond what libpng lets a chunk hold.
    stored.attributes.erase("arrays");
    std::string keyword(stamp_keyword);
    std::string stamp = formats::to_json(formats::make_stamp(stored));
    png_text text{};
    text.compression = PNG_TEXT_COMPRESSION_NONE;
    text.key = keyword.data();
    text.text = stamp.data();

    const bool one_bit = source.dtype == DType::bit && picture.channels == 1;
    const int depth = one_bit ? 1 : 8 * traits(picture.dtype).bytes;
    const int colour = (picture.channels > 2 ? PNG_COLOR_MASK_COLOR : 0) |
                       (picture.channels % 2 == 0 ? PNG_COLOR_MASK_ALPHA : 0);
    jump_.run([&] {
      png_set_write_fn(png, this, &Encoder::drain, [](png_structp) {});
      png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      png_set_IHDR(png, info, picture.width, picture.height, depth, colour, PNG_INTERLACE_NONE,
                   PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
      // The defaults spend most of their time on the last few percent of the size.
      png_set_compression_level(png, 2);
      png_set_filter(png, 0, PNG_FILTER_SUB | PNG_FILTER_UP);
      png_set_compression_buffer_size(png, 128 << 10);
      if (stored.attributes.size() > 0) png_set_text(png, info, &text, 1);
      png_write_info(png, info);
      png_set_packing(png);
      if (!formats::machine_is_big_endian()) png_set_swap(png);
    });
  }

  void encode(const formats::Byte* row) override {
    jump_.run([&] { png_write_row(library_.png, row); });
  }

  void finish() override {
    jump_.run([&] { png_write_end(library_.png, nullptr); });
  }

 private:
  struct Library {
    png_structp png = nullptr;
    png_infop info = nullptr;
    ~Library() { png_destroy_write_struct(&png, &info); }
  };

  static void drain(png_structp png, png_bytep data, std::size_t bytes) {
    auto& self = *static_cast<Encoder*>(png_get_io_ptr(png));
    self.jump_.callback([&] { self.file_.write(self.offset_, data, bytes); });
    self.offset_ += bytes;
  }

  plugin::File file_;
  std::uint64_t offset_ = 0;
  formats::Jump jump_{"libpng"};
  Library library_;
};

}  // namespace

std::unique_ptr<plugin::Writer> create(const plugin::FileRequest& request, const Spec& spec) {
  return formats::create_picture(request, spec, {"PNG", DType::uint16, true, longest_side},
                                 [&](const formats::Picture& picture) {
                                   return std::make_unique<Encoder>(
                                       request.file(plugin::File::Mode::create), picture, spec);
                                 });
}

}  // namespace plenor::png
