// Refocusing on a device, a batch of slabs and planes at a time.
#include "kernel_sizes.hpp"
#include "kernels.hpp"
#include "narrow.hpp"
#include "plenor/math/interpolation.hpp"
#include "refocus/refocusing.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// In one launch, each of which reads its part of Γ anew.
constexpr Index least_planes = 32;
constexpr Index most_planes = 128;
/// What a compute unit does in some tenths of a second at most, in the units of Layout::cost.
constexpr double launch_cost = 1e9;

// These mirror kernels_cl/cpi.
constexpr Index gpu_strip_row_bytes = 128;
constexpr Index strip_cells = 20;
constexpr Index strip_margins = 2 * 18 + 1;

struct PlaneArgument {
  std::int64_t origin_x, origin_y, per_pixel, per_step;
  float pixels_per_unit, steps_per_unit, weight;
  std::int32_t interpolates_a;
};

struct BoxArgument {
  std::int32_t first_row_a, first_row_b, rows_a, rows_b, columns_a, columns_b;
};

struct BatchArgument {
  std::int32_t first_slab, slabs, first_plane, planes, width;
};

std::int64_t fixed(double position) { return std::llround(position * 0x1p32); }

/// For an image that starts at that row of the stack.
PlaneArgument lines_of(const Plane& plane, const Shape& gamma, Index first_row) {
  const bool interpolates_a = std::abs(plane.p) >= std::abs(plane.q);
  const double sampled = interpolates_a ? plane.p : plane.q;
  const double stepped = interpolates_a ? plane.q : plane.p;
  const auto origin = [&](Index size_a, Index size_b, double shift) {
    const double corner = centre(size_a) * (1 - plane.p) - centre(size_b) * plane.q + shift;
    return fixed(-corner / sampled);
  };
  const double per_step = -stepped / sampled;
  return {origin(gamma[1], gamma[3], plane.shift_x),
          origin(gamma[0], gamma[2], plane.shift_y - static_cast<double>(first_row)),
          fixed(1 / sampled),
          fixed(per_step),
          static_cast<float>(sampled),
          static_cast<float>(std::abs(per_step) > 1e-9 ? 1 / per_step : 1e9),
          static_cast<float>(1 / (sampled * sampled)),
          interpolates_a ? 1 : 0};
}

Index compute_units(const Device& device) { return std::max<Index>(device.compute_units, 1); }

/// A row of sums.
Index padded_width(const Box& box) { return round_up(box.a.columns, 16); }

/// The floats of scratch memory to aim at. A box may be small for want of memory.
Index room(const Box& box, const Device& device) {
  return std::min(box.cells() / 2, compute_units(device) << 24);
}

Index batch_planes(Index tile_planes, Index fitting) {
  return even_pieces(tile_planes, std::clamp(fitting, least_planes, most_planes));
}

/// How refocus_cpu.cl takes a tile: a run of bundles for each compute unit.
struct CpuBatch {
  CpuBatch(const Refocusing& refocusing, const Region& tile, const Device& device) {
    const Box box = refocusing.box(tile);
    const Index image = refocusing.reached(tile).size[1] * box.a.columns;
    bundle = std::clamp<Index>(device.vector_bytes, 32, 64);
    items = std::min(compute_units(device), divide_up(box.slabs(), bundle));
    const Index row = bundle * padded_width(box);
    planes = batch_planes(tile.size[2], room(box, device) / (items * (row + image)));
    const auto each = static_cast<Index>(launch_cost / (refocusing.cost() * bundle * planes));
    slabs = round_up(even_pieces(box.slabs(), items * bundle * std::max<Index>(each, 1)),
                     items * bundle);
    const Index strip_rows = std::max(box.a.columns, box.b.columns) + strip_margins;
    scratch = items * (strip_rows * (strip_cells * bundle + 16) + planes * row);
    copies = (items - 1) * planes * image;
  }

  Index bundle;  ///< the slabs that share their weights
  Index items;
  Index planes;
  Index slabs;
  Index scratch;  ///< in floats, as `copies`
  Index copies;
};

/// How refocus_gpu.cl takes a tile: many groups of a bundle each.
struct GpuBatch {
  GpuBatch(const Refocusing& refocusing, const Region& tile, const Device& device) {
    const Box box = refocusing.box(tile);
    const Index units = compute_units(device);
    const Index all = divide_up(box.slabs(), bundle);
    const Index row = bundle * padded_width(box);
    planes = batch_planes(tile.size[2], room(box, device) / (std::min(units, all) * row));
    const Index each = std::clamp<Index>(room(box, device) / (units * planes * row), 1, 32);
    slabs = std::min(units * each, all) * bundle;
    sums = slabs * planes * padded_width(box);
  }

  static constexpr Index bundle = 4;
  Index planes;
  Index slabs;
  Index sums;  ///< in floats
};

class Refocuser {
 public:
  Refocuser(const Refocusing& refocusing, Tile& tile, BufferRef gamma, double done)
      : refocusing_(refocusing), tile_(tile), gamma_(gamma), done_(done) {
    std::vector<PlaneArgument> lines;
    for (Index z = region_.start[2]; z < region_.end(2); ++z) {
      lines.push_back(lines_of(refocusing.planes[z], refocusing.gamma, reached_.start[1]));
    }
    planes_ = tile.upload(lines);
  }

