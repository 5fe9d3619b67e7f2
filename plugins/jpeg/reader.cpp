#include "codec.hpp"
#include "common/dense.hpp"
#include "common/orientation.hpp"
#include "common/pictures.hpp"
#include "common/row_stream.hpp"

namespace plenor::jpeg {
namespace {

using formats::Byte;
using formats::Bytes;

class Decoder : public formats::RowDecoder {
 public:
  Decoder(const plugin::File& file, std::uint64_t start) : file_(&file), offset_(start) {
    source_.init_source = source_.term_source = [](j_decompress_ptr) {};
    source_.fill_input_buffer = fill;
    source_.skip_input_data = skip;
    source_.resync_to_restart = jpeg_resync_to_restart;
    codec_.err = &errors_;
    codec_.client_data = this;
    errors_.jump.run([&] {
      jpeg_create_decompress(&codec_);
      codec_.src = &source_;
      jpeg_save_markers(&codec_, JPEG_APP0 + 1, 0xFFFF);
      jpeg_read_header(&codec_, TRUE);
    });
    for (auto* marker = codec_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data{reinterpret_cast<char*>(marker->data), marker->data_length};
      if (orientation_ == 0 && formats::starts_with(data, "Exif")) {
        orientation_ = formats::exif_orientation(data);
      }
    }
  }

  void decode(const plugin::File& file, Byte* rows, Index count) override {
    file_ = &file;
    if (codec_.output_scanline == 0) errors_.jump.run([&] { jpeg_start_decompress(&codec_); });
    Bytes stored(width() * codec_.output_components);
    for (Index y = 0; y < count; ++y) {
      Byte* const target = rows + y * width() * channels();
      Byte* row = inked() ? stored.data() : target;
      errors_.jump.run([&] { jpeg_read_scanlines(&codec_, &row, 1); });
      if (inked()) to_rgb(row, target);
    }
    if (codec_.output_scanline == height())
      errors_.jump.run([&] { jpeg_finish_decompress(&codec_); });
  }

  Spec spec() const { return formats::picture_spec(DType::uint8, height(), width(), channels()); }
  int orientation() const { return orientation_; }
  bool inked() const { return codec_.out_color_space == JCS_CMYK; }

  /// What libjpeg holds to decode a file of several scans, such as a progressive one.
  std::uint64_t coefficient_bytes() {
    return jpeg_has_multiple_scans(&codec_) == TRUE ? blocks() * sizeof(JBLOCK) : 0;
  }

  void require_whole() {
    // Huffman codes spend at least a bit on every block of 8 x 8.
    if (codec_.arith_code == FALSE && blocks() / 8 > file_->size()) {
      fail("the file is cut off, or its header is corrupt: it claims ", height(), " x ", width(),
           " pixels, beyond the limit of what ", file_->size(), " bytes can hold");
    }
    // Some cameras append data after the end marker, so it is sought from the back.
    const std::uint64_t first = offset_ - source_.bytes_in_buffer;
    std::string piece;
    for (std::uint64_t end = file_->size(); end > first + 1; end -= piece.size() - 1) {
      piece.resize(std::min<std::uint64_t>(end - first, 16 << 10));
      file_->read(end - piece.size(), piece.data(), piece.size());
      if (piece.rfind("\xFF\xD9") != std::string::npos) return;
    }
    fail("the file is cut off: it ends before JPEG's last marker");
  }

 private:
  Index height() const { return codec_.image_height; }
  Index width() const { return codec_.image_width; }
  Index channels() const { return inked() ? 3 : codec_.num_components; }

  std::uint64_t blocks() const {
    std::uint64_t count = 0;
    for (int i = 0; i < codec_.num_components; ++i) {
      const jpeg_component_info& component = codec_.comp_info[i];
      count += std::uint64_t{component.width_in_blocks} * component.height_in_blocks;
    }
    return count;
  }

  /// As Adobe set the custom, the file holds how much of each ink is left out.
  void to_rgb(const Byte* row, Byte* rgb) const {
    for (Index x = 0; x < width(); ++x) {
      const int light = row[4 * x + 3];
      for (int c = 0; c < 3; ++c) rgb[3 * x + c] = (row[4 * x + c] * light + 127) / 255;
    }
  }

