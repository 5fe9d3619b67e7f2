// cpi.refocus, and refocusing in plain C++:
//
//     stack[z, y, x] = Σ w(y; ya, yb) · w(x; xa, xb) · Γ[ya, xa, yb, xb]
#include <array>

#include "operations.hpp"
#include "plenor/math/interpolation.hpp"
#include "refocusing.hpp"
#include "sheet.hpp"

namespace plenor::cpi {

using namespace plugin;

namespace {

/// Slabs that are refocused together, so that each weight is worked out once for all of them.
constexpr Index bundle = 32;
using Cell = std::array<float, bundle>;

/// Calls `visit(i, w(i; j, k))` for each output pixel i that the ray through j and k reaches.
template <class Visit>
void for_each_weight(const Plane& plane, Index size_a, Index size_b, Index j, Index k,
                     Visit visit) {
  const double crossing = centre(size_a) + plane.p * (static_cast<double>(j) - centre(size_a)) +
                          plane.q * (static_cast<double>(k) - centre(size_b));
  const double h = plane.reach();
  const auto first = static_cast<Index>(std::max(0.0, crossing - h + 1));
  const auto end = static_cast<Index>(std::min<double>(size_a, crossing + h + 1));
  for (Index i = first; i < end; ++i) visit(i, static_cast<float>(tent(i - crossing, h)));
}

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
  std::vector<Cell> row(box.a.columns);
  for (Index xa = 0; xa < box.a.columns; ++xa) {
    for (Index xb = 0; xb < box.b.columns; ++xb) {
      const Cell cell = *cells++;
      for_each_weight(plane, box.a.columns, box.b.columns, xa, xb, [&](Index x, float weight) {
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
      for (Index s = 0; s < count; ++s) {
        const Index ya = box.a.first_row + (first + s) / box.b.rows;
        const Index yb = box.b.first_row + (first + s) % box.b.rows;
        for_each_weight(plane, whole[0], whole[2], ya, yb, [&](Index y, float weight) {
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
  RefocusPass(Refocusing refocusing, Attributes attributes)
      : refocusing_(std::move(refocusing)), attributes_(std::move(attributes)) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "refocusing";
    layout.domain = {refocusing_.gamma[0], refocusing_.gamma[2], refocusing_.plane_count()};
    layout.cost = refocusing_.cost();
    layout.has_device_map = true;
    layout.outputs = {refocusing_.stack(attributes_)};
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
  Attributes attributes_;
};

/// NumPy's covariances are float64.
class ToFloat32Pass : public Pass {
 public:
  explicit ToFloat32Pass(Spec spec) : spec_(std::move(spec)) { spec_.dtype = DType::float32; }

  Layout layout() const override {
    Layout layout;
    layout.label = "converting";
    layout.domain = spec_.shape;
    layout.pullable = true;
    layout.outputs = {{spec_}};
    return layout;
  }

  void map_host(Tile& tile) const override {
    std::copy_n(tile.input().data<double>(), tile.region().volume(), tile.output().data<float>());
  }

 private:
  Spec spec_;
};

Index binning(const Job& job, const Value& gamma, const char* name) {
  if (!job.parameter(name).is_none()) return job.parameter(name).integer();
  const Attributes& recorded = gamma.spec().attributes[name];
  return recorded.type() == Attributes::Type::integer ? std::max<Index>(recorded.integer(), 1) : 1;
}

void plan(Job& job) {
  Value gamma = job.input("gamma");
  if (gamma.shape().rank() != 4 || !traits(gamma.dtype()).is_float || gamma.shape().volume() == 0) {
    fail(gamma.origin(), ": expected covariances as floats (ya, xa, yb, xb), but this is a ",
         gamma.spec(), gamma.shape().rank() == 3 ? "; for frames, use cpi.reconstruct" : "");
  }
  const Refocusing refocusing{
      gamma.shape(), read_planes(job, binning(job, gamma, "bin_a"), binning(job, gamma, "bin_b"))};
  if (gamma.dtype() == DType::float64) gamma = job.add<ToFloat32Pass>({gamma}, gamma.spec());
  const Value stack = job.add<RefocusPass>({gamma}, refocusing, gamma.spec().attributes);
  job.set_output("stack", stack);
  if (job.wants("sheet")) job.set_output("sheet", contact_sheet(job, stack, {}));
}

}  // namespace

PassOutput Refocusing::stack(const Attributes& attributes) const {
  std::vector<double> depths(planes.size());
  std::transform(planes.begin(), planes.end(), depths.begin(), [](auto plane) { return plane.z; });
  Attributes kept = Attributes::group({{"coordinates", Attributes::group({{"z", depths}})}});
  for (const char* name : {"frames", "pixel_size"}) {
    if (attributes.has(name)) kept.set(name, attributes[name]);
  }
  return {Spec::array(DType::float32, {plane_count(), gamma[0], gamma[1]}, "ZYX", kept),
          Combine::add};
}

void Refocusing::declare(const Region& tile, const Device& device, Footprint& footprint) const {
  footprint.writes(0, {{tile.start[2], 0, 0}, {tile.size[2], gamma[0], gamma[1]}});
  if (is_host(device)) return footprint.allocates<Cell>(gamma[1] * gamma[3]);
  declare_device_scratch(Box::of(tile, gamma), tile.size[2], device, footprint);
}

void Refocusing::run(Tile& tile, BufferRef box, double done) const {
  if (!is_host(tile.device())) return refocus_on_device(*this, tile, box, done);
  refocus_on_host(*this, tile, static_cast<const float*>(box.buffer->data), done);
}

Operation refocus() {
  OperationDescriptor about;
  about.name = "cpi.refocus";
  about.summary = "Focuses images on any depths, from the covariances of cpi.correlate";
  about.details =
      "Each plane sums the covariances along the rays that meet in its pixels, with linear "
      "interpolation. The planes have the size and pixel pitch of sensor A.";
  about.inputs = {{"gamma", "Covariances, float32 or float64 (ya, xa, yb, xb)"}, rays_input()};
  about.outputs = {{"stack", "The planes, float32 (z, y, x)"}, sheet_output()};
  about.parameters = plane_parameters();
  about.parameters.push_back(
      Parameter::integer("bin_a", "The binning that A had; by default as the file records, or 1")
          .at_least(1)
          .optional());
  about.parameters.push_back(Parameter::integer("bin_b", "The same for B").at_least(1).optional());
  about.example = {"gamma.h5 --z-a 0 --z-b 400 --z 0:400:41 -o stack.tif",
                   {Spec::array(DType::float32, {9, 19, 7, 35}, "YXyx")},
                   Attributes::group({{"z_a", 0.0}, {"z_b", 100.0}, {"z", "-50:150:5"}})};
  about.agreement = {Agreement::Rule::relative, 1e-5};
  return {about, plan};
}

}  // namespace plenor::cpi
