#include "analyser/placement.hpp"

namespace plenor {
namespace {

// Until `plenor tune` has measured them. These are what it finds for PoCL on a desktop processor.
constexpr double usual_start_seconds = 0.05;
constexpr double usual_host_seconds = 1e-9;
constexpr double usual_speed_up = 8;

/// A device this much slower than the best adds little, and its last tile can hold up the job.
constexpr double most_lag = 16;

const Node* heaviest(const Step& step, const Node* so_far) {
  const auto work = [](const Node& node) {
    return static_cast<double>(node.domain.volume()) * node.pass.cost;
  };
  const Node& node = *step.node;
  if (node.pass.map_device != nullptr && (so_far == nullptr || work(node) > work(*so_far)))
    so_far = &node;
  for (const Feed& feed : step.feeds) {
    if (feed.producer) so_far = heaviest(*feed.producer, so_far);
  }
  return so_far;
}

/// 0 if it is not known.
double expected_seconds(const DeviceTuning& device, const Step& step) {
  if (device.passes.empty()) return 0;
  const double each = device.pass(tuning_key(step)).seconds;
  return each == 0 ? 0 : device.launch_seconds + each * step.work();
}

}  // namespace

std::string tuning_key(const Step& step) {
  const Node* node = heaviest(step, nullptr);
  return node == nullptr ? "" : concat(node->operation, ": ", node->label);
}

std::vector<Worker*> Placement::workers_for(const Step& step, Monitor& monitor) {
  std::call_once(loaded_, [&] { load(monitor); });
  Worker* host = &crew_.host();
  const bool automatic = settings_.device == "auto";
  const bool needs_device = step.needs_device();
  // Beside a device, steps without kernels get only the few threads that feed it.
  if (!needs_device && step.node->pass.map_device == nullptr &&
      step.work(true) <= step.work(false)) {
    return {host};
  }
  if (!needs_device && automatic && !is_worth_a_device(step)) {
    crew_.warn_of_missing_drivers(monitor);
    return {host};
  }

  std::vector<Worker*> workers = crew_.chosen(monitor);
  if (!tuning_->devices().empty()) {
    if (automatic) workers = fastest_alone(step, workers);
    if (settings_.device == "all") drop_stragglers(step, workers);
    const std::string key = tuning_key(step);
    for (Worker*& worker : workers) {
      const std::string& kernels = tuning_of(*worker).pass(key).kernels;
      if (settings_.kernels == "auto" && !kernels.empty()) worker = &worker->with_kernels(kernels);
      worker->use_sizes(tuning_of(*worker).sizes);
    }
  }
  if (needs_device) workers.erase(std::remove(workers.begin(), workers.end(), host), workers.end());
  if (workers.empty()) {
    throw Error(Status::device_failed, "this operation has only kernels, so it cannot run on host");
  }
  return workers;
}

int Placement::tile_doublings(const Step& step, const Worker& worker) {
  if (!tuning_ || tuning_->devices().empty()) return 0;
  return tuning_of(worker).pass(tuning_key(step)).tile_doublings;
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

const DeviceTuning& Placement::tuning_of(const Worker& worker) {
  const std::lock_guard lock(mutex_);
  const auto [place, is_new] = resolved_.try_emplace(&worker.accelerator());
  if (is_new) place->second = tuning_->on(worker.device());
  return place->second;
}

double Placement::seconds_on(const Worker& worker, const Step& step) {
  const double seconds = expected_seconds(tuning_of(worker), step);
  const bool threaded = worker.is_host() && step.work() >= 2 * least_work;
  return threaded ? seconds / settings_.threads : seconds;
}

/// By the devices that were tuned, since listing those that are here may start their drivers.
double Placement::saving_of_a_device(const Step& step) {
  const double on_host = tuning_->devices().empty() ? 0 : seconds_on(crew_.host(), step);
  std::optional<double> saving;
  for (const DeviceTuning& device : tuning_->devices()) {
    const double on_device = device.kind == "host" ? 0 : expected_seconds(device, step);
    if (on_host > 0 && on_device > 0) saving = std::max(saving.value_or(0), on_host - on_device);
  }
  // A device that was never tuned may be here, and long work is worth the look.
  if (saving && (*saving > 0 || on_host < 1)) return *saving;
  if (saving) return on_host;
  if (step.work(true) < least_work) return 0;
  return step.work(true) * usual_host_seconds / settings_.threads * (1 - 1 / usual_speed_up);
}

bool Placement::is_worth_a_device(const Step& step) {
  const double saving = saving_of_a_device(step);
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

std::vector<Worker*> Placement::fastest_alone(const Step& step, std::vector<Worker*> chosen) {
  // Another must win clearly: it may have a driver of its own to start.
  double least = seconds_on(*chosen.front(), step) / 1.25;
  for (Worker* other : crew_.standing_by()) {
    const double seconds = other->is_host() && step.needs_device() ? 0 : seconds_on(*other, step);
    if (seconds == 0 || seconds >= least) continue;
    least = seconds;
    chosen = {other};
  }
  return chosen;
}

void Placement::drop_stragglers(const Step& step, std::vector<Worker*>& workers) {
  std::map<const Worker*, double> seconds;
  for (const Worker* worker : workers) {
    if ((seconds[worker] = seconds_on(*worker, step)) == 0) return;
  }
  std::stable_sort(workers.begin(), workers.end(),
                   [&](const Worker* a, const Worker* b) { return seconds[a] < seconds[b]; });
  while (seconds[workers.back()] > most_lag * seconds[workers.front()]) workers.pop_back();
}

}  // namespace plenor
