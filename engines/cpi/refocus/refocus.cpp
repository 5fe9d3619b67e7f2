// cpi.refocus: from a stored Γ to a stack.
#include "acquisition/acquisition.hpp"
#include "correlate/results.hpp"
#include "operations.hpp"

namespace plenor::cpi {

using namespace plugin;

namespace {

/// Along each axis of Γ, whether it is to be reversed.
using Flips = std::array<bool, 4>;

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

/// The flags say how Γ is wanted, so it flips only where it records something else.
Flips wanted_flips(const Job& job, const Attributes& recorded) {
  Flips flips{};
  for (std::size_t axis = 0; axis < flips.size(); ++axis) {
    const char* name = axis < 2 ? "mirror_a" : "mirror_b";
    const char letter = axis % 2 == 0 ? 'y' : 'x';
    flips.at(axis) = !job.parameter(name).is_none() &&
                     mirrors(job.parameter(name), letter) != mirrors(recorded[name], letter);
  }
  return flips;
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
    for (std::vector<double>* image : {&sensor.mean, &sensor.flicker}) {
      flip(*image, gamma.shape()[is_b ? 3 : 1], flips.at(is_b ? 2 : 0), flips.at(is_b ? 3 : 1));
    }
    const char* name = is_b ? "mirror_b" : "mirror_a";
    if (!job.parameter(name).is_none()) summary.settings.set(name, job.parameter(name));
  }
  return summary;
}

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
  const Refocusing refocusing = Refocusing::read(job, gamma.shape(), binning(job, gamma, "bin_a"),
                                                 binning(job, gamma, "bin_b"));
  const Flips flips = wanted_flips(job, gamma.spec().attributes);
  const Summary summary = summary_of(job, gamma, flips);
  if (!summary.has_means() && (job.wants("mean_a") || job.wants("mean_b") || job.wants("g2"))) {
    fail(gamma.origin(), " does not record the mean images, which mean_a, mean_b and g2 need: ",
         "save Γ as HDF5, and take it whole");
  }
  if (gamma.dtype() == DType::float64 || flips != Flips{}) {
    gamma = job.add<PreparePass>({gamma}, gamma.shape(), flips);
  }
  set_outputs(job, "stack", {refocusing.of(job, gamma), summary, refocusing});
}

Spec example_gamma() {
  const auto sensor = [](Index rows, Index columns) {
    return SensorSummary{{rows, columns}, std::vector<double>(rows * columns, 0.5), {}};
  };
  const Summary summary{1000, sensor(9, 19), sensor(7, 35), {}};
  return Spec::array(DType::float32, summary.gamma_shape(), "YXyx", summary.attributes());
}

}  // namespace

Operation refocus() {
  OperationDescriptor about;
  about.name = "cpi.refocus";
  about.summary = "Focuses images on any depths, from the covariances of cpi.correlate";
  about.details =
      "Each plane sums the covariances along the rays that meet in its pixels, with linear "
      "interpolation. The planes have the size and pixel pitch of sensor A. A mirroring that the "
      "file records is not repeated.";
  about.inputs = {{"gamma", "Covariances, float32 or float64 (ya, xa, yb, xb)"}, rays_input()};
  about.outputs = result_outputs({"stack", "The planes, float32 (z, y, x)"}, true);
  about.parameters = plane_parameters();
  about.parameters.push_back(
      Parameter::integer("bin_a", "The binning that A had; by default as the file records, or 1")
          .at_least(1)
          .optional());
  about.parameters.push_back(Parameter::integer("bin_b", "The same for B").at_least(1).optional());
  about.parameters.push_back(mirror_parameter('a').optional());
  about.parameters.push_back(mirror_parameter('b').optional());
  about.example = {"gamma.h5 --z-a 0 --z-b 400 --z 0:400:41 -o stack.tif",
                   {example_gamma()},
                   Attributes::group({{"z_a", 0.0}, {"z_b", 100.0}, {"z", "-50:150:5"}})};
  about.agreement = {Agreement::Rule::relative, 1e-5};
  return {about, plan};
}

}  // namespace plenor::cpi
