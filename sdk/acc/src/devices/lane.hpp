// One thread's way to a device: a queue that computes, one that uploads, and the buffers in flight.
#pragma once

#include "devices/boxes.hpp"
#include "devices/device.hpp"
#include "devices/threads.hpp"
#include "plenor/acc/observer.hpp"
#include "plenor/core/memory.hpp"

namespace plenor {

/// Failures throw Error, after which the lane can only be destroyed. The host's has no queues.
class Lane {
 public:
  using Lease = Pool::Lease;
  /// Less than this goes with the command that copies it, and not through pinned memory.
  static constexpr std::size_t small_copy = std::size_t{64} << 10U;

  /// A large copy is shared among up to `copiers` threads.
  Lane(Device& device, const MemoryBudget& budget, Threads& threads, int copiers,
       Observer& observer);

  Device& device() const { return device_; }
  const MemoryBudget& budget() const { return budget_; }
  const std::shared_ptr<DeviceProfile>& profile() const { return profile_; }
  Queue& queue() const;

  /// A buffer for the commands that follow.
  Lease allocate(std::size_t bytes);
  /// Commands that are queued may still use it. It serves this lane again at once, and returns to
  /// the pool after the next fence.
  void free(Lease lease);
  /// See Pool::wrap. A lane waits for others only while it holds up none.
  Queue::Memory wrap(std::byte* start, std::size_t bytes);

  /// A buffer that will hold the region. It is read into pinned memory slice by slice and sent on,
  /// while earlier commands run. Later ones wait for it.
  Lease fetch(const Storage& storage, DType dtype, const Region& region);
  /// These take their turn among the kernels, and return once `data` may be used.
  void upload(void* buffer, std::size_t offset, const void* data, std::size_t bytes);
  void download(void* buffer, std::size_t offset, void* data, std::size_t bytes);
  /// Queues a copy of what two buffers share.
  void copy(DType dtype, const Place& from, const Place& to);

  /// Sets a fence after the commands so far, and gives its number. The first is 1.
  Index signal();
  /// Waits for the fence of that number.
  void await(Index fence);
  /// Waits until what is queued is about a quarter of a second's work at most.
  void keep_pace();
  /// Waits for everything.
  void settle();
  /// Whether the device has work of this lane's that nobody has waited for.
  bool is_ahead() const { return !fences_.empty(); }

 private:
  using Fill = std::function<void(const Region& band, std::byte* slice)>;

  Lease take(std::size_t bytes);
  void send(Queue& queue, DType dtype, const Place& to, const Region& region, const Fill& fill);

  Device& device_;
  const MemoryBudget& budget_;
  Threads& threads_;
  int copiers_;
  std::shared_ptr<DeviceProfile> profile_;
  std::vector<std::weak_ptr<void>> wraps_;
  /// Each with the number of the fence after which it is idle. They go after the queues have ended.
  std::deque<std::pair<Index, Lease>> freed_;
  std::deque<Fence> fences_;
  Index passed_ = 0;
  /// How many fences a map may be ahead of its device.
  std::size_t lead_ = 4;
  std::shared_ptr<Queue> uploads_;
  std::shared_ptr<Queue> queue_;
};

}  // namespace plenor
