// One thread's commands for one device.
#pragma once

#include <array>
#include <map>
#include <memory>

#include "commands.hpp"
#include "device.hpp"

namespace plenor::opencl {

struct Buffer {
  cl::Buffer handle;
  std::size_t bytes;
  std::byte* in_place = nullptr;   ///< the host's memory, if kernels work right there
  std::shared_ptr<void> pinned{};  ///< where it is mapped, if it is there for its host memory
};

struct Fence {
  std::shared_ptr<Commands> commands;
  Commands::Mark mark;
};

/// The calls of plenor_accelerator that take a queue. They throw Error. None makes the driver
/// block: those that wait do so on an event.
class Queue {
 public:
  explicit Queue(Device& device);

  Buffer allocate(std::size_t bytes, void* host_memory, bool read_only) const;
  Buffer pin(std::size_t bytes);
  void expose(const Buffer& buffer);
  void upload(const Buffer& buffer, std::size_t offset, const void* data, std::size_t bytes);
  void download(const Buffer& buffer, std::size_t offset, void* data, std::size_t bytes);
  /// Its buffers, as those of a launch, point to a Buffer.
  void copy(const plenor_copy& box);
  void clear(const Buffer& buffer);

  std::size_t group_limit(void* program, const char* kernel);
  /// Returns the seconds that the driver spent compiling.
  double launch(const plenor_launch& launch);

  Fence signal();
  void follow(const Fence& fence);
  void wait();
  void watch(plenor_watcher* watcher) { commands_->watch(watcher); }

 private:
  using Sizes = std::array<std::size_t, 3>;
  using Events = std::vector<cl::Event>;

  /// Each queue has its own, since setting a kernel's arguments is not thread-safe.
  struct Kernel {
    cl::Kernel handle;
    std::string doing;  ///< for messages
    std::size_t group_limit;
    /// It has no local memory of its own and demands no group size.
    bool takes_any_group;
  };

  /// Calls `command(events to wait for, its own event)`.
  template <class Command>
  void enqueue(std::string_view doing, const char* kernel, const Command& command,
               std::vector<std::byte> data = {});
  void* map(const Buffer& buffer, cl_map_flags flags);
  std::byte* settled(const Buffer& buffer, std::size_t offset, std::size_t bytes);
  Kernel& find_kernel(void* program, const char* name);
  Sizes fit_group(const Kernel& kernel, const plenor_launch& launch) const;

  Device& device_;
  cl::CommandQueue queue_;
  std::shared_ptr<Commands> commands_;
  /// Of other queues: the next command waits for them.
  Events followed_;
  std::vector<std::size_t> group_sides_;
  std::map<std::pair<void*, std::string>, Kernel> kernels_;
};

}  // namespace plenor::opencl
