// What runs tiles: the host's own threads, or a device that a plugin offers.
#pragma once

#include <memory>
#include <string>

#include "plenor/abi/plugin.h"
#include "plenor/core/monitor.hpp"

namespace plenor {

/// Commands for one device, run in order. One thread at a time. Failures throw Error.
class Queue {
 public:
  /// A buffer on the device. Destroying it waits for the queue, which it must not outlive.
  using Memory = std::shared_ptr<void>;

  virtual ~Queue() = default;

  /// With `host_memory`, on a device that shares memory, the buffer is that memory.
  virtual Memory allocate(std::size_t bytes, void* host_memory, bool read_only) = 0;
  /// Waits, and makes a buffer's host memory current.
  virtual void expose(void* buffer) = 0;
  virtual void upload(void* buffer, std::size_t offset, const void* data, std::size_t bytes) = 0;
  virtual void download(void* buffer, std::size_t offset, void* data, std::size_t bytes) = 0;
  virtual void clear(void* buffer, std::size_t bytes) = 0;

  virtual std::uint64_t group_limit(void* program, const char* kernel) = 0;
  /// Returns the seconds that the driver spent finishing the kernel's build.
  virtual double launch(const plenor_launch& launch) = 0;
  virtual void wait() = 0;
};

/// One device. Thread-safe.
class Accelerator {
 public:
  virtual ~Accelerator() = default;

  virtual const plenor_device& device() const = 0;
  /// The name of the interface that offers it: "host", "opencl".
  virtual std::string family() const = 0;
  /// Optional before open_queue: loads the device's driver, as part of the monitor's build time.
  /// It throws only if the monitor is cancelled, and leaves other failures to open_queue.
  virtual void start(Monitor& /*monitor*/) {}
  virtual std::unique_ptr<Queue> open_queue() = 0;
  /// Builds once per source and options. Throws Error with the compiler's log, or at once if the
  /// monitor is cancelled: the build then finishes in the background.
  virtual void* build(const char* source, const char* options, Monitor& monitor) = 0;
  /// Waits for what cancelled jobs left in the background. A driver that is still at work while
  /// the process exits may crash it.
  virtual void finish_builds() {}
};

/// "host", "cpu", "gpu" or "accelerator".
const char* kind_name(const plenor_device& device);

/// Whether `name` is the accelerator's family or kind, or part of its or its platform's name, in
/// any case.
bool answers_to(const Accelerator& accelerator, const std::string& name);

}  // namespace plenor
