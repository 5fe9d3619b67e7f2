#include "devices/resident.hpp"

namespace plenor {

Resident::Resident(const Spec& spec, Pool& pool, Pool::Lease lease,
                   std::shared_ptr<DeviceProfile> profile)
    : dtype_(spec.dtype),
      whole_(Region::whole(spec.shape)),
      pool_(pool.shared_from_this()),
      lease_(std::move(lease)),
      profile_(std::move(profile)) {}

Resident* Resident::on(const Accelerator& device, Storage& storage) {
  Resident* resident = device.device().kind == PLENOR_HOST ? nullptr : of(storage);
  return resident != nullptr && &resident->pool_->accelerator() == &device ? resident : nullptr;
}

// Not through the pool's slices: a thread that fills one may be the reader.
void Resident::copy(const Place& from, const Place& to) const {
  const std::shared_ptr<Queue> queue = borrow_queue();
  for_each_box(dtype_, from, to, [&](const plenor_copy& box) { queue->copy(box); });
  queue->wait();
}

void Resident::read(const Region& region, void* data) const {
  try {
    copy(place(), {nullptr, data, region});
  } catch (const Error&) {
    if (!recover) throw;
    const std::lock_guard lock(mutex_);
    if (!recovered_) recovered_ = recover();
    if (!recovered_) throw;
    recovered_->read(region, data);
  }
}

void Resident::write(const Region& region, const void* data) {
  copy({nullptr, data, region}, place());
}

std::shared_ptr<Storage> Mirrors::find(const std::shared_ptr<Storage>& original,
                                       const Accelerator& device) {
  const std::lock_guard lock(mutex_);
  const auto is_gone = [](const auto& pair) { return pair.first.expired(); };
  mirrors_.erase(std::remove_if(mirrors_.begin(), mirrors_.end(), is_gone), mirrors_.end());
  for (const auto& [known, mirror] : mirrors_) {
    if (known.lock() == original && Resident::on(device, *mirror) != nullptr) return mirror;
  }
  return nullptr;
}

void Mirrors::add(const std::shared_ptr<Storage>& original, std::shared_ptr<Storage> mirror) {
  const std::lock_guard lock(mutex_);
  mirrors_.emplace_back(original, std::move(mirror));
}

}  // namespace plenor
