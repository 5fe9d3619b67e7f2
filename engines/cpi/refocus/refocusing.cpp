// Refocusing in plain C++, and the pass that does it:
//
//     stack[z, y, x] = Σ w(y; ya, yb) · w(x; xa, xb) · Γ[ya, xa, yb, xb]
#include "refocus/refocusing.hpp"

#include <array>

#include "plenor/math/interpolation.hpp"
#include "voxels.hpp"

namespace plenor::cpi {

using namespace plugin;

namespace {

/// Slabs that are refocused together, so that each weight is worked out once for all of them.
constexpr Index bundle = 32;
using Cell = std::array<float, bundle>;

/// One plane's rays along x or along y.
struct Axis {
  const Plane& plane;
  double shift;
  Index size_a;
  Index size_b;

  /// Calls `visit(i, w(i; j, k))` for each output pixel i that the ray through j and k reaches.
  template <class Visit>
  void for_each_weight(Index j, Index k, Visit visit) const {
    const double crossing = centre(size_a) + plane.p * (static_cast<double>(j) - centre(size_a)) +
                            plane.q * (static_cast<double>(k) - centre(size_b)) + shift;
    const double h = plane.reach();
    const auto first = static_cast<Index>(std::max(0.0, crossing - h + 1));
    const auto end = static_cast<Index>(std::min<double>(size_a, crossing + h + 1));
    for (Index i = first; i < end; ++i) visit(i, static_cast<float>(tent(i - crossing, h)));
  }

  /// 1 / Σ w(i; j, k) for each i, or 0 where no ray arrives but for rounding.
  std::vector<double> inverse_areas() const {
    std::vector<double> areas(size_a);
    for (Index j = 0; j < size_a; ++j) {
      for (Index k = 0; k < size_b; ++k) {
        for_each_weight(j, k, [&](Index i, float weight) { areas[i] += weight; });
      }
    }
    for (double& area : areas) area = area * plane.reach() > 1e-4 ? 1 / area : 0;
    return areas;
  }
};

/// Copies `count` slabs side by side, as cells[xa][xb][slab].
void gather_slabs(const float* gamma, const Box& box, Index first, Index count, Cell* cells) {
  for (Index xa = 0; xa < box.a.columns; ++xa, cells += box.b.columns) {
    for (Index s = 0; s < count; ++s) {
      const Index ya = (first + s) / box.b.rows;
      const Index yb = (first + s) % box.b.rows;
      const float* from = gamma + (ya * box.a.columns + xa) * box.b.pixels() + yb * box.b.columns;
      for (Index xb = 0; xb < box.b.columns; ++xb) cells[xb][s] = from[xb];
    }
  }
}

std::vector<Cell> reduce_x(const Cell* cells, const Box& box, const Plane& plane) {
  const Axis along_x{plane, plane.shift_x, box.a.columns, box.b.columns};
  std::vector<Cell> row(box.a.columns);
  for (Index xa = 0; xa < box.a.columns; ++xa) {
    for (Index xb = 0; xb < box.b.columns; ++xb) {
      const Cell cell = *cells++;
      along_x.for_each_weight(xa, xb, [&](Index x, float weight) {
        for (Index s = 0; s < bundle; ++s) row[x][s] += weight * cell[s];
      });
    }
  }
  return row;
}

void refocus_on_host(const Refocusing& refocusing, Tile& tile, const float* gamma, double done) {
  const Region region = tile.region();
  const Shape& whole = refocusing.gamma;
  const Box box = Box::of(region, whole);
  const Buffer cells = tile.allocate<Cell>(whole[1] * whole[3]);
  tile.clear(cells);
  for (Index first = 0; first < box.slabs(); first += bundle) {
    const Index count = std::min(bundle, box.slabs() - first);
    gather_slabs(gamma, box, first, count, cells.data<Cell>());
    float* image = tile.output().data<float>();
    for (Index z = region.start[2]; z < region.end(2); ++z, image += whole[0] * whole[1]) {
      const Plane& plane = refocusing.planes[z];
      const std::vector<Cell> row = reduce_x(cells.data<Cell>(), box, plane);
      const Axis along_y{plane, plane.shift_y, whole[0], whole[2]};
      for (Index s = 0; s < count; ++s) {
        const Index ya = box.a.first_row + (first + s) / box.b.rows;
        const Index yb = box.b.first_row + (first + s) % box.b.rows;
        along_y.for_each_weight(ya, yb, [&](Index y, float weight) {
          for (Index x = 0; x < whole[1]; ++x) image[y * whole[1] + x] += weight * row[x][s];
        });
      }
      if (z % 128 == 127) tile.report(lerp(done, 1.0, static_cast<double>(first) / box.slabs()));
    }
    tile.report(lerp(done, 1.0, static_cast<double>(first + count) / box.slabs()));
  }
}

/// Over (rows of A, rows of B, planes).
class RefocusPass : public Pass {
 public:
  explicit RefocusPass(Refocusing refocusing) : refocusing_(std::move(refocusing)) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "refocusing";
    layout.domain = {refocusing_.gamma[0], refocusing_.gamma[2], refocusing_.plane_count()};
    layout.cost = refocusing_.cost();
    layout.has_device_map = true;
    layout.outputs = {refocusing_.stack({})};
    return layout;
  }

