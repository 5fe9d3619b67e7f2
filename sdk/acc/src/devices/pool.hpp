// What the lanes of one device share: its buffers, its queues and its pinned memory.
#pragma once

#include <condition_variable>
#include <deque>
#include <list>

#include "plenor/acc/accelerator.hpp"
#include "plenor/acc/queue.hpp"

namespace plenor {

/// Thread-safe.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  struct Allocation {
    Queue::Memory memory;
    std::size_t capacity;

    void* handle() const { return memory.get(); }
    bool suits(std::size_t bytes) const {
      return capacity >= bytes && capacity <= std::max<std::size_t>(2 * bytes, 256);
    }
  };
  /// It returns to the pool with its last owner, who must know that no command still uses it.
  using Lease = std::shared_ptr<const Allocation>;

  explicit Pool(std::shared_ptr<Accelerator> accelerator);

  Accelerator& accelerator() const { return *accelerator_; }
  /// The bytes that jobs may plan with, and what is left of them.
  std::size_t budget() const { return budget_; }
  std::size_t room() const;

  /// Not cleared.
  Lease take(Queue& queue, std::size_t bytes);
  /// Releases the buffers that are not in use.
  void trim();

  /// A queue that waits for its commands when it is let go, and returns unless one has failed.
  std::shared_ptr<Queue> borrow_queue(std::shared_ptr<DeviceProfile> profile);

  /// A read-only buffer over host memory. OpenCL leaves buffers that overlap undefined, so it is
  /// null if another lies over part of that memory, and does not go within `seconds`.
  Queue::Memory wrap(Queue& queue, std::byte* start, std::size_t bytes, double seconds);

  /// A slice of pinned memory, for as long as it lives. A thread may hold one at a time.
  class Slice {
   public:
    static constexpr std::size_t bytes = std::size_t{2} << 20U;

    /// Waits until one is free. `pin` must have been called.
    explicit Slice(Pool& pool);
    Slice(const Slice&) = delete;
    Slice& operator=(const Slice&) = delete;
    ~Slice();

    std::byte* memory = nullptr;
    /// Its next user waits for this.
    Fence in_use_until;

   private:
    Pool& pool_;
  };
  /// Makes the slices, at the first call.
  void pin(Queue& queue);

 private:
  struct Wrap {
    std::byte* start;
    std::size_t bytes;
    std::weak_ptr<void> buffer;
  };

  void release_idle(std::size_t kept_bytes);

  std::shared_ptr<Accelerator> accelerator_;
  std::size_t budget_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::unique_ptr<Queue>> queues_;
  /// Oldest first.
  std::list<Allocation> idle_;
  std::size_t idle_bytes_ = 0;
  std::size_t leased_bytes_ = 0;
  std::size_t most_leased_ = 0;
  std::list<Wrap> wraps_;
  std::shared_ptr<std::byte> pinned_;
  std::deque<std::pair<std::byte*, Fence>> slices_;
};

}  // namespace plenor
