#include "correlate/histories.hpp"

#include <numeric>

#include "correlate/scratch.hpp"
#include "narrow.hpp"

namespace plenor::cpi {

using namespace plugin;

/// `Source` in pack.cl.
struct Histories::Source {
  std::int64_t frame_bytes, top_byte;
  std::int32_t row_bytes, left, frames, depth, columns, rows, bin, mirror_x, mirror_y, pitch;
};

Histories::Histories(Tile& tile, const CountingProgram& kernels, const Sensor& sensor,
                     const Band& band, Index pitch, bool runs_ahead)
    : tile_(tile),
      program_(kernels.program),
      gpu_(kernels.gpu),
      sensor_(sensor),
      band_(band),
      pitch_(pitch),
      runs_ahead_(runs_ahead),
      planes_(!runs_ahead && sensor.depth == 8 && sensor.bin_t == 1
                  ? bits_for(sensor.bin * sensor.bin)
                  : most_planes(sensor)),
      totals_(padded()),
      counts_(tile.allocate<std::uint32_t>(most_planes(sensor) * padded() + 1)) {
  if (sensor.masked.empty()) return;
  const Index unbinned = sensor.unbinned_pixels(band);
  std::vector<std::uint32_t> live(round_up(unbinned, strip_pixels) / 32);
  for (Index pixel = 0; pixel < unbinned; ++pixel) {
    live[pixel / 32] |= (sensor.is_live(band, pixel) ? 1U : 0U) << pixel % 32;
  }
  live_ = tile.upload(live);
}

void Histories::declare(const Sensor& sensor, const Band& band, Index pitch, Index frames,
                        Footprint& footprint) {
  const Index rows = most_planes(sensor) * round_up(band.rows * pitch, strip_pixels);
  const Index unbinned = round_up(sensor.unbinned_pixels(band), strip_pixels);
  footprint.allocates<std::uint32_t>(rows * history_words(frames));
  footprint.allocates<std::uint32_t>(2 * rows + 1 + unbinned / 32);
  if (sensor.stored_depth() == 1 && is_rearranged(sensor, pitch)) {
    footprint.allocates<std::uint32_t>(unbinned * history_words(frames));
  }
}

Histories::Source Histories::source(const Block& block) const {
  const BlockLayout layout(block, sensor_, band_);
  return {layout.frame_bytes,       layout.top_byte,          narrow(layout.row_bytes),
          narrow(layout.left),      narrow(layout.frames),    sensor_.stored_depth(),
          narrow(band_.columns),    narrow(band_.rows),       narrow(sensor_.bin),
          sensor_.mirror_x ? 1 : 0, sensor_.mirror_y ? 1 : 0, narrow(pitch_)};
}

// One launch takes the packed bits of both sensors, because one camera has them in the same lines
// of the cache.
void Histories::pack(Histories& a, Histories& b) {
  Tile& tile = a.tile_;
  const Index words = history_words(tile.chunk().size.back());
  Index most_pixels = 0;
  for (Histories* side : {&a, &b}) {
    side->words_ = words;
    reserve<std::uint32_t>(tile, side->bits_, side->planes_ * side->padded() * words);
    if (!side->is_packed()) continue;
    const Index pixels = round_up(side->sensor_.unbinned_pixels(side->band_), strip_pixels);
    most_pixels = std::max(most_pixels, pixels);
    if (side->is_rearranged()) reserve<std::uint32_t>(tile, side->unbinned_, pixels * words);
  }
  const auto target = [](const Histories& side) -> const Buffer& {
    return side.is_rearranged() ? side.unbinned_ : side.bits_;
  };
  const bool gpu = a.gpu_;
  const Block block_a = tile.input(0);
  const Block block_b = tile.input(1);
  a.program_.launch(
      "pack_bits",
      gpu ? Items(most_pixels, words, 2) : Items(divide_up(most_pixels, 4 * strip_pixels), words),
      gpu ? 64 : 1, narrow(words), block_a, a.source(block_a), a.live_, target(a), block_b,
      b.source(block_b), b.live_, target(b));
  a.start(block_a);
  b.start(block_b);
  const Region chunk = tile.chunk();
  const Region whole = tile.region();
  const int time = chunk.rank() - 1;
  const bool is_outer =
      chunk.start[time] == whole.start[time] || chunk.end(time) == whole.end(time);
  if (a.runs_ahead_ && !is_outer) return;
  a.look(block_a);
  b.look(block_b);
}

void Histories::start(const Block& block) {
  const Index group = gpu_ ? 64 : 1;
  const Index lanes = gpu_ ? 1 : 16;
  if (!runs_ahead_) counted_ = 0;
  if (counted_ == 0 && (gpu_ || !is_packed())) tile_.clear(counts_);
  counted_ += tile_.chunk().size.back();
  if (!is_packed()) {
    program_.launch("pack_values", {padded() / (lanes * lanes), words_}, group, narrow(words_),
                    block, source(block), live_, planes_, bits_, counts_);
  } else if (is_rearranged()) {
    program_.launch("bin_bits", {padded() / lanes, words_ / 16}, group, narrow(words_), unbinned_,
                    source(block), bits_);
  }
  add_fired(counts_);
}

void Histories::add_fired(const Buffer& counts) const {
  const Items items =
      gpu_ ? Items(pixels(), divide_up(words_, 64), planes_) : Items(padded() / 16, 1, planes_);
  program_.launch("sum_histories", items, gpu_ ? 64 : 4, bits_, narrow(words_), narrow(padded()),
                  counts);
}

Buffer Histories::fired_on_device() const {
  Buffer counts = tile_.allocate<std::uint32_t>(planes_ * padded());
  tile_.clear(counts);
  add_fired(counts);
  return counts;
}

double Histories::lit_share(int plane) const {
  return std::accumulate(fired(plane), fired(plane) + pixels(), 0.0) /
         static_cast<double>(pixels() * seen_);
}

void Histories::look(const Block& block) {
  fired_ = tile_.download<std::uint32_t>(counts_, planes_ * padded() + (is_packed() ? 0 : 1));
  if (!is_packed() && fired_.back() != 0) {
    planes_ = bits_for(fired_.back());
    reserve<std::uint32_t>(tile_, bits_, planes_ * padded() * words_);
    start(block);
    return look(block);
  }
  seen_ = counted_;
  if (runs_ahead_) std::fill(totals_.begin(), totals_.end(), 0);
  lit_planes_ = 1;
  for (int plane = 0; plane < planes_; ++plane) {
    const std::uint32_t* counts = fired(plane);
    std::uint32_t seen = 0;
    for (std::size_t pixel = 0; pixel < totals_.size(); ++pixel) {
      totals_[pixel] += std::uint64_t{counts[pixel]} << plane;
      seen |= counts[pixel];
    }
    if (seen != 0 || runs_ahead_) lit_planes_ = plane + 1;
  }
}

}  // namespace plenor::cpi
