// Correlation on a device: packs each chunk of frames, and counts by the method that suits it.
#include <numeric>

#include "correlation.hpp"
#include "kernels.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;
using Count = std::uint32_t;

// These mirror kernels_cl/cpi.
constexpr Index strip_pixels = 512;
constexpr Index event_batch = 16;
constexpr Index event_slack = 8;

struct FramesArgument {
  std::int64_t frame_bytes, top_byte;
  std::int32_t row_bytes, left, width, pixels, frames, packed;
};

struct TallyArgument {
  std::int32_t pixels_a, pixels_b, adds, finishes;
  Count frames;
  float scale;
};

struct BinsArgument {
  std::int32_t width, pixels, bin;
};

/// The longest chunk that 16-bit frame numbers and counters can take.
constexpr Index longest_chunk = 65536 - frame_grain;
/// Above this share of lit pixels, `auto` never lists events.
constexpr double most_events = 0.55;
/// Pairs of pixels times frames (or events) in one launch, for each compute unit.
constexpr double launch_work = 1e11;

std::int32_t narrow(Index value) { return static_cast<std::int32_t>(value); }
Index words_for(Index frames) { return round_up(frames, frame_grain) / 32; }
Index strip_words(Index pixels, Index frames) {
  return round_up(pixels, strip_pixels) / 32 * (words_for(frames) * 32 + 1);
}
bool is_binned(const Acquisition& acquisition) { return acquisition.a.bin * acquisition.b.bin > 1; }

/// One sensor's band on the device. Pixels are unbinned here.
struct Side {
  Side(Tile& tile, const Sensor& whole, const Band& part)
      : sensor(whole),
        band(part),
        pixels(sensor.unbinned_pixels(band)),
        padded(round_up(pixels, strip_pixels)),
        totals(padded + 1),
        sums(tile.upload(totals)) {
    std::vector<std::uint32_t> bits(padded / 32);
    for (Index pixel = 0; pixel < pixels; ++pixel) {
      bits[pixel / 32] |= (sensor.is_live(band, pixel) ? 1U : 0U) << pixel % 32;
    }
    live = tile.upload(bits);
  }

  FramesArgument within(const Block& block) const {
    const Shape bytes = in_bytes(block.dtype, block.region).size;
    return {bytes[1] * bytes[2],
            (sensor.top_of(band) - block.region.start[1]) * bytes[2],
            narrow(bytes[2]),
            narrow(sensor.left - block.region.start[2]),
            narrow(sensor.unbinned_columns()),
            narrow(pixels),
            narrow(bytes[0]),
            block.dtype == DType::bit ? 1 : 0};
  }

  /// Returns how often each pixel fired in the packed chunk, and leaves the totals in `sums`.
  std::vector<Count> tally(Tile& tile) {
    std::vector<Count> fired = tile.download<Count>(sums, padded + 1);
    if (fired.back() != 0) fail_too_deep(sensor);
    for (Index pixel = 0; pixel < pixels; ++pixel) totals[pixel] += fired[pixel];
    if (totals != fired) tile.upload(sums, totals.data(), padded);
    fired.resize(pixels);
    return fired;
  }

  std::vector<std::uint64_t> binned_totals() const {
    std::vector<std::uint64_t> binned(band.pixels());
    for (Index pixel = 0; pixel < pixels; ++pixel) binned[sensor.bin_of(pixel)] += totals[pixel];
    return binned;
  }

  BinsArgument bins() const {
    return {narrow(band.columns), narrow(band.pixels()), narrow(sensor.bin)};
  }

  const Sensor& sensor;
  Band band;
  Index pixels;
  Index padded;
  /// One for each padded pixel, then a flag for values above 1.
  std::vector<Count> totals;
  Buffer sums;  ///< laid out likewise
  Buffer live;
  Buffer histories;
};

