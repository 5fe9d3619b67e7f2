#include "analyser/tiling/placement.hpp"

#include "devices/resident.hpp"

namespace plenor {
namespace {

// Until `plenor tune` has measured them. These are what it finds for PoCL on a desktop processor.
constexpr double usual_start_seconds = 0.05;
constexpr double usual_host_seconds = 1e-9;
constexpr double usual_speed_up = 8;
// And modest ones for a discrete GPU, whose speed is in units of one host thread's.
constexpr double discrete_start_seconds = 0.3;
constexpr double discrete_launch_seconds = 5e-5;
constexpr double discrete_speed = 1000;
constexpr double discrete_bytes_per_second = 12e9;

/// A device this much slower than the best adds little, and its last tile can hold up the job.
constexpr double most_lag = 16;

const Node* heaviest(const Chain& chain, const Node* so_far) {
  const auto work = [](const Node& node) {
    return static_cast<double>(node.domain.volume()) * node.pass.cost;
  };
  const Node& node = *chain.node;
  if (node.pass.map_device != nullptr && (so_far == nullptr || work(node) > work(*so_far)))
    so_far = &node;
  for (const Feed& feed : chain.feeds) {
    if (feed.producer) so_far = heaviest(*feed.producer, so_far);
  }
  return so_far;
}

/// 0 if it is not known.
double expected_seconds(const DeviceTuning& device, const Chain& chain) {
  if (device.passes.empty()) return 0;
  const double each = device.pass(tuning_key(chain)).seconds;
  return each == 0 ? 0 : device.launch_seconds + each * chain.work();
}

bool reads_a_resident(const Chain& chain) {
  bool found = false;
  chain.for_each_stored(
      [&](const Value& array) { found = found || Resident::of(*array.storage()) != nullptr; });
  return found;
}

double seconds_of_transfers(const Chain& chain) {
  std::size_t bytes = 0;
  chain.for_each_stored([&](const Value& array) { bytes += array.spec().bytes(); });
  for (const NodeOutput& output : chain.node->outputs)
    bytes += output.spec.kind == Kind::array ? output.spec.bytes() : 0;
  return static_cast<double>(bytes) / discrete_bytes_per_second;
}

}  // namespace

std::string tuning_key(const Chain& chain) {
  const Node* node = heaviest(chain, nullptr);
  return node == nullptr ? "" : concat(node->operation, ": ", node->label);
}

std::vector<Device*> Placement::devices_for(const Chain& chain, Monitor& monitor) {
  std::call_once(loaded_, [&] { load(monitor); });
  Device* host = &devices_.host();
  const bool automatic = settings_.device == "auto";
  const bool needs_device = chain.needs_device();
  // Beside a device, passes without kernels get only the few threads that feed it.
  if (!needs_device && chain.node->pass.map_device == nullptr &&
      chain.work(true) <= chain.work(false)) {
    return {host};
  }
  const bool free_to_choose = automatic && !needs_device && !reads_a_resident(chain);
  if (free_to_choose && !is_worth_a_device(chain)) {
    devices_.warn_of_missing_drivers(monitor);
    return {host};
  }

  std::vector<Device*> devices = devices_.chosen(monitor);
  if (free_to_choose && devices.front()->is_discrete())
    devices = {&worth_the_way(chain, *devices.front())};
  if (!tuning_->devices().empty()) {
    if (automatic) devices = fastest_alone(chain, devices);
    if (settings_.device == "all") drop_stragglers(chain, devices);
    const std::string key = tuning_key(chain);
    for (Device*& device : devices) {
      const std::string& kernels = tuning_of(*device).pass(key).kernels;
      if (settings_.kernels == "auto" && !kernels.empty()) device = &device->with_kernels(kernels);
      device->use_sizes(tuning_of(*device).sizes);
    }
  }
  if (needs_device) devices.erase(std::remove(devices.begin(), devices.end(), host), devices.end());
  if (devices.empty()) {
    throw Error(Status::device_failed, "this operation has only kernels, so it cannot run on host");
  }
  return devices;
}

Device* Placement::stand_in(const Chain& chain, std::vector<const Device*> failed) {
  if (chain.needs_device()) failed.push_back(&devices_.host());
  return devices_.best_but(failed);
}

int Placement::tile_doublings(const Chain& chain, const Device& device) {
  if (!tuning_ || tuning_->devices().empty()) return 0;
  return tuning_of(device).pass(tuning_key(chain)).tile_doublings;
}

void Placement::load(Monitor& monitor) {
  try {
    tuning_ = settings_.tuning ? settings_.tuning
                               : std::make_shared<const Tuning>(Tuning::read(Tuning::usual_path()));
  } catch (const Error& error) {
    monitor.log(Level::warning,
                concat(error.what(), ". It is ignored; `plenor tune --reset` removes it"));
    tuning_ = std::make_shared<const Tuning>();
  }
}

const DeviceTuning& Placement::tuning_of(const Device& device) {
  const std::lock_guard lock(mutex_);
  const auto [place, is_new] = resolved_.try_emplace(&device.accelerator());
  if (is_new) place->second = tuning_->on(device.info());
  return place->second;
}

double Placement::seconds_on(const Device& device, const Chain& chain) {
  const double seconds = expected_seconds(tuning_of(device), chain);
  const bool threaded = device.is_host() && chain.work() >= 2 * least_work;
  return threaded ? seconds / settings_.threads : seconds;
}

/// By the devices that were tuned, since listing those that are here may start their drivers.
double Placement::saving_of_a_device(const Chain& chain) {
  const double on_host = tuning_->devices().empty() ? 0 : seconds_on(devices_.host(), chain);
  std::optional<double> saving;
  for (const DeviceTuning& device : tuning_->devices()) {
    const double on_device = device.kind == "host" ? 0 : expected_seconds(device, chain);
    if (on_host > 0 && on_device > 0) saving = std::max(saving.value_or(0), on_host - on_device);
  }
  // A device that was never tuned may be here, and long work is worth the look.
  if (saving && (*saving > 0 || on_host < 1)) return *saving;
  if (saving) return on_host;
  if (chain.work(true) < least_work) return 0;
  return chain.work(true) * usual_host_seconds / settings_.threads * (1 - 1 / usual_speed_up);
}

bool Placement::is_worth_a_device(const Chain& chain) {
  const double saving = saving_of_a_device(chain);
  if (saving <= 0 || !settings_.one_job) return saving > 0;

  std::optional<double> start;
  for (const DeviceTuning& device : tuning_->devices()) {
    if (device.start_seconds > 0)
      start = std::min(start.value_or(device.start_seconds), device.start_seconds);
  }
  // A pass is seldom a job's last, so a device starts once half of that cost has been lost.
  const std::lock_guard lock(mutex_);
  forgone_ += saving;
  return forgone_ >= start.value_or(usual_start_seconds) / 2;
}

Device& Placement::worth_the_way(const Chain& chain, Device& discrete) {
  const std::vector<Device*> others = devices_.standing_by();
  const auto near = std::find_if(others.begin(), others.end(),
                                 [](const Device* other) { return !other->has_own_memory(); });
  if (near == others.end() || seconds_on(discrete, chain) > 0) return discrete;

  const double alone = chain.work(true) * usual_host_seconds;
  const double nearby = alone / settings_.threads / ((*near)->is_host() ? 1 : usual_speed_up);
  const double saving =
      nearby - discrete_launch_seconds - alone / discrete_speed - seconds_of_transfers(chain);
  if (saving <= 0) return **near;
  const std::lock_guard lock(mutex_);
  forgone_nearby_ += saving;
  return !settings_.one_job || forgone_nearby_ >= discrete_start_seconds / 2 ? discrete : **near;
}

std::vector<Device*> Placement::fastest_alone(const Chain& chain, std::vector<Device*> chosen) {
  // Another must win clearly: it may have a driver of its own to start.
  double least = seconds_on(*chosen.front(), chain) / 1.25;
  for (Device* other : devices_.standing_by()) {
    const double seconds = other->is_host() && chain.needs_device() ? 0 : seconds_on(*other, chain);
    if (seconds == 0 || seconds >= least) continue;
    least = seconds;
    chosen = {other};
  }
  return chosen;
}

void Placement::drop_stragglers(const Chain& chain, std::vector<Device*>& devices) {
  std::map<const Device*, double> seconds;
  for (const Device* device : devices) {
    if ((seconds[device] = seconds_on(*device, chain)) == 0) return;
  }
  std::stable_sort(devices.begin(), devices.end(),
                   [&](const Device* a, const Device* b) { return seconds[a] < seconds[b]; });
  while (seconds[devices.back()] > most_lag * seconds[devices.front()]) devices.pop_back();
}

}  // namespace plenor
