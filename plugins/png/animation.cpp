// APNG. libpng knows only still images, so each frame's data is handed to it as one.
#include "decoder.hpp"

namespace plenor::png {
namespace {

using formats::Byte;
using formats::Bytes;

struct Frame {
  enum class Disposal { keep, clear, restore };

  Index width, height, left, top;
  Disposal disposal;
  bool blends;
  std::vector<Chunk> data{};
};

std::string big_endian(std::uint64_t number) {
  return {char(number >> 24U), char(number >> 16U), char(number >> 8U), char(number)};
}

std::string framed(std::string_view name, const std::string& data) {
  return concat(big_endian(data.size()), name, data, big_endian(0));
}

Frame read_frame(const std::string& control, const Spec& still) {
  if (control.size() != 26) fail("the animation is corrupt: a frame's header has the wrong size");
  const auto number = [&](int at) { return Index(formats::load_unsigned(&control[at], 4, true)); };
  Frame frame{number(4),
              number(8),
              number(12),
              number(16),
              static_cast<Frame::Disposal>(Byte(control[24]) % 3),
              control[25] != 0};
  if (frame.top + frame.height > still.shape[0] || frame.left + frame.width > still.shape[1]) {
    fail("the animation is corrupt: a frame lies outside the picture");
  }
  return frame;
}

/// Lays a pixel whose last channel is alpha over another.
template <class Element>
void blend(const Element* pixel, Element* below, Index channels) {
  constexpr double top = std::numeric_limits<Element>::max();
  const double own = pixel[channels - 1] / top;
  if (own == 0) return;
  const double other = below[channels - 1] / top * (1 - own);
  for (Index c = 0; c < channels - 1; ++c) {
    below[c] =
        static_cast<Element>(std::lround((pixel[c] * own + below[c] * other) / (own + other)));
  }
  below[channels - 1] = static_cast<Element>(std::lround((own + other) * top));
}

class AnimationReader : public plugin::Reader {
 public:
  AnimationReader(const plugin::FileRequest& request, const Spec& still,
                  const std::vector<Chunk>& chunks)
      : request_(request), still_(still) {
    formats::require_memory(request, 3 * still.bytes(), "painting its frames");
    const plugin::File file = request.file();
    for (const Chunk& chunk : chunks) {
      if (chunk.name == "IHDR") header_ = chunk.read(file);
      if (chunk.name == "PLTE" || chunk.name == "tRNS")
        colours_ += framed(chunk.name, chunk.read(file));
      if (chunk.name == "tRNS") transparency_ = chunk.read(file);
      if (chunk.name == "fcTL") frames_.push_back(read_frame(chunk.read(file), still));
      // A still image that comes before the first frame is no part of the animation.
      if (frames_.empty()) continue;
      if (chunk.name == "IDAT") frames_.back().data.push_back(chunk);
      if (chunk.name == "fdAT" && chunk.bytes >= 4) {
        frames_.back().data.push_back({"IDAT", chunk.offset + 4, chunk.bytes - 4});
      }
    }
    if (frames_.empty()) fail("the animation is corrupt: it has no frame");
    block = {1};
    for (const Index extent : still.shape) block.push_back(extent);
    Shape shape = block;
    shape[0] = static_cast<Index>(frames_.size());
    spec = Spec::array(still.dtype, shape, 'T' + still.axes, still.attributes);
  }

  void read(const Region& region, void* data) override {
    // After a failure the next read starts afresh.
    Index next = std::exchange(next_, 0);
    if (next == 0 || region.start[0] < next) {
      canvas_.assign(still_.bytes(), 0);
      next = 0;
    }
    for (; next <= region.start[0]; ++next) advance(frames_[next], static_cast<Byte*>(data));
    next_ = next;
  }

 private:
  Bytes decode(const Frame& frame, Index pixel_bytes) const {
    const plugin::File file = request_.file();
    std::string png = concat(
        signature,
        framed("IHDR", big_endian(frame.width) + big_endian(frame.height) + header_.substr(8)),
        colours_);
    for (const Chunk& chunk : frame.data) png += framed("IDAT", chunk.read(file));
    Decoder decoder(file, request_.options["palette"] == "indices", png + framed("IEND", ""));
    if (decoder.spec().dtype != still_.dtype || decoder.spec().extent('C') != still_.extent('C')) {
      fail("the animation is corrupt: its chunks are out of order");
    }
    Bytes pixels(frame.height * frame.width * pixel_bytes);
    decoder.decode(file, pixels.data(), frame.height);
    return pixels;
  }

  void paint(const Byte* pixel, Byte* below, bool blends) const {
    const Index channels = still_.extent('C');
    const bool is_index = still_.attributes.has("labels") && still_.dtype == DType::uint8;
    if (blends && is_index && *pixel < transparency_.size() && transparency_[*pixel] == 0) return;
    if (!blends || channels % 2 != 0) {
      std::memcpy(below, pixel, channels * traits(still_.dtype).bytes);
    } else if (still_.dtype == DType::uint8) {
      blend(pixel, below, channels);
    } else {
      blend(reinterpret_cast<const std::uint16_t*>(pixel), reinterpret_cast<std::uint16_t*>(below),
            channels);
    }
  }

  /// Paints one frame into `shown`, and leaves the canvas as the next frame finds it.
  void advance(const Frame& frame, Byte* shown) {
    const Index pixel_bytes = still_.extent('C') * traits(still_.dtype).bytes;
    const Index row_bytes = frame.width * pixel_bytes;
    const Bytes pixels = decode(frame, pixel_bytes);
    std::copy(canvas_.begin(), canvas_.end(), shown);
    for (Index y = 0; y < frame.height; ++y) {
      const Index row = ((frame.top + y) * still_.shape[1] + frame.left) * pixel_bytes;
      for (Index at = 0; at < row_bytes; at += pixel_bytes) {
        paint(&pixels[y * row_bytes + at], shown + row + at, frame.blends);
      }
      if (frame.disposal == Frame::Disposal::keep)
        std::copy_n(shown + row, row_bytes, &canvas_[row]);
      if (frame.disposal == Frame::Disposal::clear) std::fill_n(&canvas_[row], row_bytes, 0);
    }
  }

  plugin::FileRequest request_;
  Spec still_;
  std::string header_;
  std::string colours_;  ///< the chunks that every frame needs
  std::string transparency_;
  std::vector<Frame> frames_;
  Bytes canvas_;
  Index next_ = 0;
};

}  // namespace

std::unique_ptr<plugin::Reader> open_animation(const plugin::FileRequest& request,
                                               const Spec& still,
                                               const std::vector<Chunk>& chunks) {
  return std::make_unique<AnimationReader>(request, still, chunks);
}

}  // namespace plenor::png
