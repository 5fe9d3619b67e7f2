#include "pipe.hpp"

#include <filesystem>

#include "layout.hpp"

namespace plenor::spad {
namespace {

using formats::Byte;
using plugin::Delivery;
using plugin::Flow;

class PipeFeed : public plugin::Feed {
 public:
  explicit PipeFeed(const plugin::FileRequest& request)
      : layout_(chosen_layout(request.options)),
        dtype_(parse_dtype(request.options["frame_type"].text()).value_or(DType::bit)),
        frame_bytes_(byte_size(dtype_, layout_.shape(1))),
        pipe_(request.host, request.path) {
    const bool bits = dtype_ == DType::bit;
    if (!bits && (layout_.name != "bits" || layout_.order != Layout::Order::rows)) {
      refuse("--frame-type ", dtype_, " goes with --frame-size, and no --layout or --bit-order");
    }
    frame = Spec::array(dtype_, {layout_.rows, layout_.columns}, "YX",
                        bits ? Attributes::group({{"layout", layout_.name}}) : Attributes());
    stored_.resize(std::max<std::size_t>((1 << 20) / frame_bytes_, 1) * frame_bytes_);
  }

  Delivery next(const Region& wanted, double seconds) override {
    if (lent_ > 0) std::memmove(stored_.data(), stored_.data() + lent_, held_ -= lent_);
    lent_ = 0;
    const auto got = pipe_.read(stored_.data() + held_, stored_.size() - held_, seconds);
    if (!got) return ending();
    held_ += *got;
    const auto count = static_cast<Index>(held_ / frame_bytes_);
    lent_ = count * frame_bytes_;
    Delivery delivery{{{frames_, 0, 0}, layout_.shape(count)}, stored_.data()};
    frames_ += count;
    awaited = concat(held_ > lent_ ? "the rest of frame " : "frame ", frames_);
    if (dtype_ == DType::bit && count > 0) decode(wanted, delivery);
    return delivery;
  }

 private:
  Delivery ending() const {
    if (held_ > 0 && std::string(stored_.data(), stored_.data() + held_) != layout_.trailer) {
      fail("it ended ", held_, " bytes into frame ", frames_, ", which takes ", frame_bytes_,
           ": the producer died, or the frames are of another --layout");
    }
    return {{}, nullptr, Flow::ended};
  }

  void decode(const Region& wanted, Delivery& delivery) {
    Region& region = delivery.region;
    if (layout_.is_row_by_row()) {
      return formats::tidy_bits(stored_.data(), region.size, layout_.order != Layout::Order::rows);
    }
    region = region.with(1, wanted.start[0], wanted.end(0)).with(2, wanted.start[1], wanted.end(1));
    const Region one = region.with(0, 0, 1);
    const std::size_t bytes = byte_size(DType::bit, one.size);
    decoded_.resize(bytes * region.size[0]);
    const Byte* lines = stored_.data() + layout_.lines_of(one).first * layout_.line_bytes();
    for (Index i = 0; i < region.size[0]; ++i) {
      layout_.decode(lines + i * frame_bytes_, one, decoded_.data() + i * bytes);
    }
    delivery.data = decoded_.data();
  }

  Layout layout_;
  DType dtype_;
  std::size_t frame_bytes_;
  plugin::Pipe pipe_;
  formats::Bytes stored_;
  formats::Bytes decoded_;
  std::size_t held_ = 0;  ///< bytes of `stored_`
  std::size_t lent_ = 0;  ///< those of them that the last delivery took
  Index frames_ = 0;
};

}  // namespace

plugin::Source pipe_source() {
  plugin::Source pipe;
  pipe.descriptor = {"pipe", "Bare frames on the standard input, or in a named pipe", "-",
                     layout_options()};
  pipe.descriptor.options.push_back(
      Parameter::choice("frame_type", "The pixels of bare frames of a --frame-size in a pipe",
                        {"bit", "uint8", "uint16"}));
  pipe.probe = [](const std::string& address) {
    std::error_code ignored;
    return address == "-" || is_fifo(status(std::filesystem::u8path(address), ignored)) ? 50 : 0;
  };
  pipe.open = [](const plugin::FileRequest& request) -> std::unique_ptr<plugin::Feed> {
    return std::make_unique<PipeFeed>(request);
  };
  return pipe;
}

}  // namespace plenor::spad
