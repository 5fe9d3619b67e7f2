// What devices did during a job: each kernel's time, the bytes moved, and how busy they were.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "plenor/abi/attributes.hpp"

namespace plenor {

/// Thread-safe.
class DeviceProfile : public plenor_watcher {
 public:
  DeviceProfile();
  /// docs/cli.md names the members.
  Attributes report(const char* device) const;

  std::atomic<std::uint64_t> uploaded = 0;
  std::atomic<std::uint64_t> downloaded = 0;

 private:
  using Interval = std::pair<std::uint64_t, std::uint64_t>;
  struct Kernel {
    std::int64_t launches = 0;
    std::uint64_t nanoseconds = 0;
  };
  /// The time during which at least one of some commands ran.
  struct Cover {
    std::vector<Interval> recent;
    std::uint64_t earlier = 0;
    std::uint64_t reached = 0;

    /// Moves all but the last `kept` into `earlier`.
    void fold(std::size_t kept);
  };

  void note(const char* kernel, std::uint64_t start, std::uint64_t end);

  mutable std::mutex mutex_;
  std::map<std::string, Kernel> kernels_;
  Cover computing_;
  Cover copying_;
  Interval span_{UINT64_MAX, 0};
};

/// Give it to a job's Observer. Thread-safe.
class Profile {
 public:
  std::shared_ptr<DeviceProfile> of(const plenor_device& device);
  /// A list with a group for each device that had work, or none.
  Attributes report() const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::pair<const plenor_device*, std::shared_ptr<DeviceProfile>>> devices_;
};

}  // namespace plenor
