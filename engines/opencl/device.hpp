// A started device, and building kernels for it.
#pragma once

#include <list>
#include <mutex>
#include <set>

#include "description.hpp"
#include "kernel_cache.hpp"

namespace plenor::opencl {

/// Thread-safe. One that a host uses lives as long as the process, since drivers crash when they
/// are torn down at exit.
class Device {
 public:
  explicit Device(const Handles& handles, std::optional<KernelCache> cache = {});

  const Description& description() const { return description_; }
  const Api& api() const { return handles_.api; }
  cl_device_id handle() const { return handles_.device; }
  cl_context context() const { return context_.get(); }
  /// Whether a buffer over host memory is that very memory, so that it needs no mapping.
  bool works_in_place() const { return works_in_place_; }

  /// To hold around any use of the device. It is locked only for a driver that cannot take calls
  /// from several threads at once.
  std::unique_lock<std::mutex> take_turn() {
    return takes_turns_ ? std::unique_lock(turn_mutex_) : std::unique_lock<std::mutex>();
  }

  /// The program lives as long as the device. Throws Error with the compiler's log.
  cl_program build(const char* source, const char* options);

  /// Held during a kernel's first launch, for which `launched` is the record.
  std::mutex first_launch_mutex;
  std::set<std::string> launched;

 private:
  bool shares_unaligned_memory() const;
  Owned<cl_program> compile(const char* source, const std::string& options) const;
  /// Null if the driver does not take it.
  Owned<cl_program> load(const std::string& binary, const std::string& options) const;
  /// "" if the driver gives none.
  std::string binary_of(cl_program program) const;

  Handles handles_;
  Description description_;
  std::optional<KernelCache> cache_;
  Owned<cl_context> context_;
  bool works_in_place_;
  bool takes_turns_ = description_.vendor == "Oclgrind";
  std::mutex turn_mutex_;
  std::mutex programs_mutex_;
  std::list<Owned<cl_program>> programs_;
};

}  // namespace plenor::opencl
