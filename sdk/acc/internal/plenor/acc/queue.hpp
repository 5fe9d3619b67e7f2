// Commands for one device, through the table of the plugin that offers it.
#pragma once

#include <memory>
#include <optional>

#include "plenor/abi/error.hpp"
#include "plenor/acc/profile.hpp"

namespace plenor {

/// A point in a queue. Copies share it, and any thread may use it. An empty one has passed.
class Fence {
 public:
  /// Throws Error if a command before it has failed.
  void wait() const;

 private:
  friend class Queue;
  std::shared_ptr<void> handle_;
  decltype(plenor_accelerator::poll) poll_ = nullptr;
};

/// Runs its commands in order, for one thread at a time. Failures throw Error. plugin.h says what
/// each call does. Where a plugin has no queued copies, `copy` and `signal` block.
class Queue {
 public:
  /// A buffer on the device. It must outlive the commands that use it.
  using Memory = std::shared_ptr<void>;

  Queue(const plenor_accelerator& family, std::size_t device);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  /// With `host_memory`, on a device that shares memory, the buffer is that memory.
  Memory allocate(std::size_t bytes, void* host_memory, bool read_only);
  std::shared_ptr<std::byte> pin(std::size_t bytes);
  /// Waits, and makes a buffer's host memory current.
  void expose(void* buffer);
  void upload(void* buffer, std::size_t offset, const void* data, std::size_t bytes);
  void download(void* buffer, std::size_t offset, void* data, std::size_t bytes);
  void copy(const plenor_copy& box);
  void clear(void* buffer);

  std::uint64_t group_limit(void* program, const char* kernel);
  /// Returns the seconds that the driver spent finishing the kernel's build.
  double launch(const plenor_launch& launch);

  Fence signal();
  void follow(const Fence& fence);
  /// Once it has failed, so does every later command.
  void wait();

  /// Records its commands from now on. Null ends that.
  void watch(std::shared_ptr<DeviceProfile> profile);
  bool has_failed() const { return has_failed_; }

 private:
  template <class Function, class... Arguments>
  void call(Function function, Arguments... arguments);
  void copy_by_rows(const plenor_copy& box);

  plenor_accelerator family_;
  void* queue_ = nullptr;
  bool busy_ = false;
  bool has_failed_ = false;
  std::optional<Error> late_failure_;
  std::shared_ptr<DeviceProfile> profile_;
};

}  // namespace plenor
