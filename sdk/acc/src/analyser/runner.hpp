// Computing tiles on one thread, come what may: in pieces when memory runs out, and on another
// device when one fails.
#pragma once

#include "analyser/shift.hpp"
#include "analyser/tile_run.hpp"

namespace plenor {

class Runner {
 public:
  Runner(Shift& shift, Worker& worker);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  /// Throws Error once nothing is left to try.
  Outcome compute(const Region& tile, const TileRun::Progress& progress);
  /// Not the first one, if that has failed.
  const Worker& worker() const { return *worker_; }

 private:
  Outcome run(const Task& task, const Region& region, const Shape& size,
              const TileRun::Progress& progress);
  Outcome run_in_pieces(const Region& tile, const TileRun::Progress& progress);
  bool use_smaller_pieces(const Region& tile, const Error& error);
  bool use_another_worker(const Error& error);
  void note_accelerator();

  Shift& shift_;
  Worker* worker_;
  std::unique_ptr<Queue> queue_;
  const std::unique_ptr<Queue> host_queue_;
  /// The size of the pieces in which tiles are done, once whole ones have failed.
  std::optional<Shape> piece_;
  int halvings_ = 0;
  std::vector<const Worker*> given_up_;
  bool retried_ = false;
  /// Said once the remedy has worked.
  std::string warning_;
};

}  // namespace plenor
