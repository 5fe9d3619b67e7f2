// How fast each pass is on each device, and how it runs best there.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "plenor/acc/registry.hpp"

namespace plenor {

struct PassTuning {
  /// "cpu" or "gpu", or "" for the variant that the device's kind suggests.
  std::string kernels;
  /// How often the Analyser's own choice of tile is doubled, or halved if negative.
  int tile_doublings = 0;
  /// Per unit of the pass's work, with transfers; on the host, for one thread. 0 if not measured.
  double seconds = 0;
};

struct DeviceTuning {
  static DeviceTuning of(const plenor_device& device);

  std::string name;
  std::string vendor;
  std::string kind;
  std::string driver;
  /// What a process pays once: starting the driver, and loading a kernel that it has built before.
  double start_seconds = 0;
  /// What the smallest pass takes.
  double launch_seconds = 0;
  /// For the passes that are not listed.
  PassTuning usual;
  /// By "operation: label".
  std::map<std::string, PassTuning> passes;
  /// Those sizes of kernels, by name, that are faster than their engine's own choice.
  std::map<std::string, Index> sizes;

  const PassTuning& pass(const std::string& key) const;
};

class Tuning {
 public:
  /// PLENOR_TUNING, or tuning.xml in the user's cache. "" if there is no cache.
  static std::string usual_path();
  /// Empty if there is no such file. Throws Error if it is malformed, or from a later version.
  static Tuning read(const std::string& path);
  void write(const std::string& path) const;

  const std::vector<DeviceTuning>& devices() const { return devices_; }
  /// That of the device with its driver; else of the same model; else of one of its kind and
  /// vendor, without the times; else the defaults.
  DeviceTuning on(const plenor_device& device) const;
  /// Replaces that of the same device and driver.
  void set(const DeviceTuning& device);

 private:
  std::vector<DeviceTuning> devices_;
};

struct TunedPass {
  std::string key;
  PassTuning best;
  /// The time without tuning, divided by that with it.
  double gain = 1;
  /// For DeviceTuning::sizes: all that the operation's kernels asked for.
  std::map<std::string, Index> sizes{};
};

/// Times an operation's example, grown until it can be timed, with each variant of the kernels that
/// agrees with the host and with a range of tiles. `device` is an index into Registry::devices().
/// A choice must win clearly, and twice, to replace the default. Only passes with kernels are
/// timed.
std::vector<TunedPass> tune_operation(const Registry& registry,
                                      const OperationDescriptor& operation, std::size_t device,
                                      Monitor& monitor);

struct FixedCosts {
  double start_seconds;
  double launch_seconds;
};

/// Times a first and many later calls of an operation's example, so it needs a fresh process.
FixedCosts measure_fixed_costs(const Registry& registry, const OperationDescriptor& operation,
                               std::size_t device);

}  // namespace plenor
