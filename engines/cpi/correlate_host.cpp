// Correlation in plain C++: the coincidences of two pixels are the bits that their histories share.
#include "correlation.hpp"

// Compilers otherwise avoid the popcount instruction, which x86-64 has had since 2008.
#if defined(__x86_64__) && defined(__GNUC__)
#define WITH_POPCOUNT __attribute__((target("popcnt")))
#else
#define WITH_POPCOUNT
#endif

namespace plenor::cpi {
namespace {

using namespace plugin;
using Word = std::uint64_t;

Index words_for(Index frames) { return divide_up(frames, 64); }

/// For each unbinned pixel of a band, one bit for each frame of a chunk.
class Histories {
 public:
  Histories(Tile& tile, const Block& frames, const Sensor& sensor, const Band& band)
      : words_(words_for(frames.region.size[0])),
        pixels_(sensor.unbinned_pixels(band)),
        bits_(tile.allocate<Word>(pixels_ * words_)) {
    std::vector<Word> word(pixels_);
    for (Index w = 0; w < words_; ++w) {
      std::fill(word.begin(), word.end(), 0);
      for (Index t = w * 64; t < std::min(w * 64 + 64, frames.region.size[0]); ++t) {
        add_frame(frames, sensor, band, t, word.data());
      }
      for (Index pixel = 0; pixel < pixels_; ++pixel) {
        bits_.data<Word>()[pixel * words_ + w] = sensor.is_live(band, pixel) ? word[pixel] : 0;
      }
    }
  }

  Index words() const { return words_; }
  Index pixels() const { return pixels_; }
  const Word* of(Index pixel) const { return bits_.data<Word>() + pixel * words_; }

 private:
  static void add_frame(const Block& frames, const Sensor& sensor, const Band& band, Index t,
                        Word* word) {
    const Index top = t * frames.region.size[1] + sensor.top_of(band) - frames.region.start[1];
    const Index columns = sensor.unbinned_columns();
    const Index row_bytes = in_bytes(frames.dtype, frames.region).size[2];
    const Index left = sensor.left - frames.region.start[2];
    const std::uint8_t* row = frames.data<std::uint8_t>() + top * row_bytes;
    const bool packed = frames.dtype == DType::bit;
    Word seen = 0;
    for (Index y = 0; y < band.rows * sensor.bin; ++y, row += row_bytes) {
      for (Index x = left; x < left + columns; ++x) {
        const Word value = packed ? row[x >> 3] >> (x & 7) & 1 : row[x];
        seen |= value;
        *word++ |= value << t % 64;
      }
    }
    if (seen > 1) fail_too_deep(sensor);
  }

  Index words_;
  Index pixels_;
  Buffer bits_;
};

WITH_POPCOUNT std::uint64_t coincidences(const Word* a, const Word* b, Index words) {
  std::uint64_t count = 0;
#pragma GCC unroll 4
  for (Index w = 0; w < words; ++w) count += __builtin_popcountll(a[w] & b[w]);
  return count;
}

void add_sums(const Histories& histories, const Sensor& sensor, std::vector<std::uint64_t>& sums) {
  for (Index pixel = 0; pixel < histories.pixels(); ++pixel) {
    const Word* history = histories.of(pixel);
    sums[sensor.bin_of(pixel)] += coincidences(history, history, histories.words());
  }
}

}  // namespace

void declare_host_scratch(const Acquisition& acquisition, const Box& box, Index frames,
                          Footprint& footprint) {
  footprint.allocates<std::uint64_t>(box.pairs());
  footprint.allocates<Word>(acquisition.a.unbinned_pixels(box.a) * words_for(frames));
  footprint.allocates<Word>(acquisition.b.unbinned_pixels(box.b) * words_for(frames));
}

Sums correlate_on_host(const Correlation& correlation, Tile& tile, float* gamma, double share) {
  const Acquisition& acquisition = correlation.acquisition;
  const Box box = correlation.box(tile.region());
  Sums sums{std::vector<std::uint64_t>(box.a.pixels()), std::vector<std::uint64_t>(box.b.pixels())};
  const Buffer counts = tile.allocate<std::uint64_t>(box.pairs());
  tile.clear(counts);

  while (tile.next_chunk()) {
    const Histories a(tile, tile.input(0), acquisition.a, box.a);
    const Histories b(tile, tile.input(1), acquisition.b, box.b);
    add_sums(a, acquisition.a, sums.a);
    add_sums(b, acquisition.b, sums.b);
    std::vector<Index> bins_b(b.pixels());
    for (Index k = 0; k < b.pixels(); ++k) bins_b[k] = acquisition.b.bin_of(k);
    for (Index j = 0; j < a.pixels(); ++j) {
      auto* row = counts.data<std::uint64_t>() + acquisition.a.bin_of(j) * box.b.pixels();
      for (Index k = 0; k < b.pixels(); ++k) {
        row[bins_b[k]] += coincidences(a.of(j), b.of(k), a.words());
      }
      if (j % 256 == 0) report_chunk(tile, static_cast<double>(j) / a.pixels(), share);
    }
  }

  // The two terms nearly cancel, so they meet as integers. Either may wrap; their difference fits.
  const auto frames = static_cast<std::uint64_t>(acquisition.frames);
  const float scale = acquisition.scale();
  const std::uint64_t* count = counts.data<std::uint64_t>();
  for (const std::uint64_t sum_a : sums.a) {
    for (const std::uint64_t sum_b : sums.b) {
      const auto numerator = static_cast<std::int64_t>(frames * *count++ - sum_a * sum_b);
      *gamma++ = static_cast<float>(numerator) * scale;
    }
  }
  return sums;
}

}  // namespace plenor::cpi
