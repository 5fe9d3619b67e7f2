#include "analyser/buffer.hpp"

namespace plenor {

Buffer::Buffer(const Station& station, std::size_t size_in_bytes)
    : plenor_buffer{sizeof(plenor_buffer), size_in_bytes, nullptr} {
  // OpenCL has no empty buffers.
  const std::size_t held = std::max<std::size_t>(bytes, 1);
  if (station.worker.device().shares_memory != 0) {
    memory_ = station.budget.allocate(held);
  } else {
    reservation_ = station.budget.reserve(held);
  }
  move_to(station);
}

Buffer::Buffer(std::shared_ptr<std::byte> memory, std::size_t size_in_bytes, bool read_only)
    : plenor_buffer{sizeof(plenor_buffer), size_in_bytes, nullptr},
      memory_(std::move(memory)),
      read_only_(read_only) {}

Buffer::Buffer(const Station& station, void* resident, std::size_t size_in_bytes)
    : plenor_buffer{sizeof(plenor_buffer), size_in_bytes, nullptr},
      queue_(&station.queue),
      handle_(std::shared_ptr<void>(), resident) {}

void Buffer::move_to(const Station& station) {
  if (queue_ == &station.queue) return;
  if (queue_ != nullptr) on_host(station.budget);
  const std::size_t held = std::max<std::size_t>(bytes, 1);
  const bool shares = station.worker.device().shares_memory != 0;
  if (!shares && !reservation_) reservation_ = station.budget.reserve(held);
  handle_ = station.queue.allocate(held, shares ? memory_.get() : nullptr, read_only_);
  queue_ = &station.queue;
  if (!shares && memory_) {
    if (bytes > 0) queue_->upload(handle(), 0, memory_.get(), bytes);
    memory_.reset();
  }
  data = station.worker.is_host() ? memory_.get() : nullptr;
}

std::shared_ptr<std::byte> Buffer::on_host(const MemoryBudget& budget, std::byte* target) {
  if (memory_) {
    if (queue_ != nullptr) queue_->expose(handle());
  } else {
    memory_ =
        target != nullptr ? borrowed(target) : budget.allocate(std::max<std::size_t>(bytes, 1));
    queue_->wait();
    if (bytes > 0) queue_->download(handle(), 0, memory_.get(), bytes);
  }
  handle_.reset();
  reservation_.reset();
  queue_ = nullptr;
  return memory_;
}

}  // namespace plenor
