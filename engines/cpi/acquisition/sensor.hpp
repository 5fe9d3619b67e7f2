// One sensor's pixels, on their way from the frames into Γ: masked, cropped, binned, mirrored.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "correlate/box.hpp"
#include "plenor/plugin/tile.hpp"

namespace plenor::cpi {

struct Sensor {
  std::string origin;  ///< of the frames, for messages
  Index left = 0;
  Index top = 0;
  Index bin = 1;
  Index rows = 0;  ///< after binning, as `columns`
  Index columns = 0;
  /// 1 for each unbinned pixel of the region that is left out. Empty if none is.
  std::vector<std::uint8_t> masked{};
  bool mirror_x = false;
  bool mirror_y = false;
  int depth = 1;          ///< the bits of an unbinned pixel: 1 if they are packed, 8 or 16
  Index first_frame = 0;  ///< in selected_frames()
  Index bin_t = 1;        ///< the frames that make each of selected_frames()
  /// The mean of each binned pixel without light. Empty unless there are dark frames.
  std::vector<double> dark{};

  Band whole() const { return {0, rows, columns}; }
  Index unbinned_columns() const { return columns * bin; }
  Index unbinned_pixels(const Band& band) const { return band.pixels() * bin * bin; }
  /// The largest value that a binned pixel can have.
  double most() const { return static_cast<double>((1 << depth) - 1) * bin * bin * bin_t; }
  /// The bits of an unbinned pixel of selected_frames(), which may also be 32.
  int stored_depth() const {
    const Index largest = ((Index{1} << depth) - 1) * bin_t;
    return largest == 1 ? 1 : largest < 256 ? 8 : largest < 65536 ? 16 : 32;
  }
  /// The bits that are in memory for one such pixel.
  Index bits_read() const { return bin_t > 1 ? stored_depth() + depth * bin_t : depth; }

  /// The unbinned rows of the region that lie above a band in the frames.
  Index rows_above(const Band& band) const {
    return (mirror_y ? rows - band.first_row - band.rows : band.first_row) * bin;
  }
  /// Where a band is in `count` of the selected frames.
  Region in_frames(const Band& band, Index first, Index count) const {
    return {{first_frame + first, top + rows_above(band), left},
            {count, band.rows * bin, unbinned_columns()}};
  }
  /// Whether a band's unbinned pixel, numbered row by row as the frames have it, takes part.
  bool is_live(const Band& band, Index pixel) const {
    return masked.empty() || masked[rows_above(band) * unbinned_columns() + pixel] == 0;
  }
};

/// How a band's unbinned pixels lie in a block of frames.
struct BlockLayout {
  BlockLayout(const plugin::Block& block, const Sensor& sensor, const Band& band)
      : frames(block.region.size[0]),
        row_bytes(in_bytes(block.dtype, block.region).size[2]),
        frame_bytes(block.region.size[1] * row_bytes),
        top_byte((sensor.top + sensor.rows_above(band) - block.region.start[1]) * row_bytes),
        left(sensor.left - block.region.start[2]) {}

  Index frames;
  Index row_bytes;
  Index frame_bytes;
  Index top_byte;  ///< where the band's first row starts in a frame
  Index left;      ///< its first column
};

/// Reads a band of frames on the host.
class PixelReader {
 public:
  PixelReader(const Sensor& sensor, const Band& band)
      : rows_(band.rows * sensor.bin),
        columns_(sensor.unbinned_columns()),
        ignored_(static_cast<std::int32_t>(band.pixels())) {
    for (Index y = 0; y < rows_; ++y) {
      const Index row = (sensor.mirror_y ? rows_ - 1 - y : y) / sensor.bin;
      for (Index x = 0; x < columns_; ++x) {
        const Index column = (sensor.mirror_x ? columns_ - 1 - x : x) / sensor.bin;
        const auto target = static_cast<std::int32_t>(row * band.columns + column);
        targets_.push_back(sensor.is_live(band, y * columns_ + x) ? target : ignored_);
      }
    }
  }

  /// The band's pixel that an unbinned one adds to. A masked one has the pixel after the last.
  Index target(Index y, Index x) const { return targets_[y * columns_ + x]; }

  /// Calls `add(target, value)` for at least those pixels of a frame that are not dark.
  template <class Add>
  void read(const plugin::Block& block, const BlockLayout& layout, Index frame, Add add) const {
    const auto* row = block.data<std::uint8_t>() + frame * layout.frame_bytes + layout.top_byte;
    const std::int32_t* targets = targets_.data();
    for (Index y = 0; y < rows_; ++y, row += layout.row_bytes, targets += columns_) {
      if (block.dtype == DType::bit) {
        read_bits(row, layout.left, [&](Index x) { add(targets[x], 1U); });
      } else if (block.dtype == DType::uint8) {
        for (Index x = 0; x < columns_; ++x) add(targets[x], row[layout.left + x]);
      } else if (block.dtype == DType::uint16) {
        const auto* values = reinterpret_cast<const std::uint16_t*>(row) + layout.left;
        for (Index x = 0; x < columns_; ++x) add(targets[x], values[x]);
      } else {
        const auto* values = reinterpret_cast<const std::uint32_t*>(row) + layout.left;
        for (Index x = 0; x < columns_; ++x) add(targets[x], values[x]);
      }
    }
  }

 private:
  template <class Lit>
  void read_bits(const std::uint8_t* row, Index left, Lit lit) const {
    constexpr Index most = 56;
    for (Index x = 0; x < columns_; x += most) {
      const Index first = left + x;
      const Index count = std::min(most, columns_ - x);
      std::uint64_t bits = 0;
      for (Index i = (first + count - 1) / 8; i >= first / 8; --i) bits = bits << 8U | row[i];
      bits = bits >> first % 8 & ((std::uint64_t{1} << count) - 1);
      for (; bits != 0; bits &= bits - 1) lit(x + __builtin_ctzll(bits));
    }
  }

  Index rows_;
  Index columns_;
  std::int32_t ignored_;
  std::vector<std::int32_t> targets_;
};

/// Byte k of entry i is bit k of i, so that one addition counts eight pixels.
constexpr std::array<std::uint64_t, 256> spread_bits = [] {
  std::array<std::uint64_t, 256> table{};
  for (std::uint64_t i = 0; i < 256; ++i) {
    for (unsigned k = 0; k < 8; ++k) table[i] |= (i >> k & 1U) << 8 * k;
  }
  return table;
}();

inline constexpr Index most_in_a_byte = 255;

/// The bits that a value needs, and at least one.
inline int bits_for(std::uint64_t value) {
  int bits = 1;
  while ((value >>= 1U) != 0) ++bits;
  return bits;
}

}  // namespace plenor::cpi
