// A started device, and building kernels for it.
#pragma once

#include <array>
#include <list>
#include <map>
#include <mutex>
#include <tuple>

#include "kernel_cache.hpp"

namespace plenor::opencl {

/// Thread-safe. One that a host uses lives as long as the process, since drivers crash when they
/// are torn down at exit.
class Device {
 public:
  explicit Device(const cl::Device& device, std::optional<KernelCache> cache = {});

  /// To hold around any use of the device. It is locked only for a driver that cannot take calls
  /// from several threads at once.
  std::unique_lock<std::mutex> take_turn() {
    return quirks.takes_turns ? std::unique_lock(turn_mutex_) : std::unique_lock<std::mutex>();
  }

  /// The program lives as long as the device. Throws Error with the compiler's log.
  cl::Program& build(const char* source, const char* options);

  const cl::Device handle;
  const Description description;
  const Quirks quirks;
  const cl::Context context;
  /// Whether a buffer over host memory is that very memory, so that it needs no mapping.
  const bool in_place;

  /// Of one kernel with one size of group, on a device that builds at launch.
  struct Launches {
    std::size_t widest = 0;
    std::map<const void*, cl::Event> last_by_queue;
  };
  /// Held while such a device is given a launch, and until one that builds has ended.
  std::mutex launch_mutex;
  std::map<std::tuple<void*, std::string, std::array<std::size_t, 3>>, Launches> launches;

 private:
  cl::Program compile(const char* source, const std::string& options) const;
  /// None if the driver does not take it.
  std::optional<cl::Program> load(const std::string& binary, const std::string& options) const;

  std::string options_;
  std::optional<KernelCache> cache_;
  std::mutex turn_mutex_;
  std::mutex programs_mutex_;
  std::list<cl::Program> programs_;
};

}  // namespace plenor::opencl
