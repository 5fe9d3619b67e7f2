// Reads a GIF as a browser shows it: each frame is painted over what the last one left.
// The result is grey if every palette is, and has alpha if any pixel can stay blank.
#include <exception>

#include "codec.hpp"
#include "common/row_stream.hpp"

namespace plenor::gif {
namespace {

using formats::Byte;
using formats::Bytes;

/// Walks through the frames of a file.
class Decoder {
 public:
  explicit Decoder(plugin::File file) : file_(std::move(file)) {
    int code = 0;
    gif_.reset(DGifOpen(this, &supply, &code));
    if (!gif_) corrupt(code);
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() = default;

  Index width() const { return gif_->SWidth; }
  Index height() const { return gif_->SHeight; }
  const GifImageDesc& image() const { return gif_->Image; }
  const GraphicsControlBlock& control() const { return control_; }

  const ColorMapObject& palette() const {
    const ColorMapObject* map = image().ColorMap != nullptr ? image().ColorMap : gif_->SColorMap;
    if (map == nullptr) fail("the GIF is corrupt: a frame has no palette");
    return *map;
  }

  /// Moves to the next frame, whose pixels must then be read or skipped.
  bool next() {
    control_ = {DISPOSAL_UNSPECIFIED, false, 0, NO_TRANSPARENT_COLOR};
    while (true) {
      GifRecordType record = UNDEFINED_RECORD_TYPE;
      check(DGifGetRecordType(gif_.get(), &record));
      if (record == TERMINATE_RECORD_TYPE) return false;
      if (record == IMAGE_DESC_RECORD_TYPE) break;
      int code = 0;
      GifByteType* block = nullptr;
      check(DGifGetExtension(gif_.get(), &code, &block));
      if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr) {
        DGifExtensionToGCB(block[0], block + 1, &control_);
      }
      while (block != nullptr) check(DGifGetExtensionNext(gif_.get(), &block));
    }
    check(DGifGetImageDesc(gif_.get()));
    return true;
  }

  void skip_pixels() {
    int size = 0;
    GifByteType* block = nullptr;
    check(DGifGetCode(gif_.get(), &size, &block));
    while (block != nullptr) check(DGifGetCodeNext(gif_.get(), &block));
  }

  /// Calls `visit(y, indices)` for each row of the frame.
  template <class Visit>
  void read_pixels(Visit&& visit) {
    if (image().Width == 0 || image().Height == 0) return skip_pixels();
    using Pass = std::pair<int, int>;
    const std::vector<Pass> passes = image().Interlace
                                         ? std::vector<Pass>{{0, 8}, {4, 8}, {2, 4}, {1, 2}}
                                         : std::vector<Pass>{{0, 1}};
    Bytes line(image().Width);
    for (const auto& [first, step] : passes) {
      for (int y = first; y < image().Height; y += step) {
        check(DGifGetLine(gif_.get(), line.data(), image().Width));
        visit(image().Top + y, line);
      }
    }
  }

 private:
  struct Close {
    void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
  };

  static int supply(GifFileType* gif, GifByteType* data, int size) noexcept {
    Decoder& self = *static_cast<Decoder*>(gif->UserData);
    try {
      self.file_.read(self.offset_, data, size);
    } catch (const std::exception&) {
      return 0;
    }
    self.offset_ += size;
    return size;
  }

  [[noreturn]] static void corrupt(int code) {
    fail("the GIF is cut off or corrupt: ", reason(code));
  }
  void check(int status) const {
    if (status == GIF_ERROR) corrupt(gif_->Error);
  }

