// Computing tiles on one thread, come what may: in pieces when memory runs out, and on another
// device when one fails.
#pragma once

#include "analyser/execute/scheduler.hpp"
#include "analyser/execute/tile.hpp"

namespace plenor {

class Runner {
 public:
  Runner(Scheduler& scheduler, Device& device);

  /// Throws Error once nothing is left to try.
  Outcome compute(const Region& tile, const Tile::Progress& progress);
  /// Not the first one, if that has failed.
  const Device& device() const { return *device_; }

 private:
  Outcome run(const Task& task, const Region& region, const Shape& size,
              const Tile::Progress& progress);
  Outcome run_in_pieces(const Region& tile, const Tile::Progress& progress);
  bool use_smaller_pieces(const Region& tile, const Error& error);
  bool use_another_device(const Error& error);
  void note_accelerator();

  Scheduler& scheduler_;
  Device* device_;
  std::optional<Lane> lane_;
  /// For passes that have no device map.
  Lane host_lane_;
  /// The size of the pieces in which tiles are done: the device's own, or smaller after a failure.
  std::optional<Shape> piece_;
  int halvings_ = 0;
  std::vector<const Device*> given_up_;
  bool retried_ = false;
  /// Said once the remedy has worked.
  std::string warning_;
};

}  // namespace plenor
