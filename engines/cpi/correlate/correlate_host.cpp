// Correlation in plain C++. A pixel's values are split into planes of bits, and the coincidences of
// two planes are the bits that they share. Deep values are multiplied a byte at a time instead.
#include "correlate/drift.hpp"
#include "correlate/saturation.hpp"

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
using WideDigit = std::int16_t;

/// Beyond this many pairs of planes, bytes are faster.
constexpr int most_plane_pairs = 6;

Index words_for(Index frames) { return divide_up(frames, 64); }
int most_planes(const Sensor& sensor) { return bits_for(static_cast<Word>(sensor.most())); }

/// For each plane and each binned pixel of a band, one bit for each frame of a chunk.
class HostHistories {
 public:
  HostHistories(Tile& tile, const Block& frames, const Sensor& sensor, const Band& band,
                std::vector<std::uint64_t>& sums)
      : words_(words_for(frames.region.size[0])), pixels_(band.pixels()) {
    const PixelReader reader(sensor, band);
    const BlockLayout layout(frames, sensor, band);
    std::vector<std::uint32_t> values(pixels_ + 1);
    std::vector<Word> planes(most_planes(sensor) * pixels_);
    for (Index word = 0; word < words_; ++word) {
      std::uint32_t seen = 0;
      for (Index t = word * 64; t < std::min(word * 64 + 64, layout.frames); ++t) {
        reader.read(frames, layout, t, [&](Index pixel, auto value) { values[pixel] += value; });
        seen |= add_frame(values, t % 64, planes, sums);
      }
      while (plane_count() < bits_for(seen)) {
        tile.clear(planes_.emplace_back(tile.allocate<Word>(pixels_ * words_)));
      }
      for (Index i = 0; i < plane_count() * pixels_; ++i) {
        planes_[i / pixels_].data<Word>()[i % pixels_ * words_ + word] =
            std::exchange(planes[i], 0);
      }
    }
  }

  Index words() const { return words_; }
  Index pixels() const { return pixels_; }
  int plane_count() const { return static_cast<int>(planes_.size()); }
  const Word* plane(int number) const { return planes_[number].data<Word>(); }

  /// Of each pixel, over the frames from `first` to before `end`.
  std::vector<std::uint64_t> sums(Index first, Index end) const {
    std::vector<std::uint64_t> sums(pixels_);
    for (Index word = first / 64; word * 64 < end; ++word) {
      const Word mask = ~Word{0} << std::max<Index>(first - word * 64, 0) &
                        ~Word{0} >> std::max<Index>(word * 64 + 64 - end, 0);
      for (int p = 0; p < plane_count(); ++p) {
        for (Index pixel = 0; pixel < pixels_; ++pixel) {
          sums[pixel] +=
              static_cast<Word>(__builtin_popcountll(plane(p)[pixel * words_ + word] & mask)) << p;
        }
      }
    }
    return sums;
  }

  /// Eight planes from `first` on, as [pixel][frame].
  void write_digits(int first, WideDigit* digits) const {
    for (Index i = 0; i < pixels_ * words_; ++i, digits += 64) {
      std::fill_n(digits, 64, 0);
      for (int p = first; p < std::min(first + 8, plane_count()); ++p) {
        for (Word bits = plane(p)[i]; bits != 0; bits &= bits - 1) {
          WideDigit& digit = digits[__builtin_ctzll(bits)];
          digit = static_cast<WideDigit>(digit | 1 << (p - first));
        }
      }
    }
  }

 private:
  /// Moves a frame's values into that bit of the planes, and returns all their bits together.
  std::uint32_t add_frame(std::vector<std::uint32_t>& values, Index bit, std::vector<Word>& planes,
                          std::vector<std::uint64_t>& sums) const {
    std::uint32_t seen = 0;
    const Index pixels = pixels_;
    for (Index pixel = 0; pixel < pixels; ++pixel) {
      seen |= values[pixel];
      sums[pixel] += values[pixel];
    }
    for (int p = 0; p < bits_for(seen); ++p) {
      Word* words = planes.data() + p * pixels;
      for (Index pixel = 0; pixel < pixels; ++pixel) {
        words[pixel] |= Word{values[pixel] >> p & 1U} << bit;
      }
    }
    std::fill(values.begin(), values.end(), 0);
    return seen;
  }

