// A few operations for each 64 bits: a host thread keeps up with a disk, and sending the frames to
// a device would take longer than the work. So there are no kernels.
#include "inspect/survey.hpp"

#include <cstring>

#include "plenor/math/random.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;
using Word = std::uint64_t;

constexpr Word low_bits = 0x0101010101010101;

/// One frame's region as whole words for each row, without the masked pixels.
class RegionWords {
 public:
  explicit RegionWords(const Sensor& sensor)
      : sensor_(sensor),
        row_words_(row_words(sensor)),
        words_(sensor.rows * row_words_),
        live_(words_.size()),
        factors_(words_.size()) {
    const Word pixel = (Word{1} << sensor.depth) - 1;
    for (Index i = 0; i < sensor.rows * sensor.columns; ++i) {
      const Index bit = i / sensor.columns * row_words_ * 64 + i % sensor.columns * sensor.depth;
      if (sensor.is_live(sensor.whole(), i)) live_[bit / 64] |= pixel << bit % 64;
    }
    Random random(0);
    for (Word& factor : factors_) factor = random.bits() | 1U;
  }

  static Index row_words(const Sensor& sensor) {
    return divide_up(sensor.columns * sensor.depth, 64);
  }

  /// Returns a fingerprint, which two frames share only if they are equal, or by a freak.
  Word load(const Block& block, const BlockLayout& layout, Index frame) {
    const Index first_bit = layout.left * sensor_.depth;
    const Index shift = first_bit % 8;
    const Index bytes = divide_up(shift + sensor_.columns * sensor_.depth, 8);
    const Index inside = std::min(bytes, row_words_ * 8);
    const auto* row =
        block.data<std::uint8_t>() + frame * layout.frame_bytes + layout.top_byte + first_bit / 8;
    for (Index y = 0; y < sensor_.rows; ++y, row += layout.row_bytes) {
      Word* words = words_.data() + y * row_words_;
      std::memcpy(words, row, inside);
      for (Index w = 0; shift > 0 && w < row_words_; ++w) {
        const Word next = 8 * w + 8 < bytes ? row[8 * w + 8] : 0;
        words[w] = words[w] >> shift | next << (64 - shift);
      }
    }
    Word fingerprint = 0;
    for (std::size_t w = 0; w < words_.size(); ++w) {
      const Word word = words_[w] &= live_[w];
      fingerprint += (word ^ word >> 32U) * factors_[w];
    }
    return fingerprint;
  }

  const std::vector<Word>& words() const { return words_; }

 private:
  const Sensor& sensor_;
  Index row_words_;
  std::vector<Word> words_;
  std::vector<Word> live_;
  std::vector<Word> factors_;
};

/// Counts one-bit frames in bytes: eight counters for each byte of the region.
class BitCounter {
 public:
  BitCounter(const Sensor& sensor, Word* sums)
      : sensor_(sensor), sums_(sums), counters_(8 * sensor.rows * RegionWords::row_words(sensor)) {}

  /// Returns the frame's total.
  Word add(const std::vector<Word>& words) {
    const std::size_t count = words.size();
    const Word* __restrict bits = words.data();
    for (unsigned bit = 0; bit < 8; ++bit) {
      Word* __restrict counters = counters_.data() + bit * count;
      for (std::size_t w = 0; w < count; ++w) counters[w] += bits[w] >> bit & low_bits;
    }
    if (++pending_ == 255) flush();
    Word total = 0;
    for (std::size_t w = 0; w < count; ++w) {
      Word ones = bits[w] - (bits[w] >> 1U & low_bits * 0x55);
      ones = (ones & low_bits * 0x33) + (ones >> 2U & low_bits * 0x33);
      ones = (ones + (ones >> 4U)) & low_bits * 0x0F;
      ones += ones >> 8U;
      ones += ones >> 16U;
      total += (ones + (ones >> 32U)) & 0x7FU;
    }
    return total;
  }

  void flush() {
    const Index row_words = RegionWords::row_words(sensor_);
    for (Index y = 0; y < sensor_.rows; ++y) {
      for (Index x = 0; x < sensor_.columns; ++x) {
        const Word counters = counters_[((x & 7) * sensor_.rows + y) * row_words + (x >> 6)];
        sums_[y * sensor_.columns + x] += counters >> (x & 56) & 0xFFU;
      }
    }
    std::fill(counters_.begin(), counters_.end(), 0);
    pending_ = 0;
  }

 private:
  const Sensor& sensor_;
  Word* sums_;
  std::vector<Word> counters_;
  int pending_ = 0;
};

