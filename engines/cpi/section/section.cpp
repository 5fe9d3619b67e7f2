// cpi.section: each plane's own light, from a fit of the wave model to Γ.
#include <cmath>
#include <cstring>

#include "operations.hpp"
#include "render/sheet.hpp"
#include "section/round_pass.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

/// With less of Γ explained, the model does not suit the light or the optics.
constexpr double least_explained = 0.95;

/// How well the whole field is fitted.
struct Verdict {
  Verdict(const std::vector<Figures>& patches, Index pixels) {
    const auto sum = [&](double Figures::*field) {
      double total = 0;
      for (const Figures& figures : patches) total += figures.*field;
      return total;
    };
    is_settled = sum(&Figures::settled) == static_cast<double>(patches.size());
    power = sum(&Figures::power) / std::max(sum(&Figures::voxels), 1.0);
    const double signal = sum(&Figures::signal);
    const double noise = sum(&Figures::noise);
    const double pairs = sum(&Figures::pairs);
    if (noise > 0) misfit = sum(&Figures::misfit) / noise;
    if (!(signal > 0 && sum(&Figures::model) > 0)) return;
    // The squared cosine between the model and the noiseless Γ. A source that dims from one half
    // to the other leaves it as it is.
    explained = std::clamp(
        sum(&Figures::early) * sum(&Figures::late) / (sum(&Figures::model) * signal), 0.0, 1.0);
    // Three deviations of `signal`, and the noise that a fit of one number to each pixel takes up.
    const double doubt = 6 * std::sqrt(pairs) + static_cast<double>(pixels);
    uncertainty = std::min(1.0, doubt * noise / pairs / signal);
  }

  bool is_settled = false;
  double power = 0;  ///< as Round has it
  double misfit = 0;
  double explained = 0;
  double uncertainty = 1;
};

void announce(Job& job, const Verdict& verdict, Index steps) {
  const auto percent = [](double share) { return std::round(1000 * share) / 10; };
  if (verdict.uncertainty >= 0.5) {
    job.warn(
        "the correlations are too noisy to judge the fit, and the sections may be poor: take more "
        "frames, and check the alignment with cpi.inspect");
  } else {
    job.note(concat("after ", steps, " steps the fit explains ", percent(verdict.explained),
                    "% of the correlations without their noise, give or take ",
                    percent(verdict.uncertainty)));
  }
  if (verdict.explained + verdict.uncertainty < least_explained && verdict.is_settled) {
    job.warn(
        "the model does not suit this light: check --na, --wavelength and --pupil, that --z spans "
        "the whole scene, and that its layers glow and do not hide each other");
  }
  if (!verdict.is_settled) job.warn(concat("--steps ", steps, " ended the fit before it settled"));
}

/// Linearised if the frames have one bit, and inside the pairs that the lens lights.
Correlation correlation_for(Job& job, Acquisition acquisition, const Optics& optics) {
  if (acquisition.frames < 4) {
    refuse("sections need 4 frames or more, to tell noise from signal, and there are ",
           acquisition.frames);
  }
  const bool linearises =
      job.parameter("linearise").boolean() || has_one_bit_frames(job, acquisition);
  if (linearises) {
    acquisition.a.depth = acquisition.b.depth = 1;
    acquisition.attributes.set("linearise", true);
  }
  Correlation correlation = Correlation::read(job, acquisition);
  correlation.linearises = linearises;
  correlation.use(
      optics.aperture.with_radius(std::min(optics.aperture.radius, correlation.aperture().radius)));
  return correlation;
}

Refocusing planes_for(Job& job, const Acquisition& acquisition) {
  if (job.parameter("z").is_none()) refuse("--z is missing: give the depths of the sections");
  return {acquisition.gamma_shape(),
          planes_at(job, job.parameter("z").numbers(), acquisition.a.bin, acquisition.b.bin), false,
          nullptr, std::abs(job.parameter("mag_a").real())};
}

/// The sections record no means, so that cpi.merge does not take them.
Attributes record_of(const Job& job, const Summary& summary) {
  Attributes record = summary.settings;
  record.set("frames", summary.frames).erase("arrays");
  for (const char* name : {"wavelength", "na", "pupil", "smoothing"}) {
    record.set(name, job.parameter(name));
  }
  return record;
}

