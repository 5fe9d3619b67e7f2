// Handing out a task's tiles to lanes of unequal speed.
#pragma once

#include "analyser/shift.hpp"

namespace plenor {

/// Tiles go out in order, each to the next lane that is free. Thread-safe.
class Dispatcher {
 public:
  /// One lane, here or on another rank.
  class Taker {
   private:
    friend class Dispatcher;
    std::chrono::steady_clock::time_point first_return_;
    Index taken_ = 0;
    /// Seconds per tile. The first tile builds the kernels, so it is 0 until after the second.
    double pace_ = 0;
  };

  /// The tiles before `first` are done already.
  Dispatcher(Shift& shift, Index first);

  Taker& enlist();
  /// The number of the taker's next tile. None if there is none, or if faster lanes will have done
  /// all the rest before this one could do one more.
  std::optional<Index> take(Taker& taker);
  Index left() const;
  /// Reports that so many more points of the domain are done.
  void advance(double volume);

 private:
  bool would_hold_up(const Taker& taker) const;

  Shift& shift_;
  std::list<Taker> takers_;
  Index next_;
  double volume_ = 0;
  double done_ = 0;
};

}  // namespace plenor
