// Coincidences from lists of photons: see kernels_cl/cpi/pair_lists.cl.
#include <cmath>

#include "acquisition/device_view.hpp"
#include "kernels.hpp"
#include "pairs/coincidences.hpp"
#include "pairs/spectra.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// RUN, and the room for a queue and its carries, in pair_lists.cl.
constexpr Index list_run = 64;
constexpr Index list_queue = 2 * (1024 + list_run) + 256;

/// `Lists` in pair_lists.cl.
struct ListsArgument {
  std::int32_t rows_a, rows_b, columns_b, rows, columns, frames, most, pitch, same, band_rows;
};

/// The photons on a sensor at which a frame's pairs take about as long as its transform.
Index most_listed(const Pairing& pairing) {
  const auto points =
      static_cast<double>(Fourier::padded(pairing.rows) * Fourier::padded(pairing.columns));
  return std::min<Index>(std::lround(std::sqrt(0.6 * points * std::log2(points))), 30000);
}

/// Over the frames. Its outputs are the counts, the frames that are too bright, and each camera's
/// sums.
class ListsPass : public Pass {
 public:
  explicit ListsPass(PairSetup setup)
      : setup_(std::move(setup)), most_(most_listed(setup_.pairing)) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "pairing photons";
    layout.domain = {setup_.frames};
    // For a tenth of the most photons.
    layout.cost =
        static_cast<double>(setup_.bits()) / 32 + static_cast<double>(most_ * most_) / 100;
    layout.has_device_map = true;
    layout.takes_wider_inputs = true;
    const Pairing& pairing = setup_.pairing;
    layout.outputs = {
        {Spec::array(DType::uint64, {2, pairing.rows, pairing.columns}), Combine::add},
        {Spec::array(DType::uint8, {setup_.frames})}};
    for (const Sensor& sensor : setup_.sensors) {
      layout.outputs.push_back(
          {Spec::array(DType::uint64, {sensor.rows, sensor.columns}), Combine::add});
    }
    return layout;
  }

  // Each tile clears and adds whole projections, so it should be long.
  Shape preferred_tile(const Device& /*device*/) const override {
    const Index longest = std::clamp<Index>((Index{3} << 28) / setup_.bits(), 8, 1 << 16);
    return {even_pieces(setup_.frames, longest)};
  }

  void footprint(const Region& frames, const Device& /*device*/,
                 Footprint& footprint) const override {
    setup_.declare(frames, footprint);
    const Index batch = batch_of(frames.size[0]);
    for (const Sensor& sensor : setup_.sensors) {
      footprint.allocates<std::uint32_t>(batch * pitch());
      footprint.allocates<std::uint16_t>(batch * pitch());
      footprint.allocates<std::uint16_t>(batch * (sensor.rows + 1));
    }
    footprint.scratch<std::uint8_t>("bytes", 2 * setup_.pairing.cells());
    footprint.scratch<std::uint16_t>("queues", 2 * bands() * list_queue);
  }

  void map_host(Tile& tile) const override {
    std::vector<PixelReader> readers;
    for (const Sensor& sensor : setup_.sensors) readers.emplace_back(sensor, sensor.whole());
    std::vector<std::vector<Photon>> lists(readers.size());
    const Index count = tile.region().size[0];
    auto* counts = tile.output(0).data<std::uint64_t>();
    const Buffer bytes = tile.scratch("bytes");
    tile.clear(bytes);
    for (Index t = 0; t < count; ++t) {
      bool is_dim = true;
      for (std::size_t s = 0; s < lists.size() && is_dim; ++s) {
        is_dim = list_on_host(tile.input(s), setup_.sensors[s], readers[s], t, lists[s]);
      }
      tile.output(1).data<std::uint8_t>()[t] = is_dim ? 0 : 1;
      if (t % 16 == 0) tile.report(static_cast<double>(t) / count);
      if (!is_dim) continue;
      for (std::size_t s = 0; s < lists.size(); ++s) {
        auto* sums = tile.output(2 + s).data<std::uint64_t>();
        for (const Photon& one : lists[s]) ++sums[one.y * setup_.sensors[s].columns + one.x];
      }
      count_on_host(lists.front(), lists.back(), bytes.data<std::uint8_t>(), counts);
    }
    std::transform(counts, counts + 2 * setup_.pairing.cells(), bytes.data<std::uint8_t>(), counts,
                   std::plus());
  }

  void map_device(Tile& tile) const override {
    const Pairing& pairing = setup_.pairing;
    const bool gpu = wants_gpu_kernels(tile.device());
    const Program program = tile.build(kernels::pair_lists, Defines()("GPU", gpu));
    const Index count = tile.region().size[0];
    const Index batch = batch_of(count);
    std::vector<DeviceLists> sides;
    for (const Sensor& sensor : setup_.sensors) {
      sides.push_back({tile.upload(live_pixels(sensor)),
                       tile.allocate<std::uint32_t>(batch * pitch()),
                       tile.allocate<std::uint16_t>(batch * pitch()),
                       tile.allocate<std::uint16_t>(batch * (sensor.rows + 1))});
    }
    const DeviceLists& a = sides.front();
    const DeviceLists& b = sides.back();
    const Buffer near = tile.upload(pairing.near);
    const Buffer bytes = gpu ? Buffer() : tile.scratch("bytes");
    const Buffer queues = gpu ? Buffer() : tile.scratch("queues");
    const Block counts = tile.output(0);
    const Block bright = tile.output(1);
    tile.clear(bright);
    if (!gpu) tile.clear(bytes);
    const Index together = gpu ? 64 : 1;
    for (std::int32_t first = 0; first < count; first += narrow(batch)) {
      const ListsArgument lists = argument(std::min(batch, count - first));
      for (std::size_t s = 0; s < sides.size(); ++s) {
        program.launch("list_photons", lists.frames, gpu ? 16 : 1, tile.input(s), sides[s].live,
                       ViewArgument(tile.input(s), setup_.sensors[s]), lists, first,
                       sides[s].places, sides[s].cells, sides[s].starts, bright);
      }
      for (std::size_t s = 0; s < sides.size(); ++s) {
        program.launch("sum_photons", gpu ? setup_.sensors[s].rows : 4, together, sides[s].places,
                       sides[s].starts, bright, lists, first, narrow(setup_.sensors[s].rows),
                       narrow(setup_.sensors[s].columns), tile.output(2 + s));
      }
      if (gpu) {
        program.launch("count_pairs", {4 * together, lists.frames}, together, a.places, a.starts,
                       b.places, b.starts, bright, lists, first, counts);
      } else {
        program.launch("count_pairs", {bands(), 2}, 1, a.places, a.starts, b.cells, b.starts,
                       bright, lists, first, queues, bytes, counts);
      }
      if (pairing.excludes()) {
        program.launch("drop_neighbours", {together, lists.frames}, together, a.places, a.starts,
                       b.places, b.starts, bright, near, lists, first, counts);
      }
      tile.report(static_cast<double>(first + lists.frames) / count);
    }
    if (!gpu)
      program.launch("add_bytes", 2 * pairing.rows, 1, bytes, narrow(pairing.columns), counts);
  }

 private:
  struct Photon {
    Index y;
    Index x;
    Index cell;  ///< y, x in a projection
  };
  struct DeviceLists {
    Buffer live;
    Buffer places;
    Buffer cells;
    Buffer starts;
  };

  Index pitch() const { return round_up(most_, list_run) + list_run + 16; }
  /// The frames of a launch, which stays short even if all of them have the most photons.
  Index batch_of(Index frames) const {
    return std::clamp<Index>((Index{3} << 29) / (most_ * most_), 1, std::min<Index>(frames, 1024));
  }
  /// A band's bytes fit the first cache, and even small projections have bands for several cores.
  Index band_rows() const {
    return std::clamp<Index>(40960 / setup_.pairing.columns, 1, divide_up(setup_.pairing.rows, 4));
  }
  Index bands() const { return divide_up(setup_.pairing.rows, band_rows()); }

  ListsArgument argument(Index frames) const {
    const Pairing& of = setup_.pairing;
    return {narrow(of.rows_a),        narrow(of.rows_b),  narrow(of.columns_b), narrow(of.rows),
            narrow(of.columns),       narrow(frames),     narrow(most_),        narrow(pitch()),
            setup_.is_same() ? 1 : 0, narrow(band_rows())};
  }

  /// False if the frame is too bright.
  bool list_on_host(const Block& block, const Sensor& sensor, const PixelReader& reader, Index t,
                    std::vector<Photon>& list) const {
    list.clear();
    Index total = 0;
    const Index masked = sensor.whole().pixels();
    reader.read(block, BlockLayout(block, sensor, sensor.whole()), t, [&](Index pixel, auto value) {
      if (value == 0 || pixel == masked) return;
      total += value;
      const Index y = pixel / sensor.columns;
      const Index x = pixel % sensor.columns;
      if (total <= most_) list.resize(total, {y, x, y * setup_.pairing.columns + x});
    });
    return total <= most_;
  }

  /// The lowest 8 bits of each count are kept in `bytes`, which fit the cache better.
  void count_on_host(const std::vector<Photon>& a, const std::vector<Photon>& b,
                     std::uint8_t* __restrict bytes, std::uint64_t* __restrict counts) const {
    const Pairing& pairing = setup_.pairing;
    const Index no_difference = pairing.minus_cell(0, 0, 0, 0);
    const auto count = [&](Index cell) {
      if (++bytes[cell] == 0) counts[cell] += 256;
    };
    for (std::size_t i = 0; i < a.size(); ++i) {
      const Photon one = a[i];
      const auto [left, right] = pairing.near_columns(one.x);
      const auto near_width = static_cast<std::uint64_t>(right - left);
      for (auto other = b.begin() + (setup_.is_same() ? i + 1 : 0), end = b.end(); other != end;
           ++other) {
        if (static_cast<std::uint64_t>(other->x - left) < near_width &&
            pairing.is_near(one.y, one.x, other->y, other->x)) {
          continue;
        }
        count(one.cell + other->cell);
        count(no_difference + one.cell - other->cell);
      }
    }
  }

  PairSetup setup_;
  Index most_;
};

