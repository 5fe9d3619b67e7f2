#include "correlate/stored.hpp"

#include "aperture/measure.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// Gives Γ as float32, because NumPy's covariances are float64, and mirrors it.
class PreparePass : public Pass {
 public:
  PreparePass(const Shape& gamma, const Flips& flips) : gamma_(gamma), flips_(flips) {}

  Layout layout() const override {
    Layout layout;
    layout.label = "converting";
    layout.domain = gamma_;
    layout.pullable = true;
    layout.outputs = {{Spec::array(DType::float32, gamma_, "YXyx")}};
    return layout;
  }

  void footprint(const Region& tile, const Device& /*device*/,
                 Footprint& footprint) const override {
    Region read = tile;
    for (int axis = 0; axis < 4; ++axis) {
      if (flips_.at(axis)) read.start[axis] = gamma_[axis] - tile.end(axis);
    }
    footprint.reads(0, read);
  }

  void map_host(Tile& tile) const override {
    const Block input = tile.input();
    if (input.dtype == DType::float64) return copy(input.data<double>(), tile.output());
    copy(input.data<float>(), tile.output());
  }

 private:
  template <class T>
  void copy(const T* from, const Block& output) const {
    const Shape& size = output.region.size;
    auto* to = output.data<float>();
    for_each_position(Region::whole(size), 3, [&](const Shape& at) {
      Index row = 0;
      for (int axis = 0; axis < 3; ++axis) {
        row = row * size[axis] + (flips_.at(axis) ? size[axis] - 1 - at[axis] : at[axis]);
      }
      std::copy_n(from + row * size[3], size[3], to);
      if (flips_[3]) std::reverse(to, to + size[3]);
      to += size[3];
    });
  }

  Shape gamma_;
  Flips flips_;
};

/// Whether a value of --mirror-a or --mirror-b reverses that axis.
bool mirrors(const Attributes& mirror, char axis) {
  return mirror.is_text() && mirror.text().find(axis) != std::string::npos;
}

void flip(std::vector<double>& image, Index columns, bool flips_y, bool flips_x) {
  if (flips_y) std::reverse(image.begin(), image.end());
  if (flips_y == flips_x) return;
  for (auto row = image.begin(); row != image.end(); row += columns) {
    std::reverse(row, row + columns);
  }
}

/// What Γ records, as it is after the flips.
Summary summary_of(const Job& job, const Value& gamma, const Flips& flips) {
  Summary summary = about(gamma.origin(), [&] { return Summary::read(gamma.spec()); });
  for (const bool is_b : {false, true}) {
    SensorSummary& sensor = is_b ? summary.b : summary.a;
    for (std::vector<double>* image : {&sensor.mean, &sensor.flicker, &sensor.dark}) {
      flip(*image, gamma.shape()[is_b ? 3 : 1], flips.at(is_b ? 2 : 0), flips.at(is_b ? 3 : 1));
    }
    const char* name = is_b ? "mirror_b" : "mirror_a";
    if (!job.parameter(name).is_none()) summary.settings.set(name, job.parameter(name));
  }
  if (const std::string step = processing_of(gamma.spec().attributes); !step.empty()) {
    summary.settings.set("processed_by", step);
  }
  return summary;
}

/// Γ is 0 outside the aperture that it records, so that one cannot be moved or widened.
Aperture within_record(Job& job, const Value& gamma, const Aperture& recorded,
                       const Aperture& given, bool is_mirrored) {
  if (is_mirrored || (!job.has_input("rays") && !recorded.is_concentric_with(given))) {
    refuse(gamma.origin(),
           " was cut to an aperture with other optics: give cpi.correlate the same ",
           "--mag-a, --mag-b, --focal, --axis-a, --axis-b and mirroring");
  }
  if (given.radius_on_b() >= recorded.radius_on_b()) return recorded;
  return recorded.with_radius(given.radius * std::abs(given.mag_b / recorded.mag_b));
}

}  // namespace

Flips wanted_flips(const Job& job, const Attributes& recorded, bool undoes) {
  Flips flips{};
  for (std::size_t axis = 0; axis < flips.size(); ++axis) {
    const char* name = axis < 2 ? "mirror_a" : "mirror_b";
    const char letter = axis % 2 == 0 ? 'y' : 'x';
    const bool wanted = mirrors(job.parameter(name), letter);
    flips.at(axis) = !job.parameter(name).is_none() && wanted != mirrors(recorded[name], letter) &&
                     (wanted || undoes);
  }
  return flips;
}

void check_gamma(const Value& gamma) {
  if (gamma.shape().rank() != 4 || !traits(gamma.dtype()).is_float || gamma.shape().volume() == 0) {
    fail(gamma.origin(), ": expected covariances as floats (ya, xa, yb, xb), but this is a ",
         gamma.spec(), gamma.shape().rank() == 3 ? "; for frames, use cpi.reconstruct" : "");
  }
  const std::string& axes = gamma.spec().axes;
  if (axes.find('y') != std::string::npos && axes != "YXyx") {
    fail(gamma.origin(), ": Γ has the axes YXyx, but this one has ", axes);
  }
}

std::optional<Index> recorded_binning(const Value& gamma, const std::string& name) {
  const Attributes& recorded = gamma.spec().attributes[name];
  if (recorded.is_text()) {
    refuse(gamma.origin("Γ"), " has been rearranged, so the size of its pixels is not known: give ",
           "--bin-a and --bin-b");
  }
  if (recorded.type() != Attributes::Type::integer) return std::nullopt;
  return std::max<Index>(recorded.integer(), 1);
}

StoredGamma read_gamma(Job& job, const Value& gamma, const std::array<Index, 2>& bins,
                       const Flips& flips) {
  StoredGamma stored{gamma, summary_of(job, gamma, flips), read_optics(job, bins[0], bins[1])};
  if (gamma.dtype() == DType::float64 || flips != Flips{}) {
    stored.values = job.add<PreparePass>({gamma}, gamma.shape(), flips);
  }
  const Attributes& radius = job.parameter("aperture");
  const Aperture recorded = Aperture::recorded(stored.summary.settings);
  if (radius.is_number()) stored.aperture.radius = radius.real();
  if (radius == "auto") {
    const MeasuredAperture found =
        measure_aperture(job, {gamma.shape(), {stored.values}}, stored.summary, stored.aperture);
    if (recorded.is_open() || !found.aperture.is_open()) stored.aperture = found.announced(job);
  }
  if (!recorded.is_open()) {
    stored.aperture = within_record(job, gamma, recorded, stored.aperture, flips != Flips{});
  }
  stored.aperture.record_in(stored.summary.settings);
  return stored;
}

}  // namespace plenor::cpi
