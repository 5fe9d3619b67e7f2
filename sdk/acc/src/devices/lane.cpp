#include "devices/lane.hpp"

namespace plenor {
namespace {

Region run_of(std::size_t offset, std::size_t bytes) {
  return {{static_cast<Index>(offset)}, {static_cast<Index>(bytes)}};
}

}  // namespace

Lane::Lane(Device& device, const MemoryBudget& budget, Threads& threads, int copiers,
           Observer& observer)
    : device_(device), budget_(budget), threads_(threads), copiers_(copiers) {
  if (device.is_host()) return;
  device.accelerator().start(observer);
  if (observer.profile) profile_ = observer.profile->of(device.accelerator().device());
  queue_ = device.pool().borrow_queue(profile_);
}

Queue& Lane::queue() const {
  if (!queue_) fail("the host runs no kernels: call this in map_device");
  return *queue_;
}

Lane::Lease Lane::take(std::size_t bytes) {
  if (!freed_.empty() && bytes > device_.pool().room()) settle();
  return device_.pool().take(*queue_, bytes);
}

Lane::Lease Lane::allocate(std::size_t bytes) {
  // OpenCL has no empty buffers.
  bytes = std::max<std::size_t>(bytes, 1);
  auto best = freed_.end();
  for (auto freed = freed_.begin(); freed != freed_.end(); ++freed) {
    const Pool::Allocation& one = *freed->second;
    if (one.suits(bytes) && (best == freed_.end() || one.capacity <= best->second->capacity))
      best = freed;
  }
  if (best == freed_.end()) return take(bytes);
  Lease lease = std::move(best->second);
  freed_.erase(best);
  return lease;
}

void Lane::free(Lease lease) {
  freed_.emplace_back(passed_ + static_cast<Index>(fences_.size()) + 1, std::move(lease));
}

Queue::Memory Lane::wrap(std::byte* start, std::size_t bytes) {
  wraps_.erase(
      std::remove_if(wraps_.begin(), wraps_.end(), std::mem_fn(&std::weak_ptr<void>::expired)),
      wraps_.end());
  Queue::Memory buffer = device_.pool().wrap(*queue_, start, bytes, wraps_.empty() ? 0.25 : 0);
  wraps_.push_back(buffer);
  return buffer;
}

void Lane::send(Queue& queue, DType dtype, const Place& to, const Region& region,
                const Fill& fill) {
  device_.pool().pin(queue);
  const TileGrid bands = bands_of(dtype, region, Pool::Slice::bytes);
  std::mutex queuing;
  threads_.for_each(bands.count(), copiers_, [&](Index number) {
    Pool::Slice slice(device_.pool());
    fill(bands[number], slice.memory);
    const std::lock_guard lock(queuing);
    for_each_box(dtype, {nullptr, slice.memory, bands[number]}, to,
                 [&](auto& box) { queue.copy(box); });
    slice.in_use_until = queue.signal();
  });
}

Lane::Lease Lane::fetch(const Storage& storage, DType dtype, const Region& region) {
  const std::size_t bytes = byte_size(dtype, region.size);
  if (bytes <= small_copy) {
    std::vector<std::byte> data(bytes);
    storage.read(region, data.data());
    Lease lease = allocate(bytes);
    queue_->upload(lease->handle(), 0, data.data(), bytes);
    return lease;
  }
  if (!uploads_) uploads_ = device_.pool().borrow_queue(profile_);
  // Not one of those freed, which kernels may still be reading.
  Lease lease = take(bytes);
  try {
    send(*uploads_, dtype, {lease->handle(), nullptr, region}, region,
         [&](const Region& band, std::byte* slice) { storage.read(band, slice); });
    queue_->follow(uploads_->signal());
  } catch (...) {
    free(std::move(lease));
    throw;
  }
  return lease;
}

void Lane::upload(void* buffer, std::size_t offset, const void* data, std::size_t bytes) {
  if (bytes <= small_copy) return queue_->upload(buffer, offset, data, bytes);
  send(*queue_, DType::uint8, {buffer, nullptr, run_of(0, offset + bytes)}, run_of(offset, bytes),
       [&](const Region& band, std::byte* slice) {
         std::memcpy(slice, static_cast<const std::byte*>(data) + (band.start[0] - offset),
                     band.size[0]);
       });
}

void Lane::download(void* buffer, std::size_t offset, void* data, std::size_t bytes) {
  if (bytes <= small_copy) {
    queue_->download(buffer, offset, data, bytes);
    return settle();
  }
  // Slices that waited behind kernels would be missed by the lanes that upload.
  settle();
  device_.pool().pin(*queue_);
  const TileGrid bands = bands_of(DType::uint8, run_of(offset, bytes), Pool::Slice::bytes);
  std::mutex queuing;
  threads_.for_each(bands.count(), copiers_, [&](Index number) {
    const Region band = bands[number];
    const Pool::Slice slice(device_.pool());
    std::unique_lock lock(queuing);
    copy(DType::uint8, {buffer, nullptr, run_of(0, offset + bytes)}, {nullptr, slice.memory, band});
    const Fence arrived = queue_->signal();
    lock.unlock();
    arrived.wait();
    std::memcpy(static_cast<std::byte*>(data) + (band.start[0] - offset), slice.memory,
                band.size[0]);
  });
}

void Lane::copy(DType dtype, const Place& from, const Place& to) {
  for_each_box(dtype, from, to, [&](const plenor_copy& box) { queue_->copy(box); });
}

Index Lane::signal() {
  fences_.push_back(queue_->signal());
  return passed_ + static_cast<Index>(fences_.size());
}

void Lane::await(Index fence) {
  for (; passed_ < fence; ++passed_, fences_.pop_front()) fences_.front().wait();
  while (!freed_.empty() && freed_.front().first <= passed_) freed_.pop_front();
}

void Lane::keep_pace() {
  constexpr double most_seconds = 0.25;
  constexpr double most_fences = 256;
  // A CPU device works on the cores that the map would run ahead on.
  if (!device_.has_own_memory()) return settle();
  const Index fence = signal();
  if (fences_.size() <= lead_) return;
  const auto start = std::chrono::steady_clock::now();
  await(fence - static_cast<Index>(lead_));
  const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
  const double most = std::min(2 * static_cast<double>(lead_), most_fences);
  lead_ = static_cast<std::size_t>(std::clamp(most_seconds / (waited.count() + 1e-9), 1.0, most));
}

void Lane::settle() {
  if (uploads_) uploads_->wait();
  if (queue_) queue_->wait();
  passed_ += static_cast<Index>(fences_.size());
  fences_.clear();
  freed_.clear();
}

}  // namespace plenor
