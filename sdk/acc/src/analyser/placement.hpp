// Deciding where a step runs, and how, by what it is expected to cost.
#pragma once

#include "analyser/step.hpp"
#include "devices/crew.hpp"
#include "plenor/acc/tuning.hpp"

namespace plenor {

/// Less work than this is done before another thread or a device has woken up.
inline constexpr double least_work = 2e5;

/// The name under which a chain is tuned: that of its heaviest pass with kernels, or "".
std::string tuning_key(const Step& step);

/// Thread-safe.
class Placement {
 public:
  Placement(Crew& crew, const Settings& settings) : crew_(crew), settings_(settings) {}

  /// Best first, each with the variant of the kernels that suits the step.
  std::vector<Worker*> workers_for(const Step& step, Monitor& monitor);
  /// After workers_for.
  int tile_doublings(const Step& step, const Worker& worker);

 private:
  void load(Monitor& monitor);
  const DeviceTuning& tuning_of(const Worker& worker);
  double seconds_on(const Worker& worker, const Step& step);
  double saving_of_a_device(const Step& step);
  bool is_worth_a_device(const Step& step);
  std::vector<Worker*> fastest_alone(const Step& step, std::vector<Worker*> chosen);
  void drop_stragglers(const Step& step, std::vector<Worker*>& workers);

  Crew& crew_;
  const Settings& settings_;
  std::once_flag loaded_;
  std::shared_ptr<const Tuning> tuning_;
  std::mutex mutex_;
  std::map<const Accelerator*, DeviceTuning> resolved_;
  /// The time that a device would have saved so far, had one been started.
  double forgone_ = 0;
};

}  // namespace plenor
