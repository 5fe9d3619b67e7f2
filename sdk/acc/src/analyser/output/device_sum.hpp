// A sum over tiles that stays where the tiles were computed.
#pragma once

#include "analyser/output/sinks.hpp"
#include "plenor/acc/observer.hpp"

namespace plenor {

/// Each device adds its own tiles, in tile order.
class DeviceSum : public Sink {
 public:
  static bool can_add(DType dtype, const plenor_device& device);

  /// `sums` has an array on each device, not cleared. `on_change`, if any, follows each tile.
  DeviceSum(std::vector<Value> sums, Observer& observer, std::function<void()> on_change);

  bool adds_on(const Accelerator& device) const override;
  void add(const Accelerator& device, const Place& part) override;
  void commit(const Region& region, const void* data) override;

  /// Once all tiles are in: the sums, which add up to the result.
  const std::vector<Value>& finish();

 private:
  std::size_t number_of(const Accelerator& device) const;

  std::vector<Value> sums_;
  std::vector<bool> begun_;
  Observer& observer_;
  std::function<void()> on_change_;
};

}  // namespace plenor
