// Arrays that stay in a device's own memory between operations.
#include <mutex>

#include "values/storages.hpp"

namespace plenor {
namespace {

class ResidentStorage : public Storage {
 public:
  ResidentStorage(const Spec& spec, std::shared_ptr<Accelerator> device)
      : dtype_(spec.dtype),
        whole_(Region::whole(spec.shape)),
        device_(std::move(device)),
        queue_(device_->open_queue()),
        buffer_(queue_->allocate(spec.bytes(), nullptr, false)) {}

  /// A transfer costs more than a copy, so it takes whole rows, and crops them on the host.
  void read(const Region& region, void* data) const override {
    const Region band = region.rank() < 2 ? region : whole_.with(0, region.start[0], region.end(0));
    std::vector<std::byte> rows(band == region ? 0 : byte_size(dtype_, band.size));
    const std::lock_guard lock(mutex_);
    for_each_shared_run(dtype_, whole_, band, [&](auto offset, auto /*at*/, auto bytes) {
      queue_->download(buffer_.get(), offset, band == region ? data : rows.data(), bytes);
    });
    if (band != region) copy_shared(dtype_, rows.data(), band, data, region);
  }

  void write(const Region& region, const void* data) override {
    const std::lock_guard lock(mutex_);
    for_each_shared_run(dtype_, whole_, region, [&](auto offset, auto at, auto bytes) {
      queue_->upload(buffer_.get(), offset, static_cast<const std::byte*>(data) + at, bytes);
    });
    queue_->wait();
  }

  bool writable() const override { return true; }
  bool in_memory() const override { return true; }

  void* buffer_on(const Accelerator& device, const Region& region) const {
    return &device == device_.get() && region == whole_ ? buffer_.get() : nullptr;
  }

 private:
  DType dtype_;
  Region whole_;
  std::shared_ptr<Accelerator> device_;
  mutable std::mutex mutex_;
  std::unique_ptr<Queue> queue_;
  Queue::Memory buffer_;
};

}  // namespace

std::shared_ptr<Storage> resident_storage(const Spec& spec, std::shared_ptr<Accelerator> device) {
  return std::make_shared<ResidentStorage>(spec, std::move(device));
}

void* resident_buffer(const Storage& storage, const Accelerator& device, const Region& region) {
  if (device.device().kind == PLENOR_HOST) return nullptr;
  const auto* resident = dynamic_cast<const ResidentStorage*>(&storage);
  return resident != nullptr ? resident->buffer_on(device, region) : nullptr;
}

}  // namespace plenor
