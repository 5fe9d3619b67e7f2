#include "queue.hpp"

#include <chrono>
#include <cstring>

namespace plenor::opencl {
namespace {

constexpr std::size_t most_unchecked = 1024;

std::array<std::size_t, 3> largest_group_sides(const Device& device) {
  // A device may have more than three dimensions.
  const auto sides = device.api().ask<std::array<std::size_t, 16>>(
      &Cl::clGetDeviceInfo, device.handle(), CL_DEVICE_MAX_WORK_ITEM_SIZES);
  const auto side = [&](std::size_t axis) { return std::max<std::size_t>(sides[axis], 1); };
  return {side(0), side(1), side(2)};
}

}  // namespace

Queue::Queue(Device& device)
    : device_(device),
      api_(device.api()),
      queue_(api_.make("opening a queue", &Cl::clCreateCommandQueue, device.context(),
                       device.handle(), CL_QUEUE_PROFILING_ENABLE)),
      group_sides_(largest_group_sides(device)) {}

Buffer Queue::allocate(std::size_t bytes, void* host_memory, bool read_only) {
  const cl_mem_flags flags = (read_only ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE) |
                             (host_memory != nullptr ? CL_MEM_USE_HOST_PTR : 0);
  return {api_.make("allocating a buffer", &Cl::clCreateBuffer, device_.context(), flags, bytes,
                    host_memory),
          bytes, device_.works_in_place() ? static_cast<std::byte*>(host_memory) : nullptr};
}

void Queue::expose(const Buffer& buffer) {
  if (device_.works_in_place()) return;
  constexpr std::string_view doing = "mapping a buffer";
  cl_int code = CL_SUCCESS;
  void* mapped = api_.attempt(&Cl::clEnqueueMapBuffer, queue_.get(), buffer.handle.get(), CL_TRUE,
                              CL_MAP_READ, 0, buffer.bytes, 0, nullptr, nullptr, &code);
  if (code != CL_SUCCESS) throw_failure(code, doing);
  api_.call(doing, &Cl::clEnqueueUnmapMemObject, queue_.get(), buffer.handle.get(), mapped, 0,
            nullptr, nullptr);
  wait();
}

/// Where kernels work in the host's memory, the host copies for itself. A command would cost as
/// much as a launch, and on Intel's CPU runtime such commands gave garbage and damaged the heap.
std::byte* Queue::settled(const Buffer& buffer, std::size_t offset, std::size_t bytes) {
  if (buffer.in_place == nullptr || offset > buffer.bytes || bytes > buffer.bytes - offset) {
    return nullptr;
  }
  if (!unchecked_.empty()) wait();
  return buffer.in_place + offset;
}

void Queue::upload(const Buffer& buffer, std::size_t offset, const void* data, std::size_t bytes) {
  if (bytes == 0) return;
  if (std::byte* place = settled(buffer, offset, bytes)) {
    std::memcpy(place, data, bytes);
    return;
  }
  api_.call("copying to the device", &Cl::clEnqueueWriteBuffer, queue_.get(), buffer.handle.get(),
            CL_TRUE, offset, bytes, data, 0, nullptr, nullptr);
}

void Queue::download(const Buffer& buffer, std::size_t offset, void* data, std::size_t bytes) {
  if (bytes == 0) return;
  if (const std::byte* place = settled(buffer, offset, bytes)) {
    std::memcpy(data, place, bytes);
    return;
  }
  api_.call("copying from the device", &Cl::clEnqueueReadBuffer, queue_.get(), buffer.handle.get(),
            CL_TRUE, offset, bytes, data, 0, nullptr, nullptr);
  check_commands();
}

void Queue::clear(const Buffer& buffer) {
  // Some drivers fill a pattern at a time, so a wide one is many times as fast.
  const std::size_t bulk = buffer.bytes / sizeof(cl_uint4) * sizeof(cl_uint4);
  if (bulk > 0) fill(buffer, sizeof(cl_uint4), 0, bulk);
  if (bulk < buffer.bytes) fill(buffer, 1, bulk, buffer.bytes - bulk);
}

void Queue::fill(const Buffer& buffer, std::size_t pattern, std::size_t offset, std::size_t bytes) {
  static constexpr cl_uint4 zeros{};
  cl_event done = nullptr;
  api_.call("clearing a buffer", &Cl::clEnqueueFillBuffer, queue_.get(), buffer.handle.get(),
            &zeros, pattern, offset, bytes, 0, nullptr, &done);
  unchecked_.push_back(api_.own(done));
}

void Queue::wait() {
  finish();
  check_commands();
}

void Queue::finish() {
  const cl_int code = api_.attempt(&Cl::clFinish, queue_.get());
  if (code != CL_SUCCESS) throw_late_failure(code);
}

void Queue::check_commands() {
  cl_int failure = CL_SUCCESS;
  for (const Owned<cl_event>& command : unchecked_) {
    const auto state =
        api_.ask<cl_int>(&Cl::clGetEventInfo, command.get(), CL_EVENT_COMMAND_EXECUTION_STATUS);
    if (state < 0 && failure == CL_SUCCESS) failure = state;
  }
  unchecked_.clear();
  if (failure != CL_SUCCESS) throw_late_failure(failure);
}

Queue::Kernel& Queue::find_kernel(void* program, const char* name) {
  const std::pair<void*, std::string> key(program, name);
  if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
  const std::string doing = concat("the kernel ", name);
  auto kernel = api_.make(doing, &Cl::clCreateKernel, static_cast<cl_program>(program), name);
  const auto ask = [&](auto answer, cl_kernel_work_group_info question) {
    return api_.ask<decltype(answer)>(&Cl::clGetKernelWorkGroupInfo, kernel.get(), device_.handle(),
                                      question);
  };
  const std::size_t limit = std::max<std::size_t>(ask(std::size_t{}, CL_KERNEL_WORK_GROUP_SIZE), 1);
  const bool any_group = ask(cl_ulong{}, CL_KERNEL_LOCAL_MEM_SIZE) == 0 &&
                         ask(Sizes{}, CL_KERNEL_COMPILE_WORK_GROUP_SIZE)[0] == 0;
  return kernels_[key] = {std::move(kernel), doing, limit, any_group, {}};
}

std::size_t Queue::group_limit(void* program, const char* kernel) {
  return std::min(find_kernel(program, kernel).group_limit, group_sides_[0]);
}

void Queue::set_arguments(const Kernel& kernel, const plenor_launch& launch) const {
  for (cl_uint i = 0; i < launch.argument_count; ++i) {
    const plenor_kernel_argument& argument = launch.arguments[i];
    const bool is_buffer = argument.kind == PLENOR_BUFFER_ARGUMENT;
    cl_mem buffer = is_buffer && argument.data != nullptr
                        ? static_cast<const Buffer*>(argument.data)->handle.get()
                        : nullptr;
    const cl_int code = api_.attempt(&Cl::clSetKernelArg, kernel.handle.get(), i,
                                     is_buffer ? sizeof(cl_mem) : argument.bytes,
                                     is_buffer ? &buffer : argument.data);
    if (code != CL_SUCCESS) throw_failure(code, concat("argument ", i, " of ", kernel.doing));
  }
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
    throw Error(Status::device_failed,
                concat(kernel.doing, " needs work-groups of ", join(wanted, " x "), ", and ",
                       device_.description().name, " allows ", kernel.group_limit, " items"));
  }
  return group;
}

