// cpi.merge: the result of several acquisitions, from the result of each.
#include "acquisition/sources.hpp"
#include "correlate/results.hpp"
#include "operations.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

Result read_part(const Value& part) {
  const int rank = part.shape().rank();
  if ((rank != 3 && rank != 4) || part.dtype() != DType::float32 || part.shape().volume() == 0) {
    fail("expected a float32 Γ or stack, but this is a ", part.spec());
  }
  if (const std::string step = processing_of(part.spec().attributes); !step.empty()) {
    fail("it has been processed by ", step, ", so it no longer fits its record: merge first, and ",
         "process the result");
  }
  Result result{part, Summary::read(part.spec())};
  if (!result.summary.has_means()) {
    fail("it does not record its mean images and frame count, which merging needs: save the ",
         "result of cpi.correlate or cpi.reconstruct as HDF5 or TIFF, and take it whole");
  }
  if (rank == 3) result.refocusing = Refocusing::recorded(part.spec(), result.summary.b.shape);
  return result;
}

bool have_same_planes(const Refocusing& one, const Refocusing& other) {
  return std::equal(one.planes.begin(), one.planes.end(), other.planes.begin(), other.planes.end(),
                    [](const Plane& a, const Plane& b) {
                      return std::tie(a.z, a.p, a.q, a.shift_x, a.shift_y) ==
                             std::tie(b.z, b.p, b.q, b.shift_x, b.shift_y);
                    });
}

/// The first thing that keeps two parts from merging, or nothing.
std::string difference(const Result& one, const Result& other) {
  if (one.refocusing.has_value() != other.refocusing.has_value()) {
    return "kind: one is a Γ, and the other a stack";
  }
  const Attributes& ours = one.summary.settings;
  const Attributes& theirs = other.summary.settings;
  for (std::string name : {"roi_a", "roi_b", "bin_a", "bin_b", "mirror_a", "mirror_b", "rotate_b",
                           "lag", "bin_t", "detrend", "linearise"}) {
    if (ours[name] == theirs[name]) continue;
    const auto shown = [&](const Attributes& of) {
      return of.has(name) ? to_string(of[name]) : "none";
    };
    const std::string values = concat(" (", shown(ours), " and ", shown(theirs), ')');
    std::replace(name.begin(), name.end(), '_', '-');
    return concat("--", name, values);
  }
  const std::array apertures{Aperture::recorded(ours), Aperture::recorded(theirs)};
  if (apertures[0].radius_on_b() != apertures[1].radius_on_b()) {
    const auto shown = [](const Aperture& of) { return of.is_open() ? "all" : to_text(of.radius); };
    return concat("--aperture (", shown(apertures[0]), " and ", shown(apertures[1]),
                  "; give all parts the same number, in place of auto)");
  }
  if (!apertures[0].is_concentric_with(apertures[1])) return "the optics of their --aperture";
  if (one.summary.gamma_shape() != other.summary.gamma_shape()) return "the sensors' sizes";
  if (ours["pixel_size"] != theirs["pixel_size"]) return "their pixel size";
  if (ours["arrays"] != theirs["arrays"]) return "the pixels that --mask or --dark left out";
  if (one.summary.is_differential() != other.summary.is_differential()) return "--differential";
  if (!one.refocusing || !other.refocusing) return {};
  if (one.refocusing->by_area != other.refocusing->by_area) return "--area";
  if (have_same_planes(*one.refocusing, *other.refocusing)) return {};
  return "their planes: the depths, magnifications, optical axes or rays";
}

/// The frames that two parts both hold, in words, or nothing. Older results record no sources, but
/// two files with the same means have the same frames.
std::string overlap(const Result& one, const Result& other) {
  const Summary& ours = one.summary;
  const Summary& theirs = other.summary;
  if (const auto shared = shared_frames(ours.sources, theirs.sources)) {
    return concat("the frames ", shared->first, ':', shared->count,
                  " (first:count) of one acquisition");
  }
  const bool are_files = !one.values.origin("").empty() && !other.values.origin("").empty();
  const bool is_lit =
      std::any_of(ours.a.mean.begin(), ours.a.mean.end(), [](double mean) { return mean > 0; });
  const bool are_equal =
      ours.frames == theirs.frames && ours.a.mean == theirs.a.mean && ours.b.mean == theirs.b.mean;
  return are_files && is_lit && are_equal ? "the same frames" : "";
}

void plan_merge(Job& job) {
  std::vector<Result> parts;
  std::vector<std::string> names;
  double frames = 0;
  for (const Argument& argument : job.inputs("parts")) {
    names.push_back(argument.value.origin(concat("part ", parts.size() + 1)));
    parts.push_back(about(names.back(), [&] { return read_part(argument.value); }));
    frames += static_cast<double>(parts.back().summary.frames);
    const std::string cause = difference(parts.front(), parts.back());
    if (!cause.empty()) {
      fail(names.front(), " and ", names.back(), " cannot be merged: they differ in ", cause);
    }
    for (std::size_t i = 0; i + 1 < parts.size(); ++i) {
      const std::string shared = overlap(parts[i], parts.back());
      if (shared.empty()) continue;
      fail(names[i], " and ", names.back(), " cannot be merged: both hold ", shared);
    }
  }
  if (frames > static_cast<double>(max_elements)) fail("the parts claim more than 2^50 frames");
  if (job.wants("error") && parts.size() < 2) refuse("the output error needs two parts or more");
  if (job.wants("sheet") && !parts.front().refocusing) {
    refuse("a sheet shows a stack, and ", names.front(), " is a Γ: merge to HDF5, then refocus");
  }
  set_outputs(job, "merged", merged(job, parts));
}

/// A small stack as cpi.reconstruct would label it.
Spec example_part(Index frames, double brightness) {
  const auto sensor = [&](Index rows, Index columns) {
    SensorSummary summary{{rows, columns}, {}, {}};
    for (Index i = 0; i < rows * columns; ++i) summary.mean.push_back(brightness * (1 + i % 7));
    return summary;
  };
  const Summary summary{frames, sensor(5, 7), sensor(6, 4), {}};
  const Refocusing refocusing{summary.gamma_shape(), {{10, 0.75, 0.25}, {20, 0.5, 0.5}}};
  return refocusing.stack(summary.attributes()).spec;
}

}  // namespace

Operation merge() {
  OperationDescriptor about;
  about.name = "cpi.merge";
  about.summary =
      "Joins the Γs or the stacks of separate acquisitions into that of all their frames";
  about.details =
      "The parts are weighted by their frames, and the covariance between their mean images is "
      "added, so the result is that of one run over all the frames, also with area or differential "
      "correction. It can be merged again. The parts must record the same regions, binning, "
      "mirroring, lag, masks, aperture, corrections and planes, have no frames in common and be "
      "unprocessed; HDF5 and TIFF keep that record, and npy does "
      "not.";
  about.inputs = {{"parts", "Results of cpi.correlate, or stacks", Input::Use::repeated}};
  about.outputs = result_outputs({"merged", "The Γ or the stack of all the frames"}, true);
  about.outputs.push_back(error_output());
  about.example = {"monday.h5 tuesday.h5 -o both.h5",
                   {example_part(300, 0.1), example_part(500, 0.05)}};
  about.agreement = {Agreement::Rule::relative, 1e-5};
  return {about, plan_merge};
}

}  // namespace plenor::cpi
