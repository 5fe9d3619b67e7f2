// It minimises the weighted squares of the residuals plus the layers' total variation. Without the
// latter, a long fit fills what the lens hardly passes with noise. The unknowns are the roots of
// the voxels, which keeps those from being negative.
#include "section/patch_fit.hpp"

#include <cmath>
#include <numeric>

#include "section/minimise.hpp"

namespace plenor::cpi {
namespace {

/// A patch has settled when a round changes its voxels by less than this share.
constexpr double settled_change = 0.05;

double dot(const std::vector<float>& a, const std::vector<float>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                            std::multiplies<double>());
}

/// `weight` times the lengths of the steps between neighbours in each plane, rounded off below
/// `soft`. Adds its gradient.
double variation(const Patches& patches, const std::vector<float>& layers, float soft, float weight,
                 std::vector<float>& gradient) {
  const Index columns = patches.x.grid;
  double total = 0;
  for (Index row = 0; row < patches.planes() * patches.y.grid; ++row) {
    const Index down = (row + 1) % patches.y.grid == 0 ? 0 : columns;
    for (Index x = 0, i = row * columns; x < columns; ++x, ++i) {
      const Index right = x + 1 == columns ? 0 : 1;
      const float dx = layers[i + right] - layers[i];
      const float dy = layers[i + down] - layers[i];
      const float length = std::sqrt(dx * dx + dy * dy + soft * soft);
      const float pull = weight / length;
      total += length;
      gradient[i] -= pull * (dx + dy);
      gradient[i + right] += pull * dx;
      gradient[i + down] += pull * dy;
    }
  }
  return weight * total;
}

class PatchFit {
 public:
  PatchFit(plugin::Tile& tile, const Patches& patches, const Patch& patch, const Observed& observed,
           const Round& round, const std::function<void(double)>& report, PatchState& state)
      : patches_(patches),
        patch_(patch),
        observed_(observed),
        round_(round),
        layers_(state.layers),
        figures_(state.figures),
        model_(tile, patches, patch, observed),
        report_(report) {}

  void run() {
    if (round_.number == 0) start_flat();
    const std::vector<float> before = layers_;
    descend();
    measure_pairs();
    double change = 0;
    figures_.voxels = figures_.power = 0;
    for_each_share(patches_, patch_, [&](Index i, Index, Index, Index, double share) {
      figures_.voxels += share;
      figures_.power += share * layers_[i] * layers_[i];
      change += share * std::pow(layers_[i] - before[i], 2);
    });
    // A dark patch is judged by the light of the others.
    const double power = std::max(figures_.power, round_.power * figures_.voxels);
    figures_.settled = round_.number > 0 && std::sqrt(change) <= settled_change * std::sqrt(power);
  }

 private:
  /// A round takes a few more misfits than steps.
  std::function<void()> progress() const {
    return [this] { report_(std::min(1.0, static_cast<double>(misfits_) / (round_.steps + 8))); };
  }

  WaveModel::Misfit misfit() {
    ++misfits_;
    return model_.misfit(layers_, static_cast<float>(figures_.level), progress());
  }

  /// At the brightness that fits best, or at the faintest one that noise would let it see.
  void start_flat() {
    std::fill(layers_.begin(), layers_.end(), 1.0F);
    misfit();
    const std::vector<float> flat = model_.predicted();
    const double length = std::max(std::sqrt(dot(flat, flat)), 1e-30);
    figures_.brightness = std::sqrt(std::max(dot(flat, observed_.gamma) / length, 1.0) / length);
    std::fill(layers_.begin(), layers_.end(), static_cast<float>(figures_.brightness));
  }

  /// How hard residuals of 1 at random pull on a voxel, measured with the halves' own noise.
  double pull_of_noise(const std::vector<float>& gradient) {
    std::vector<float> shaken = observed_.gamma;
    std::transform(shaken.begin(), shaken.end(), observed_.noise.begin(), shaken.begin(),
                   std::plus());
    model_.set_target(shaken);
    misfit();
    const std::vector<float> other = model_.gradient(progress());
    model_.set_target(observed_.gamma);
    double squares = 0;
    double voxels = 0;
    for_each_share(patches_, patch_, [&](Index i, Index, Index, Index, double share) {
      squares += share * std::pow(other[i] - gradient[i], 2);
      voxels += share;
    });
    const double noise = dot(observed_.noise, observed_.noise) / observed_.count;
    return squares > 0 ? std::sqrt(squares / voxels / noise) : 0;
  }