  // With all of B, a tile is one run of the input.
  Shape preferred_tile(const Device& device) const override {
    const Shape& gamma = refocusing_.gamma;
    const Index pairs = is_host(device) ? Index{1} << 19 : Index{1} << 26;
    return {even_pieces(gamma[0], pairs / (gamma.volume() / gamma[0])), gamma[2],
            refocusing_.plane_count()};
  }

  void footprint(const Region& tile, const Device& device, Footprint& footprint) const override {
    footprint.reads(0, Box::of(tile, refocusing_.gamma).region());
    refocusing_.declare(tile, device, footprint);
  }

  void map_host(Tile& tile) const override { refocusing_.run(tile, tile.input(), 0); }
  void map_device(Tile& tile) const override { map_host(tile); }

 private:
  Refocusing refocusing_;
};

constexpr std::array<std::pair<const char*, double Plane::*>, 4> ray_fields{
    {{"p", &Plane::p},
     {"q", &Plane::q},
     {"shift_x", &Plane::shift_x},
     {"shift_y", &Plane::shift_y}}};

}  // namespace

PassOutput Refocusing::stack(const Attributes& attributes) const {
  const auto column = [&](double Plane::*field) {
    std::vector<double> values(planes.size());
    std::transform(planes.begin(), planes.end(), values.begin(), std::mem_fn(field));
    return values;
  };
  Attributes rays;
  for (const auto& [name, field] : ray_fields) rays.set(name, column(field));
  Attributes kept = attributes;
  kept.set("coordinates", Attributes::group({{"z", column(&Plane::z)}}))
      .set("rays", rays)
      .set("area", by_area);
  return {Spec::array(DType::float32, {plane_count(), gamma[0], gamma[1]}, "ZYX", kept),
          Combine::add};
}

Refocusing Refocusing::recorded(const Spec& stack, const Shape& sensor_b) {
  Refocusing refocusing{{stack.shape[1], stack.shape[2], sensor_b[0], sensor_b[1]},
                        std::vector<Plane>(stack.shape[0]),
                        stack.attributes["area"] == Attributes(true)};
  const auto fill = [&](const Attributes& column, double Plane::*field) {
    if (column.size() != refocusing.planes.size()) fail("it does not record each plane's rays");
    const std::vector<double> values = column.numbers();
    for (std::size_t z = 0; z < values.size(); ++z) refocusing.planes[z].*field = values[z];
  };
  fill(stack.attributes["coordinates"]["z"], &Plane::z);
  for (const auto& [name, field] : ray_fields) fill(stack.attributes["rays"][name], field);
  if (!std::all_of(refocusing.planes.begin(), refocusing.planes.end(), is_usable)) {
    fail("the rays that it records are out of range");
  }
  return refocusing;
}

Value Refocusing::of(Job& job, const Value& covariances) const {
  return corrected(job, job.add<RefocusPass>({covariances}, *this));
}

// The refocused all-ones Γ is the product of one area for each axis.
Value Refocusing::corrected(Job& job, const Value& sums) const {
  if (!by_area) return sums;
  const auto divide = [*this](const Voxels& voxels) {
    const float* sum = voxels.inputs[0];
    float* result = voxels.output;
    for (Index z = voxels.region.start[0]; z < voxels.region.end(0); ++z) {
      const Plane& plane = planes[z];
      const auto along_x = Axis{plane, plane.shift_x, gamma[1], gamma[3]}.inverse_areas();
      for (const double of_y : Axis{plane, plane.shift_y, gamma[0], gamma[2]}.inverse_areas()) {
        for (const double of_x : along_x) *result++ = static_cast<float>(*sum++ * of_y * of_x);
      }
    }
  };
  return map_voxels(job, "dividing by area", {sums}, divide, {1, gamma[0], gamma[1]});
}

void Refocusing::declare(const Region& tile, const Device& device, Footprint& footprint) const {
  footprint.writes(0, {{tile.start[2], 0, 0}, {tile.size[2], gamma[0], gamma[1]}});
  if (is_host(device)) return footprint.allocates<Cell>(gamma[1] * gamma[3]);
  declare_device_scratch(*this, tile, device, footprint);
}

void Refocusing::run(Tile& tile, BufferRef box, double done) const {
  if (!is_host(tile.device())) return refocus_on_device(*this, tile, box, done);
  refocus_on_host(*this, tile, static_cast<const float*>(box.buffer->data), done);
}

}  // namespace plenor::cpi
