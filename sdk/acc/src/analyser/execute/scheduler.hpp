// Running one task: its threads, handing out its tiles, and passing their outcomes to the sinks.
#pragma once

#include <condition_variable>
#include <map>

#include "analyser/output/outcome.hpp"
#include "analyser/tiling/tiling.hpp"

namespace plenor {

class TaskLog;

/// Thread-safe.
class Scheduler {
 public:
  /// `log` may be null. The tiles before `first` are done already.
  Scheduler(const Task& given, const Tiling& cut, Context& shared, Observer& watching,
            TaskLog* log = nullptr, Index first = 0);

  const Task& task;
  const Tiling& tiling;
  Context& context;
  Observer& observer;

  Phase phase() const { return task.chain.node->phase; }

  // Threads, in scheduler.cpp.

  /// Runs `body` on this thread, and waits for the threads that were started. Throws the first
  /// failure of any of them.
  void run(const std::function<void()>& body);
  /// From any thread inside run().
  void start(std::function<void()> body);
  /// Inside run(): computes and commits tiles on this process's lanes, one of them on this thread.
  void work_on_lanes();
  /// Whether a thread has failed.
  bool abandoned() const { return abandoned_; }
  void note_use(const Accelerator& accelerator);
  void note_tile_of(int rank);

  // Handing out, in dispatch.cpp. Tiles go out in order, each to the next lane that is free.
  // Devices that each keep a sum take them in turn, so that no sum depends on timing.

  /// Gives the lane a number. Null stands for a lane of another rank.
  std::size_t add_lane(const Device* device = nullptr);
  /// The number of the lane's next tile. None if there is none, or if faster lanes will have done
  /// all the rest before this one could do one more.
  std::optional<Index> take(std::size_t lane);
  Index tiles_left();
  /// Reports that so many more points of the domain are done.
  void advance(double volume);

  // Committing, in commit.cpp. Sums, tables, row-ordered files and checkpoints get the tiles in
  // order. Where lanes differ in speed, early outcomes are set aside as far as memory allows.

  /// Waits until an outcome of that size may be handed in. False if the task was abandoned.
  bool admit(Index tile, std::size_t bytes);
  /// `admitted` is the size that admit() was given, which only ordered sinks require.
  void hand_in(Index tile, Outcome outcome, std::size_t admitted);

 private:
  struct Pace {
    std::size_t share;
    std::chrono::steady_clock::time_point first_return{};
    Index taken = 0;
    /// Per tile. The first tile builds the kernels, so it is 0 until after the second.
    double seconds = 0;
  };

  void attempt(const std::function<void()>& body);
  void work(Device& device);
  void add_host_lanes();
  void prepare_shares(Index first);
  bool would_hold_up(const Pace& lane) const;
  double room_for_early_outcomes() const;
  void commit(const Outcome& outcome, bool to_ordered_sinks) const;

  TaskLog* log_;
  std::mutex mutex_;
  /// Also notified when a thread fails.
  std::condition_variable changed_;
  std::atomic<bool> abandoned_ = false;
  std::atomic<bool> has_host_lanes_ = false;
  std::size_t running_ = 0;
  std::exception_ptr failure_;

  std::vector<Pace> paces_;
  /// The devices that each keep a sum, and the next tile of each; or none, and that of all.
  std::vector<const Device*> summing_;
  std::vector<Index> next_;
  double volume_ = 0;
  double done_ = 0;

  bool ordered_;
  double allowance_;
  std::size_t held_ = 0;
  Index turn_;
  bool committing_ = false;
  std::map<Index, std::pair<Outcome, std::size_t>> waiting_;
};

}  // namespace plenor