/// Adds a deeper frame to the planes of sums, squares and lit frames. Returns its total.
template <class T>
Word add_counts(const Sensor& sensor, const std::vector<Word>& words, Word* sums) {
  const Index pixels = sensor.rows * sensor.columns;
  const auto* row = reinterpret_cast<const std::uint8_t*>(words.data());
  std::vector<T> values(sensor.columns);
  Word total = 0;
  for (Index y = 0; y < sensor.rows; ++y, row += 8 * RegionWords::row_words(sensor)) {
    std::memcpy(values.data(), row, values.size() * sizeof(T));
    for (const std::uint32_t value : values) {
      total += value;
      sums[0] += value;
      sums[pixels] += static_cast<Word>(value * value);
      sums[2 * pixels] += value != 0 ? 1 : 0;
      ++sums;
    }
  }
  return total;
}

/// For bits, the three planes would be equal.
Shape sums_shape(const Sensor& sensor) {
  return {sensor.depth == 1 ? 1 : 3, sensor.rows, sensor.columns};
}

/// Over the frames. Its outputs are the sums of A and of B, and the records.
class SurveyPass : public Pass {
 public:
  explicit SurveyPass(const Recording& recording)
      : sensors_(recording.sensors), frames_(recording.frames) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "surveying";
    layout.domain = {frames_};
    layout.cost = static_cast<double>(frame_bytes());
    for (const Sensor& sensor : sensors_) {
      layout.outputs.push_back(
          {Spec::array(DType::uint64, sums_shape(sensor), "QYX"), Combine::add});
    }
    layout.outputs.push_back({Spec::array(DType::int64, {frames_, 4})});
    return layout;
  }

  Shape preferred_tile(const Device& /*device*/) const override {
    return {std::clamp<Index>((Index{16} << 20) / frame_bytes(), 16, 16384)};
  }

  void footprint(const Region& frames, const Device& /*device*/,
                 Footprint& footprint) const override {
    for (const std::size_t s : {0, 1}) {
      const Sensor& sensor = sensors_[s];
      footprint.reads(s, sensor.in_frames(sensor.whole(), frames.start[0], frames.size[0]));
      footprint.allocates<Word>((sensor.depth == 1 ? 11 : 3) * sensor.rows *
                                RegionWords::row_words(sensor));
    }
    footprint.writes(2, {{frames.start[0], 0}, {frames.size[0], 4}});
  }

  void map_host(Tile& tile) const override {
    for (const std::size_t s : {0, 1}) {
      const Sensor& sensor = sensors_[s];
      const Block block = tile.input(s);
      const BlockLayout layout(block, sensor, sensor.whole());
      auto* sums = tile.output(s).data<Word>();
      auto* records = tile.output(2).data<FrameRecord>();
      RegionWords region(sensor);
      std::optional<BitCounter> bits;
      if (sensor.depth == 1) bits.emplace(sensor, sums);
      for (Index t = 0; t < layout.frames; ++t) {
        records[t].fingerprint[s] = static_cast<std::int64_t>(region.load(block, layout, t));
        const auto add = sensor.depth == 8 ? add_counts<std::uint8_t> : add_counts<std::uint16_t>;
        records[t].total[s] = static_cast<std::int64_t>(bits ? bits->add(region.words())
                                                             : add(sensor, region.words(), sums));
      }
      if (bits) bits->flush();
    }
  }

 private:
  Index frame_bytes() const {
    Index words = 0;
    for (const Sensor& sensor : sensors_) words += sensor.rows * RegionWords::row_words(sensor);
    return 8 * words;
  }

  std::array<Sensor, 2> sensors_;
  Index frames_;
};

PixelStatistics statistics_of(const std::vector<Word>& sums, const Sensor& sensor, Index frames) {
  const Index pixels = sensor.rows * sensor.columns;
  const Index plane = sensor.depth == 1 ? 0 : pixels;
  const auto per_frame = [&](Word sum) {
    return static_cast<double>(sum) / static_cast<double>(frames);
  };
  PixelStatistics found;
  for (Index i = 0; i < pixels; ++i) {
    const double mean = found.mean.emplace_back(per_frame(sums[i]));
    found.variance.push_back(std::max(0.0, per_frame(sums[plane + i]) - mean * mean));
    found.lit.push_back(per_frame(sums[2 * plane + i]));
    found.is_one_bit = found.is_one_bit && sums[i] == sums[2 * plane + i];
  }
  return found;
}

}  // namespace

std::vector<FrameRecord> Survey::read(Job& job, Index first, Index end) const {
  const Region rows = Region::whole(records.shape()).with(0, first, end).clipped(records.shape());
  std::vector<FrameRecord> found(rows.size[0]);
  if (found.empty()) return found;
  const auto numbers = job.read<std::int64_t>(records, rows);
  std::memcpy(found.data(), numbers.data(), found.size() * sizeof(FrameRecord));
  return found;
}

Survey survey(Job& job, const Recording& recording) {
  const auto results = job.add_pass(std::make_unique<SurveyPass>(recording), recording.cameras);
  Survey found{{}, job.keep(results[2])};
  for (const std::size_t s : {0, 1}) {
    found.pixels[s] =
        statistics_of(job.read<Word>(results[s]), recording.sensors[s], recording.frames);
  }
  return found;
}

}  // namespace plenor::cpi