/// One list gave each pair in one order only, and no photon with itself.
void add_other_orders(const Pairing& pairing, const std::vector<double>& sums, Projections& cells) {
  for (Index i = 0; i < pairing.cells(); ++i) cells[i] *= 2;
  double* minus = cells.data() + pairing.cells();
  for (Index i = 0, j = pairing.cells() - 1; i <= j; ++i, --j)
    minus[i] = minus[j] = minus[i] + minus[j];
  for (Index y = 0; y < pairing.rows_a && !pairing.excludes(); ++y) {
    for (Index x = 0; x < pairing.columns_a; ++x) {
      cells[pairing.sum_cell(y, x, y, x)] += sums[y * pairing.columns_a + x];
      cells[pairing.minus_cell(y, x, y, x)] += sums[y * pairing.columns_a + x];
    }
  }
}

}  // namespace

Coincidences count_dim_frames(Job& job, const PairedFrames& frames, const Pairing& pairing) {
  const std::vector<Value> outputs =
      job.add_pass(std::make_unique<ListsPass>(PairSetup(frames, pairing)), frames.cameras);
  const auto as_doubles = [&](const Value& output) {
    const auto counts = job.read<std::uint64_t>(output);
    return std::vector<double>(counts.begin(), counts.end());
  };
  Coincidences found{as_doubles(outputs[0]), {}, job.read<std::uint8_t>(outputs[1])};
  for (std::size_t i = 2; i < outputs.size(); ++i) found.sums.push_back(as_doubles(outputs[i]));
  if (frames.cameras.size() == 1) add_other_orders(pairing, found.sums[0], found.projections);
  return found;
}

}  // namespace plenor::cpi
