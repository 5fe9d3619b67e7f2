// One stretch of the search: place some triangles on top, then refit them all in sweeps.
// Coordinates are pixels of the searched picture, and colours run from -0.5 to 0.5.
// The plain structs are shared with kernels_cl/triangles.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "plenor/plugin/job.hpp"

namespace plenor::triangles {

using Corners = std::array<float, 6>;
using Colour = std::array<float, 3>;
/// A colour, and for a goal the weight of that pixel's error.
using Texel = std::array<float, 4>;

/// A triangle as the search sees it.
struct Facet {
  Corners corners{};
  Colour colour{};
  float alpha = 0;
  float gain = 0;  ///< how much higher the error would be without it
};

struct Rules {
  std::int32_t width = 0;
  std::int32_t height = 0;
  /// 1 if a partly covered pixel is seen as one blend; towards 0 if it stands for many pixels, of
  /// which each is covered or not. This keeps slivers out of a reduced search.
  float softness = 1;
  /// The error just after a triangle is painted counts this much, beside that of the whole picture.
  float own_weight = 0.01F;
  /// A triangle's gain counts only as far as it earns this share of it before the later ones are
  /// painted. So the error falls with every triangle, however they are refitted.
  float own_share = 0.1F;
  float least_alpha = 0.04F;
};

struct Swarm {
  static constexpr int most_particles = 128;

  std::int32_t particles = 16;
  std::int32_t sowings = 8;  ///< rounds of random triangles, around the best of which it starts
  std::int32_t iterations = 30;
  float inertia = 0.6F;
  float pull = 1.4F;
  float scouts = 0.4F;  ///< the share of moves that try a small change to the leader instead
};

/// Where corners may lie.
struct Bounds {
  float left, top, right, bottom;
};

/// The room that a triangle has while it is refitted.
struct Window {
  Bounds bounds;
  float reach;                       ///< the longest step of a corner
  std::int32_t x, y, width, height;  ///< the pixels in the bounds; never empty
  std::int32_t first_cell;           ///< of its table, on a device
};

struct Stretch {
  Rules rules;
  Colour background{};
  std::uint64_t seed = 0;

  Index placements = 0;
  Index swarms = 1;  ///< that compete for each placement
  Swarm swarm;

  /// One for each sweep. Changes that lose about this much gain are taken too.
  std::vector<float> temperatures;
  std::int32_t steps = 0;  ///< of a triangle in a sweep, each the best of `tries_per_step`
  static constexpr int tries_per_step = 16;

  /// Corners may lie well outside the picture, so that one triangle can fill a side of it.
  Bounds bounds() const;
  /// The usual radius of the triangle that follows `placed` others.
  float size_after(std::size_t placed) const;
  Window window_of(const Facet& facet) const;
};

/// `target` and `goal` are float32 (Y, X, 4). The search lowers the weighted square error against
/// `goal`, with triangles of which each also brings the picture nearer to `target`.
std::vector<Facet> search(plugin::Job& job, const Stretch& stretch, std::vector<Facet> facets,
                          const plugin::Value& target, const plugin::Value& goal);

/// The maps of its pass, in which input 0 is the target and input 1 the goal.
std::vector<Facet> search_on_host(plugin::Tile& tile, const Stretch& stretch,
                                  std::vector<Facet> facets);
void declare_host_scratch(const Stretch& stretch, plugin::Footprint& footprint);

std::vector<Facet> search_on_device(plugin::Tile& tile, const Stretch& stretch,
                                    const std::vector<Facet>& facets);
/// `total` counts the triangles at the end of the stretch.
void declare_device_scratch(const Stretch& stretch, Index total, plugin::Footprint& footprint);

}  // namespace plenor::triangles
