#include "queue.hpp"

#include <chrono>
#include <cstring>
#include <utility>

namespace plenor::opencl {
namespace {

constexpr std::string_view opening = "opening a queue";
constexpr std::string_view uploading = "copying to the device";
constexpr std::string_view downloading = "copying from the device";

/// One side of a copy, as OpenCL names it.
struct Side {
  Side(const plenor_copy_side& side, const plenor_copy& box)
      : buffer(side.buffer != nullptr ? &static_cast<const Buffer*>(side.buffer)->handle : nullptr),
        memory(side.buffer != nullptr ? nullptr
                                      : static_cast<std::byte*>(side.memory) + side.offset),
        row(box.extent[1] * box.extent[2] > 1 ? side.pitch[0] : 0),
        plane(box.extent[2] > 1 ? side.pitch[1] : 0) {
    std::size_t rest = buffer != nullptr ? side.offset : 0;
    if (plane > 0) origin[2] = std::exchange(rest, rest % plane) / plane;
    if (row > 0) origin[1] = std::exchange(rest, rest % row) / row;
    origin[0] = rest;
  }

  const cl::Buffer* buffer;
  std::byte* memory;
  std::size_t row;
  std::size_t plane;
  std::array<std::size_t, 3> origin{};
};

void set_arguments(cl::Kernel& kernel, const plenor_launch& launch) {
  for (cl_uint i = 0; i < launch.argument_count; ++i) {
    const plenor_kernel_argument& argument = launch.arguments[i];
    try {
      if (argument.kind != PLENOR_BUFFER_ARGUMENT) {
        kernel.setArg(i, argument.bytes, argument.data);
      } else if (argument.data != nullptr) {
        kernel.setArg(i, static_cast<const Buffer*>(argument.data)->handle);
      } else {
        kernel.setArg(i, cl::Buffer());
      }
    } catch (const cl::Error& error) {
      throw_failure(error.err(), concat("argument ", i, " of the kernel ", launch.kernel));
    }
  }
}

}  // namespace

Queue::Queue(Device& device)
    : device_(device),
      queue_(attempt(opening,
                     [&] {
                       return cl::CommandQueue(device.context, device.handle,
                                               CL_QUEUE_PROFILING_ENABLE);
                     })),
      commands_(std::make_shared<Commands>(queue_)),
      group_sides_(attempt(
          opening, [&] { return device.handle.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>(); })) {}

template <class Command>
void Queue::enqueue(std::string_view doing, const char* kernel, const Command& command,
                    std::vector<std::byte> data) {
  cl::Event done;
  attempt(doing, [&] { command(&followed_, &done); });
  followed_.clear();
  commands_->add(std::move(done), kernel, std::move(data));
  attempt(doing, [&] { queue_.flush(); });
}

Buffer Queue::allocate(std::size_t bytes, void* host_memory, bool read_only) const {
  const cl_mem_flags flags = (read_only ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE) |
                             (host_memory != nullptr ? CL_MEM_USE_HOST_PTR : 0);
  return {attempt("allocating a buffer",
                  [&] { return cl::Buffer(device_.context, flags, bytes, host_memory); }),
          bytes, device_.in_place ? static_cast<std::byte*>(host_memory) : nullptr};
}

void* Queue::map(const Buffer& buffer, cl_map_flags flags) {
  void* mapped = nullptr;
  enqueue("mapping a buffer", "", [&](const Events* after, cl::Event* done) {
    mapped = queue_.enqueueMapBuffer(buffer.handle, CL_FALSE, flags, 0, buffer.bytes, after, done);
  });
  return mapped;
}

Buffer Queue::pin(std::size_t bytes) {
  Buffer buffer{attempt("pinning memory",
                        [&] { return cl::Buffer(device_.context, CL_MEM_ALLOC_HOST_PTR, bytes); }),
                bytes};
  buffer.pinned.reset(map(buffer, CL_MAP_READ | CL_MAP_WRITE),
                      [queue = queue_, handle = buffer.handle](void* mapped) {
                        clEnqueueUnmapMemObject(queue(), handle(), mapped, 0, nullptr, nullptr);
                        clFinish(queue());
                      });
  wait();
  return buffer;
}

void Queue::expose(const Buffer& buffer) {
  if (device_.in_place) return;
  void* mapped = map(buffer, CL_MAP_READ);
  enqueue("mapping a buffer", "", [&](const Events* after, cl::Event* done) {
    queue_.enqueueUnmapMemObject(buffer.handle, mapped, after, done);
  });
  wait();
}

/// Where kernels work in the host's memory, the host copies for itself: see works_in_place.
std::byte* Queue::settled(const Buffer& buffer, std::size_t offset, std::size_t bytes) {
  if (buffer.in_place == nullptr || offset > buffer.bytes || bytes > buffer.bytes - offset)
    return nullptr;
  wait();
  return buffer.in_place + offset;
}

void Queue::upload(const Buffer& buffer, std::size_t offset, const void* data, std::size_t bytes) {
  // Up to here, a copy of the data costs less than waiting for the kernels that are queued.
  constexpr std::size_t most_copied = std::size_t{64} << 10U;
  if (bytes == 0) return;
  if (std::byte* place = settled(buffer, offset, bytes)) {
    std::memcpy(place, data, bytes);
    return;
  }
  const auto* first = static_cast<const std::byte*>(data);
  std::vector<std::byte> own(first, first + (bytes <= most_copied ? bytes : 0));
  if (!own.empty()) first = own.data();
  enqueue(
      uploading, "",
      [&](const Events* after, cl::Event* done) {
        queue_.enqueueWriteBuffer(buffer.handle, CL_FALSE, offset, bytes, first, after, done);
      },
      std::move(own));
  if (bytes > most_copied) wait();
}

void Queue::download(const Buffer& buffer, std::size_t offset, void* data, std::size_t bytes) {
  if (bytes == 0) return;
  if (const std::byte* place = settled(buffer, offset, bytes)) {
    std::memcpy(data, place, bytes);
    return;
  }
  enqueue(downloading, "", [&](const Events* after, cl::Event* done) {
    queue_.enqueueReadBuffer(buffer.handle, CL_FALSE, offset, bytes, data, after, done);
  });
  wait();
}

void Queue::copy(const plenor_copy& box) {
  const Side from(box.from, box);
  const Side to(box.to, box);
  const Sizes extent{box.extent[0], box.extent[1], box.extent[2]};
  const bool flat = from.row == 0;
  const std::string_view doing = from.buffer == nullptr ? uploading
                                 : to.buffer == nullptr ? downloading
                                                        : "copying on the device";
  enqueue(doing, "", [&](const Events* after, cl::Event* done) {
    if (from.buffer == nullptr && flat) {
      queue_.enqueueWriteBuffer(*to.buffer, CL_FALSE, to.origin[0], extent[0], from.memory, after,
                                done);
    } else if (from.buffer == nullptr) {
      queue_.enqueueWriteBufferRect(*to.buffer, CL_FALSE, to.origin, from.origin, extent, to.row,
                                    to.plane, from.row, from.plane, from.memory, after, done);
    } else if (to.buffer == nullptr && flat) {
      queue_.enqueueReadBuffer(*from.buffer, CL_FALSE, from.origin[0], extent[0], to.memory, after,
                               done);
    } else if (to.buffer == nullptr) {
      queue_.enqueueReadBufferRect(*from.buffer, CL_FALSE, from.origin, to.origin, extent, from.row,
                                   from.plane, to.row, to.plane, to.memory, after, done);
    } else if (flat) {
      queue_.enqueueCopyBuffer(*from.buffer, *to.buffer, from.origin[0], to.origin[0], extent[0],
                               after, done);
    } else {
      queue_.enqueueCopyBufferRect(*from.buffer, *to.buffer, from.origin, to.origin, extent,
                                   from.row, from.plane, to.row, to.plane, after, done);
    }
  });
}

void Queue::clear(const Buffer& buffer) {
  const auto fill = [&](auto zeros, std::size_t offset, std::size_t bytes) {
    if (bytes == 0) return;
    enqueue("clearing a buffer", "clear", [&](const Events* after, cl::Event* done) {
      queue_.enqueueFillBuffer(buffer.handle, zeros, offset, bytes, after, done);
    });
  };
  // Some drivers fill a pattern at a time, so a wide one is many times as fast.
  const std::size_t bulk = buffer.bytes / sizeof(cl_uint4) * sizeof(cl_uint4);
  fill(cl_uint4{}, 0, bulk);
  fill(cl_uchar{}, bulk, buffer.bytes - bulk);
}

Fence Queue::signal() {
  if (!followed_.empty()) {
    enqueue("setting a fence", "", [&](const Events* after, cl::Event* done) {
      queue_.enqueueMarkerWithWaitList(after, done);
    });
  }
  return {commands_, commands_->mark()};
}

void Queue::follow(const Fence& fence) {
  if (fence.mark.last() != nullptr) followed_.push_back(fence.mark.last);
}

void Queue::wait() { commands_->have_ended(signal().mark, true); }

Queue::Kernel& Queue::find_kernel(void* program, const char* name) {
  const std::pair<void*, std::string> key(program, name);
  if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
  const std::string doing = concat("the kernel ", name);
  return kernels_[key] = attempt(doing, [&] {
           const cl::Kernel kernel(*static_cast<cl::Program*>(program), name);
           const cl::Device& device = device_.handle;
           const std::size_t limit =
               std::max<std::size_t>(kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device), 1);
           const bool any_group =
               kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device) == 0 &&
               kernel.getWorkGroupInfo<CL_KERNEL_COMPILE_WORK_GROUP_SIZE>(device)[0] == 0;
           return Kernel{kernel, doing, limit, any_group};
         });
}

