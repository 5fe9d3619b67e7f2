// One thread's commands for one device.
#pragma once

#include <array>
#include <map>

#include "device.hpp"

namespace plenor::opencl {

struct Buffer {
  Owned<cl_mem> handle;
  std::size_t bytes;
  std::byte* in_place;  ///< the host's memory, if kernels work right there
};

/// The calls of plenor_accelerator that take a queue. They throw Error.
class Queue {
 public:
  explicit Queue(Device& device);

  Buffer allocate(std::size_t bytes, void* host_memory, bool read_only);
  void expose(const Buffer& buffer);
  void upload(const Buffer& buffer, std::size_t offset, const void* data, std::size_t bytes);
  void download(const Buffer& buffer, std::size_t offset, void* data, std::size_t bytes);
  void clear(const Buffer& buffer);

  std::size_t group_limit(void* program, const char* kernel);
  /// Buffer arguments point to a Buffer. Returns the seconds that the driver spent compiling.
  double launch(const plenor_launch& launch);
  void wait();

 private:
  using Sizes = std::array<std::size_t, 3>;

  /// Each queue has its own, since setting a kernel's arguments is not thread-safe.
  struct Kernel {
    Owned<cl_kernel> handle;
    std::string doing;  ///< for messages
    std::size_t group_limit;
    /// It has no local memory of its own and demands no group size.
    bool takes_any_group;
    std::set<std::pair<Sizes, bool>> launched;
  };

  Kernel& find_kernel(void* program, const char* name);
  void set_arguments(const Kernel& kernel, const plenor_launch& launch) const;
  Sizes fit_group(const Kernel& kernel, const plenor_launch& launch) const;
  void enqueue(const Kernel& kernel, const Sizes& items, const Sizes& group);
  double enqueue_first(const Kernel& kernel, const Sizes& items, const Sizes& group,
                       const std::string& identity);
  void fill(const Buffer& buffer, std::size_t pattern, std::size_t offset, std::size_t bytes);
  std::byte* settled(const Buffer& buffer, std::size_t offset, std::size_t bytes);
  void finish();
  void check_commands();

  Device& device_;
  const Api& api_;
  Owned<cl_command_queue> queue_;
  Sizes group_sides_;
  std::map<std::pair<void*, std::string>, Kernel> kernels_;
  /// A command that fails as it runs need not make any call fail: only its event tells.
  std::vector<Owned<cl_event>> unchecked_;
};

}  // namespace plenor::opencl
