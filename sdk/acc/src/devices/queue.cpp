#include "plenor/acc/queue.hpp"

#include <utility>
#include <vector>

#include "plenor/core/memory.hpp"

namespace plenor {

void Fence::wait() const {
  std::int32_t passed = 0;
  if (handle_) abi::call(poll_, handle_.get(), 1, &passed);
}

Queue::Queue(const plenor_accelerator& family, std::size_t device) : family_(family) {
  abi::call(family.open_queue, family.self, device, &queue_);
}

Queue::~Queue() {
  watch(nullptr);
  family_.close_queue(queue_);
}

template <class Function, class... Arguments>
void Queue::call(Function function, Arguments... arguments) {
  if (late_failure_) throw Error(*late_failure_);
  const bool had_failed = std::exchange(has_failed_, true);
  abi::call(function, queue_, arguments...);
  has_failed_ = had_failed;
}

Queue::Memory Queue::allocate(std::size_t bytes, void* host_memory, bool read_only) {
  void* buffer = nullptr;
  call(family_.allocate, bytes, host_memory, read_only ? 1 : 0, &buffer);
  return {buffer, family_.release};
}

std::shared_ptr<std::byte> Queue::pin(std::size_t bytes) {
  if (family_.pin == nullptr) return MemoryBudget(0).allocate_uncounted(bytes);
  void* buffer = nullptr;
  void* memory = nullptr;
  call(family_.pin, bytes, &buffer, &memory);
  return {Memory(buffer, family_.release), static_cast<std::byte*>(memory)};
}

void Queue::expose(void* buffer) {
  wait();
  call(family_.expose, buffer);
}

void Queue::upload(void* buffer, std::size_t offset, const void* data, std::size_t bytes) {
  busy_ = true;
  call(family_.upload, buffer, offset, data, bytes);
  if (profile_) profile_->uploaded += bytes;
}

void Queue::download(void* buffer, std::size_t offset, void* data, std::size_t bytes) {
  call(family_.download, buffer, offset, data, bytes);
  if (profile_) profile_->downloaded += bytes;
}

void Queue::copy(const plenor_copy& box) {
  if (family_.copy == nullptr) return copy_by_rows(box);
  busy_ = true;
  call(family_.copy, &box);
  const std::uint64_t bytes = box.extent[0] * box.extent[1] * box.extent[2];
  if (profile_ && box.from.buffer == nullptr) profile_->uploaded += bytes;
  if (profile_ && box.to.buffer == nullptr) profile_->downloaded += bytes;
}

void Queue::copy_by_rows(const plenor_copy& box) {
  const std::size_t bytes = box.extent[0];
  const bool on_device = box.from.buffer != nullptr && box.to.buffer != nullptr;
  std::vector<std::byte> bounce(on_device ? bytes : 0);
  if (box.from.buffer != nullptr) wait();
  for (std::uint64_t row = 0; row < box.extent[1] * box.extent[2]; ++row) {
    const auto offset = [&](const plenor_copy_side& side) {
      return side.offset + row % box.extent[1] * side.pitch[0] +
             row / box.extent[1] * side.pitch[1];
    };
    const plenor_copy_side& host = box.from.buffer == nullptr ? box.from : box.to;
    std::byte* data =
        on_device ? bounce.data() : static_cast<std::byte*>(host.memory) + offset(host);
    if (box.from.buffer != nullptr) download(box.from.buffer, offset(box.from), data, bytes);
    if (box.to.buffer != nullptr) upload(box.to.buffer, offset(box.to), data, bytes);
  }
}

void Queue::clear(void* buffer) {
  busy_ = true;
  call(family_.clear, buffer);
}

std::uint64_t Queue::group_limit(void* program, const char* kernel) {
  std::uint64_t limit = 0;
  call(family_.group_limit, program, kernel, &limit);
  return limit;
}

double Queue::launch(const plenor_launch& launch) {
  double compiling = 0;
  busy_ = true;
  call(family_.launch, &launch, &compiling);
  return compiling;
}

Fence Queue::signal() {
  Fence fence;
  if (family_.signal == nullptr) {
    wait();
    return fence;
  }
  void* handle = nullptr;
  call(family_.signal, &handle);
  fence.handle_.reset(handle, family_.release_fence);
  fence.poll_ = family_.poll;
  return fence;
}

void Queue::follow(const Fence& fence) {
  if (fence.handle_) call(family_.follow, fence.handle_.get());
}

void Queue::wait() {
  try {
    if (std::exchange(busy_, false) || late_failure_) call(family_.wait);
  } catch (const Error& error) {
    late_failure_ = error;
    throw;
  }
}

void Queue::watch(std::shared_ptr<DeviceProfile> profile) {
  if (family_.watch != nullptr && profile != profile_) family_.watch(queue_, profile.get());
  profile_ = std::move(profile);
}

}  // namespace plenor
