// Memory for one block or scratch buffer, which moves between host and device as it is needed.
#pragma once

#include "analyser/workshop.hpp"

namespace plenor {

/// An accelerator with the queue that one thread uses on it.
struct Station {
  Worker& worker;
  Queue& queue;
  const MemoryBudget& budget;
};

class Buffer : public plenor_buffer {
 public:
  /// Not cleared.
  Buffer(const Station& station, std::size_t size_in_bytes);
  /// Over host memory that outlives it, or that `memory` owns.
  Buffer(std::shared_ptr<std::byte> memory, std::size_t size_in_bytes, bool read_only);
  /// Over a buffer of the station's device that outlives it.
  Buffer(const Station& station, void* resident, std::size_t size_in_bytes);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() = default;

  /// Makes the contents usable by a map on that station.
  void move_to(const Station& station);
  /// The station's own name for it, after move_to.
  void* handle() const { return handle_.get(); }

  /// Waits for kernels, and gives the contents on the host: in `target` if they must be copied and
  /// that is not null.
  std::shared_ptr<std::byte> on_host(const MemoryBudget& budget, std::byte* target = nullptr);

 private:
  std::shared_ptr<std::byte> memory_;
  std::shared_ptr<void> reservation_;
  bool read_only_ = false;
  Queue* queue_ = nullptr;
  /// Last, so that kernels have ended before the memory goes.
  Queue::Memory handle_;
};

/// A pointer that owns nothing.
inline std::shared_ptr<std::byte> borrowed(std::byte* address) {
  return {std::shared_ptr<void>(), address};
}

}  // namespace plenor