  static boolean fill(j_decompress_ptr codec) {
    auto& self = *static_cast<Decoder*>(codec->client_data);
    self.errors_.jump.callback([&] {
      if (self.offset_ >= self.file_->size()) fail("the file is cut off");
      self.buffer_.resize(std::min<std::uint64_t>(self.file_->size() - self.offset_, 64 << 10));
      self.file_->read(self.offset_, self.buffer_.data(), self.buffer_.size());
    });
    self.offset_ += self.buffer_.size();
    self.source_.next_input_byte = self.buffer_.data();
    self.source_.bytes_in_buffer = self.buffer_.size();
    return TRUE;
  }

  static void skip(j_decompress_ptr codec, long bytes) {
    if (bytes <= 0) return;
    auto& self = *static_cast<Decoder*>(codec->client_data);
    const std::size_t buffered = std::min<std::size_t>(bytes, self.source_.bytes_in_buffer);
    self.source_.next_input_byte += buffered;
    self.source_.bytes_in_buffer -= buffered;
    self.offset_ += bytes - buffered;
  }

  const plugin::File* file_;  ///< of the current call
  std::uint64_t offset_;
  Bytes buffer_;
  Errors errors_{"the JPEG data is corrupt or not supported"};
  jpeg_source_mgr source_{};
  Owned<jpeg_decompress_struct> codec_;
  int orientation_ = 0;
};

/// Where the further pictures of a multi-picture file (MPO) start, without previews.
std::vector<std::uint64_t> further_pictures(const plugin::File& file) {
  constexpr std::uint64_t count_tag = 0xB001;
  constexpr std::uint64_t entries_tag = 0xB002;
  std::vector<std::uint64_t> starts;
  std::array<Byte, 4> marker{};
  for (std::uint64_t at = 2; at + marker.size() <= file.size();) {
    file.read(at, marker.data(), marker.size());
    const std::uint64_t bytes = formats::load_unsigned(&marker[2], 2, true);
    if (marker[0] != 0xFF || marker[1] == 0xDA || bytes < 2 || at + 2 + bytes > file.size()) break;
    std::string data(marker[1] == JPEG_APP0 + 2 ? bytes - 2 : 0, '\0');
    file.read(at + 4, data.data(), data.size());
    if (formats::starts_with(data, {"MPF\0", 4})) {
      const formats::TagDirectory index(std::string_view(data).substr(4));
      for (std::uint64_t i = 1; i < std::min<std::uint64_t>(index.value(count_tag), 4096); ++i) {
        const std::uint64_t entry = index.value(entries_tag) + 16 * i;
        const std::uint64_t kind = index.number(entry, 4) >> 16U & 0xFFU;
        const std::uint64_t offset = index.number(entry + 8, 4);
        // Kind 1 is a preview, and 5 a gain map.
        if (kind != 1 && kind != 5 && offset > 0) starts.push_back(at + 8 + offset);
      }
    }
    at += 2 + bytes;
  }
  return starts;
}

std::unique_ptr<plugin::Reader> open_picture(const plugin::FileRequest& request, Decoder& header,
                                             std::uint64_t start) {
  header.require_whole();
  formats::require_memory(request, header.coefficient_bytes(), "a progressive JPEG");
  return std::make_unique<formats::RowReader>(
      request, header.spec(), false,
      [start](const plugin::File& from) { return std::make_unique<Decoder>(from, start); });
}

}  // namespace

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request) {
  const plugin::File file = request.file();
  if (formats::read_head(file, signature.size()) != signature) {
    fail("it does not start as a JPEG file does");
  }
  Decoder header(file, 0);
  std::vector<std::unique_ptr<plugin::Reader>> pictures;
  pictures.push_back(open_picture(request, header, 0));
  for (const std::uint64_t start : further_pictures(file)) {
    // Editors drop the further pictures, and keep their index.
    std::string head(signature.size(), '\0');
    if (start + head.size() <= file.size()) file.read(start, head.data(), head.size());
    if (head != signature) continue;
    Decoder further(file, start);
    // Phones append depth and gain maps, which are smaller or grey.
    if (further.spec().shape == header.spec().shape)
      pictures.push_back(open_picture(request, further, start));
  }
  std::unique_ptr<plugin::Reader> reader = formats::choose_pictures(request, std::move(pictures));
  formats::turn_upright(reader->spec, header.orientation());
  return reader;
}

}  // namespace plenor::jpeg
