// The bounded queue between a stream's source and the plan that uses its frames.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "plenor/core/memory.hpp"
#include "streams/feeds.hpp"
#include "streams/frame_windows.hpp"

namespace plenor {

/// Captures on a thread of its own. All calls come from the plan's thread; plugin::Stream says what
/// they do. Errors name the stream.
class FrameQueue {
 public:
  /// Waits until the feed knows its frames. `may_drop` is false for frames that cannot get away.
  FrameQueue(std::unique_ptr<plugin::Feed> feed, std::string name, double timeout, bool may_drop,
             Monitor& monitor);
  FrameQueue(const FrameQueue&) = delete;
  FrameQueue& operator=(const FrameQueue&) = delete;
  ~FrameQueue();

  const Spec& frame() const { return frame_; }

  /// The queue and the history count against `budget` from now on.
  void start(plugin::Capture capture, const MemoryBudget& budget);
  plugin::StreamState wait(Index number, double seconds);
  Value view(const plugin::FrameRun& frames) const;
  std::vector<plugin::FrameRun> held() const;
  void advance(Index used, Index forgotten);

 private:
  void capture_all();
  void check(const Delivery& delivery, const Region& wanted) const;
  void take(const Delivery& delivery);
  /// How many of `count` frames may be queued, after waiting for room if none are to be dropped.
  Index room_for(Index count);
  /// False if the silence is to be borne. Throws Error if it is a fault.
  bool ends_by_silence(double seconds, Flow flow);

  std::unique_ptr<plugin::Feed> feed_;
  std::string name_;
  double timeout_;
  bool may_drop_;
  Monitor& monitor_;
  Spec frame_;
  plugin::Capture capture_;
  std::shared_ptr<void> reservation_;
  bool told_of_waiting_ = false;
  std::optional<Stopwatch> since_first_frame_;

  mutable std::mutex mutex_;
  std::condition_variable has_frames_;
  std::condition_variable has_room_;
  std::deque<std::shared_ptr<const FrameBlock>> blocks_;
  plugin::StreamState state_;
  Index used_ = 0;
  Index queued_ = 0;  ///< the frames held from `used_` on
  Index awaited_number_ = 0;
  std::atomic<bool> closing_ = false;
  std::thread thread_;
};

}  // namespace plenor