  void run_cpu_kernels() {
    const CpuBatch batch(refocusing_, region_, tile_.device());
    const Program program = tile_.build(kernels::refocus_cpu,
                                        Defines()("GPU", false)("WINDOWS", box_.windows != nullptr)(
                                            "SLABS", batch.bundle)("MOST_PLANES", most_planes));
    const Buffer scratch = tile_.allocate<float>(batch.scratch);
    const Buffer copies = batch.items > 1 ? tile_.allocate<float>(batch.copies) : Buffer();
    for_each_batch(batch.slabs, batch.planes, [&](const BatchArgument& part) {
      if (part.first_slab == 0) tile_.clear(scratch);
      if (part.first_slab == 0 && batch.items > 1) tile_.clear(copies);
      program.launch("refocus", batch.items, 1, gamma_, shape_, windows_, planes_, part, height_,
                     scratch, tile_.output(), copies);
      if (part.first_slab + part.slabs < box_.slabs()) return;
      program.launch("gather_copies", part.planes, 1, copies, narrow(batch.items - 1), part,
                     height_ * box_.a.columns, tile_.output());
    });
  }

  void run_gpu_kernels() {
    const GpuBatch batch(refocusing_, region_, tile_.device());
    const Index side = gpu_side();
    const Index together = sizes::refocus_planes(tile_);
    const auto build = [&](Index items) {
      Defines defines;
      defines("GPU", true)("WINDOWS", box_.windows != nullptr)("SLABS", GpuBatch::bundle);
      return tile_.build(kernels::refocus_gpu,
                         defines("GROUP", items)("SAMPLES", side)("PLANES", together));
    };
    // A kernel's own limit shows only once it is built.
    Index group = std::min(side, static_cast<Index>(tile_.device().largest_group));
    group = std::min(group, build(group).group_limit("reduce_x"));
    const Program program = build(group);
    const Buffer sums = tile_.allocate<float>(batch.sums);
    for_each_batch(batch.slabs, batch.planes, [&](const BatchArgument& part) {
      const Items items(divide_up(part.planes, together) * round_up(box_.a.columns, group),
                        divide_up(part.slabs, GpuBatch::bundle));
      program.launch("reduce_x", items, group, gamma_, shape_, windows_, planes_, part, sums);
      program.launch("spread_y", {box_.a.columns, height_, part.planes}, {32, 2}, sums, shape_,
                     windows_, planes_, part, height_, tile_.output());
    });
  }

 private:
  /// No larger than a slab needs, or than local memory holds.
  Index gpu_side() const {
    const auto fits = [&](Index side) {
      return (side + 3) * gpu_strip_row_bytes <= static_cast<Index>(tile_.device().local_memory);
    };
    const Index widest = std::max<Index>({box_.a.columns, box_.b.columns, 32});
    Index side = sizes::refocus_side(tile_);
    while (side > 8 && (side / 2 >= widest || !fits(side))) side /= 2;
    return side;
  }

  /// All the slabs for some planes, then for the next.
  template <class Launch>
  void for_each_batch(Index slabs, Index planes, Launch launch) {
    const TileGrid batches(Region::whole({region_.size[2], box_.slabs()}), {planes, slabs});
    double unreported = 0;
    for (Index number = 0; number < batches.count(); ++number) {
      const Region part = batches[number];
      launch(BatchArgument{narrow(part.start[1]), narrow(part.size[1]), narrow(part.start[0]),
                           narrow(part.size[0]), narrow(padded_width(box_))});
      // Reporting empties the queue, so it is rare.
      unreported += refocusing_.cost() * static_cast<double>(part.volume());
      if (unreported < launch_cost * compute_units(tile_.device())) continue;
      unreported = 0;
      tile_.report(lerp(done_, 1.0, static_cast<double>(number + 1) / batches.count()));
    }
  }

  const Refocusing& refocusing_;
  Tile& tile_;
  BufferRef gamma_;
  double done_;
  Region region_ = tile_.region();
  Box box_ = refocusing_.box(region_);
  Region reached_ = tile_.output().region;
  BoxArgument shape_{narrow(box_.a.first_row), narrow(box_.b.first_row), narrow(box_.a.rows),
                     narrow(box_.height),      narrow(box_.a.columns),   narrow(box_.b.columns)};
  std::int32_t height_ = narrow(reached_.size[1]);
  Buffer windows_ = box_.upload_windows(tile_);
  Buffer planes_;
};

}  // namespace

void declare_device_scratch(const Refocusing& refocusing, const Region& tile, const Device& device,
                            Footprint& footprint) {
  refocusing.box(tile).declare_windows(footprint);
  footprint.allocates<PlaneArgument>(tile.size[2]);
  if (wants_gpu_kernels(device)) {
    return footprint.allocates<float>(GpuBatch(refocusing, tile, device).sums);
  }
  const CpuBatch batch(refocusing, tile, device);
  footprint.allocates<float>(batch.scratch);
  footprint.allocates<float>(batch.copies);
}

void refocus_on_device(const Refocusing& refocusing, Tile& tile, BufferRef gamma, double done) {
  Refocuser refocuser(refocusing, tile, gamma, done);
  if (wants_gpu_kernels(tile.device())) return refocuser.run_gpu_kernels();
  refocuser.run_cpu_kernels();
}

}  // namespace plenor::cpi