  void descend() {
    // The variation pulls half as hard as the residuals would if they were all noise. So it
    // smooths more in the first rounds, with few frames, and where the model does not suit the
    // light.
    const double residual = std::sqrt(misfit().squares / observed_.count);
    const double pull = pull_of_noise(model_.gradient(progress()));
    const auto weight = static_cast<float>(round_.smoothing * residual * pull / 2);
    const auto soft = static_cast<float>(0.1 * figures_.brightness);

    // In these units a step of length 1 changes the voxels by a few percent, and the misfit bends
    // about as much with the level as with a voxel.
    const Index voxels = patches_.voxels();
    const double root = 0.02 * std::sqrt(static_cast<double>(voxels));
    const auto unit = static_cast<float>(figures_.brightness * root * root);
    const double flicker = std::sqrt(dot(observed_.flicker, observed_.flicker));
    const double level_unit =
        round_.fits_flicker && flicker > 0 ? pull * figures_.brightness * root / flicker : 0;
    const double first_level = figures_.level;
    const auto take = [&](const float* point) {
      for (Index i = 0; i < voxels; ++i) layers_[i] = unit * point[i] * point[i];
      figures_.level = first_level + level_unit * point[voxels];
    };
    const Objective objective = [&](const float* point, float* by_point) {
      take(point);
      const WaveModel::Misfit found = misfit();
      std::vector<float> gradient = model_.gradient(progress());
      const double rough = variation(patches_, layers_, soft, weight, gradient);
      for (Index i = 0; i < voxels; ++i) by_point[i] = 2 * unit * point[i] * gradient[i];
      by_point[voxels] = static_cast<float>(level_unit * found.by_level);
      return found.squares + rough;
    };
    // A root of 0 has no gradient, and could never rise again.
    std::vector<float> start(voxels + 1);
    for (Index i = 0; i < voxels; ++i) start[i] = std::sqrt(std::max(layers_[i], soft / 50) / unit);
    take(minimise(objective, std::move(start), round_.steps).data());
  }

  void measure_pairs() {
    misfit();
    const std::vector<float> predicted = model_.predicted();
    const PatchAxis& y = patches_.y;
    const PatchAxis& x = patches_.x;
    std::vector<double> along_x(x.padded(x.pixels));
    for (Index xa = 0; xa < x.pixels; ++xa) {
      along_x[xa] = x.share(patch_[1], static_cast<double>(x.first(patch_[1]) + xa));
    }
    Figures sums{figures_.brightness, figures_.level};
    Index pair = 0;
    for_each_position(Region::whole({y.window, y.pixels, x.window}), 3, [&](const Shape& at) {
      const double along_y = y.share(patch_[0], static_cast<double>(y.first(patch_[0]) + at[1]));
      for (const double part : along_x) {
        const Index i = pair++;
        if (observed_.response[i] == 0) continue;
        const double share = along_y * part;
        const double model = observed_.unit * predicted[i];
        const double noise = observed_.unit * observed_.noise[i];
        const double mean =
            observed_.unit * (observed_.gamma[i] - sums.level * observed_.flicker[i]);
        sums.pairs += share;
        sums.model += share * model * model;
        sums.early += share * model * (mean + noise);
        sums.late += share * model * (mean - noise);
        sums.signal += share * (mean + noise) * (mean - noise);
        sums.noise += share * noise * noise;
        sums.misfit += share * (model - mean) * (model - mean);
      }
    });
    figures_ = sums;
  }

  const Patches& patches_;
  Patch patch_;
  const Observed& observed_;
  const Round& round_;
  std::vector<float>& layers_;
  Figures& figures_;
  WaveModel model_;
  const std::function<void(double)>& report_;
  Index misfits_ = 0;
};

}  // namespace

void declare_fit(const Patches& patches, plugin::Footprint& footprint) {
  WaveModel::declare(patches, footprint);
  for (Index vector = 0; vector < minimiser_vectors + 4; ++vector) {
    footprint.allocates<float>(patches.voxels());
  }
  // Those of Observed, and one more at a time.
  for (int vector = 0; vector < 5; ++vector) footprint.allocates<float>(patches.pairs());
}

void fit_patch(plugin::Tile& tile, const Patches& patches, const Patch& patch,
               const Observed& observed, const Round& round,
               const std::function<void(double)>& report, PatchState& state) {
  if (observed.unit == 0) {
    state.figures.settled = 1;
    return;
  }
  PatchFit(tile, patches, patch, observed, round, report, state).run();
}

}  // namespace plenor::cpi
