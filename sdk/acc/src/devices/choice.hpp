// The accelerators that one Analyser works with.
#pragma once

#include <deque>

#include "devices/device.hpp"
#include "plenor/acc/analyser.hpp"

namespace plenor {

/// Thread-safe.
class DeviceChoice {
 public:
  /// Throws Error if the settings name a device that is not there.
  DeviceChoice(const Registry& registry, const Settings& settings);

  Device& host() { return host_; }
  /// Those for passes that have kernels, best first. With "auto", drivers start at the first call.
  std::vector<Device*> chosen(Monitor& monitor);
  /// The others that the settings allow, once chosen() has been called.
  std::vector<Device*> standing_by();
  /// Says once what chosen() would, if that takes no time.
  void warn_of_missing_drivers(Monitor& monitor);
  /// The best that the settings allow apart from these, or null.
  Device* best_but(const std::vector<const Device*>& failed);

 private:
  /// The first `used` do the work, and the others stand by.
  void enrol(std::vector<std::shared_ptr<Accelerator>> accelerators, std::size_t used,
             bool host_stands_by);

  const Registry& registry_;
  const Settings& settings_;
  Device host_;
  std::mutex mutex_;
  std::deque<Device> devices_;
  std::vector<Device*> roster_;
  std::size_t used_ = 0;
  std::atomic<bool> looked_ = false;
};

}  // namespace plenor
