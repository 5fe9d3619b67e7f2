// The search behind `plenor tune`.
#include <chrono>
#include <mutex>
#include <utility>

#include "plenor/acc/conformance.hpp"
#include "plenor/acc/tuning.hpp"
#include "plenor/core/system.hpp"

namespace plenor {
namespace {

/// Long enough that launches and the clock do not count, and that tiles leave the caches.
constexpr double enough_seconds = 0.02;
/// A shorter pass shows its fixed costs rather than its speed.
constexpr double shortest_pass = 1e-3;
constexpr std::size_t smallest_input = 64 << 10;
constexpr std::size_t largest_input = 64 << 20;
constexpr int runs = 3;
/// A rival must take at most this share of the time, so that noise does not decide.
constexpr double clear_win = 0.9;

/// Seconds per unit of work, by pass.
using Times = std::map<std::string, double>;

Settings on_device(std::size_t device, const DeviceTuning& choices) {
  Tuning tuning;
  tuning.set(choices);
  Settings settings;
  settings.device = to_text(device);
  settings.tuning = std::make_shared<const Tuning>(tuning);
  return settings;
}

double seconds_of_call(const Analyser& analyser, const Call& call, Observer& observer) {
  const auto start = std::chrono::steady_clock::now();
  analyser.load(analyser.plan(call, observer).front(), observer);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

class Search {
 public:
  Search(const Registry& registry, const OperationDescriptor& operation, std::size_t device,
         Monitor& monitor)
      : registry_(registry),
        operation_(operation),
        device_(device),
        monitor_(monitor),
        untuned_(DeviceTuning::of(registry.devices().accelerators.at(device)->device())),
        best_(untuned_),
        call_(example_call(operation)) {}

  std::vector<TunedPass> run() {
    if (time(untuned_).empty()) return {};
    grow();
    for (const auto& [key, seconds] : time(untuned_)) best_.passes[key];
    if (device_ > 0) try_other_variant();
    try_sizes();
    for (const int doublings : {-1, 1, -2, 2, -3}) {
      challenge([&](PassTuning& pass) { pass.tile_doublings = doublings; });
    }

    const Times before = time(untuned_);
    const double threads = device_ == 0 ? usable_cores() : 1;
    std::vector<TunedPass> tuned;
    for (const auto& [key, seconds] : time(best_)) {
      // The passes of an operation that it calls are tuned with that one's own example.
      if (key.rfind(operation_.name + ": ", 0) != 0 || last_passes_[key] < shortest_pass) continue;
      TunedPass& pass = tuned.emplace_back(TunedPass{key, best_.pass(key)});
      pass.best.seconds = seconds * threads;
      const bool changed =
          !pass.best.kernels.empty() || pass.best.tile_doublings != 0 || !best_.sizes.empty();
      for (const auto& [name, asked] : asked_) pass.sizes[name] = asked.size;
      if (changed && before.count(key) > 0) pass.gain = before.at(key) / seconds;
    }
    return tuned;
  }

 private:
  struct AskedSize {
    Index size;
    std::vector<Index> choices;
  };

  /// The best of some runs, after one that builds the kernels.
  Times time(const DeviceTuning& choices, int rounds = runs) {
    const Analyser analyser(registry_, on_device(device_, choices));
    Times best;
    for (int round = 0; round <= rounds; ++round) {
      std::map<std::string, std::pair<double, double>> sums;
      Observer observer;
      observer.on_poll = [&] {
        if (monitor_.cancelled()) observer.cancel();
      };
      observer.on_pass = [&](const std::string& key, double work, double seconds) {
        sums[key].first += seconds;
        sums[key].second += work;
      };
      std::mutex asking;
      observer.on_kernel_size = [&](const std::string& name, Index size,
                                    const std::vector<Index>& others) {
        const std::lock_guard lock(asking);
        asked_[name] = {size, others};
      };
      const double taken = seconds_of_call(analyser, call_, observer);
      last_seconds_ = round == 0 ? taken : std::min(last_seconds_, taken);
      for (const auto& [key, sum] : sums) {
        last_passes_[key] = sum.first;
        if (round == 0 || sum.second <= 0) continue;
        double& seconds = best.try_emplace(key, sum.first / sum.second).first->second;
        seconds = std::min(seconds, sum.first / sum.second);
      }
    }
    return best;
  }

  void grow() {
    for (std::size_t bytes = smallest_input;
         bytes <= largest_input && last_seconds_ < enough_seconds; bytes *= 4) {
      const Call smaller = std::exchange(call_, example_call(operation_, bytes));
      try {
        time(untuned_);
      } catch (const Error& error) {
        if (error.status() == Status::cancelled) throw;
        // An example whose attributes describe its shape cannot grow.
        call_ = smaller;
        return;
      }
    }
  }

  void try_other_variant() {
    const plenor_device& device = registry_.devices().accelerators[device_]->device();
    DeviceTuning other = untuned_;
    other.usual.kernels = device.variant == PLENOR_GPU ? "cpu" : "gpu";
    try {
      compare_with_host(registry_, operation_, "example", on_device(device_, other));
    } catch (const Error& error) {
      return monitor_.log(Level::warning,
                          concat(operation_.name, ": its ", other.usual.kernels,
                                 " kernels are not tried on ", device.name, ": ", error.what()));
    }
    challenge([&](PassTuning& pass) { pass.kernels = other.usual.kernels; });
  }

  /// One size at a time. Passes may share a size, so it is judged by the whole call.
  void try_sizes() {
    asked_.clear();
    time(best_, 0);
    for (const auto& [name, asked] : std::map(asked_)) {
      for (const Index size : asked.choices) {
        if (size == asked.size) continue;
        DeviceTuning rival = best_;
        rival.sizes[name] = size;
        if (is_right(rival) && is_faster(rival) && is_faster(rival)) best_ = rival;
      }
    }
    asked_.clear();
  }

  /// A device may lack the registers or the local memory for a size.
  bool is_right(const DeviceTuning& choices) {
    try {
      compare_with_host(registry_, operation_, "example", on_device(device_, choices));
      return true;
    } catch (const Error& error) {
      if (error.status() == Status::cancelled) throw;
      return false;
    }
  }

  bool is_faster(const DeviceTuning& rival) {
    time(best_);
    const double holder = last_seconds_;
    time(rival);
    return last_seconds_ <= clear_win * holder;
  }

  /// Makes the change for all passes at once, and keeps it for those that it helps.
  void challenge(const std::function<void(PassTuning&)>& change) {
    DeviceTuning rival = best_;
    std::set<std::string> winners;
    for (auto& [key, pass] : rival.passes) {
      change(pass);
      winners.insert(key);
    }
    for (int bout = 0; bout < 2 && !winners.empty(); ++bout) {
      Times holder = time(best_);
      for (const auto& [key, seconds] : time(rival)) {
        if (seconds > clear_win * holder[key]) winners.erase(key);
      }
    }
    for (const std::string& key : winners) best_.passes[key] = rival.passes[key];
  }

  const Registry& registry_;
  const OperationDescriptor& operation_;
  std::size_t device_;
  Monitor& monitor_;
  const DeviceTuning untuned_;
  DeviceTuning best_;
  Call call_;
  double last_seconds_ = 0;
  std::map<std::string, double> last_passes_;
  std::map<std::string, AskedSize> asked_;
};

}  // namespace

std::vector<TunedPass> tune_operation(const Registry& registry,
                                      const OperationDescriptor& operation, std::size_t device,
                                      Monitor& monitor) {
  return Search(registry, operation, device, monitor).run();
}

FixedCosts measure_fixed_costs(const Registry& registry, const OperationDescriptor& operation,
                               std::size_t device) {
  const Call call = example_call(operation);
  const auto start = std::chrono::steady_clock::now();
  const Analyser analyser(registry, on_device(device, {}));
  Observer observer;
  seconds_of_call(analyser, call, observer);
  const std::chrono::duration<double> first = std::chrono::steady_clock::now() - start;

  std::vector<double> passes{};
  observer.on_pass = [&](const std::string& /*key*/, double /*work*/, double seconds) {
    passes.push_back(seconds);
  };
  for (int round = 0; round < 20; ++round) seconds_of_call(analyser, call, observer);
  std::sort(passes.begin(), passes.end());
  return {first.count(), passes.empty() ? 0 : passes[passes.size() / 2]};
}

}  // namespace plenor