/// Runs rounds until every patch has settled, and publishes each one's sections.
void fit_in_rounds(Job& job, const std::shared_ptr<const RoundPass::Setting>& setting,
                   const std::vector<Value>& halves) {
  const Patches& patches = setting->patches;
  const Index most_steps = job.parameter("steps").integer();
  Round round{0, 0, job.parameter("smoothing").real(), job.parameter("differential").boolean()};
  std::vector<Figures> figures(patches.y.count * patches.x.count);
  std::vector<Value> inputs = halves;
  std::vector<Index> steps;
  std::vector<double> misfits;
  std::vector<double> explained;
  std::vector<double> uncertainties;
  for (Index taken = 0;; ++round.number) {
    // Short rounds first, while the smoothing still follows a falling misfit.
    round.steps = std::min(std::min<Index>(10 * (round.number + 1), 30), most_steps - taken);
    const auto outputs = job.add_pass(std::make_unique<RoundPass>(setting, round, figures), inputs);
    const std::vector<double> numbers = job.read<double>(outputs[2]);
    std::memcpy(static_cast<void*>(figures.data()), numbers.data(),
                numbers.size() * sizeof(double));
    inputs = {halves[0], halves[1], job.keep(outputs[1])};
    const Verdict verdict(figures, patches.y.size_a * patches.x.size_a);
    round.power = verdict.power;
    steps.push_back(taken += round.steps);
    misfits.push_back(verdict.misfit);
    explained.push_back(verdict.explained);
    uncertainties.push_back(verdict.uncertainty);

    const bool is_last = verdict.is_settled || taken == most_steps;
    const auto give = [&](const char* name, const Value& value) {
      is_last ? job.set_output(name, value) : job.publish(name, value);
    };
    Spec spec = setting->sections;
    spec.attributes.set("explained", verdict.explained)
        .set("uncertainty", verdict.uncertainty)
        .set("steps", taken);
    const Value sections = job.relabel(job.keep(outputs[0]), spec);
    give("sections", sections);
    if (job.wants("sheet")) give("sheet", contact_sheet(job, sections, {}));
    if (job.wants("convergence")) {
      give("convergence",
           job.make_content(Spec::table(), Attributes::group({{"steps", steps},
                                                              {"misfit", misfits},
                                                              {"explained", explained},
                                                              {"uncertainty", uncertainties}})));
    }
    if (is_last) return announce(job, verdict, taken);
  }
}

void plan_section(Job& job) {
  const Acquisition acquisition = read_acquisition(job);
  const Refocusing planes = planes_for(job, acquisition);
  const Optics optics = Optics::read(job, acquisition, job.parameter("z").numbers());
  job.promise("sections", planes.stack({}).spec);
  const Correlation correlation = correlation_for(job, acquisition, optics);
  const Attributes& side = job.parameter("patch");
  const Patches patches(optics, correlation.windows,
                        side.is_none() ? std::nullopt : std::optional(side.integer()));
  const Halves halves = Halves::measure(job, correlation, patches.x);
  RoundPass::Setting setting{patches, PixelTerms::of(correlation, halves.summary),
                             planes.stack(record_of(job, halves.summary)).spec};
  fit_in_rounds(job, std::make_shared<const RoundPass::Setting>(std::move(setting)), halves.gammas);
}

/// Those of cpi.reconstruct, but for the batches of its error, and then its own.
std::vector<Parameter> section_parameters() {
  std::vector<Parameter> parameters;
  for (const auto& list : {Correlation::parameters(), plane_parameters(), lens_parameters()}) {
    std::copy_if(list.begin(), list.end(), std::back_inserter(parameters),
                 [](const Parameter& one) { return one.name != "batches"; });
  }
  for (Parameter& one : parameters) {
    if (one.name == "aperture") {
      one.summary =
          "Use only pairs within this distance. auto measures it, and all uses every pair "
          "that the lens lights";
    }
    if (one.name == "linearise")
      one.summary = "One-bit frames are always linearised. This refuses any others";
    if (one.name == "differential") one.summary = "Also fit what a flickering source adds";
    if (one.name == "area") one.summary = "Changes nothing: the model allows for the area itself";
  }
  parameters.push_back(
      Parameter::real("smoothing", "Against noise, relative to the amount that suits it")
          .between(0, 100)
          .by_default(1.0));
  parameters.push_back(Parameter::integer("steps", "Stop here even if the fit has not settled")
                           .between(1, 1e6)
                           .by_default(300));
  parameters.push_back(
      Parameter::integer("patch", "The longest side of a patch; by default 80, or five blur radii")
          .at_least(4)
          .unit("binned pixels")
          .optional());
  return parameters;
}

}  // namespace

Operation section() {
  OperationDescriptor about;
  about.name = "cpi.section";
  about.summary = "Gives each plane's own light, without the blur of the other planes";
  about.details =
      "Fits a wave model of layers that glow independently to the covariances inside the aperture. "
      "The planes must span the whole scene. It stops by itself, and says how much of the "
      "covariances it explains: under 95%, the model does not suit the light or the lens. The "
      "wavelength and the depths are in the unit of length that the magnifications count pixels "
      "for.";
  about.inputs = acquisition_inputs();
  about.outputs = {
      {"sections", "The light of each plane, float32 (z, y, x)"},
      sheet_output(),
      {"convergence", "After each round: the misfit over the noise, and the share explained",
       Kind::table}};
  about.outputs.back().is_score = true;
  about.parameters = section_parameters();
  about.example = {"frames/ --z-a 0 --z-b 64 --z 0:64:5 --wavelength 0.5 --na 0.125 -o sections.h5",
                   {Spec::array(DType::bit, {32, 2, 6}, "TYX")},
                   Attributes::group({{"z_a", 0.0},
                                      {"z_b", 12.0},
                                      {"z", "2,7"},
                                      {"wavelength", 0.5},
                                      {"na", 0.09},
                                      {"steps", 1}})};
  about.agreement = {Agreement::Rule::score, 1e-3};
  return {about, plan_section};
}

}  // namespace plenor::cpi
