#include "correlate/drift.hpp"

#include "narrow.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// The products that wait to be added together.
constexpr Index most_waiting = 64;

/// `Blocks` in drift.cl.
struct BlocksArgument {
  std::int32_t first, end;
  std::uint32_t open, block;
  std::int32_t closes, slot, slots;
  float weight;
};

/// The frames of the tile before its current chunk.
Index frames_done(const Tile& tile) {
  return tile.chunk().start.back() - tile.region().start.back();
}

}  // namespace

Levels::Levels(const std::vector<std::uint64_t>& sums, Index frames) {
  for (const std::uint64_t sum : sums) {
    wholes.push_back(static_cast<std::uint32_t>(sum / frames));
    fractions.push_back(static_cast<float>(sum % frames) / static_cast<float>(frames));
  }
}

double Levels::excess(Index pixel, std::uint64_t sum, Index frames) const {
  const auto whole = static_cast<std::int64_t>(sum - std::uint64_t{wholes[pixel]} * frames);
  return static_cast<double>(whole) - double{fractions[pixel]} * static_cast<double>(frames);
}

HostDrift::HostDrift(const Correlation& correlation, Tile& tile, BufferRef gamma)
    : correlation_(correlation),
      tile_(tile),
      gamma_(gamma),
      box_(correlation.box(tile.region())),
      pending_{std::vector<std::uint64_t>(box_.a.pixels()),
               std::vector<std::uint64_t>(box_.b.pixels())},
      products_(box_) {}

void HostDrift::declare(const Box& box, Footprint& footprint) {
  footprint.allocates<float>(2 * (most_waiting + 1) * (box.a.pixels() + box.b.pixels()));
}

void HostDrift::add_chunk(const Sums& totals, const Summer& sum) {
  const Index done = frames_done(tile_);
  const Index count = tile_.chunk().size.back();
  const Index all = tile_.region().size.back();
  const Index block = correlation_.block;
  if (done == 0) levels_ = {Levels(totals.a, count), Levels(totals.b, count)};
  for (Index first = 0; first < count;) {
    const Index open = (done + first) % block;
    const Index end = std::min(count, first + block - open);
    for (const std::size_t s : {0, 1}) {
      std::vector<std::uint64_t>& pending = s == 0 ? pending_.a : pending_.b;
      const std::vector<std::uint64_t> more = sum(s, first, end);
      if (open == 0) std::fill(pending.begin(), pending.end(), 0);
      std::transform(more.begin(), more.end(), pending.begin(), pending.begin(), std::plus());
    }
    const Index frames = open + end - first;
    const bool is_last = done + end == all;
    if (frames == block || is_last) add_product(pending_, frames, -1);
    if (is_last) add_product(totals, all, 1);
    if (is_last || products_.size() >= most_waiting) {
      std::exchange(products_, OuterProducts(box_)).apply(tile_, box_, gamma_, 1, true);
    }
    first = end;
  }
}

void HostDrift::add_product(const Sums& sums, Index frames, double sign) {
  std::array<std::vector<double>, 2> images;
  for (const std::size_t s : {0, 1}) {
    for (const std::uint64_t sum : s == 0 ? sums.a : sums.b) {
      images[s].push_back(levels_[s].excess(static_cast<Index>(images[s].size()), sum, frames));
    }
  }
  products_.add(sign / static_cast<double>(frames) / correlation_.freedom(), images[0], images[1]);
}

DeviceDrift::DeviceDrift(const Correlation& correlation, Tile& tile, const Buffer& windows)
    : correlation_(correlation),
      tile_(tile),
      windows_(windows),
      box_(correlation.box(tile.region())),
      frames_(tile.region().size.back()) {
  factors_.slots = std::min(most_waiting, divide_up(frames_, correlation.block));
}

void DeviceDrift::declare(const Correlation& correlation, const Box& box, Footprint& footprint) {
  const Index blocks = divide_up(correlation.acquisition.frames, correlation.block);
  for (const Index pixels : {box.a.pixels(), box.b.rows * box.pitch()}) {
    footprint.allocates<float>(std::min(most_waiting, blocks) * round_up(pixels, strip_pixels));
    footprint.allocates<std::uint32_t>(5 * round_up(pixels, strip_pixels));
  }
  if (blocks > most_waiting) footprint.allocates<float>(box.cells());
}

void DeviceDrift::start(Side& side, const Histories& histories, Buffer& factors) {
  side.levels = Levels(histories.totals(), tile_.chunk().size.back());
  side.wholes = tile_.upload(side.levels.wholes);
  side.fractions = tile_.upload(side.levels.fractions);
  side.pending = tile_.allocate<std::uint64_t>(histories.padded());
  factors = tile_.allocate<float>(factors_.slots * histories.padded());
}

void DeviceDrift::make_room() {
  Finishing adding;
  adding.carried = carried_;
  adding.drift = &factors_;
  if (carried_.get() == nullptr) carried_ = tile_.allocate<float>(box_.cells());
  adding.run(tile_, box_, windows_, carried_);
  factors_.products = 0;
}

void DeviceDrift::add_chunk(const CountingProgram& kernels, const Histories& a,
                            const Histories& b) {
  const Index done = frames_done(tile_);
  const Index count = tile_.chunk().size.back();
  const Index block = correlation_.block;
  if (done == 0) {
    start(sides_[0], a, factors_.a);
    start(sides_[1], b, factors_.b);
  }
  for (Index first = 0; first < count;) {
    if (factors_.products == factors_.slots) make_room();
    const Index open = (done + first) % block;
    const Index end = std::min(count, first + (factors_.slots - factors_.products) * block - open);
    const bool closes = done + end == frames_;
    for (const std::size_t s : {0, 1}) {
      const Histories& side = s == 0 ? a : b;
      const BlocksArgument blocks{narrow(first),
                                  narrow(end),
                                  static_cast<std::uint32_t>(open),
                                  static_cast<std::uint32_t>(block),
                                  closes ? 1 : 0,
                                  narrow(factors_.products),
                                  narrow(factors_.slots),
                                  static_cast<float>(s == 0 ? -1 / correlation_.freedom() : 1)};
      kernels.program.launch("sum_blocks", side.padded() / (kernels.gpu ? 1 : 16),
                             kernels.gpu ? 64 : 4, side.bits(), narrow(history_words(count)),
                             narrow(side.padded()), narrow(side.planes()), blocks, sides_[s].wholes,
                             sides_[s].fractions, sides_[s].pending,
                             s == 0 ? factors_.a : factors_.b);
    }
    const Index taken = open + end - first;
    factors_.products += closes ? divide_up(taken, block) : taken / block;
    first = end;
  }
}

OuterProducts DeviceDrift::remainder(const Histories& a, const Histories& b) const {
  std::array<std::vector<double>, 2> images;
  for (const std::size_t s : {0, 1}) {
    const Histories& side = s == 0 ? a : b;
    side.for_each_pixel([&](Index pixel) {
      images[s].push_back(sides_[s].levels.excess(pixel, side.totals()[pixel], frames_));
    });
  }
  OuterProducts product(box_);
  product.add(1 / static_cast<double>(frames_) / correlation_.freedom(), images[0], images[1]);
  return product;
}

}  // namespace plenor::cpi
