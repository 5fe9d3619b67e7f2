// Fitting one patch, a round at a time.
#pragma once

#include <functional>
#include <vector>

#include "section/wave_model.hpp"

namespace plenor::cpi {

/// What a patch carries from round to round, besides its layers. All are doubles, to be stored as
/// an array. The sums count each pair or voxel by the patch's share in it, so those of all patches
/// add up to the field's.
struct Figures {
  double brightness = 0;  ///< of the flat layers that it starts from
  double level = 0;       ///< of the flicker
  double settled = 0;     ///< 1 once it needs no more rounds

  double voxels = 0;
  double power = 0;  ///< the sum of their squares

  /// Over the weighted pairs, of the model M and the halves Γ₁ and Γ₂.
  double pairs = 0;
  double model = 0;   ///< M²
  double early = 0;   ///< M Γ₁
  double late = 0;    ///< M Γ₂
  double signal = 0;  ///< Γ₁ Γ₂, to which noise adds nothing on average
  double noise = 0;   ///< (Γ₁ − Γ₂)² / 4
  double misfit = 0;  ///< (M − the halves' mean)²
};

inline constexpr Index figure_count = sizeof(Figures) / sizeof(double);

struct Round {
  Index number = 0;
  Index steps = 0;
  double smoothing = 1;
  bool fits_flicker = false;
  /// The mean square of the whole field's voxels after the last round.
  double power = 0;
};

struct PatchState {
  std::vector<float> layers;  ///< Patches::voxels()
  Figures figures;
};

/// Calls `visit(voxel of the patch, z, y, x in the sections, share)` where the patch has a share.
template <class Visit>
void for_each_share(const Patches& patches, const Patch& patch, Visit visit) {
  for (Index z = 0; z < patches.planes(); ++z) {
    const Optics::Layer& layer = patches.optics.layers[z];
    const std::vector<float> along_y = patches.y.shares(patch[0], layer);
    const std::vector<float> along_x = patches.x.shares(patch[1], layer);
    const Index top = patches.y.origin(patch[0], layer);
    const Index left = patches.x.origin(patch[1], layer);
    for (Index y = 0; y < patches.y.grid; ++y) {
      for (Index x = 0; x < patches.x.grid; ++x) {
        const float share = along_y[y] * along_x[x];
        if (share == 0) continue;
        visit((z * patches.y.grid + y) * patches.x.grid + x, z, top + y, left + x, share);
      }
    }
  }
}

void declare_fit(const Patches& patches, plugin::Footprint& footprint);

/// Improves `state`, which the first round takes as zeros. It reports how much of it is done.
void fit_patch(plugin::Tile& tile, const Patches& patches, const Patch& patch,
               const Observed& observed, const Round& round,
               const std::function<void(double)>& report, PatchState& state);

}  // namespace plenor::cpi