class Correlator {
 public:
  Correlator(const Correlation& correlation, Tile& tile, double share)
      : correlation_(correlation),
        tile_(tile),
        share_(share),
        gpu_(wants_gpu_kernels(tile.device())),
        program_(
            tile.build(kernels::correlate, Defines()("GPU", gpu_)("EVENT_PIXELS", event_pixels()))),
        a_(tile, correlation.acquisition.a, correlation.box(tile.region()).a),
        b_(tile, correlation.acquisition.b, correlation.box(tile.region()).b) {}

  Sums run(BufferRef gamma) {
    const Index total = correlation_.acquisition.frames;
    const bool binned = is_binned(correlation_.acquisition);
    const Buffer unbinned = binned ? tile_.allocate<Count>(a_.pixels * b_.pixels) : Buffer();
    tally_ = {narrow(a_.pixels),
              narrow(b_.pixels),
              0,
              0,
              static_cast<Count>(total),
              correlation_.acquisition.scale()};
    for (Index done = 0; tile_.next_chunk(); tally_.adds = 1) {
      frames_ = tile_.chunk().size.back();
      done += frames_;
      tally_.finishes = done == total && !binned ? 1 : 0;
      add_chunk(binned ? BufferRef(unbinned) : gamma);
    }
    Sums sums{a_.binned_totals(), b_.binned_totals()};
    if (binned) finish_bins(unbinned, sums, gamma);
    return sums;
  }

 private:
  Index event_pixels() const { return gpu_ ? 1 : 64; }
  std::int32_t words() const { return narrow(words_for(frames_)); }

  void add_chunk(BufferRef counts) {
    if (frames_ > longest_chunk) refuse("--tile: a chunk holds at most ", longest_chunk, " frames");
    pack(tile_.input(0), tile_.input(1));
    const std::vector<Count> fired = a_.tally(tile_);
    b_.tally(tile_);
    const double events = std::accumulate(fired.begin(), fired.end(), 0.0) / a_.pixels;
    if (prefers_events(events / frames_)) {
      count_events(fired, events, counts);
    } else {
      count_densely(counts);
    }
  }

  void pack(const Block& a, const Block& b) {
    // The first chunk is the longest.
    for (Side* side : {&a_, &b_}) {
      if (tally_.adds == 0) side->histories = tile_.allocate<std::uint32_t>(side->padded * words());
    }
    const Index pixels = std::max(a_.padded, b_.padded);
    const Index group = gpu_ ? 64 : 1;
    program_.launch("pack",
                    gpu_ ? Items(2 * pixels, words()) : Items(2, words(), pixels / strip_pixels),
                    group, words(), a, a_.within(a), a_.live, a_.histories, a_.sums, b,
                    b_.within(b), b_.live, b_.histories, b_.sums);
    for (const Side* side : {&a_, &b_}) {
      program_.launch("sum_histories", gpu_ ? side->padded : side->padded / 16, group,
                      side->histories, words(), side->sums);
    }
  }

  /// Compares the costs for one pixel of A and one frame. They are measured on CPUs, where dense
  /// counting gains the most from wide vectors, and estimated for GPUs.
  bool prefers_events(double lit) const {
    if (correlation_.method != Method::automatic) return correlation_.method == Method::events;
    const double listing = 1000;
    const double adding = gpu_ ? 4 : 1.5;
    const double dense = gpu_ || tile_.device().vector_bytes >= 64 ? 1 : 2;
    return lit <= most_events && lit * (listing + adding * b_.padded) < dense * b_.pixels;
  }

  /// Calls `launch(first, end)` for runs of A's pixels that are short enough for one launch.
  template <class Launch>
  void in_launches(double frames_per_pixel, Launch launch) {
    const double work = launch_work * std::max(1U, tile_.device().compute_units);
    const double most = work / ((frames_per_pixel + frame_grain) * b_.padded);
    const Index step = round_up(even_pieces(a_.pixels, static_cast<Index>(most)), 64);
    for (Index first = 0; first < a_.pixels; first += step) {
      const Index end = std::min(first + step, a_.pixels);
      launch(narrow(first), narrow(end));
      report_chunk(tile_, static_cast<double>(end) / a_.pixels, share_);
    }
  }