  plugin::File file_;
  std::uint64_t offset_ = 0;
  std::unique_ptr<GifFileType, Close> gif_;
  GraphicsControlBlock control_{};
};

bool is_grey(const ColorMapObject& map) {
  return std::all_of(map.Colors, map.Colors + map.ColorCount, [](const GifColorType& colour) {
    return colour.Red == colour.Green && colour.Red == colour.Blue;
  });
}

class GifReader : public plugin::Reader {
 public:
  explicit GifReader(const plugin::FileRequest& request) : request_(request) {
    Decoder survey(request.file());
    width_ = survey.width();
    height_ = survey.height();
    Index frames = 0;
    for (bool cleared = true; survey.next(); survey.skip_pixels(), ++frames) {
      const GifImageDesc& image = survey.image();
      const bool fills = survey.control().TransparentColor == NO_TRANSPARENT_COLOR &&
                         image.Left + image.Top == 0 && image.Width >= width_ &&
                         image.Height >= height_;
      if (cleared && !fills) alpha_ = true;
      if (!is_grey(survey.palette())) colours_ = 3;
      const int disposal = survey.control().DisposalMode;
      cleared = disposal == DISPOSE_BACKGROUND || (cleared && disposal == DISPOSE_PREVIOUS);
    }
    indices_ = colours_ == 3 && request.options["palette"] == "indices";
    if (indices_) {
      colours_ = 1;
      alpha_ = false;
    }
    if (frames == 0 || width_ * height_ == 0) fail("the GIF holds no picture");
    formats::require_memory(request, 2 * width_ * height_ * channels(), "painting its frames");
    Shape shape = frames > 1 ? Shape{frames, height_, width_} : Shape{height_, width_};
    if (channels() > 1) shape.push_back(channels());
    spec = Spec::array(DType::uint8, shape,
                       concat(frames > 1 ? "TYX" : "YX", channels() > 1 ? "C" : ""));
    if (alpha_) spec.attributes.set("alpha", true);
    if (indices_) spec.attributes.set("labels", "planes");
    if (colours_ == 3) spec.attributes.set("has_palette", true);
    block = shape;
    if (frames > 1) block[0] = 1;
  }

  void read(const Region& region, void* data) override {
    const Index frame = spec.axis('T') == 0 ? region.start[0] : 0;
    // Held here meanwhile, so that after a failure the next read starts afresh.
    std::unique_ptr<Decoder> decoder = std::move(decoder_);
    if (!decoder || frame < next_frame_) {
      decoder = std::make_unique<Decoder>(request_.file());
      canvas_.assign(width_ * height_ * channels(), 0);
      next_frame_ = 0;
    }
    for (; next_frame_ <= frame; ++next_frame_) {
      if (!decoder->next()) fail("the GIF has changed since it was opened");
      advance(*decoder, static_cast<Byte*>(data));
    }
    decoder_ = std::move(decoder);
  }

 private:
  Index channels() const { return colours_ + (alpha_ ? 1 : 0); }

  /// Paints one frame into `shown`, and leaves the canvas as the next frame finds it.
  void advance(Decoder& decoder, Byte* shown) {
    const ColorMapObject& map = decoder.palette();
    const GraphicsControlBlock& control = decoder.control();
    const Index left = decoder.image().Left;
    const Index columns = std::min<Index>(decoder.image().Width, width_ - left);
    std::copy(canvas_.begin(), canvas_.end(), shown);
    decoder.read_pixels([&](Index y, const Bytes& line) {
      for (Index x = 0; y < height_ && x < columns; ++x) {
        const Index at = (y * width_ + left + x) * channels();
        if (line[x] != control.TransparentColor) {
          const GifColorType colour =
              line[x] < map.ColorCount ? map.Colors[line[x]] : GifColorType{};
          const std::array<Byte, 3> rgb{indices_ ? line[x] : colour.Red, colour.Green, colour.Blue};
          std::copy_n(rgb.begin(), colours_, shown + at);
          if (alpha_) shown[at + colours_] = 255;
        }
        if (control.DisposalMode == DISPOSE_BACKGROUND) {
          std::fill_n(&canvas_[at], channels(), 0);
        } else if (control.DisposalMode != DISPOSE_PREVIOUS) {
          std::copy_n(shown + at, channels(), &canvas_[at]);
        }
      }
    });
  }

  plugin::FileRequest request_;
  Index width_ = 0;
  Index height_ = 0;
  Index colours_ = 1;
  bool alpha_ = false;
  bool indices_ = false;
  std::unique_ptr<Decoder> decoder_;
  Index next_frame_ = 0;
  Bytes canvas_;
};

}  // namespace

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request) {
  return std::make_unique<GifReader>(request);
}

}  // namespace plenor::gif