void Queue::enqueue(const Kernel& kernel, const Sizes& items, const Sizes& group) {
  if (unchecked_.size() >= most_unchecked) wait();
  cl_event done = nullptr;
  api_.call(kernel.doing, &Cl::clEnqueueNDRangeKernel, queue_.get(), kernel.handle.get(), 3,
            nullptr, items.data(), group.data(), 0, nullptr, &done);
  unchecked_.push_back(api_.own(done));
  api_.call(kernel.doing, &Cl::clFlush, queue_.get());
}

/// PoCL compiles a kernel for its group size at its first launch. That is a build, not a
/// computation, and it shows as the time that the launch took beyond running.
double Queue::enqueue_first(const Kernel& kernel, const Sizes& items, const Sizes& group,
                            const std::string& identity) {
  wait();
  const std::lock_guard lock(device_.first_launch_mutex);
  if (!device_.launched.insert(identity).second) {
    enqueue(kernel, items, group);
    return 0;
  }
  const auto start = std::chrono::steady_clock::now();
  enqueue(kernel, items, group);
  finish();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  const auto moment = [&](cl_profiling_info which) {
    cl_ulong nanoseconds = 0;
    api_.attempt(&Cl::clGetEventProfilingInfo, unchecked_.back().get(), which, sizeof(nanoseconds),
                 &nanoseconds, nullptr);
    return nanoseconds;
  };
  const cl_ulong running = moment(CL_PROFILING_COMMAND_END) - moment(CL_PROFILING_COMMAND_START);
  check_commands();
  // A driver that keeps no time must not have all its work counted as building.
  return running == 0 ? 0 : std::max(0.0, taken.count() - 1e-9 * static_cast<double>(running));
}

double Queue::launch(const plenor_launch& launch) {
  Kernel& kernel = find_kernel(launch.program, launch.kernel);
  set_arguments(kernel, launch);
  const Sizes group = fit_group(kernel, launch);
  Sizes items{};
  for (std::size_t i = 0; i < 3; ++i)
    items[i] = (launch.items[i] + group[i] - 1) / group[i] * group[i];
  // PoCL compiles once more for wide grids.
  const bool wide = *std::max_element(items.begin(), items.end()) >= 65535;
  if (kernel.launched.emplace(group, wide).second) {
    return enqueue_first(kernel, items, group,
                         concat(reinterpret_cast<std::uintptr_t>(launch.program), ' ',
                                launch.kernel, ' ', join(group, " "), wide));
  }
  enqueue(kernel, items, group);
  return 0;
}

}  // namespace plenor::opencl
