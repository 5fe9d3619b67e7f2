// OpenCL devices: finding them, and building kernels for them.
#pragma once

#include <CL/opencl.hpp>
#include <deque>
#include <list>
#include <mutex>
#include <set>
#include <string>

#include "plenor/abi/error.hpp"

namespace plenor::opencl {

/// The Error for a failed OpenCL call.
Error translate(const cl::Error& error, const std::string& doing = {});

/// Thread-safe. It lives as long as the process, since drivers crash when torn down at exit.
class Device {
 public:
  Device(const cl::Platform& platform, const cl::Device& device);

  const plenor_device& description() const { return description_; }
  const cl::Device& handle() const { return device_; }
  /// Made at the first call.
  const cl::Context& context();
  /// Whether a buffer over host memory is that very memory, so that it needs no mapping.
  bool works_in_place();

  /// Throws Error with the compiler's log.
  cl::Program& build(const char* source, const char* options);

  /// Held during a kernel's first launch, for which `launched` is the record.
  std::mutex first_launch_mutex;
  std::set<std::string> launched;

 private:
  void start();
  void describe(const cl::Platform& platform);
  const char* keep(std::string text);

  cl::Device device_;
  plenor_device description_{};
  std::deque<std::string> texts_;
  std::once_flag started_;
  cl::Context context_;
  bool works_in_place_ = false;
  std::mutex programs_mutex_;
  std::list<cl::Program> programs_;
};

/// Those of every platform. Throws Error, saying how to get a driver, if there is none.
std::deque<Device> find_devices();

}  // namespace plenor::opencl
