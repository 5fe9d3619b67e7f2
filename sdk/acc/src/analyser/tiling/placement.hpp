// Deciding where a chain runs, and how, by what it is expected to cost.
#pragma once

#include "analyser/graph/chain.hpp"
#include "devices/choice.hpp"
#include "plenor/acc/tuning.hpp"

namespace plenor {

/// Less work than this is done before another thread or a device has woken up.
inline constexpr double least_work = 2e5;

/// The name under which a chain is tuned: that of its heaviest pass with kernels, or "".
std::string tuning_key(const Chain& chain);

/// Thread-safe.
class Placement {
 public:
  Placement(DeviceChoice& devices, const Settings& settings)
      : devices_(devices), settings_(settings) {}

  /// Best first, each with the variant of the kernels that suits the chain.
  std::vector<Device*> devices_for(const Chain& chain, Monitor& monitor);
  /// The best that the settings allow for the chain in place of those that have failed, or that no
  /// tile fits. It may be the host, or null.
  Device* stand_in(const Chain& chain, std::vector<const Device*> failed);
  /// After devices_for.
  int tile_doublings(const Chain& chain, const Device& device);

 private:
  void load(Monitor& monitor);
  const DeviceTuning& tuning_of(const Device& device);
  double seconds_on(const Device& device, const Chain& chain);
  double saving_of_a_device(const Chain& chain);
  bool is_worth_a_device(const Chain& chain);
  /// The discrete device, unless its transfers and its start cost more than it saves.
  Device& worth_the_way(const Chain& chain, Device& discrete);
  std::vector<Device*> fastest_alone(const Chain& chain, std::vector<Device*> chosen);
  void drop_stragglers(const Chain& chain, std::vector<Device*>& devices);

  DeviceChoice& devices_;
  const Settings& settings_;
  std::once_flag loaded_;
  std::shared_ptr<const Tuning> tuning_;
  std::mutex mutex_;
  std::map<const Accelerator*, DeviceTuning> resolved_;
  /// The time that a device would have saved so far, had one been started.
  double forgone_ = 0;
  /// The same for a discrete one, against the best that needs no transfers.
  double forgone_nearby_ = 0;
};

}  // namespace plenor