  void count_densely(BufferRef counts) {
    const Items group = gpu_ ? Items(16, 4) : Items(1);
    in_launches(frames_, [&](std::int32_t first, std::int32_t end) {
      const Items items(divide_up(b_.pixels, 64) * group.counts[0],
                        divide_up(end - first, 32) * group.counts[1]);
      program_.launch("correlate_dense", items, group, a_.histories, b_.histories, words(), first,
                      end, tally_, a_.sums, b_.sums, counts);
    });
  }

  void count_events(const std::vector<Count>& fired, double mean, BufferRef counts) {
    std::vector<std::uint32_t> starts{0};
    for (const Count count : fired) {
      starts.push_back(starts.back() + round_up(count, event_batch) + event_slack);
    }
    const Buffer lists = tile_.upload(starts);
    const Buffer events = tile_.allocate<std::uint16_t>(starts.back());
    const Buffer strips = tile_.allocate<std::uint32_t>(strip_words(b_.pixels, frames_));
    const Index strip_count = b_.padded / strip_pixels;
    const Index lanes = gpu_ ? 16 : 1;
    program_.launch("list_events", a_.pixels, gpu_ ? 64 : 16, a_.histories, words(),
                    narrow(a_.pixels), lists, events);
    program_.launch("make_strips", {strip_count * lanes, words()}, {lanes, gpu_ ? 4 : 1},
                    b_.histories, words(), strips);
    in_launches(mean, [&](std::int32_t first, std::int32_t end) {
      program_.launch("correlate_events",
                      {lanes, divide_up(end - first, event_pixels()), strip_count},
                      {lanes, gpu_ ? 4 : 1}, lists, events, strips, words(), first, end, tally_,
                      a_.sums, b_.sums, counts);
    });
  }

  void finish_bins(const Buffer& counts, const Sums& sums, BufferRef gamma) {
    const Buffer sums_a = tile_.upload(sums.a);
    const Buffer sums_b = tile_.upload(sums.b);
    program_.launch("finish_bins", {b_.bins().pixels, a_.bins().pixels}, 64, counts, a_.bins(),
                    b_.bins(), tally_, sums_a, sums_b, gamma);
  }

  const Correlation& correlation_;
  Tile& tile_;
  double share_;
  bool gpu_;
  Program program_;
  Side a_;
  Side b_;
  TallyArgument tally_{};
  Index frames_ = 0;  ///< of the current chunk
};

}  // namespace

void declare_device_scratch(const Correlation& correlation, const Box& box, Index frames,
                            Footprint& footprint) {
  const Index pixels_a = correlation.acquisition.a.unbinned_pixels(box.a);
  const Index pixels_b = correlation.acquisition.b.unbinned_pixels(box.b);
  for (const Index pixels : {pixels_a, pixels_b}) {
    footprint.allocates<std::uint32_t>(round_up(pixels, strip_pixels) * words_for(frames));
    footprint.allocates<std::uint64_t>(2 * round_up(pixels, strip_pixels));  // sums and the like
  }
  if (is_binned(correlation.acquisition)) footprint.allocates<Count>(pixels_a * pixels_b);
  if (correlation.method == Method::dense) return;
  const double lit = correlation.method == Method::events ? 1 : most_events;
  footprint.allocates<std::uint16_t>(
      pixels_a * (static_cast<Index>(lit * frames) + event_batch + event_slack));
  footprint.allocates<std::uint32_t>(strip_words(pixels_b, frames));
}

Sums correlate_on_device(const Correlation& correlation, Tile& tile, BufferRef gamma,
                         double share) {
  return Correlator(correlation, tile, share).run(gamma);
}

}  // namespace plenor::cpi
