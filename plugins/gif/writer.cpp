// Writes a frame at a time, each with its own palette. An opaque frame holds only the pixels that
// changed since the last, which spends its 256 colours on those.
#include <exception>

#include "codec.hpp"
#include "common/dense.hpp"
#include "palette.hpp"

namespace plenor::gif {
namespace {

using formats::Byte;

constexpr Index longest_side = 65535;
/// A pixel that is transparent, or left as it is.
constexpr Packed absent = 1U << 24U;

struct Film {
  Index frames, height, width, channels;
};

Film measure(const Spec& spec) {
  const int rank = spec.shape.rank();
  const bool coloured = rank >= 3 && spec.axes.back() == 'C';
  const int x = rank - (coloured ? 2 : 1);
  if (x < 1 || x > 2 || spec.shape.volume() == 0 || (coloured && spec.shape.back() > 4)) {
    refuse("GIF holds a picture or a stack of them, with up to four channels, not a ", spec,
           "; pick part of it with --select, or write TIFF, HDF5 or npy");
  }
  if (spec.dtype != DType::uint8) {
    refuse("GIF holds uint8, not ", spec.dtype,
           "; improc.rescale maps the values onto 0 to 255, and TIFF, HDF5 and npy keep them");
  }
  if (std::max(spec.shape[x - 1], spec.shape[x]) > longest_side) {
    refuse("a size of ", spec.shape, " is beyond GIF's limit of ", longest_side, " pixels a side");
  }
  return {x == 2 ? spec.shape[0] : 1, spec.shape[x - 1], spec.shape[x],
          coloured ? spec.shape.back() : 1};
}

class GifWriter : public plugin::Writer {
 public:
  GifWriter(const plugin::FileRequest& request, const Spec& spec)
      : film_(measure(spec)),
        file_(request.file(plugin::File::Mode::create)),
        // A preview is made to be looked at, and holds no measurements.
        lossy_(request.options["lossy"] == true || spec.attributes["preview"] == true),
        delay_(request.options["gif_delay"].real()),
        hold_(request.options["gif_hold"].real()) {
    block = spec.shape;
    if (film_.frames > 1) block[0] = 1;
    int code = 0;
    gif_.reset(EGifOpen(this, &collect, &code));
    if (!gif_) fail("giflib cannot start: ", reason(code));
    EGifSetGifVersion(gif_.get(), true);
    check(EGifPutScreenDesc(gif_.get(), film_.width, film_.height, 8, 0, nullptr));
    if (film_.frames > 1) loop_forever();
  }

  void write(const Region& region, const void* data) override {
    const Index frame_bytes = film_.height * film_.width * film_.channels;
    for (Index at = 0; at < region.volume(); at += frame_bytes) {
      put_frame(pack(static_cast<const Byte*>(data) + at));
      flush();
    }
  }

  void finish() override {
    int code = 0;
    if (EGifCloseFile(gif_.release(), &code) == GIF_ERROR) fail("giflib failed: ", reason(code));
    flush();
  }

 private:
  struct Close {
    void operator()(GifFileType* gif) const { EGifCloseFile(gif, nullptr); }
  };

  static int collect(GifFileType* gif, const GifByteType* data, int size) noexcept {
    try {
      formats::Bytes& pending = static_cast<GifWriter*>(gif->UserData)->pending_;
      pending.insert(pending.end(), data, data + size);
      return size;
    } catch (const std::exception&) {
      return 0;
    }
  }

  void flush() {
    file_.write(written_, pending_.data(), pending_.size());
    written_ += pending_.size();
    pending_.clear();
  }

  void check(int status) const {
    if (status == GIF_ERROR) fail("giflib failed: ", reason(gif_->Error));
  }

  void loop_forever() {
    constexpr std::array<Byte, 3> endless{1, 0, 0};
    check(EGifPutExtensionLeader(gif_.get(), APPLICATION_EXT_FUNC_CODE));
    check(EGifPutExtensionBlock(gif_.get(), 11, "NETSCAPE2.0"));
    check(EGifPutExtensionBlock(gif_.get(), endless.size(), endless.data()));
    check(EGifPutExtensionTrailer(gif_.get()));
  }

  bool has_alpha() const { return film_.channels % 2 == 0; }

