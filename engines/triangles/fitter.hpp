// The course of a fit: grow the drawing in short stretches, anneal it, and check it at full size.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <vector>

#include "plenor/math/random.hpp"
#include "plenor/plugin/drawing.hpp"
#include "search.hpp"

namespace plenor::triangles {

struct FitSettings {
  Index count = 0;
  std::optional<double> target_psnr;
  std::optional<double> time_limit;
  bool structural = false;  ///< end with sweeps that raise SSIM
  std::uint64_t seed = 0;
  Index search_side = 0;  ///< a picture of more than its square in pixels is searched reduced
  Index swarms = 0;
  Swarm swarm;
  /// Sweeps of annealing once all are placed. With none, a triangle stays as it was placed.
  Index polish = 0;
  std::int32_t steps = 0;  ///< of each triangle in such a sweep
  double growth = 0;       ///< all are refitted whenever their number has grown by this share
};

struct Fit {
  enum class End { count, target, time, no_gain };

  Drawing drawing;
  /// The summed square error of the background, and after each triangle. It always falls.
  std::vector<double> errors;
  End end = End::count;
};

class Fitter {
 public:
  using Preview = std::function<void(const Drawing&)>;

  /// `picture` is uint8 (Y, X, 3). `preview` is given the best drawing after each stretch.
  Fitter(plugin::Job& job, const FitSettings& settings, const plugin::Value& picture,
         Preview preview);

  /// Goes on from `start`, which has the picture's size.
  Fit run(const Drawing& start);

 private:
  /// Triangles of which each lowers the error against some picture.
  struct State {
    std::vector<Facet> facets;
    std::vector<double> errors;

    Index count() const { return static_cast<Index>(facets.size()); }
  };

  State grow(State state);
  State anneal(const State& start, double deadline);
  State top_up(State state, const plugin::Value& picture);

  std::vector<Facet> advance(std::vector<Facet> facets, Index placements,
                             std::vector<float> temperatures = {}, std::int32_t steps = 0);
  State settle(std::vector<Facet> facets, const plugin::Value& picture);
  double loss_of(const State& state);
  Drawing to_drawing(const std::vector<Facet>& facets, const plugin::Value& picture) const;
  bool meets_target(double error) const;
  bool on_target(const State& state);
  double share_of_time() const;
  void report(double share_of_stage);

  plugin::Job& job_;
  FitSettings settings_;
  Preview preview_;
  plugin::Value full_;
  plugin::Value reduced_;
  plugin::Value texels_;  ///< `reduced_` as the search takes it
  Rgb background_{};
  int stage_ = 0;
  bool structural_ = false;  ///< in the stage that raises SSIM
  Random random_;
  std::chrono::steady_clock::time_point started_;
};

}  // namespace plenor::triangles
