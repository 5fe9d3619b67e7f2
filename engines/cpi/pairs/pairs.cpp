// cpi.pairs: Γ summed over the pairs of pixels with the same sum of places, or the same difference.
#include <cmath>

#include "acquisition/one_sensor.hpp"
#include "operations.hpp"
#include "pairs/gamma_sums.hpp"
#include "pairs/peaks.hpp"
#include "pairs/projections.hpp"
#include "pairs/spectra.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

constexpr std::array projection_names{"sum", "minus"};
/// Noise alone seldom gives a higher peak, even among a million cells.
constexpr double least_snr = 6;

/// Lists hold a photon's row and column in 16 bits each.
void check_size(const Acquisition& acquisition) {
  constexpr Index longest = 16384;
  constexpr Index most_points = Index{1} << 26;
  const Index rows = acquisition.a.rows + acquisition.b.rows - 1;
  const Index columns = acquisition.a.columns + acquisition.b.columns - 1;
  if (std::max(rows, columns) > longest ||
      Fourier::padded(rows) * Fourier::padded(columns) > most_points) {
    refuse("the projections would be ", Shape{rows, columns},
           ", and may be at most 8192 x 8192 or ", "4096 x 16384: crop or bin the regions");
  }
}

/// Negative if no pair is left out.
Index read_reach(const Job& job, const Acquisition& acquisition) {
  const Attributes& given = job.parameter("exclude");
  if (given == "none" || (given.is_none() && !sensors_overlap(job, acquisition))) return -1;
  if (job.has_input("frames_b")) {
    refuse("--exclude is for one camera: the pixels of two are not neighbours");
  }
  if (!acquisition.sources_b.empty()) {
    refuse("neighbours cannot be left out with --rotate-b: give --exclude none");
  }
  return given.is_none() ? 1 : given.integer();
}

/// Takes a function of a correlation that is linear in Γ. With --accidentals next, Γ is the
/// covariance with B's frame less that with B's next one.
template <class Linear>
std::vector<double> less_accidentals(const Job& job, Correlation correlation, Linear linear) {
  if (job.parameter("accidentals") == "means") return linear(correlation);
  --correlation.acquisition.frames;
  std::vector<double> values = linear(correlation);
  ++correlation.acquisition.b.first_frame;
  const std::vector<double> accidentals = linear(correlation);
  std::transform(values.begin(), values.end(), accidentals.begin(), values.begin(), std::minus());
  return values;
}

void check_accidentals(const Job& job, const Correlation& correlation) {
  if (job.parameter("accidentals") == "means") return;
  if (correlation.block > 0) {
    refuse("--accidentals next does not go with --detrend: it follows a drifting source by itself");
  }
  if (correlation.acquisition.frames < 3) refuse("--accidentals next needs three frames or more");
}

void check_point(const Job& job, const Pairing& pairing) {
  const Attributes& point = job.parameter("point");
  if (point.is_none()) return;
  if (point.size() != 2) refuse("--point takes two numbers, x,y");
  if (point.integers()[0] >= pairing.columns || point.integers()[1] >= pairing.rows) {
    refuse("--point ", point, " (x,y) lies outside the projections, which are ", pairing.columns,
           " wide and ", pairing.rows, " high");
  }
}

/// Of the values as they are stored.
PairPeak peak_of(const Projections& projections, const Pairing& pairing, Index number) {
  const std::vector<bool> measured = pairing.measured_cells();
  std::vector<double> cells(pairing.cells());
  for (Index i = 0, at = number * pairing.cells(); i < pairing.cells(); ++i, ++at) {
    cells[i] = measured[at] ? static_cast<float>(projections[at]) : std::nan("");
  }
  return measure_peak(cells, pairing.rows, pairing.columns);
}

Value peak_table(Job& job, const std::array<PairPeak, 2>& peaks) {
  Attributes table = Attributes::group(
      {{"projection", std::vector<std::string>(projection_names.begin(), projection_names.end())}});
  for (const auto& [name, field] : {std::pair("x", &PairPeak::x),
                                    {"y", &PairPeak::y},
                                    {"width_x", &PairPeak::width_x},
                                    {"width_y", &PairPeak::width_y},
                                    {"height", &PairPeak::height},
                                    {"snr", &PairPeak::snr}}) {
    table.set(name, std::vector{peaks[0].*field, peaks[1].*field});
  }
  return job.make_content(Spec::table(), table);
}

/// As x, y.
std::vector<Index> chosen_point(Job& job, const Projections& projections, const Pairing& pairing) {
  if (!job.parameter("point").is_none()) return job.parameter("point").integers();
  const std::string& around = job.parameter("around").text();
  const PairPeak peak = peak_of(projections, pairing, around == "minus" ? 1 : 0);
  if (!(peak.snr >= least_snr)) {
    job.warn(concat("no peak stands out in the projection '", around,
                    "', so the image may be noise: see --around and --point"));
  }
  if (std::isnan(peak.x)) return {pairing.columns / 2, pairing.rows / 2};
  return {std::lround(peak.x), std::lround(peak.y)};
}