  Index words_;
  Index pixels_;
  std::vector<Buffer> planes_;
};

WITH_POPCOUNT std::uint64_t dot(const Word* a, const Word* b, Index words) {
  std::uint64_t count = 0;
#pragma GCC unroll 4
  for (Index w = 0; w < words; ++w) count += __builtin_popcountll(a[w] & b[w]);
  return count;
}

std::uint64_t dot(const WideDigit* a, const WideDigit* b, Index frames) {
  constexpr Index most_in_31_bits = 32768;
  std::uint64_t sum = 0;
  for (Index first = 0; first < frames; first += most_in_31_bits) {
    std::int32_t part = 0;
    const Index end = std::min(first + most_in_31_bits, frames);
    for (Index t = first; t < end; ++t) part += a[t] * b[t];
    sum += part;
  }
  return sum;
}

void add_chunk(Tile& tile, const Box& box, const HostHistories& a, const HostHistories& b,
               std::uint64_t* counts, double share) {
  const bool by_bytes = a.plane_count() * b.plane_count() > most_plane_pairs;
  const int step = by_bytes ? 8 : 1;
  const auto rows = static_cast<double>(divide_up(a.plane_count(), step) *
                                        divide_up(b.plane_count(), step) * a.pixels());
  Index done = 0;
  const auto multiply = [&](const auto* of_a, const auto* of_b, Index length, int shift) {
    if (box.windows != nullptr) {
      for (Index slab = 0; slab < box.slabs(); ++slab) {
        box.for_each_chord(slab, [&](const Chord& chord) {
          for (Index k = 0; k < chord.count; ++k) {
            counts[chord.cell + k] +=
                dot(of_a + chord.a * length, of_b + (chord.b + k) * length, length) << shift;
          }
        });
        if ((slab + 1) % box.height == 0) done += box.a.columns;
        report_chunk(tile, static_cast<double>(done) / rows, share);
      }
      return;
    }
    constexpr Index together = 16;  // pixels of A that share the cached history of one of B
    for (Index first = 0; first < a.pixels(); first += together) {
      const Index end = std::min(first + together, a.pixels());
      for (Index k = 0; k < b.pixels(); ++k) {
        for (Index j = first; j < end; ++j) {
          counts[j * b.pixels() + k] += dot(of_a + j * length, of_b + k * length, length) << shift;
        }
      }
      report_chunk(tile, static_cast<double>(done += end - first) / rows, share);
    }
  };
  const Index frames = a.words() * 64;
  const Buffer digits_a = by_bytes ? tile.allocate<WideDigit>(a.pixels() * frames) : Buffer();
  const Buffer digits_b = by_bytes ? tile.allocate<WideDigit>(b.pixels() * frames) : Buffer();
  for (int i = 0; i < a.plane_count(); i += step) {
    if (by_bytes) a.write_digits(i, digits_a.data<WideDigit>());
    for (int j = 0; j < b.plane_count(); j += step) {
      if (by_bytes) {
        b.write_digits(j, digits_b.data<WideDigit>());
        multiply(digits_a.data<WideDigit>(), digits_b.data<WideDigit>(), frames, i + j);
      } else {
        multiply(a.plane(i), b.plane(j), a.words(), i + j);
      }
    }
  }
}

/// The upper and the lower 64 bits of a product.
std::pair<Word, Word> full_product(Word a, Word b) {
  constexpr Word half = 0xFFFFFFFF;
  const Word middle = (a >> 32U) * (b & half) + ((a & half) * (b & half) >> 32U);
  const Word rest = (a & half) * (b >> 32U) + (middle & half);
  return {(a >> 32U) * (b >> 32U) + (middle >> 32U) + (rest >> 32U), a * b};
}

