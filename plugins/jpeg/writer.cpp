#include "codec.hpp"
#include "common/picture_writer.hpp"

namespace plenor::jpeg {
namespace {

class Encoder : public formats::RowEncoder {
 public:
  Encoder(plugin::File file, const formats::Picture& picture, int quality)
      : file_(std::move(file)) {
    destination_.init_destination = [](j_compress_ptr codec) { drain(codec, 0); };
    destination_.empty_output_buffer = [](j_compress_ptr codec) {
      return drain(codec, buffer_bytes);
    };
    destination_.term_destination = [](j_compress_ptr codec) {
      drain(codec, buffer_bytes - codec->dest->free_in_buffer);
    };
    codec_.err = &errors_;
    codec_.client_data = this;
    errors_.jump.run([&] {
      jpeg_create_compress(&codec_);
      codec_.dest = &destination_;
      codec_.image_width = picture.width;
      codec_.image_height = picture.height;
      codec_.input_components = picture.channels;
      codec_.in_color_space = picture.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
      jpeg_set_defaults(&codec_);
      jpeg_set_quality(&codec_, quality, TRUE);
      // At high quality, halving the resolution of colour would be the largest loss.
      if (quality >= 90) codec_.comp_info[0].h_samp_factor = codec_.comp_info[0].v_samp_factor = 1;
      jpeg_start_compress(&codec_, TRUE);
    });
  }

  void encode(const formats::Byte* row) override {
    auto* unchanged = const_cast<formats::Byte*>(row);
    errors_.jump.run([&] { jpeg_write_scanlines(&codec_, &unchanged, 1); });
  }

  void finish() override {
    errors_.jump.run([&] { jpeg_finish_compress(&codec_); });
  }

 private:
  static constexpr std::size_t buffer_bytes = 64 << 10;

  static boolean drain(j_compress_ptr codec, std::size_t bytes) {
    auto& self = *static_cast<Encoder*>(codec->client_data);
    self.errors_.jump.callback([&] { self.file_.write(self.offset_, self.buffer_.data(), bytes); });
    self.offset_ += bytes;
    self.destination_.next_output_byte = self.buffer_.data();
    self.destination_.free_in_buffer = buffer_bytes;
    return TRUE;
  }

  plugin::File file_;
  std::uint64_t offset_ = 0;
  formats::Bytes buffer_ = formats::Bytes(buffer_bytes);
  Errors errors_{"libjpeg"};
  jpeg_destination_mgr destination_{};
  Owned<jpeg_compress_struct> codec_;
};

int choose_quality(const plugin::FileRequest& request) {
  const Attributes& options = request.options;
  if (options.has("quality")) return static_cast<int>(options["quality"].integer());
  if (options["exact"] == true && options["lossy"] != true && options["stretch"] != true) {
    refuse("JPEG changes pixel values; --lossy or --quality ", usual_quality,
           " allows that, and PNG and TIFF keep them");
  }
  return usual_quality;
}

}  // namespace

std::unique_ptr<plugin::Writer> create(const plugin::FileRequest& request, const Spec& spec) {
  return formats::create_picture(request, spec, {"JPEG", DType::uint8, false, JPEG_MAX_DIMENSION},
                                 [&](const formats::Picture& picture) {
                                   const int quality = choose_quality(request);
                                   return std::make_unique<Encoder>(
                                       request.file(plugin::File::Mode::create), picture, quality);
                                 });
}

}  // namespace plenor::jpeg
