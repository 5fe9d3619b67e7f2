// Refocusing on a device: reduces x for a batch of slabs and planes, then spreads the rows over y.
#include "kernels.hpp"
#include "narrow.hpp"
#include "plenor/math/interpolation.hpp"
#include "refocusing.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// In one launch, each of which reads its part of Γ anew.
constexpr Index least_planes = 32;
constexpr Index most_planes = 128;

// These mirror kernels_cl/cpi.
constexpr Index strip_steps = 16;
constexpr Index strip_margin = strip_steps + 2;

struct PlaneArgument {
  std::int64_t origin_x, origin_y, per_pixel, per_step;
  float pixels_per_unit, steps_per_unit, weight;
  std::int32_t interpolates_a;
};

struct BoxArgument {
  std::int32_t first_row_a, first_row_b, rows_a, rows_b, columns_a, columns_b;
};

std::int64_t fixed(double position) { return std::llround(position * 0x1p32); }

PlaneArgument lines_of(const Plane& plane, const Shape& gamma) {
  const bool interpolates_a = std::abs(plane.p) >= std::abs(plane.q);
  const double sampled = interpolates_a ? plane.p : plane.q;
  const double stepped = interpolates_a ? plane.q : plane.p;
  const auto origin = [&](Index size_a, Index size_b, double shift) {
    const double corner = centre(size_a) * (1 - plane.p) - centre(size_b) * plane.q + shift;
    return fixed(-corner / sampled);
  };
  const double per_step = -stepped / sampled;
  return {origin(gamma[1], gamma[3], plane.shift_x),
          origin(gamma[0], gamma[2], plane.shift_y),
          fixed(1 / sampled),
          fixed(per_step),
          static_cast<float>(sampled),
          static_cast<float>(std::abs(per_step) > 1e-9 ? 1 / per_step : 1e9),
          static_cast<float>(1 / (sampled * sampled)),
          interpolates_a ? 1 : 0};
}

/// How much of a tile one launch takes.
struct Batch {
  Batch(const Box& box, Index tile_planes, const Device& device)
      : gpu(wants_gpu_kernels(device)),
        bundle(gpu ? 4 : std::clamp<Index>(device.vector_bytes, 32, 64)),

        width(round_up(box.a.columns, 16)),
        strip_rows(std::max(box.a.columns, box.b.columns) + 2 * strip_margin) {
    // A CPU's sums should stay in its cache, so it takes few bundles; a GPU needs many. But a box
    // may be small for want of memory, so its sums take no more than half as much again.
    const Index units = std::max<Index>(device.compute_units, 1);
    const Index room = std::min(box.pairs() / 2, units << 21);
    const Index all = divide_up(box.slabs(), bundle);
    const Index fitting = room / (std::min(units, all) * bundle * width);
    planes = even_pieces(tile_planes, std::clamp(fitting, least_planes, most_planes));
    const Index each = std::clamp<Index>(room / (units * bundle * planes * width), 1, gpu ? 32 : 2);
    bundles = std::min(units * each, all);
  }

  Index sums() const { return bundles * bundle * planes * width; }
  Index strips() const { return bundles * bundle * strip_rows * strip_steps; }

  bool gpu;
  Index bundle;  ///< the slabs that share their weights
  Index width;   ///< of a row of sums
  Index strip_rows;
  Index planes = 1;
  Index bundles = 1;
};

}  // namespace

void declare_device_scratch(const Box& box, Index planes, const Device& device,
                            Footprint& footprint) {
  const Batch batch(box, planes, device);
  footprint.allocates<PlaneArgument>(planes);
  footprint.allocates<float>(batch.sums());
  if (!batch.gpu) footprint.allocates<float>(batch.strips());
}

void refocus_on_device(const Refocusing& refocusing, Tile& tile, BufferRef gamma, double done) {
  const Region region = tile.region();
  const Box box = Box::of(region, refocusing.gamma);
  const Batch batch(box, region.size[2], tile.device());
  const Program program =
      tile.build(batch.gpu ? kernels::refocus_gpu : kernels::refocus_cpu,
                 Defines()("GPU", batch.gpu)("SLABS", batch.bundle)("MOST_PLANES", most_planes));

  std::vector<PlaneArgument> lines;
  for (Index z = region.start[2]; z < region.end(2); ++z) {
    lines.push_back(lines_of(refocusing.planes[z], refocusing.gamma));
  }
  const Buffer planes = tile.upload(lines);
  const Buffer sums = tile.allocate<float>(batch.sums());
  const Buffer strips = batch.gpu ? Buffer() : tile.allocate<float>(batch.strips());
  const BoxArgument shape{narrow(box.a.first_row), narrow(box.b.first_row), narrow(box.a.rows),
                          narrow(box.b.rows),      narrow(box.a.columns),   narrow(box.b.columns)};
  const Index height = refocusing.gamma[0];
  const Index group = batch.gpu ? std::min<Index>(256, program.group_limit("reduce_x")) : 1;

  const TileGrid launches(Region::whole({box.slabs(), region.size[2]}),
                          {batch.bundles * batch.bundle, batch.planes});
  double unreported = 0;
  for (Index number = 0; number < launches.count(); ++number) {
    const Region part = launches[number];
    const std::array<std::int32_t, 5> range{narrow(part.start[0]), narrow(part.size[0]),
                                            narrow(part.start[1]), narrow(part.size[1]),
                                            narrow(batch.width)};
    program.launch("reduce_x", divide_up(part.size[0], batch.bundle) * group, group, gamma, shape,
                   planes, range, strips, sums);
    program.launch("spread_y",
                   batch.gpu ? Items(box.a.columns, height, part.size[1]) : Items(part.size[1]),
                   batch.gpu ? Items(32, 2) : Items(1), sums, shape, planes, range, narrow(height),
                   tile.output());
    // Reporting empties the queue, so do it only after some tenths of a second.
    unreported += refocusing.cost() * static_cast<double>(part.volume());
    if (unreported < 1e9 * tile.device().compute_units) continue;
    unreported = 0;
    tile.report(lerp(done, 1.0, static_cast<double>(number + 1) / launches.count()));
  }
}

}  // namespace plenor::cpi
