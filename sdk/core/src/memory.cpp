#include "plenor/core/memory.hpp"

#include <algorithm>
#include <deque>
#include <mutex>
#include <new>

#include "platform.hpp"
#include "plenor/abi/error.hpp"

namespace plenor {
namespace {

/// Smaller blocks come from the heap, which reuses them well enough.
constexpr std::size_t least_pooled = std::size_t{64} << 10U;
constexpr std::size_t small_job_idle = std::size_t{32} << 20U;
constexpr std::size_t most_idle = std::size_t{2} << 30U;

struct Pages {
  std::byte* start;
  std::size_t bytes;
};

Pages map_pages(std::size_t bytes) {
  std::byte* start = platform::map_pages(bytes);
  if (start == nullptr) {
    throw Error(Status::out_of_memory, concat("the system has no ", bytes_text(bytes), " to give"));
  }
  return {start, bytes};
}

}  // namespace

class MemoryBudget::Pool {
 public:
  explicit Pool(std::size_t bytes) : limit(bytes) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { trim(0); }

  void count(std::size_t bytes) {
    const std::lock_guard lock(mutex);
    if (bytes > limit - counted) {
      throw Error(Status::out_of_memory,
                  concat(bytes_text(bytes), " more would go over the budget of ", bytes_text(limit),
                         "; raise --memory"));
    }
    peak = std::max(peak, counted += bytes);
  }

  void uncount(std::size_t bytes) {
    const std::lock_guard lock(mutex);
    counted -= bytes;
  }

  Pages take(std::size_t bytes) {
    const std::lock_guard lock(mutex);
    const auto fitting = std::find_if(idle_.rbegin(), idle_.rend(), [&](const Pages& pages) {
      return pages.bytes >= bytes && pages.bytes <= bytes + bytes / 8;
    });
    Pages pages{};
    if (fitting != idle_.rend()) {
      pages = *fitting;
      idle_.erase(std::next(fitting).base());
      idle_bytes_ -= pages.bytes;
    } else {
      pages = map_pages(bytes);
    }
    most_in_use_ = std::max(most_in_use_, in_use_ += pages.bytes);
    // Idle pages may raise the resident size by a quarter, and never beyond the limit. A small job
    // of many passes needs more than that, or it would fault all its pages in again at each call.
    const std::size_t spare = std::max(most_in_use_ / 4, std::min(small_job_idle, limit / 32));
    trim(std::min(most_in_use_ + spare - in_use_, limit - counted));
    return pages;
  }

  void give_back(const Pages& pages) {
    const std::lock_guard lock(mutex);
    in_use_ -= pages.bytes;
    idle_.push_back(pages);
    idle_bytes_ += pages.bytes;
    trim(std::min(most_idle, limit));
  }

  const std::size_t limit;
  std::mutex mutex;
  std::size_t counted = 0;
  std::size_t peak = 0;

 private:
  void trim(std::size_t allowed) {
    for (; idle_bytes_ > allowed; idle_.pop_front()) {
      platform::unmap_pages(idle_.front().start, idle_.front().bytes);
      idle_bytes_ -= idle_.front().bytes;
    }
  }

  std::deque<Pages> idle_;
  std::size_t idle_bytes_ = 0;
  std::size_t in_use_ = 0;
  std::size_t most_in_use_ = 0;
};

MemoryBudget::MemoryBudget(std::size_t limit) : pool_(std::make_shared<Pool>(limit)) {}

std::size_t MemoryBudget::limit() const { return pool_->limit; }

std::size_t MemoryBudget::available() const {
  const std::lock_guard lock(pool_->mutex);
  return pool_->limit - pool_->counted;
}

std::size_t MemoryBudget::peak() const {
  const std::lock_guard lock(pool_->mutex);
  return pool_->peak;
}

std::shared_ptr<void> MemoryBudget::reserve(std::size_t bytes) const {
  pool_->count(bytes);
  return {pool_.get(), [pool = pool_, bytes](void*) { pool->uncount(bytes); }};
}

std::shared_ptr<std::byte> MemoryBudget::allocate_uncounted(std::size_t bytes) const {
  if (bytes < least_pooled) {
    constexpr std::align_val_t aligned{alignment};
    return {static_cast<std::byte*>(::operator new(bytes, aligned)),
            [](std::byte* start) { ::operator delete(start, aligned); }};
  }
  const Pages pages = pool_->take(bytes);
  return {pages.start, [pool = pool_, pages](std::byte*) { pool->give_back(pages); }};
}

std::shared_ptr<std::byte> MemoryBudget::allocate(std::size_t bytes) const {
  struct Counted {
    std::shared_ptr<void> reservation;
    std::shared_ptr<std::byte> memory;
  };
  const auto block = std::make_shared<Counted>(Counted{reserve(bytes), allocate_uncounted(bytes)});
  return {block, block->memory.get()};
}

}  // namespace plenor
