#include "queue.hpp"

#include <chrono>

namespace plenor::opencl {
namespace {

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
      throw translate(error, concat("argument ", i, " of the kernel ", launch.kernel));
    }
  }
}

}  // namespace

Queue::Queue(Device& device)
    : device_(device),
      queue_(device.context(), device.handle(), CL_QUEUE_PROFILING_ENABLE),
      group_sides_(device.handle().getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>()) {}

Buffer Queue::allocate(std::size_t bytes, void* host_memory, bool read_only) {
  const cl_mem_flags flags = (read_only ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE) |
                             (host_memory != nullptr ? CL_MEM_USE_HOST_PTR : 0);
  return {cl::Buffer(device_.context(), flags, bytes, host_memory), bytes};
}

void Queue::expose(const Buffer& buffer) {
  if (device_.works_in_place()) return;
  void* mapped = queue_.enqueueMapBuffer(buffer.handle, CL_TRUE, CL_MAP_READ, 0, buffer.bytes);
  queue_.enqueueUnmapMemObject(buffer.handle, mapped);
  wait();
}

void Queue::upload(const Buffer& buffer, std::size_t offset, const void* data, std::size_t bytes) {
  queue_.enqueueWriteBuffer(buffer.handle, CL_TRUE, offset, bytes, data);
}

void Queue::download(const Buffer& buffer, std::size_t offset, void* data, std::size_t bytes) {
  queue_.enqueueReadBuffer(buffer.handle, CL_TRUE, offset, bytes, data);
}

void Queue::clear(const Buffer& buffer) {
  // Some drivers fill a pattern at a time, so a wide one is many times as fast.
  const std::size_t bulk = buffer.bytes / sizeof(cl_uint4) * sizeof(cl_uint4);
  if (bulk > 0) queue_.enqueueFillBuffer(buffer.handle, cl_uint4{}, 0, bulk);
  if (bulk < buffer.bytes) {
    queue_.enqueueFillBuffer(buffer.handle, cl_uchar{0}, bulk, buffer.bytes - bulk);
  }
}

Queue::Kernel& Queue::find_kernel(void* program, const char* name) {
  const std::pair<void*, std::string> key(program, name);
  if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
  try {
    const cl::Kernel kernel(*static_cast<cl::Program*>(program), name);
    const cl::Device& device = device_.handle();
    const bool any_group =
        kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device) == 0 &&
        kernel.getWorkGroupInfo<CL_KERNEL_COMPILE_WORK_GROUP_SIZE>(device)[0] == 0;
    return kernels_[key] = {
               kernel, kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device), any_group, {}};
  } catch (const cl::Error& error) {
    throw translate(error, concat("the kernel ", name));
  }
}

std::size_t Queue::group_limit(void* program, const char* kernel) {
  return std::min(find_kernel(program, kernel).group_limit, group_sides_[0]);
}

Queue::Sizes Queue::fit_group(const Kernel& kernel, const plenor_launch& launch) const {
  Sizes wanted{};
  Sizes group{};
  for (std::size_t i = 0; i < 3; ++i) {
    wanted[i] = std::max<std::size_t>(launch.group[i], 1);
    group[i] = std::min(wanted[i], group_sides_[i]);
  }
  while (group[0] * group[1] * group[2] > kernel.group_limit) {
    *std::max_element(group.rbegin(), group.rend()) /= 2;
  }
  const bool has_local_argument =
      std::any_of(launch.arguments, launch.arguments + launch.argument_count,
                  [](const auto& argument) { return argument.kind == PLENOR_LOCAL_ARGUMENT; });
  if (group != wanted && (!kernel.takes_any_group || has_local_argument)) {
    throw Error(
        Status::device_failed,
        concat("the kernel ", launch.kernel, " needs work-groups of ", join(wanted, " x "),
               ", and ", device_.description().name, " allows ", kernel.group_limit, " items"));
  }
  return group;
}

void Queue::enqueue(const Kernel& kernel, const Sizes& items, const Sizes& group, cl::Event* done) {
  queue_.enqueueNDRangeKernel(kernel.handle, cl::NullRange, {items[0], items[1], items[2]},
                              {group[0], group[1], group[2]}, nullptr, done);
}

/// PoCL compiles a kernel for its group size at its first launch. That is a build, not a
/// computation, and it shows as the time that the launch took beyond running.
double Queue::enqueue_first(const Kernel& kernel, const Sizes& items, const Sizes& group,
                            const std::string& identity) {
  wait();
  const std::lock_guard lock(device_.first_launch_mutex);
  if (!device_.launched.insert(identity).second) {
    enqueue(kernel, items, group, nullptr);
    return 0;
  }
  const auto start = std::chrono::steady_clock::now();
  cl::Event done;
  enqueue(kernel, items, group, &done);
  done.wait();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  const cl_ulong running = done.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                           done.getProfilingInfo<CL_PROFILING_COMMAND_START>();
  return std::max(0.0, taken.count() - 1e-9 * static_cast<double>(running));
}

double Queue::launch(const plenor_launch& launch) {
  Kernel& kernel = find_kernel(launch.program, launch.kernel);
  set_arguments(kernel.handle, launch);
  const Sizes group = fit_group(kernel, launch);
  Sizes items{};
  for (std::size_t i = 0; i < 3; ++i)
    items[i] = (launch.items[i] + group[i] - 1) / group[i] * group[i];
  try {
    // PoCL compiles once more for wide grids.
    const bool wide = *std::max_element(items.begin(), items.end()) >= 65535;
    if (kernel.launched.emplace(group, wide).second) {
      return enqueue_first(kernel, items, group,
                           concat(reinterpret_cast<std::uintptr_t>(launch.program), ' ',
                                  launch.kernel, ' ', join(group, " "), wide));
    }
    enqueue(kernel, items, group, nullptr);
    queue_.flush();
    return 0;
  } catch (const cl::Error& error) {
    throw translate(error, concat("the kernel ", launch.kernel));
  }
}

}  // namespace plenor::opencl