  std::vector<Packed> pack(const Byte* pixel) const {
    std::vector<Packed> frame(film_.height * film_.width);
    const int step = film_.channels < 3 ? 0 : 1;
    for (Packed& packed : frame) {
      packed = pixel[0] | pixel[step] << 8U | pixel[2 * step] << 16U;
      const Byte alpha = has_alpha() ? pixel[film_.channels - 1] : 255;
      if (!lossy_ && alpha != 255 && (alpha != 0 || packed != 0)) {
        refuse("a pixel of a GIF is opaque or blank, so it cannot keep an alpha of ", int{alpha},
               " with its colour; --lossy rounds it, and PNG and TIFF keep it");
      }
      if (alpha < 128) packed = absent;
      pixel += film_.channels;
    }
    return frame;
  }

  static std::vector<Packed> present(const std::vector<Packed>& frame) {
    std::vector<Packed> pixels;
    std::remove_copy(frame.begin(), frame.end(), std::back_inserter(pixels), absent);
    return pixels;
  }

  static Palette palette_of(const std::vector<Packed>& frame) {
    const std::vector<Packed> pixels = present(frame);
    return {pixels, pixels.size() < frame.size() ? 255U : 256U};
  }

  void put_frame(std::vector<Packed> frame) {
    std::vector<Packed> changes = frame;
    for (std::size_t i = 0; i < previous_.size(); ++i) {
      if (frame[i] == previous_[i]) changes[i] = absent;
    }
    Palette palette = palette_of(changes);
    if (!lossy_ && palette.given() > palette.colours().size()) {
      // All 256 colours fit only if no index is needed for the unchanged pixels.
      changes = frame;
      palette = palette_of(changes);
    }
    if (!lossy_ && palette.given() > palette.colours().size()) {
      refuse("GIF holds 256 colours a frame, or 255 beside transparency, not ", palette.given(),
             "; --lossy picks the best of them, and PNG and TIFF keep them all");
    }
    put_pixels(changes, palette);
    if (!has_alpha()) previous_ = std::move(frame);
  }

  void put_pixels(const std::vector<Packed>& frame, const Palette& palette) {
    const bool gaps = std::find(frame.begin(), frame.end(), absent) != frame.end();
    const bool last = ++frames_put_ == film_.frames;
    const GraphicsControlBlock control{
        has_alpha() ? DISPOSE_BACKGROUND : DISPOSE_DO_NOT, false,
        static_cast<int>(std::lround(100 * (delay_ + (last ? hold_ : 0)))),
        gaps ? 255 : NO_TRANSPARENT_COLOR};
    std::array<GifByteType, 4> extension{};
    EGifGCBToExtension(&control, extension.data());
    check(EGifPutExtension(gif_.get(), GRAPHICS_EXT_FUNC_CODE, extension.size(), extension.data()));

    std::array<GifColorType, 256> colours{};
    std::transform(palette.colours().begin(), palette.colours().end(), colours.begin(),
                   [](const auto& rgb) {
                     return GifColorType{rgb[0], rgb[1], rgb[2]};
                   });
    const ColorMapObject map{colours.size(), 8, false, colours.data()};
    check(EGifPutImageDesc(gif_.get(), 0, 0, film_.width, film_.height, false, &map));
    std::vector<GifPixelType> line(film_.width);
    for (auto row = frame.begin(); row != frame.end(); row += film_.width) {
      std::transform(row, row + film_.width, line.begin(),
                     [&](Packed pixel) { return pixel == absent ? 255 : palette.index_of(pixel); });
      check(EGifPutLine(gif_.get(), line.data(), film_.width));
    }
  }

  Film film_;
  plugin::File file_;
  bool lossy_;
  double delay_;
  double hold_;
  formats::Bytes pending_;
  std::uint64_t written_ = 0;
  Index frames_put_ = 0;
  std::vector<Packed> previous_;
  std::unique_ptr<GifFileType, Close> gif_;  ///< last, since closing it writes to `pending_`
};

}  // namespace

std::unique_ptr<plugin::Writer> create(const plugin::FileRequest& request, const Spec& spec) {
  return formats::create_unpacked(
      spec, [&](const Spec& unpacked) { return std::make_unique<GifWriter>(request, unpacked); });
}

}  // namespace plenor::gif
