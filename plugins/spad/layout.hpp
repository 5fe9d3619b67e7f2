// How each sensor lays a frame's bits out in its files, which have no header.
#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "common/packed_bits.hpp"

namespace plenor::spad {

/// A frame is stored as lines of equal length. Decoded, it is rows of DType::bit.
struct Layout {
  enum class Order {
    rows,           ///< a line is a row, and a byte's lowest bit is leftmost
    rows_reversed,  ///< the same, but its highest bit is
    folded,   ///< a line holds a row of each half, 16 bytes by turns; the lower is upside down
    columns,  ///< a line is a column from the bottom up, highest bit first
  };

  std::string name;
  Index rows = 0;
  Index columns = 0;
  Order order = Order::rows;
  std::string trailer{};  ///< what may follow a file's last frame

  /// As the sensors' own software writes them.
  static constexpr Index frames_per_file = 512;

  Index frame_bytes() const { return rows * divide_up(columns, 8); }
  Shape shape(Index frames) const { return {frames, rows, columns}; }
  Index lines() const { return order == Order::folded ? rows / 2 : rows; }
  Index line_bytes() const { return frame_bytes() / lines(); }
  bool is_row_by_row() const { return order == Order::rows || order == Order::rows_reversed; }

  /// The first line that holds a part of a region (T, Y, X), and the one after the last.
  std::pair<Index, Index> lines_of(const Region& region) const {
    if (order == Order::columns) return {region.start[2], round_up(region.end(2), 8)};
    if (order != Order::folded) return {region.start[1], region.end(1)};
    return {std::min(region.start[1], rows - region.end(1)),
            std::min({region.end(1), rows - region.start[1], lines()})};
  }

  /// Decodes a region that starts on a whole byte, from the lines_of() each of its frames.
  void decode(const formats::Byte* stored, const Region& region, formats::Byte* bits) const {
    const auto [first, end] = lines_of(region);
    const Index width = divide_up(region.size[2], 8);
    for (Index frame = 0; frame < region.size[0]; ++frame) {
      const formats::Byte* from = stored + frame * (end - first) * line_bytes();
      formats::Byte* to = bits + frame * region.size[1] * width;
      if (order == Order::columns) {
        decode_columns(from, region, to);
        continue;
      }
      for (Index y = region.start[1]; y < region.end(1); ++y) {
        for (Index x = 0; x < width; ++x) {
          *to++ = from[offset_of(y, region.start[2] / 8 + x) - first * line_bytes()];
        }
      }
    }
    formats::tidy_bits(bits, region.size, order == Order::rows_reversed);
  }

  /// Decodes whole frames into `frames * frame_bytes()` bytes.
  void decode(const formats::Byte* stored, Index frames, formats::Byte* bits) const {
    if (!is_row_by_row()) return decode(stored, Region::whole(shape(frames)), bits);
    std::memcpy(bits, stored, frames * frame_bytes());
    formats::tidy_bits(bits, shape(frames), order == Order::rows_reversed);
  }

  /// The reverse, for one frame.
  void encode(const formats::Byte* bits, formats::Byte* stored) const {
    const Index width = divide_up(columns, 8);
    for (Index y = 0; y < rows; y += order == Order::columns ? 8 : 1) {
      for (Index x = 0; x < width; ++x) {
        if (order != Order::columns) {
          stored[offset_of(y, x)] = bits[y * width + x];
          continue;
        }
        const std::uint64_t square = transposed_square(bits + y * width + x, width);
        for (Index k = 0; k < 8; ++k) {
          stored[(8 * x + k + 1) * line_bytes() - 1 - y / 8] = square >> 8 * k & 0xFF;
        }
      }
    }
    if (order == Order::rows_reversed) formats::reverse_bits(stored, frame_bytes());
  }

 private:
  /// Of byte x of row y, where rows are stored as whole bytes.
  Index offset_of(Index y, Index x) const {
    if (order != Order::folded) return y * line_bytes() + x;
    const bool lower = y >= lines();
    return (lower ? rows - 1 - y : y) * line_bytes() + x / 16 * 32 + (lower ? 16 : 0) + x % 16;
  }

  /// Of eight bytes that lie `pitch` apart: bit i of byte k becomes bit k of byte i.
  static std::uint64_t transposed_square(const formats::Byte* bytes, Index pitch) {
    std::uint64_t square = 0;
    for (Index k = 0; k < 8; ++k) square |= std::uint64_t{bytes[k * pitch]} << 8 * k;
    const auto swap = [&](int distance, std::uint64_t mask) {
      const std::uint64_t differing = (square ^ square >> distance) & mask;
      square ^= differing ^ differing << distance;
    };
    swap(7, 0x00AA00AA00AA00AAU);
    swap(14, 0x0000CCCC0000CCCCU);
    swap(28, 0x00000000F0F0F0F0U);
    return square;
  }

  void decode_columns(const formats::Byte* from, const Region& region, formats::Byte* to) const {
    const Index width = divide_up(region.size[2], 8);
    const Index pitch = line_bytes();
    const Index top = region.start[1];
    const Index bottom = region.end(1);
    for (Index band = top / 8 * 8; band < bottom; band += 8) {
      for (Index x = 0; x < width; ++x) {
        const std::uint64_t square =
            transposed_square(from + (8 * x + 1) * pitch - 1 - band / 8, pitch);
        for (Index y = std::max(band, top); y < std::min(band + 8, bottom); ++y) {
          to[(y - top) * width + x] = square >> 8 * (y - band) & 0xFF;
        }
      }
    }
  }
};

inline std::vector<Parameter> layout_options() {
  return {formats::layout_option(),
          Parameter::of(Parameter::Type::size, "frame_size",
                        "The width and height of bare bits; each row starts on a whole byte")
              .between(1, 1 << 15)
              .optional(),
          Parameter::choice("bit_order", "Which bit of a byte of bare bits is the leftmost pixel",
                            {"lowest", "highest"})};
}

/// From the checked values of layout_options().
inline Layout chosen_layout(const Attributes& options) {
  using Order = Layout::Order;
  const Attributes& size = options["frame_size"];
  const bool reversed = options["bit_order"] == "highest";
  const std::string name = options.has("layout") ? options["layout"].text()
                           : size.is_none()      ? "swissspad2"
                                                 : "bits";
  if (name == "cube") refuse("--layout cube is for .npy files, and this is not one");
  if (name == "bits") {
    if (size.is_none()) refuse("--layout bits needs --frame-size WIDTHxHEIGHT");
    return {name, size.integers()[1], size.integers()[0],
            reversed ? Order::rows_reversed : Order::rows};
  }
  if (!size.is_none() || reversed) {
    refuse(reversed ? "--bit-order" : "--frame-size", " is for --layout bits: that of ", name,
           " is fixed");
  }
  if (name == "swissspad2-512") return {name, 512, 512, Order::folded};
  if (name == "spad512") return {name, 512, 512, Order::columns, "DONE"};
  return {name, 256, 512, Order::rows};
}

}  // namespace plenor::spad