/// frames · count − sum_a · sum_b, rounded as covariance.cl rounds it. The two terms nearly cancel,
/// so they meet as integers.
float numerator(Word frames, Word count, Word sum_a, Word sum_b) {
  if ((frames | count | sum_a | sum_b) >> 31U == 0) {
    return static_cast<float>(static_cast<std::int64_t>(frames * count - sum_a * sum_b));
  }
  auto larger = full_product(frames, count);
  auto smaller = full_product(sum_a, sum_b);
  const bool negative = larger < smaller;
  if (negative) std::swap(larger, smaller);
  const Word upper = larger.first - smaller.first - (larger.second < smaller.second ? 1 : 0);
  const float size =
      static_cast<float>(upper) * 0x1p64F + static_cast<float>(larger.second - smaller.second);
  return negative ? -size : size;
}

}  // namespace

void declare_host_scratch(const Correlation& correlation, const Box& box, Index frames,
                          Footprint& footprint) {
  const Acquisition& acquisition = correlation.acquisition;
  footprint.allocates<std::uint64_t>(box.cells());
  if (correlation.block > 0) HostDrift::declare(box, footprint);
  const bool by_bytes = most_planes(acquisition.a) * most_planes(acquisition.b) > most_plane_pairs;
  for (const auto& [sensor, band] : {std::pair(&acquisition.a, box.a), {&acquisition.b, box.b}}) {
    footprint.allocates<Word>(most_planes(*sensor) * band.pixels() * words_for(frames));
    if (by_bytes) footprint.allocates<WideDigit>(band.pixels() * words_for(frames) * 64);
  }
}

Sums correlate_on_host(const Correlation& correlation, Tile& tile, BufferRef gamma, double share) {
  const Acquisition& acquisition = correlation.acquisition;
  const Box box = correlation.box(tile.region());
  Sums sums{std::vector<std::uint64_t>(box.a.pixels()), std::vector<std::uint64_t>(box.b.pixels())};
  const Buffer counts = tile.allocate<std::uint64_t>(box.cells());
  tile.clear(counts);
  if (box.windows != nullptr) tile.clear(gamma);
  std::optional<HostDrift> drift;
  if (correlation.block > 0) drift.emplace(correlation, tile, gamma);
  while (tile.next_chunk()) {
    const HostHistories a(tile, tile.input(0), acquisition.a, box.a, sums.a);
    const HostHistories b(tile, tile.input(1), acquisition.b, box.b, sums.b);
    add_chunk(tile, box, a, b, counts.data<std::uint64_t>(), share);
    if (!drift) continue;
    drift->add_chunk(sums, [&](std::size_t sensor, Index first, Index end) {
      return (sensor == 0 ? a : b).sums(first, end);
    });
  }

  const Index frames = tile.region().size.back();
  const float scale = correlation.scale(frames);
  const auto dark = [&](std::uint64_t sum, const Sensor& sensor) {
    return 1 - static_cast<double>(sum) / static_cast<double>(frames) / sensor.most();
  };
  box.for_each_chord([&](const Chord& chord) {
    float* values = static_cast<float*>(gamma.buffer->data) + chord.cell;
    const std::uint64_t* count = counts.data<std::uint64_t>() + chord.cell;
    const std::uint64_t sum_a = sums.a[chord.a];
    for (Index k = 0; k < chord.count; ++k) {
      const std::uint64_t sum_b = sums.b[chord.b + k];
      const float covariance = numerator(frames, count[k], sum_a, sum_b) * scale;
      values[k] = drift ? values[k] + covariance : covariance;
      if (!correlation.linearises) continue;
      values[k] = linearised(values[k], dark(sum_a, acquisition.a) * dark(sum_b, acquisition.b),
                             1 / (acquisition.a.most() * acquisition.b.most()));
    }
  });
  return sums;
}

}  // namespace plenor::cpi