std::size_t Queue::group_limit(void* program, const char* kernel) {
  return std::clamp<std::size_t>(group_sides_.at(0), 1, find_kernel(program, kernel).group_limit);
}

Queue::Sizes Queue::fit_group(const Kernel& kernel, const plenor_launch& launch) const {
  Sizes wanted{};
  Sizes group{};
  for (std::size_t i = 0; i < 3; ++i) {
    wanted[i] = std::max<std::size_t>(launch.group[i], 1);
    group[i] = std::min(wanted[i], std::max<std::size_t>(group_sides_.at(i), 1));
  }
  while (group[0] * group[1] * group[2] > kernel.group_limit) {
    *std::max_element(group.rbegin(), group.rend()) /= 2;
  }
  const bool has_local_argument =
      std::any_of(launch.arguments, launch.arguments + launch.argument_count,
                  [](const auto& argument) { return argument.kind == PLENOR_LOCAL_ARGUMENT; });
  if (group != wanted && (!kernel.takes_any_group || has_local_argument)) {
    throw Error(Status::device_failed,
                concat(kernel.doing, " needs work-groups of ", join(wanted, " x "), ", and ",
                       device_.description.name, " allows ", kernel.group_limit, " items"));
  }
  return group;
}

double Queue::launch(const plenor_launch& launch) {
  Kernel& kernel = find_kernel(launch.program, launch.kernel);
  set_arguments(kernel.handle, launch);
  const Sizes group = fit_group(kernel, launch);
  Sizes items{};
  for (std::size_t i = 0; i < 3; ++i)
    items[i] = (launch.items[i] + group[i] - 1) / group[i] * group[i];
  const auto start = [&] {
    enqueue(kernel.doing, launch.kernel, [&](const Events* after, cl::Event* done) {
      queue_.enqueueNDRangeKernel(kernel.handle, cl::NullRange, {items[0], items[1], items[2]},
                                  {group[0], group[1], group[2]}, after, done);
    });
  };
  if (!device_.quirks.builds_at_launch) {
    start();
    return 0;
  }
  const std::lock_guard lock(device_.launch_mutex);
  Device::Launches& earlier = device_.launches[{launch.program, launch.kernel, group}];
  const std::size_t width = *std::max_element(items.begin(), items.end());
  if (width <= earlier.widest) {
    start();
    earlier.last_by_queue[this] = commands_->mark().last;
    return 0;
  }
  // Their own queues will hear if they fail.
  for (const auto& [queue, last] : earlier.last_by_queue) {
    if (last() != nullptr) state_of(last, true);
  }
  earlier.last_by_queue.clear();

  // The build shows as the time that the launch takes beyond running.
  wait();
  const auto before = std::chrono::steady_clock::now();
  start();
  const cl::Event done = commands_->mark().last;
  wait();
  earlier.widest = width;
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - before;
  const auto [began, ended] = times_of(done);
  // A driver that keeps no time must not have all its work counted as building.
  return ended == began ? 0
                        : std::max(0.0, taken.count() - 1e-9 * static_cast<double>(ended - began));
}

}  // namespace plenor::opencl
