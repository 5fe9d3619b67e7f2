#include "fitter.hpp"

#include "paint.hpp"
#include "plenor/math/metrics.hpp"
#include "similarity.hpp"
#include "target.hpp"

namespace plenor::triangles {
namespace {

using plugin::Value;

/// A stretch is short, so that previews are frequent and little is lost to Ctrl-C.
constexpr Index most_placements = 64;
/// Stretches in a row that add nothing, after which no triangle is taken to help.
constexpr int most_stalls = 4;
/// Of a triangle in a sweep at zero temperature, which only settles it.
constexpr std::int32_t cold_steps = 6;
/// The first temperature, as a share of the error per triangle.
constexpr double heat = 0.045;
/// SSIM weighs textured areas lightly, and the usual amounts would swamp them.
constexpr double structural_heat = 0.003;
constexpr float structural_own_weight = 0.002F;
constexpr Index least_structural_sweeps = 6;
/// Before every other sweep of annealing, the weakest triangles are placed anew.
constexpr double renewed_share = 0.03;

float centred(std::uint8_t level) { return static_cast<float>(level) / 255 - 0.5F; }

std::uint8_t to_level(float share) { return static_cast<std::uint8_t>(std::lround(255 * share)); }

Value reduce_for_search(plugin::Job& job, const Value& picture, Index side) {
  const auto height = static_cast<double>(picture.shape()[0]);
  const auto width = static_cast<double>(picture.shape()[1]);
  // A long strip is reduced too, since running sums lose precision along a row.
  const double length = std::max(std::sqrt(width * height), std::max(width, height) / 4);
  const double scale = static_cast<double>(side) / length;
  if (scale > 0.9) return picture;
  return reduce(job, picture, std::max<Index>(1, std::llround(width * scale)),
                std::max<Index>(1, std::llround(height * scale)));
}

Value to_texels(plugin::Job& job, const Value& picture) {
  const std::vector<std::uint8_t> levels = job.read<std::uint8_t>(picture);
  std::vector<Texel> texels;
  for (std::size_t i = 0; i < levels.size(); i += 3) {
    texels.push_back({centred(levels[i]), centred(levels[i + 1]), centred(levels[i + 2]), 1});
  }
  const Shape shape{picture.shape()[0], picture.shape()[1], 4};
  return job.make_array(Spec::array(DType::float32, shape), texels.data());
}

/// `size` is that of the searched picture.
std::vector<Facet> to_facets(const Drawing& drawing, const Shape& size) {
  const std::array scale{static_cast<double>(size[1]) / static_cast<double>(drawing.width),
                         static_cast<double>(size[0]) / static_cast<double>(drawing.height)};
  std::vector<Facet> facets;
  for (const Triangle& triangle : drawing.triangles) {
    Facet& facet = facets.emplace_back();
    for (int i = 0; i < 6; ++i)
      facet.corners[i] = static_cast<float>(triangle.points[i] * scale[i % 2]);
    for (int c = 0; c < 3; ++c) facet.colour[c] = centred(triangle.colour[c]);
    facet.alpha = static_cast<float>(triangle.alpha) / 255;
  }
  return facets;
}

void remove_weakest(std::vector<Facet>& facets, Index count) {
  const auto weaker = [](const Facet& a, const Facet& b) { return a.gain < b.gain; };
  for (; count > 0; --count) facets.erase(std::min_element(facets.begin(), facets.end(), weaker));
}

}  // namespace

Fitter::Fitter(plugin::Job& job, const FitSettings& settings, const Value& picture, Preview preview)
    : job_(job),
      settings_(settings),
      preview_(std::move(preview)),
      full_(picture),
      reduced_(reduce_for_search(job, picture, settings.search_side)),
      texels_(to_texels(job, reduced_)),
      random_(settings.seed) {}

Fit Fitter::run(const Drawing& start) {
  background_ = start.background;
  std::vector<Facet> facets = to_facets(start, reduced_.shape());
  // The first launches build the kernels, which must not use up the time limit.
  if (settings_.time_limit) advance({}, 1, {0});
  started_ = std::chrono::steady_clock::now();

  State state = grow(settle(std::move(facets), reduced_));
  ++stage_;
  if (state.count() == settings_.count && !on_target(state)) {
    state = anneal(state, settings_.structural ? 0.6 : 0.9);
  }
  // SSIM is blind to much that is wrong with a rough picture, so it only refines a good one.
  if (settings_.structural && state.count() > 0) {
    ++stage_;
    structural_ = true;
    state = anneal(state, 0.9);
  }
  state = top_up(settle(std::move(state.facets), full_), full_);

  Fit fit;
  if (state.count() < settings_.count)
    fit.end = share_of_time() >= 1 ? Fit::End::time : Fit::End::no_gain;
  const auto enough = [&](double error) { return meets_target(error); };
  const auto last = std::find_if(state.errors.begin(), state.errors.end(), enough);
  if (last != state.errors.end()) {
    state.errors.erase(last + 1, state.errors.end());
    state.facets.resize(state.errors.size() - 1);
    fit.end = Fit::End::target;
  }
  fit.drawing = to_drawing(state.facets, full_);
  fit.errors = std::move(state.errors);
  return fit;
}

Fitter::State Fitter::grow(State state) {
  Index refitted = 0;
  for (int stalls = 0;;) {
    const auto count = static_cast<double>(state.count());
    preview_(to_drawing(state.facets, full_));
    report(count / static_cast<double>(settings_.count));
    if (state.count() >= settings_.count || stalls == most_stalls || share_of_time() >= 1) break;
    if (state.errors.back() == 0 || on_target(state)) break;

    const Index placements =
        std::min(std::clamp<Index>(std::llround(count * settings_.growth), 4, most_placements),
                 settings_.count - state.count());
    const bool due = static_cast<double>(state.count() + placements - refitted) >=
                     static_cast<double>(refitted) * settings_.growth * 0.9;
    // After a stall, it may be the sweep that costs as many triangles as are placed.
    const std::vector<float> sweeps(settings_.polish > 0 && due && stalls == 0 ? 1 : 0, 0.0F);
    State next = settle(advance(state.facets, placements, sweeps, cold_steps), reduced_);
    const bool better = next.count() > state.count() && next.errors.back() < state.errors.back();
    stalls = better ? 0 : stalls + 1;
    if (better) state = std::move(next);
    if (better && !sweeps.empty()) refitted = state.count();
  }
  return state;
}

/// Hot sweeps make the picture worse before they make it better, so the best is kept aside.
/// Under a time limit it cools faster, to be cold by the share `deadline` of the time.
Fitter::State Fitter::anneal(const State& start, double deadline) {
  const double time_before = share_of_time();
  if (settings_.polish == 0 || time_before >= deadline || start.errors.back() == 0) return start;
  const auto count = static_cast<double>(start.count());
  const double hottest =
      (structural_ ? structural_heat : heat) * start.errors.back() / (255 * 255) / count;
  const Index sweeps =
      structural_ ? std::max(settings_.polish / 2, least_structural_sweeps) : settings_.polish;

  State best = start;
  double least_loss = loss_of(best);
  std::vector<Facet> facets = start.facets;
  double cooled = 0;
  for (Index sweep = 1; cooled < 1; ++sweep) {
    cooled = std::min(1.0, std::max(static_cast<double>(sweep) / static_cast<double>(sweeps),
                                    (share_of_time() - time_before) / (deadline - time_before)));
    const Index renewed = sweep % 2 == 0 && cooled < 0.85 ? std::llround(renewed_share * count) : 0;
    remove_weakest(facets, renewed);
    facets = advance(std::move(facets), renewed, {static_cast<float>(hottest * (1 - cooled))},
                     settings_.steps);
    if (cooled == 1) facets = advance(std::move(facets), 0, {0}, cold_steps);
    if (cooled == 1 || structural_ || (sweep % 4 == 1 && cooled > 0.5)) {
      State rival = top_up(settle(facets, reduced_), reduced_);
      if (const double loss = loss_of(rival); loss < least_loss) {
        least_loss = loss;
        best = std::move(rival);
        preview_(to_drawing(best.facets, full_));
      }
    }
    report(cooled);
  }
  return best;
}

/// Makes up for the triangles that `settle` took out.
Fitter::State Fitter::top_up(State state, const Value& picture) {
  for (int stalls = 0; stalls < most_stalls && state.count() < settings_.count;) {
    if (state.errors.back() == 0 || share_of_time() >= 1) break;
    if (picture.get() == full_.get() && meets_target(state.errors.back())) break;
    const Index before = state.count();
    const Index placements = std::min(settings_.count - before + 2 * stalls, most_placements);
    state = settle(advance(std::move(state.facets), placements), picture);
    stalls = state.count() > before ? 0 : stalls + 1;
  }
  state.facets.resize(std::min(state.count(), settings_.count));
  state.errors.resize(state.facets.size() + 1);
  return state;
}

std::vector<Facet> Fitter::advance(std::vector<Facet> facets, Index placements,
                                   std::vector<float> temperatures, std::int32_t steps) {
  Stretch stretch;
  stretch.rules.height = static_cast<std::int32_t>(reduced_.shape()[0]);
  stretch.rules.width = static_cast<std::int32_t>(reduced_.shape()[1]);
  stretch.rules.softness = std::sqrt(static_cast<float>(reduced_.shape().volume()) /
                                     static_cast<float>(full_.shape().volume()));
  if (structural_) stretch.rules.own_weight = structural_own_weight;
  for (int c = 0; c < 3; ++c) stretch.background[c] = centred(background_[c]);
  stretch.seed = random_.bits();
  stretch.placements = placements;
  stretch.swarms = settings_.swarms;
  stretch.swarm = settings_.swarm;
  stretch.temperatures = std::move(temperatures);
  stretch.steps = steps;
  const Value goal = structural_
                         ? compare(job_, paint(job_, to_drawing(facets, reduced_)), reduced_).goal
                         : texels_;
  return search(job_, stretch, std::move(facets), texels_, goal);
}

/// The search works in floats, and perhaps at a reduced size. This paints as the outputs do, and
/// takes out any triangle that then fails to lower the error.
Fitter::State Fitter::settle(std::vector<Facet> facets, const Value& picture) {
  while (true) {
    std::vector<double> errors =
        job_.read<double>(errors_of(job_, to_drawing(facets, picture), picture));
    std::vector<Facet> kept;
    for (std::size_t k = 0; k < facets.size(); ++k) {
      if (errors[k + 1] < errors[k]) kept.push_back(facets[k]);
    }
    if (kept.size() == facets.size()) return {std::move(facets), std::move(errors)};
    facets = std::move(kept);
  }
}

double Fitter::loss_of(const State& state) {
  if (!structural_) return state.errors.back();
  return 1 - compare(job_, paint(job_, to_drawing(state.facets, reduced_)), reduced_).mean;
}

Drawing Fitter::to_drawing(const std::vector<Facet>& facets, const Value& picture) const {
  Drawing drawing{reduced_.shape()[1], reduced_.shape()[0], background_, {}};
  for (const Facet& facet : facets) {
    Triangle& triangle = drawing.triangles.emplace_back();
    std::copy(facet.corners.begin(), facet.corners.end(), triangle.points.begin());
    for (int c = 0; c < 3; ++c) triangle.colour[c] = to_level(facet.colour[c] + 0.5F);
    triangle.alpha = to_level(facet.alpha);
  }
  return resized(std::move(drawing), picture.shape()[1], picture.shape()[0]);
}

/// `error` is against the picture at full size.
bool Fitter::meets_target(double error) const {
  return settings_.target_psnr &&
         psnr(error / static_cast<double>(full_.shape().volume()), 255) >= *settings_.target_psnr;
}

bool Fitter::on_target(const State& state) {
  return settings_.target_psnr && meets_target(settle(state.facets, full_).errors.back());
}

double Fitter::share_of_time() const {
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - started_;
  return settings_.time_limit ? spent.count() / *settings_.time_limit : 0;
}

void Fitter::report(double share_of_stage) {
  const int stages = 1 + (settings_.polish > 0 ? 1 : 0) + (settings_.structural ? 1 : 0);
  job_.report(std::min(1.0, std::max((stage_ + share_of_stage) / stages, share_of_time())));
}

}  // namespace plenor::triangles
