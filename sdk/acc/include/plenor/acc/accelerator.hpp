// What runs tiles: the host's own threads, or a device that a plugin offers.
#pragma once

#include <memory>
#include <string>

#include "plenor/abi/plugin.h"
#include "plenor/core/monitor.hpp"

namespace plenor {

class Pool;
class Queue;

/// One device, as the registry lists it. Thread-safe.
class Accelerator : public std::enable_shared_from_this<Accelerator> {
 public:
  /// The host, which has no queues and builds nothing.
  Accelerator();
  /// Device `number` of a plugin's family.
  Accelerator(const plenor_accelerator& family, std::size_t number, const plenor_device& device);
  Accelerator(const Accelerator&) = delete;
  Accelerator& operator=(const Accelerator&) = delete;
  ~Accelerator();

  const plenor_device& device() const { return device_; }
  /// The name of the interface that offers it: "host", "opencl".
  std::string family() const { return family_.name; }
  /// Optional before open_queue: loads the device's driver, as part of the monitor's build time.
  /// It throws only if the monitor is cancelled, and leaves other failures to open_queue.
  void start(Monitor& monitor);
  /// See queue.hpp.
  std::unique_ptr<Queue> open_queue();
  /// Builds once per source and options. Throws Error with the compiler's log, or at once if the
  /// monitor is cancelled: the build then finishes in the background.
  void* build(const char* source, const char* options, Monitor& monitor);
  /// Waits for what cancelled jobs left in the background. A driver that is still at work while
  /// the process exits may crash it.
  void finish_builds();

  /// For the Analyser: the memory that all jobs on this device share. It goes with its last user,
  /// so a registry that lasts until exit calls no driver then.
  std::shared_ptr<Pool> pool();

 private:
  struct Builds;

  plenor_accelerator family_{};
  std::size_t number_ = 0;
  plenor_device device_{};
  std::atomic<bool> started_ = false;
  std::mutex mutex_;
  std::unique_ptr<Builds> builds_;
  std::weak_ptr<Pool> pool_;
};

/// "host", "cpu", "gpu" or "accelerator".
const char* kind_name(const plenor_device& device);

/// Whether `name` is the accelerator's family or kind, or part of its or its platform's name, in
/// any case.
bool answers_to(const Accelerator& accelerator, const std::string& name);

}  // namespace plenor
