// Memory for one block or scratch buffer, which moves between host and device as it is needed.
#pragma once

#include "devices/lane.hpp"

namespace plenor {

/// It must not outlive the lane that it is on.
class Buffer : public plenor_buffer {
 public:
  /// Not cleared.
  Buffer(Lane& lane, std::size_t size_in_bytes);
  /// Over host memory that outlives it, or that `memory` owns. It is on no lane yet.
  Buffer(std::shared_ptr<std::byte> memory, std::size_t size_in_bytes, bool read_only);
  /// Takes over a buffer of the lane's device.
  Buffer(Lane& lane, Pool::Lease lease, std::size_t size_in_bytes);
  /// Over a buffer of the lane's device that lasts until the lane has settled.
  Buffer(Lane& lane, void* resident, std::size_t size_in_bytes);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { leave_lane(); }

  /// Makes the contents usable by a map on that lane.
  void move_to(Lane& lane);
  /// The device's own name for it, after move_to.
  void* handle() const { return handle_; }
  bool lies_on(const Lane& lane) const { return lane_ == &lane && !memory_; }

  void upload(std::size_t offset, const void* from, std::size_t count);
  void download(std::size_t offset, void* to, std::size_t count) const;
  void clear();

  /// Waits for kernels, and gives the contents on the host: in `target` if they must be copied and
  /// that is not null.
  std::shared_ptr<std::byte> on_host(std::byte* target = nullptr);
  /// Hands over the device's buffer, on which it lies_on a lane that has settled.
  Pool::Lease release() { return std::move(lease_); }

 private:
  void count_against_budget(const Lane& lane);
  void leave_lane() noexcept;

  std::shared_ptr<std::byte> memory_;
  std::shared_ptr<void> reservation_;
  bool read_only_ = false;
  Lane* lane_ = nullptr;
  void* handle_ = nullptr;
  /// The device's buffer over `memory_`, or else one of its own.
  Queue::Memory wrap_;
  Pool::Lease lease_;
};

/// A pointer that owns nothing.
inline std::shared_ptr<std::byte> borrowed(std::byte* address) {
  return {std::shared_ptr<void>(), address};
}

}  // namespace plenor
