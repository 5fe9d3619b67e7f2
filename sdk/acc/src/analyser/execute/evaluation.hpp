// Computing pending values: what is pulled through a chain, and what is held in between.
#pragma once

#include <map>

#include "analyser/tiling/tiling.hpp"
#include "devices/lane.hpp"
#include "devices/resident.hpp"

namespace plenor {

enum class Holding {
  for_passes,  ///< on the device that computed it, while that has room; or else as `working`
  working,     ///< inside the budget, or else in a temporary file
  callers,     ///< in memory, outside the budget
};

/// For one thread, which is in no timed phase.
class Evaluation {
 public:
  enum class Purpose {
    result,
    /// A plan asks, whose later passes are likely to read the same inputs.
    plan,
    /// Nothing stays on a device, since it could not be computed again.
    host_only,
  };

  Evaluation(Context& context, Observer& observer, Purpose purpose = Purpose::result)
      : context_(context), observer_(observer), purpose_(purpose) {}

  /// The value, computed or decoded, and held.
  Value hold(const Value& value, Holding holding);
  Value hold_on_device(const Value& value);
  void read(const Value& array, const Region& region, void* data);
  /// Sends all of an array to a writer's sink. If it is `needed_again` and fits, it is held too.
  void stream(const Value& array, const std::shared_ptr<Sink>& sink, bool needed_again);

 private:
  /// A chain, and the devices that are to run it.
  struct Placed {
    Chain chain;
    std::vector<Device*> devices;
    /// Whether results may stay on those, and whether sums may be added there.
    bool may_stay;
    bool may_sum;
  };

  /// Runs a pass that is not pullable, unless the output is there already. With a sink, the output
  /// goes there and is not held.
  std::optional<Value> complete(const Value& value, Holding holding,
                                const std::shared_ptr<Sink>& sink = {});
  /// Runs a chain into new arrays and tables, or for `wanted` into `sink`, if any. Of a pullable
  /// chain only that output is made, and otherwise those that `results` lacks.
  void gather(Chain chain, std::size_t wanted, Holding holding, const std::shared_ptr<Sink>& sink,
              std::vector<std::optional<Value>>& results);
  /// `stays` is set once a result is to stay on a device.
  std::vector<std::optional<Value>> try_to_gather(const Placed& placed, std::size_t wanted,
                                                  Holding holding,
                                                  const std::shared_ptr<Sink>& sink,
                                                  std::vector<std::optional<Value>> results,
                                                  bool& stays);
  Value gather_pulled(Chain chain, const Value& array, Holding holding);
  /// Computes a region of a pullable value. False if no tile that the sink allows fits.
  bool try_pull(const Value& array, const Region& region, const std::shared_ptr<Sink>& sink,
                bool must_fit);
  Chain make_chain(const std::shared_ptr<Node>& node);
  Feed make_feed(const Value& input, int maps_left, Holding holding);
  Placed place(Chain chain, const Region& region);
  bool run(const Task& task, const std::vector<Device*>& devices, bool must_fit);

  bool fits_in_memory(const Spec& spec) const;
  Value make_array(const Spec& spec, Holding holding, bool zeroed);
  std::function<void()> partial_sum_reporter(const Value& sum);

  // Arrays that stay in a device's own memory, in residency.cpp.

  /// Checkpoints and other ranks take every result from the host.
  bool may_keep_on_devices() const { return !observer_.checkpoint && context_.ranks() == 1; }
  /// Whether such a working array is worth keeping there, and leaves room for the tiles.
  bool suits(const Device& device, const Spec& spec) const;
  /// Not cleared. Only a `counted` array takes of the host's budget, and only on a CPU device.
  Value make_on(Device& device, const Spec& spec, bool counted) const;
  Value upload(Device& device, const Value& array, bool counted) const;
  /// Into a writable array of its type and shape.
  void download(const Value& resident, const Value& target) const;
  /// Points a chain at the mirrors of its inputs. With `adds`, those that `region` reads get one.
  void use_mirrors(Chain& chain, const Region& region, Device& device, bool adds) const;
  std::shared_ptr<Storage> add_mirror(Mirrors& mirrors, const Value& array, Device& device) const;
  static int generation_of(const Chain& chain);
  Lane lane_on(Device& device) const;
  bool can_sum_on_devices(const Placed& placed, const Spec& spec) const;
  Value total_of(const std::vector<Value>& sums, Holding holding);
  void allow_recovery(const Value& result, const Chain& chain, std::size_t output);

  Context& context_;
  Observer& observer_;
  Purpose purpose_;
  /// Where long chains were cut, so that one which forks and joins computes each cut once.
  std::map<std::pair<const Node*, std::size_t>, std::weak_ptr<Storage>> cuts_;
  /// Those that were let go and then needed again, each beside the value that its key points at.
  std::vector<std::pair<Value, Value>> kept_cuts_;
};

/// Whether the same work may succeed with its arrays on the host.
inline bool is_fault_of_device(const Error& error) {
  return error.status() == Status::out_of_memory || error.status() == Status::device_failed;
}

}  // namespace plenor
