// The one or two streams of a live job, seen as one sequence of pairs: pair t is frame t of sensor
// A with frame t + lag of sensor B.
#pragma once

#include <array>
#include <vector>

#include "plenor/plugin/stream.hpp"

namespace plenor::cpi {

/// In rising order, and apart.
using Runs = std::vector<plugin::FrameRun>;

Runs intersection(const Runs& a, const Runs& b);
/// Adds runs that come after all of `runs`.
void extend(Runs& runs, const Runs& later);
Index total(const Runs& runs);
/// As a parameter of type spans.
std::vector<Index> spans_of(const Runs& runs);

class Cameras {
 public:
  /// Waits until the size of each camera's frames is known.
  explicit Cameras(plugin::Job& job);

  /// The pairs that the user asked for.
  const Runs& wanted() const { return wanted_; }
  /// The pairs that make one block of --detrend, or one sum of --bin-t. Batches hold whole ones.
  Index unit() const { return bin_t_ * std::max<Index>(block_, 1); }
  /// Fewer pairs than this give no stack.
  Index fewest() const { return bin_t_ * (block_ > 0 ? 2 : 1); }
  /// The pairs that the next batch should wait for.
  Index enough() const;
  /// The stack of blank frames, which checks the parameters before a camera starts.
  plugin::Value rehearse();
  /// Frames are kept until `history` later pairs have been used.
  void start(Index history);

  struct Arrival {
    Index end = 0;    ///< every pair before this one is whole, or never will be
    Index lost = 0;   ///< frames that the sources themselves dropped
    Index batch = 0;  ///< the most pairs to take at once, so that capture has room meanwhile
    bool ended = false;
    std::string failure{};
  };
  /// Returns once the pairs before `end` have arrived, a stream ends, or `seconds` have passed.
  Arrival wait(Index end, double seconds);

  /// The wanted pairs, from `first` to before `end`, of which both frames are held.
  Runs held(Index first, Index end) const;
  /// The stack of these pairs, from cpi.reconstruct with the job's own parameters. An aperture
  /// that the first call measures holds from then on.
  plugin::Value reconstruct(const Runs& pairs);
  /// Pairs before `used` leave the queues, and those before `forgotten` are let go.
  void advance(Index used, Index forgotten);

 private:
  struct Camera {
    plugin::Stream stream;
    /// Pair t needs its frames from t + earliest to t + latest.
    Index earliest;
    Index latest;
  };

  std::vector<Region> windows_of(std::size_t camera) const;
  void fix_masks(const Attributes& recorded);

  plugin::Job& job_;
  Index lag_;
  Index bin_t_;
  Index block_;
  Runs wanted_;
  std::vector<Camera> cameras_;
  /// What cpi.reconstruct is given besides the frames.
  std::vector<plugin::Argument> others_;
  Attributes parameters_;
  std::array<std::vector<double>, 2> darks_;  ///< as the rehearsal recorded them
  bool names_both_ = false;  ///< B's frames are a second input, even if of the same camera
};

}  // namespace plenor::cpi
