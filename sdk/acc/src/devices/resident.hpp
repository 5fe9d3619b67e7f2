// Arrays that stay in a device's own memory between passes.
#pragma once

#include "devices/boxes.hpp"
#include "devices/pool.hpp"
#include "plenor/acc/value.hpp"

namespace plenor {

class Resident : public Storage {
 public:
  /// `lease` holds the whole array, and no command still uses it.
  Resident(const Spec& spec, Pool& pool, Pool::Lease lease, std::shared_ptr<DeviceProfile> profile);

  /// Null unless the storage lies on a device, or on that one.
  static Resident* of(Storage& storage) { return dynamic_cast<Resident*>(&storage); }
  static Resident* on(const Accelerator& device, Storage& storage);

  void read(const Region& region, void* data) const override;
  void write(const Region& region, const void* data) override;
  bool writable() const override { return true; }
  bool in_memory() const override { return true; }

  Pool& pool() const { return *pool_; }
  std::shared_ptr<Queue> borrow_queue() const { return pool_->borrow_queue(profile_); }
  Place place() const { return {lease_->handle(), nullptr, whole_}; }

  /// Optional. Gives the same elements on the host, if the device is lost. Called once at most.
  std::function<std::shared_ptr<Storage>()> recover;
  /// How many results, each held by the next one's `recover`, end in this one.
  int generation = 0;
  /// What it takes of the host's budget, on a CPU device.
  std::shared_ptr<void> reservation;

 private:
  void copy(const Place& from, const Place& to) const;

  DType dtype_;
  Region whole_;
  std::shared_ptr<Pool> pool_;
  Pool::Lease lease_;
  std::shared_ptr<DeviceProfile> profile_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<Storage> recovered_;
};

/// The inputs that one plan has put on a device, since its passes read them in turn. Thread-safe.
class Mirrors {
 public:
  /// Null if there is none.
  std::shared_ptr<Storage> find(const std::shared_ptr<Storage>& original,
                                const Accelerator& device);
  void add(const std::shared_ptr<Storage>& original, std::shared_ptr<Storage> mirror);

 private:
  std::mutex mutex_;
  std::vector<std::pair<std::weak_ptr<Storage>, std::shared_ptr<Storage>>> mirrors_;
};

}  // namespace plenor
