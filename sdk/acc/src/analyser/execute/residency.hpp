// Which arrays stay in a device's own memory between passes.
#pragma once

#include "analyser/context.hpp"
#include "devices/lane.hpp"
#include "devices/resident.hpp"

namespace plenor {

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

/// For one thread, which is in no timed phase.
class Residency {
 public:
  Residency(Context& context, Observer& observer) : context_(context), observer_(observer) {}

  /// Checkpoints and other ranks take every result from the host.
  bool is_possible() const { return !observer_.checkpoint && context_.ranks() == 1; }
  /// Whether such a working array is worth keeping there, and leaves room for the tiles.
  bool suits(const Device& device, const Spec& spec) const;

  /// Not cleared. Only a `counted` array takes of the host's budget, and only on a CPU device.
  Value make(Device& device, const Spec& spec, bool counted) const;
  Value upload(Device& device, const Value& array, bool counted) const;
  /// Into a writable array of its type and shape.
  void download(const Value& resident, const Value& target) const;

  /// Points a chain at the mirrors of its inputs. With `adds`, those that `region` reads get one.
  void use_mirrors(Chain& chain, const Region& region, Device& device, bool adds) const;

 private:
  Lane lane_on(Device& device) const;
  std::shared_ptr<Storage> add_mirror(Mirrors& mirrors, const Value& array, Device& device) const;

  Context& context_;
  Observer& observer_;
};

/// Whether the same work may succeed with its arrays on the host.
inline bool is_fault_of_device(const Error& error) {
  return error.status() == Status::out_of_memory || error.status() == Status::device_failed;
}

}  // namespace plenor