/// The pairs near one cell of a projection are those of an aperture, on a B that is mirrored for
/// the sum.
Aperture aperture_around(const Job& job, const std::vector<Index>& point, const Pairing& pairing) {
  const bool minus = job.parameter("around") == "minus";
  const double x = static_cast<double>(point[0]) - centre(pairing.columns);
  const double y = static_cast<double>(point[1]) - centre(pairing.rows);
  Aperture aperture = Aperture().with_radius(job.parameter("radius").real());
  aperture.mag_b = minus ? 1 : -1;
  aperture.axis_b = {minus ? -x : x, minus ? -y : y};
  return aperture;
}

void plan_pairs(Job& job) {
  const Acquisition acquisition = read_acquisition(job, completed_parameters(job, true), false);
  check_size(acquisition);
  const Index reach = read_reach(job, acquisition);
  const Pairing pairing(acquisition.a, acquisition.b, reach);
  Correlation correlation = Correlation::corrected(job, acquisition);
  check_accidentals(job, correlation);
  check_point(job, pairing);

  Attributes attributes = image_attributes(correlation.acquisition);
  if (reach >= 0) attributes.set("exclude", reach);
  Spec image = Spec::array(DType::float32, {pairing.rows_a, pairing.columns_a}, "YX", attributes);
  const Spec projection =
      Spec::array(DType::float32, {pairing.rows, pairing.columns}, "YX", attributes);
  job.promise("image", image);
  for (const char* name : projection_names) job.promise(name, projection);

  Projections projections;
  if (job.wants("sum") || job.wants("minus") || job.wants("peaks") ||
      job.parameter("point").is_none()) {
    projections = less_accidentals(
        job, correlation, [&](const Correlation& one) { return project_gamma(job, one, pairing); });
  }
  for (const Index number : {0, 1}) {
    if (!job.wants(projection_names[number])) continue;
    job.set_output(projection_names[number],
                   make_image(job, projection, &projections[number * pairing.cells()]));
  }
  if (job.wants("peaks")) {
    job.set_output("peaks", peak_table(job, {peak_of(projections, pairing, 0),
                                             peak_of(projections, pairing, 1)}));
  }
  if (!job.wants("image")) return;
  const std::vector<Index> point = chosen_point(job, projections, pairing);
  image.attributes.set("point", point);
  correlation.use(aperture_around(job, point, pairing));
  const std::vector<double> sums = less_accidentals(job, correlation, [&](const Correlation& one) {
    return sum_apertures(job, one, [pairing](const GammaRun& run, Index xb) {
      return !pairing.is_near(run.ya, run.xa, run.yb, xb);
    });
  });
  job.set_output("image", make_image(job, image, sums.data()));
}

std::vector<Parameter> pairs_parameters() {
  std::vector<Parameter> parameters = experiment_parameters();
  parameters.insert(
      parameters.end(),
      {Parameter::integer(
           "exclude",
           "Leave out the pairs that are at most this many rows and columns apart in "
           "the camera; by default 1 if A and B overlap")
           .between(0, 64)
           .unit("pixels")
           .or_words({"none"})
           .optional(),
       Parameter::choice("accidentals",
                         "Estimate them from the mean images, or from the next frame",
                         {"means", "next"}),
       Parameter::choice("around", "The projection in which --point lies", {"sum", "minus"}),
       Parameter::of(Parameter::Type::integers, "point",
                     "The cell whose pairs make the output image, as x,y; by default the peak")
           .at_least(0)
           .optional(),
       Parameter::real("radius", "The image takes the cells within this distance of --point")
           .between(0, 64)
           .unit("pixels")
           .by_default(2.0)});
  return parameters;
}

}  // namespace

Operation pairs() {
  OperationDescriptor about;
  about.name = "cpi.pairs";
  about.summary = "Finds photon pairs, in the sum and minus projections of the covariances";
  about.details =
      "The covariance of pixel (ya, xa) of A with (yb, xb) of B is added to sum[ya + yb, xa + xb], "
      "and to minus[ya - yb + rows_b - 1, xa - xb + columns_b - 1]. One camera is paired with "
      "itself, except that the swissspad2 layout without regions pairs its two halves. The "
      "covariances are never held, and only --linearise takes a time that grows with their number.";
  about.inputs = acquisition_inputs();
  about.outputs = {
      {"sum", "By the sum of the two places, float32 (ya + yb - 1, xa + xb - 1)"},
      {"minus", "By their difference, in the same shape"},
      {"peaks", "Each projection's peak: its place, widths, height and signal to noise",
       Kind::table},
      {"image", "For each pixel of A, its pairs around --point, float32 (ya, xa)"}};
  about.parameters = pairs_parameters();
  about.example = {"frames/ -o sum.tif -o minus=minus.tif -o peaks.csv",
                   {Spec::array(DType::bit, {9, 3, 10}, "TYX")}};
  // About half of these frames are too bright to list.
  about.trials = {
      {"dim and bright frames", {Spec::array(DType::uint8, {7, 3, 5}, "TYX")}, {}, 0.05}};
  about.agreement = {Agreement::Rule::relative, 1e-5};
  return {about, plan_pairs};
}

}  // namespace plenor::cpi
