// Refocusing in plain C++, and the pass that does it:
//
//     stack[z, y, x] = Σ w(y; ya, yb) · w(x; xa, xb) · Γ[ya, xa, yb, xb]
#include "refocus/refocusing.hpp"

#include <array>
#include <limits>
#include <optional>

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

  /// The output pixel of the ray through j and k.
  double crossing(Index j, Index k) const {
    return centre(size_a) + plane.p * (static_cast<double>(j) - centre(size_a)) +
           plane.q * (static_cast<double>(k) - centre(size_b)) + shift;
  }

  /// Calls `visit(i, w(i; j, k))` for each output pixel i that the ray through j and k reaches.
  template <class Visit>
  void for_each_weight(Index j, Index k, Visit visit) const {
    const double middle = crossing(j, k);
    const double h = plane.reach();
    const auto first = static_cast<Index>(std::max(0.0, middle - h + 1));
    const auto end = static_cast<Index>(std::min<double>(size_a, middle + h + 1));
    for (Index i = first; i < end; ++i) visit(i, static_cast<float>(tent(i - middle, h)));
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

/// Copies `count` slabs side by side, as cells[xa][dx][slab].
void gather_slabs(const float* gamma, const Box& box, Index first, Index count, Cell* cells) {
  for (Index xa = 0; xa < box.a.columns; ++xa, cells += box.width()) {
    for (Index s = 0; s < count; ++s) {
      const float* from = gamma + box.at(first + s, xa);
      for (Index dx = 0, width = box.width(); dx < width; ++dx) cells[dx][s] = from[dx];
    }
  }
}

std::vector<Cell> reduce_x(const Cell* cells, const Box& box, const Plane& plane) {
  const Axis along_x{plane, plane.shift_x, box.a.columns, box.b.columns};
  std::vector<Cell> row(box.a.columns);
  for (Index xa = 0; xa < box.a.columns; ++xa) {
    for (Index xb = box.left(xa), end = xb + box.width(); xb < end; ++xb) {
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
  const Box box = refocusing.box(region);
  const Region rows = tile.output().region;
  const Buffer cells = tile.allocate<Cell>(whole[1] * box.width());
  tile.clear(cells);
  for (Index first = 0; first < box.slabs(); first += bundle) {
    const Index count = std::min(bundle, box.slabs() - first);
    gather_slabs(gamma, box, first, count, cells.data<Cell>());
    float* image = tile.output().data<float>();
    for (Index z = region.start[2]; z < region.end(2); ++z, image += rows.size[1] * whole[1]) {
      const Plane& plane = refocusing.planes[z];
      const std::vector<Cell> row = reduce_x(cells.data<Cell>(), box, plane);
      const Axis along_y{plane, plane.shift_y, whole[0], whole[2]};
      for (Index s = 0; s < count; ++s) {
        const Index ya = (first + s) / box.height;
        const Index yb = box.b.first_row + box.top(ya) + (first + s) % box.height;
        along_y.for_each_weight(box.a.first_row + ya, yb, [&](Index y, float weight) {
          float* sums = image + (y - rows.start[1]) * whole[1];
          for (Index x = 0; x < whole[1]; ++x) sums[x] += weight * row[x][s];
        });
      }
      if (z % 128 == 127) tile.report(lerp(done, 1.0, static_cast<double>(first) / box.slabs()));
    }
    tile.report(lerp(done, 1.0, static_cast<double>(first + count) / box.slabs()));
  }
}

/// Over (rows of A, rows of B, planes). Its input is Γ, unless it has products to fill windows
/// with.
class RefocusPass : public Pass {
 public:
  explicit RefocusPass(Refocusing refocusing, std::optional<OuterProducts> products = {})
      : refocusing_(std::move(refocusing)), products_(std::move(products)) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "refocusing";
    layout.domain = Box::domain(refocusing_.gamma, refocusing_.windows);
    layout.domain.push_back(refocusing_.plane_count());
    layout.cost = refocusing_.cost();
    layout.has_device_map = true;
    layout.outputs = {refocusing_.stack({})};
    return layout;
  }

  // With all of B, a tile is one run of the input.
  Shape preferred_tile(const Device& device) const override {
    const Shape& gamma = refocusing_.gamma;
    if (refocusing_.windows) {
      Shape tile = preferred_windows(*refocusing_.windows, is_host(device) ? 1 << 19 : 1 << 24);
      tile.push_back(refocusing_.plane_count());
      return tile;
    }
    const Index pairs = is_host(device) ? Index{1} << 19 : Index{1} << 26;
    return {even_pieces(gamma[0], pairs / (gamma.volume() / gamma[0])), gamma[2],
            refocusing_.plane_count()};
  }

  void footprint(const Region& tile, const Device& device, Footprint& footprint) const override {
    const Box box = refocusing_.box(tile);
    if (products_) products_->declare(box, footprint);
    if (!products_) footprint.reads(0, box.region());
    if (box.windows != nullptr) footprint.scratch<float>("windows", box.cells());
    refocusing_.declare(tile, device, footprint);
  }

  void map_host(Tile& tile) const override {
    const Box box = refocusing_.box(tile.region());
    if (box.windows == nullptr) return refocusing_.run(tile, tile.input(), 0);
    const Buffer cells = tile.scratch("windows");
    if (products_) products_->apply(tile, box, cells, 1, false);
    if (!products_) gather_windows(tile, box, tile.input(), cells);
    refocusing_.run(tile, cells, 0);
  }
  void map_device(Tile& tile) const override { map_host(tile); }

 private:
  Refocusing refocusing_;
  std::optional<OuterProducts> products_;
};

/// Without an aperture, the refocused all-ones Γ is the product of one area for each axis.
Value divided_by_all_pairs(Job& job, const Refocusing& refocusing, const Value& sums) {
  const Shape& gamma = refocusing.gamma;
  const auto divide = [gamma, planes = refocusing.planes](const Voxels& voxels) {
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

/// Takes whole planes. An area that is tiny beside its plane's largest is rounding.
void divide_by_areas(const Voxels& voxels) {
  const Index pixels = voxels.region.volume() / voxels.region.size[0];
  for (Index first = 0; first < voxels.region.volume(); first += pixels) {
    const float* areas = voxels.inputs[1];
    const float least =
        1e-4F * std::max(*std::max_element(areas + first, areas + first + pixels), 1e-6F);
    for (Index i = first; i < first + pixels; ++i) {
      voxels.output[i] = areas[i] > least ? voxels.inputs[0][i] / areas[i] : 0;
    }
  }
}

/// A stack's pixel size is that in the object. The sensor's stays beside it, for merging.
void magnify(Attributes& stack, double magnification) {
  const Attributes on_sensor = stack["pixel_size"];
  const Attributes bin = stack["bin_a"].is_number() ? stack["bin_a"] : Attributes(1);
  Attributes in_object = on_sensor.is_group() ? on_sensor : Attributes::group();
  for (const char* axis : {"x", "y"}) {
    in_object.set(axis,
                  (on_sensor[axis].is_number() ? on_sensor[axis] : bin).real() / magnification);
  }
  stack.set("pixel_size", in_object).set("magnification", magnification);
  if (!on_sensor.is_none()) stack.set("sensor_pixel_size", on_sensor);
}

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
  if (magnification != 1) magnify(kept, magnification);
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
  refocusing.windows = windows_for(refocusing.gamma, Aperture::recorded(stack.attributes));
  if (const Attributes& size = stack.attributes["magnification"];
      size.is_number() && size.real() > 0) {
    refocusing.magnification = size.real();
  }
  return refocusing;
}

Refocusing Refocusing::read(Job& job, const Shape& gamma, Index bin_a, Index bin_b) {
  return {gamma, read_planes(job, bin_a, bin_b), job.parameter("area").boolean(), nullptr,
          std::abs(job.parameter("mag_a").real())};
}

void Refocusing::use(const Aperture& aperture) {
  if (by_area && aperture.is_open()) {
    refuse("--area divides by the pairs inside the aperture, so it needs one: give --aperture a ",
           "radius, or auto if the data show one");
  }
  windows = windows_for(gamma, aperture);
}

// A differential Γ sums to zero over B, and that sum is the plane that A is focused on.
void Refocusing::check_differential(Job& job) const {
  const auto is_zero = [](const Plane& plane) { return std::abs(plane.q) < 1e-9 * plane.reach(); };
  const auto zero = std::find_if(planes.begin(), planes.end(), is_zero);
  if (windows || zero == planes.end()) return;
  const std::string cause =
      concat("--differential can only give zero at z = ", zero->z, ", which A is focused on");
  if (std::all_of(planes.begin(), planes.end(), is_zero)) refuse(cause);
  job.warn(cause);
}

Value Refocusing::of(Job& job, const Value& covariances) const {
  const Value sums = job.add<RefocusPass>({covariances}, *this);
  return by_area ? divided_by_area(job, {sums}).front() : sums;
}

Value Refocusing::of(Job& job, const OuterProducts& products) const {
  if (!windows) return of(job, products.as_gamma(job, gamma));
  const Value sums = job.add<RefocusPass>({}, *this, products);
  return by_area ? divided_by_area(job, {sums}).front() : sums;
}

std::vector<Value> Refocusing::divided_by_area(Job& job, std::vector<Value> stacks) const {
  if (!windows) {
    for (Value& stack : stacks) stack = divided_by_all_pairs(job, *this, stack);
    return stacks;
  }
  OuterProducts ones;
  ones.add(1, std::vector<double>(gamma[0] * gamma[1], 1),
           std::vector<double>(gamma[2] * gamma[3], 1));
  const Value areas = job.add<RefocusPass>({}, *this, ones);
  for (Value& stack : stacks) {
    stack = map_voxels(job, "dividing by area", {stack, areas}, divide_by_areas,
                       {1, gamma[0], gamma[1]});
  }
  return stacks;
}

Region Refocusing::reached(const Region& tile) const {
  const Region all{{tile.start[2], 0, 0}, {tile.size[2], gamma[0], gamma[1]}};
  if (!windows) return all;
  double low = std::numeric_limits<double>::max();
  double high = std::numeric_limits<double>::lowest();
  for (Index z = tile.start[2]; z < tile.end(2); ++z) {
    const Axis along_y{planes[z], planes[z].shift_y, gamma[0], gamma[2]};
    for (Index ya = tile.start[0]; ya < tile.end(0); ++ya) {
      for (const Index dy : {tile.start[1], tile.end(1) - 1}) {
        const double y = along_y.crossing(ya, windows->tops[ya] + dy);
        low = std::min(low, y - planes[z].reach());
        high = std::max(high, y + planes[z].reach() + 2);
      }
    }
  }
  const auto first = static_cast<Index>(std::clamp<double>(low, 0, gamma[0] - 1));
  return all.with(1, first, static_cast<Index>(std::clamp<double>(high, first + 1, gamma[0])));
}

void Refocusing::declare(const Region& tile, const Device& device, Footprint& footprint) const {
  footprint.writes(0, reached(tile));
  if (is_host(device)) return footprint.allocates<Cell>(gamma[1] * box(tile).width());
  declare_device_scratch(*this, tile, device, footprint);
}

void Refocusing::run(Tile& tile, BufferRef box, double done) const {
  if (!is_host(tile.device())) return refocus_on_device(*this, tile, box, done);
  refocus_on_host(*this, tile, static_cast<const float*>(box.buffer->data), done);
}

}  // namespace plenor::cpi
