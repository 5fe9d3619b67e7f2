// The stack of a live job: of all its frames so far, or of the last few.
#pragma once

#include <deque>
#include <optional>

#include "live/cameras.hpp"

namespace plenor::cpi {

/// Each batch of frames is reconstructed once, and cpi.merge joins the batches' stacks exactly. A
/// window slides by letting old stacks go, never by subtracting, so no error builds up.
class LiveStack {
 public:
  /// A `window` of 0 keeps every frame.
  LiveStack(plugin::Job& job, Cameras& cameras, Index window)
      : job_(job), cameras_(cameras), window_(window) {}

  /// Merges a blank stack with a lit one, so that no kernel is first built while frames wait.
  void rehearse(const plugin::Value& blank) const;
  /// Takes pairs that come after all earlier ones.
  void add(Runs pairs);
  /// Until this is called, a full window may lack up to an eighth of its frames.
  void fill_window();

  bool empty() const { return parts_.empty(); }
  /// The first pair that may be looked at again.
  Index oldest_needed() const;
  /// The pairs in the stack.
  Runs pairs() const;
  plugin::Value stack();

 private:
  struct Part {
    Runs pairs;
    plugin::Value stack;
  };

  /// The first pair of a window that ends there: the first of a unit.
  Index window_start(Index end) const;
  /// Brings the oldest parts inside the window, and lets a remainder of up to `slack` pairs go.
  void trim(Index slack);
  plugin::Value merge(const std::vector<plugin::Value>& stacks) const;

  plugin::Job& job_;
  Cameras& cameras_;
  Index window_;
  std::deque<Part> parts_;
  std::optional<plugin::Value> merged_;
};

}  // namespace plenor::cpi
