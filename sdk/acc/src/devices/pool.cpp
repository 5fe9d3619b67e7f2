#include "devices/pool.hpp"

#include <utility>

#include "plenor/core/memory.hpp"
#include "plenor/core/system.hpp"

namespace plenor {
namespace {

/// Tiles at an edge are a little smaller than the others, and should not need buffers of their own.
/// Small buffers are exact, so that a simulator sees a kernel that goes beyond one.
std::size_t capacity_for(std::size_t bytes) {
  constexpr std::size_t exact = std::size_t{256} << 10U;
  constexpr std::size_t coarsest = std::size_t{8} << 20U;
  std::size_t step = 1;
  while (bytes > exact && step < coarsest && step * 32 <= bytes) step *= 2;
  return (bytes + step - 1) / step * step;
}

}  // namespace

Pool::Pool(std::shared_ptr<Accelerator> accelerator)
    : accelerator_(std::move(accelerator)), budget_(accelerator_->device().memory / 5 * 4) {}

std::size_t Pool::room() const {
  const std::lock_guard lock(mutex_);
  return budget_ - std::min(budget_, leased_bytes_);
}

Pool::Lease Pool::take(Queue& queue, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  auto best = idle_.end();
  for (auto idle = idle_.begin(); idle != idle_.end(); ++idle) {
    if (idle->suits(bytes) && (best == idle_.end() || idle->capacity <= best->capacity))
      best = idle;
  }
  auto taken = std::make_unique<Allocation>();
  if (best != idle_.end()) {
    *taken = std::move(*best);
    idle_.erase(best);
    idle_bytes_ -= taken->capacity;
  } else {
    const std::size_t largest = accelerator_->device().largest_buffer;
    taken->capacity = std::max(bytes, std::min(capacity_for(bytes), largest));
    // Other programs want the device too, so the pool stays within twice what was ever needed.
    constexpr std::size_t little = std::size_t{64} << 20U;
    const std::size_t needed = leased_bytes_ + taken->capacity;
    const std::size_t limit = std::min(budget_, 2 * std::max({most_leased_, needed, little}));
    release_idle(limit - std::min(limit, needed));
    taken->memory = queue.allocate(taken->capacity, nullptr, false);
  }
  most_leased_ = std::max(most_leased_, leased_bytes_ += taken->capacity);
  return {taken.release(), [pool = shared_from_this()](Allocation* returned) {
            const std::unique_ptr<Allocation> owned(returned);
            const std::lock_guard returning(pool->mutex_);
            pool->leased_bytes_ -= owned->capacity;
            pool->idle_bytes_ += owned->capacity;
            pool->idle_.push_back(std::move(*owned));
          }};
}

void Pool::release_idle(std::size_t kept_bytes) {
  constexpr std::size_t most_idle = 512;
  for (; idle_bytes_ > kept_bytes || idle_.size() > most_idle; idle_.pop_front()) {
    idle_bytes_ -= idle_.front().capacity;
  }
}

void Pool::trim() {
  const std::lock_guard lock(mutex_);
  release_idle(0);
}

std::shared_ptr<Queue> Pool::borrow_queue(std::shared_ptr<DeviceProfile> profile) {
  const std::lock_guard lock(mutex_);
  if (queues_.empty()) queues_.push_back(accelerator_->open_queue());
  std::unique_ptr<Queue> queue = std::move(queues_.back());
  queues_.pop_back();
  queue->watch(std::move(profile));
  return {queue.release(), [pool = shared_from_this()](Queue* returned) {
            std::unique_ptr<Queue> owned(returned);
            abi::ErrorSlot ignored;
            abi::guard(&ignored, [&] { owned->wait(); });
            if (owned->has_failed()) return;
            owned->watch(nullptr);
            const std::lock_guard returning(pool->mutex_);
            pool->queues_.push_back(std::move(owned));
          }};
}

Queue::Memory Pool::wrap(Queue& queue, std::byte* start, std::size_t bytes, double seconds) {
  std::unique_lock lock(mutex_);
  Queue::Memory shared;
  const auto is_free = [&] {
    const std::less<> before;
    for (const Wrap& other : wraps_) {
      if (!before(other.start, start + bytes) || !before(start, other.start + other.bytes))
        continue;
      if (other.start == start && other.bytes >= bytes) shared = other.buffer.lock();
      return shared != nullptr;
    }
    return true;
  };
  if (!changed_.wait_for(lock, std::chrono::duration<double>(seconds), is_free) || shared)
    return shared;
  Queue::Memory buffer = queue.allocate(bytes, start, true);
  void* handle = buffer.get();
  const auto entry = wraps_.insert(wraps_.end(), {start, bytes, {}});
  shared.reset(handle, [this, entry, buffer = std::move(buffer)](void* /*handle*/) mutable {
    buffer.reset();
    const std::lock_guard ending(mutex_);
    wraps_.erase(entry);
    changed_.notify_all();
  });
  entry->buffer = shared;
  return shared;
}

void Pool::pin(Queue& queue) {
  const std::lock_guard lock(mutex_);
  if (pinned_) return;
  // One for each thread that reads, and as many on their way.
  const std::size_t wanted = std::clamp(2 * usable_cores(), 8, 32);
  const std::size_t count =
      std::clamp<std::size_t>(accelerator_->device().largest_buffer / Slice::bytes, 1, wanted);
  pinned_ = count < 2 ? MemoryBudget(0).allocate_uncounted(Slice::bytes)
                      : queue.pin(count * Slice::bytes);
  for (std::size_t i = 0; i < count; ++i)
    slices_.emplace_back(pinned_.get() + i * Slice::bytes, Fence());
}

Pool::Slice::Slice(Pool& pool) : pool_(pool) {
  std::unique_lock lock(pool.mutex_);
  pool.changed_.wait(lock, [&] { return !pool.slices_.empty(); });
  memory = pool.slices_.front().first;
  const Fence last_use = std::move(pool.slices_.front().second);
  pool.slices_.pop_front();
  lock.unlock();
  // If that copy has failed, the lane that queued it will hear.
  abi::ErrorSlot ignored;
  abi::guard(&ignored, [&] { last_use.wait(); });
}

Pool::Slice::~Slice() {
  const std::lock_guard lock(pool_.mutex_);
  pool_.slices_.emplace_back(memory, std::move(in_use_until));
  pool_.changed_.notify_all();
}

}  // namespace plenor
