// The search in plain C++: particle swarms place a triangle, and annealing refits it.
#include <limits>

#include "canvas.hpp"
#include "plenor/math/random.hpp"

namespace plenor::triangles {
namespace {

constexpr float no_gain = std::numeric_limits<float>::lowest();

Corners kept_inside(Corners corners, const Bounds& bounds) {
  for (int i = 0; i < 6; i += 2) {
    corners[i] = std::clamp(corners[i], bounds.left, bounds.right);
    corners[i + 1] = std::clamp(corners[i + 1], bounds.top, bounds.bottom);
  }
  return corners;
}

void keep_better(Facet& best, const Facet& rival) {
  if (rival.gain > best.gain) best = rival;
}

class HostSearch {
 public:
  HostSearch(plugin::Tile& tile, const Stretch& stretch)
      : tile_(tile),
        stretch_(stretch),
        canvas_(stretch.rules, tile.input(0).data<Texel>(), tile.input(1).data<Texel>()),
        random_(stretch.seed) {}

  void place(std::vector<Facet>& facets) {
    const Index width = stretch_.rules.width;
    const Index height = stretch_.rules.height;
    canvas_.repaint(facets, stretch_.background, false);
    canvas_.tabulate({0, 0, width, height});
    running_errors_.resize(width * height);
    for (Index placed = 0; placed < stretch_.placements; ++placed) {
      double error = 0;
      for (Index i = 0; i < width * height; ++i) running_errors_[i] = error += canvas_.error_at(i);
      Facet best{{}, {}, 0, no_gain};
      for (Index swarm = 0; swarm < stretch_.swarms; ++swarm) {
        keep_better(best, canvas_.appraise(fly_swarm(stretch_.size_after(facets.size()))));
        tile_.report(0);
      }
      canvas_.paint(best);
      const Window window = stretch_.window_of(best);
      canvas_.tabulate({0, window.y, width, window.y + window.height});
      facets.push_back(best);
    }
  }

  void sweep(std::vector<Facet>& facets, float temperature) {
    canvas_.repaint(facets, stretch_.background, true);
    for (Facet& facet : facets) {
      const Window window = stretch_.window_of(facet);
      canvas_.lift(facet);
      canvas_.tabulate({window.x, window.y, window.x + window.width, window.y + window.height});
      const Facet moved = canvas_.appraise(anneal(facet.corners, window, temperature));
      const Facet stayed = canvas_.appraise(facet.corners);
      facet = moved.gain + 8 * temperature > stayed.gain ? moved : stayed;
      canvas_.paint(facet);
      tile_.report(0);
    }
  }

 private:
  struct Particle {
    Corners position{};
    Corners velocity{};
    Facet best{{}, {}, 0, no_gain};
  };

  float uniform() { return static_cast<float>(random_.uniform()); }
  float either_way() { return 2 * uniform() - 1; }

  /// A random triangle around a pixel that is drawn in proportion to its error.
  Corners sow(float size) {
    const double pick = random_.uniform() * running_errors_.back();
    const Index pixel = std::lower_bound(running_errors_.begin(), running_errors_.end(), pick) -
                        running_errors_.begin();
    const std::array centre{pixel % stretch_.rules.width, pixel / stretch_.rules.width};
    const float radius = size * std::exp2(1.5F * either_way());
    Corners corners{};
    for (int i = 0; i < 6; ++i) {
      corners[i] = static_cast<float>(centre[i % 2]) + 0.5F + radius * either_way();
    }
    return corners;
  }

  /// Moves one corner, or now and then all three, by steps of many sizes.
  Corners scout(Corners corners, float reach) {
    const float step = reach * std::exp2(-3.5F * uniform());
    const std::int64_t moved = random_.integer(0, 3);
    for (int i = 0; i < 6; ++i) {
      if (moved == i / 2) corners[i] += step * either_way();
      if (moved == 3) corners[i] += step / 2 * either_way();
    }
    return corners;
  }

  /// A particle is drawn towards its own best place and the leader's.
  Corners fly(Particle& particle, const Corners& leader) {
    const Swarm& swarm = stretch_.swarm;
    for (int i = 0; i < 6; ++i) {
      particle.velocity[i] *= swarm.inertia;
      particle.velocity[i] +=
          swarm.pull * uniform() * (particle.best.corners[i] - particle.position[i]);
      particle.velocity[i] += swarm.pull * uniform() * (leader[i] - particle.position[i]);
      particle.position[i] += particle.velocity[i];
    }
    return particle.position;
  }

  Corners fly_swarm(float size) {
    const Swarm& swarm = stretch_.swarm;
    const Bounds bounds = stretch_.bounds();
    Facet leader{{}, {}, 0, no_gain};
    for (int sown = 0; sown < swarm.sowings * swarm.particles; ++sown) {
      keep_better(leader, canvas_.score(kept_inside(sow(size), bounds)));
    }
    std::vector<Particle> particles(swarm.particles);
    for (Particle& particle : particles) {
      for (int i = 0; i < 6; ++i)
        particle.position[i] = leader.corners[i] + size / 2 * either_way();
      particle.best.corners = particle.position;
    }
    for (int iteration = 0; iteration < swarm.iterations; ++iteration) {
      for (Particle& particle : particles) {
        const Corners corners = uniform() < swarm.scouts ? scout(leader.corners, 0.3F * size)
                                                         : fly(particle, leader.corners);
        keep_better(particle.best, canvas_.score(kept_inside(corners, bounds)));
        keep_better(leader, particle.best);
      }
    }
    return leader.corners;
  }

  /// Each step takes the best of a few tries, after Gumbel noise is added to their gains. That
  /// picks a try with a chance in proportion to exp(gain / temperature).
  Corners anneal(Corners corners, const Window& window, float temperature) {
    for (int step = 0; step < stretch_.steps; ++step) {
      Facet leader{corners, {}, 0, no_gain};
      for (int i = 0; i < Stretch::tries_per_step; ++i) {
        Facet tried = canvas_.score(
            kept_inside(i == 0 ? corners : scout(corners, window.reach), window.bounds));
        if (temperature > 0) tried.gain -= temperature * std::log(1e-9F - std::log(uniform()));
        keep_better(leader, tried);
      }
      corners = leader.corners;
    }
    return corners;
  }

  plugin::Tile& tile_;
  const Stretch& stretch_;
  LayeredCanvas canvas_;
  Random random_;
  std::vector<double> running_errors_;
};

}  // namespace

void declare_host_scratch(const Stretch& stretch, plugin::Footprint& footprint) {
  const Index cells = Index{stretch.rules.width + 1} * stretch.rules.height;
  footprint.allocates<std::byte>(cells * LayeredCanvas::bytes_per_pixel());
  footprint.allocates<double>(cells);
}

std::vector<Facet> search_on_host(plugin::Tile& tile, const Stretch& stretch,
                                  std::vector<Facet> facets) {
  HostSearch search(tile, stretch);
  if (stretch.placements > 0) search.place(facets);
  for (const float temperature : stretch.temperatures) search.sweep(facets, temperature);
  return facets;
}

}  // namespace plenor::triangles
