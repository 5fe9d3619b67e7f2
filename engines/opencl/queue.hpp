// One thread's commands for one device.
#pragma once

#include <array>
#include <map>

#include "device.hpp"

namespace plenor::opencl {

struct Buffer {
  cl::Buffer handle;
  std::size_t bytes;
};

/// The calls of plenor_accelerator that take a queue. They throw cl::Error or Error.
class Queue {
 public:
  explicit Queue(Device& device);

  Buffer allocate(std::size_t bytes, void* host_memory, bool read_only);
  void expose(const Buffer& buffer);
  void upload(const Buffer& buffer, std::size_t offset, const void* data, std::size_t bytes);
  void download(const Buffer& buffer, std::size_t offset, void* data, std::size_t bytes);
  void clear(const Buffer& buffer);

  std::size_t group_limit(void* program, const char* kernel);
  /// Returns the seconds that the driver spent compiling.
  double launch(const plenor_launch& launch);
  void wait() { queue_.finish(); }

 private:
  using Sizes = std::array<std::size_t, 3>;

  /// Each queue has its own, since setting a kernel's arguments is not thread-safe.
  struct Kernel {
    cl::Kernel handle;
    std::size_t group_limit;
    /// It has no local memory of its own and demands no group size.
    bool takes_any_group;
    std::set<std::pair<Sizes, bool>> launched;
  };

  Kernel& find_kernel(void* program, const char* name);
  Sizes fit_group(const Kernel& kernel, const plenor_launch& launch) const;
  void enqueue(const Kernel& kernel, const Sizes& items, const Sizes& group, cl::Event* done);
  double enqueue_first(const Kernel& kernel, const Sizes& items, const Sizes& group,
                       const std::string& identity);

  Device& device_;
  cl::CommandQueue queue_;
  std::vector<std::size_t> group_sides_;
  std::map<std::pair<void*, std::string>, Kernel> kernels_;
};

}  // namespace plenor::opencl
