// Handing out a task's tiles to lanes of unequal speed.
#pragma once

#include "analyser/execute/scheduler.hpp"

namespace plenor {

/// Tiles go out in order, each to the next lane that is free. Devices that each keep a sum take
/// them in turn, so that what each adds up does not depend on timing. Thread-safe.
class Dispatcher {
 public:
  /// One lane, here or on another rank.
  class Taker {
   private:
    friend class Dispatcher;
    std::chrono::steady_clock::time_point first_return_;
    std::size_t share_ = 0;
    Index taken_ = 0;
    /// Seconds per tile. The first tile builds the kernels, so it is 0 until after the second.
    double pace_ = 0;
  };

  /// The tiles before `first` are done already.
  Dispatcher(Scheduler& scheduler, Index first);

  /// Null stands for a lane of another rank.
  Taker& enlist(const Device* device = nullptr);
  /// The number of the taker's next tile. None if there is none, or if faster lanes will have done
  /// all the rest before this one could do one more.
  std::optional<Index> take(Taker& taker);
  Index left() const;
  /// Reports that so many more points of the domain are done.
  void advance(double volume);

 private:
  bool would_hold_up(const Taker& taker) const;

  Scheduler& scheduler_;
  std::list<Taker> takers_;
  /// The devices that each keep a sum, and the next tile of each; or none, and that of all.
  std::vector<const Device*> summing_;
  std::vector<Index> next_;
  double volume_ = 0;
  double done_ = 0;
};

}  // namespace plenor
