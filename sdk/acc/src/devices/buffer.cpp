#include "devices/buffer.hpp"

namespace plenor {

Buffer::Buffer(Lane& lane, std::size_t size_in_bytes)
    : plenor_buffer{sizeof(plenor_buffer), size_in_bytes, nullptr} {
  const Device& device = lane.device();
  if (device.is_host() || (device.info().kind == PLENOR_CPU && !device.has_own_memory())) {
    memory_ = lane.budget().allocate(std::max<std::size_t>(bytes, 1));
    move_to(lane);
    return;
  }
  count_against_budget(lane);
  lease_ = lane.allocate(bytes);
  lane_ = &lane;
  handle_ = lease_->handle();
}

Buffer::Buffer(std::shared_ptr<std::byte> memory, std::size_t size_in_bytes, bool read_only)
    : plenor_buffer{sizeof(plenor_buffer), size_in_bytes, nullptr},
      memory_(std::move(memory)),
      read_only_(read_only) {}

Buffer::Buffer(Lane& lane, void* resident, std::size_t size_in_bytes)
    : plenor_buffer{sizeof(plenor_buffer), size_in_bytes, nullptr},
      lane_(&lane),
      handle_(resident) {}

Buffer::Buffer(Lane& lane, Pool::Lease lease, std::size_t size_in_bytes)
    : Buffer(lane, lease->handle(), size_in_bytes) {
  lease_ = std::move(lease);
  count_against_budget(lane);
}

void Buffer::count_against_budget(const Lane& lane) {
  if (!lane.device().is_discrete()) reservation_ = lane.budget().reserve(bytes);
}

void Buffer::leave_lane() noexcept {
  if (lease_) lane_->free(std::move(lease_));
  if (wrap_) {
    // The host's memory is reused next, so no kernel may still be running. The queue keeps a
    // failure.
    abi::ErrorSlot ignored;
    abi::guard(&ignored, [&] { lane_->settle(); });
    wrap_.reset();
  }
  reservation_.reset();
  lane_ = nullptr;
  handle_ = data = nullptr;
}

void Buffer::move_to(Lane& lane) {
  if (lane_ == &lane) return;
  if (lane_ != nullptr) on_host();
  const std::size_t held = std::max<std::size_t>(bytes, 1);
  lane_ = &lane;
  if (lane.device().is_host()) {
    handle_ = data = memory_.get();
  } else if (lane.device().has_own_memory()) {
    count_against_budget(lane);
    lease_ = lane.allocate(bytes);
    handle_ = lease_->handle();
    if (bytes > 0) lane.upload(handle_, 0, memory_.get(), bytes);
    memory_.reset();
  } else {
    const bool is_borrowed = read_only_ && memory_.use_count() == 0;
    if (is_borrowed) wrap_ = lane.wrap(memory_.get(), held);
    if (is_borrowed && !wrap_) {
      const std::byte* original = memory_.get();
      memory_ = lane.budget().allocate_uncounted(held);
      std::memcpy(memory_.get(), original, bytes);
    }
    if (!wrap_) wrap_ = lane.queue().allocate(held, memory_.get(), read_only_);
    handle_ = wrap_.get();
  }
}

void Buffer::upload(std::size_t offset, const void* from, std::size_t count) {
  if (data != nullptr) {
    std::memcpy(static_cast<std::byte*>(data) + offset, from, count);
  } else if (wrap_) {
    lane_->queue().upload(handle_, offset, from, count);
  } else {
    lane_->upload(handle_, offset, from, count);
  }
}

void Buffer::download(std::size_t offset, void* to, std::size_t count) const {
  if (data != nullptr) {
    std::memcpy(to, static_cast<const std::byte*>(data) + offset, count);
  } else if (wrap_) {
    lane_->queue().download(handle_, offset, to, count);
  } else {
    lane_->download(handle_, offset, to, count);
  }
}

void Buffer::clear() {
  if (data != nullptr) {
    std::memset(data, 0, bytes);
  } else {
    lane_->queue().clear(handle_);
  }
}

std::shared_ptr<std::byte> Buffer::on_host(std::byte* target) {
  if (wrap_) lane_->queue().expose(handle_);
  if (!memory_) {
    memory_ = target != nullptr ? borrowed(target)
                                : lane_->budget().allocate(std::max<std::size_t>(bytes, 1));
    if (bytes > 0) lane_->download(handle_, 0, memory_.get(), bytes);
  }
  leave_lane();
  return memory_;
}

}  // namespace plenor
