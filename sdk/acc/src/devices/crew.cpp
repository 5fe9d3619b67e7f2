#include "devices/crew.hpp"

#include <tuple>

#include "devices/background.hpp"
#include "plenor/abi/faults.hpp"
#include "plenor/acc/cluster.hpp"

namespace plenor {
namespace {

using Accelerators = std::vector<std::shared_ptr<Accelerator>>;

bool is_usable(const plenor_device& device) { return *device.unusable == '\0'; }

/// A GPU with its own memory beats one without, which beats a CPU.
auto rank(const plenor_device& device) {
  return std::tuple(device.kind != PLENOR_CPU, device.shares_memory == 0, device.compute_units);
}

/// The usable devices that `wanted` accepts, best first and without the host.
template <class Wanted>
Accelerators ranked(const Devices& devices, const Wanted& wanted) {
  Accelerators found;
  std::copy_if(devices.accelerators.begin() + 1, devices.accelerators.end(),
               std::back_inserter(found),
               [&](const auto& one) { return is_usable(one->device()) && wanted(*one); });
  std::stable_sort(found.begin(), found.end(), [](const auto& a, const auto& b) {
    return rank(a->device()) > rank(b->device());
  });
  return found;
}

bool is_sound(const Accelerator& accelerator) { return known_fault(accelerator.device()).empty(); }

/// Those with a known fault, or with another language than the engines', must be asked for.
Accelerators all_usable(const Devices& devices) {
  return ranked(devices, [](const Accelerator& one) {
    return is_sound(one) && abi::text(one.device().language) == "opencl-c";
  });
}

/// Probing a driver that hangs takes many seconds, for which a cancelled job does not wait.
void await_probes(const Registry& registry, const Monitor& monitor) {
  for (const FamilyEntry& family : registry.families()) {
    Background<void>([functions = family.functions] {
      const plenor_device* const* devices = nullptr;
      std::size_t count = 0;
      abi::ErrorSlot left_to_the_registry;
      functions->list(functions->self, &devices, &count, &left_to_the_registry);
    }).get(monitor);
  }
}

std::string why_none(const Devices& devices) {
  std::vector<std::string> reasons = devices.problems;
  for (const auto& accelerator : devices.accelerators) {
    const plenor_device& device = accelerator->device();
    if (!is_usable(device)) reasons.push_back(concat(device.name, ": ", device.unusable));
    if (!is_sound(*accelerator)) {
      reasons.push_back(
          concat(device.name, ": ", known_fault(device), ", so it is used only on request"));
    }
  }
  return join(reasons, "; ");
}

Accelerators by_indices(const Devices& devices, const std::string& indices) {
  Accelerators found;
  for (const std::string_view piece : split(indices, ",")) {
    const auto index = parse_number<std::size_t>(piece);
    if (!index || *index >= devices.accelerators.size()) {
      refuse("--device: there is no device '", piece, "'; `plenor devices` lists 0 to ",
             devices.accelerators.size() - 1);
    }
    const auto& accelerator = devices.accelerators[*index];
    if (!is_usable(accelerator->device())) {
      fail("--device: device ", *index, " is unusable: ", accelerator->device().unusable);
    }
    if (std::count(found.begin(), found.end(), accelerator) == 0) found.push_back(accelerator);
  }
  return found;
}

Accelerators by_name(const Devices& devices, const std::string& name) {
  Accelerators found = ranked(devices, [&](const auto& one) { return answers_to(one, name); });
  const auto faulty = std::stable_partition(found.begin(), found.end(),
                                            [](const auto& one) { return is_sound(*one); });
  if (faulty != found.begin()) found.erase(faulty, found.end());
  if (!found.empty()) return found;
  if (lower_case(name) == "opencl") fail("--device opencl: ", why_none(devices));
  refuse("--device: no usable device matches '", name, "'; see `plenor devices`");
}

}  // namespace

bool answers_to(const Accelerator& accelerator, const std::string& name) {
  const std::string word = lower_case(name);
  const plenor_device& device = accelerator.device();
  return word == accelerator.family() || word == kind_name(device) ||
         lower_case(concat(device.name, ' ', device.platform)).find(word) != std::string::npos;
}

Worker::Worker(std::shared_ptr<Accelerator> accelerator, const Settings& settings)
    : accelerator_(std::move(accelerator)), device_(accelerator_->device()) {
  if (is_host() || settings.kernels == "auto") return;
  device_.variant = settings.kernels == "gpu" ? PLENOR_GPU : PLENOR_CPU;
  if (device_.variant == PLENOR_GPU) device_.shares_memory = 0;
}

Worker& Worker::with_kernels(const std::string& kernels) {
  const std::int32_t variant = kernels == "gpu" ? PLENOR_GPU : PLENOR_CPU;
  if (is_host() || variant == device_.variant) return *this;
  const std::lock_guard lock(mutex_);
  if (!other_variant_) {
    other_variant_ = std::make_unique<Worker>(accelerator_, Settings());
    other_variant_->device_.variant = variant;
    other_variant_->retired_ = retired_;
  }
  return *other_variant_;
}

std::unique_ptr<Queue> Worker::borrow_queue() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return accelerator_->open_queue();
  std::unique_ptr<Queue> queue = std::move(idle_.back());
  idle_.pop_back();
  return queue;
}

void Worker::give_back(std::unique_ptr<Queue> queue) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(queue));
}

Crew::Crew(const Registry& registry, const Settings& settings)
    : registry_(registry), settings_(settings), host_(registry.host(), settings) {
  const std::string& device = settings.device;
  if (settings.kernels != "auto" && settings.kernels != "cpu" && settings.kernels != "gpu") {
    refuse("--kernels: '", settings.kernels, "' is none of auto, cpu, gpu");
  }
  constexpr std::size_t every = std::numeric_limits<std::size_t>::max();
  if (device == "host") {
    enrol({}, 1, true);
  } else if (device == "all") {
    enrol(all_usable(registry.devices()), every, true);
  } else if (device.find_first_not_of("0123456789, ") == std::string::npos) {
    enrol(by_indices(registry.devices(), device), every, false);
  } else if (device != "auto") {
    enrol(by_name(registry.devices(), device), 1, false);
  }
}

void Crew::enrol(Accelerators accelerators, std::size_t used, bool host_stands_by) {
  if (used == 1 && settings_.cluster && !accelerators.empty()) {
    const auto equals = std::count_if(accelerators.begin(), accelerators.end(), [&](auto& one) {
      return rank(one->device()) == rank(accelerators.front()->device());
    });
    std::swap(accelerators[0], accelerators[settings_.cluster->membership().local_rank % equals]);
  }
  for (const auto& accelerator : accelerators) {
    const bool host = accelerator->device().kind == PLENOR_HOST;
    roster_.push_back(host ? &host_ : &devices_.emplace_back(accelerator, settings_));
  }
  used_ = std::clamp<std::size_t>(accelerators.size(), 1, used);
  if (host_stands_by || roster_.empty()) roster_.push_back(&host_);
}

std::vector<Worker*> Crew::chosen(Monitor& monitor) {
  const std::lock_guard lock(mutex_);
  if (roster_.empty()) {
    const Monitor::Timed timed(monitor, Phase::build, Phase::compute);
    await_probes(registry_, monitor);
    const Accelerators usable = all_usable(registry_.devices());
    if (usable.empty())
      monitor.log(Level::warning, "running on host: " + why_none(registry_.devices()));
    enrol(usable, 1, true);
  }
  std::vector<Worker*> working;
  for (std::size_t i = 0; i < roster_.size() && (i < used_ || working.empty()); ++i) {
    if (!roster_[i]->retired()) working.push_back(roster_[i]);
  }
  // With no other left, the best gets another try, and the job ends with its reason.
  return working.empty() ? std::vector{roster_.front()} : working;
}

std::vector<Worker*> Crew::standing_by() {
  const std::lock_guard lock(mutex_);
  std::vector<Worker*> others;
  for (std::size_t i = used_; i < roster_.size(); ++i) {
    if (!roster_[i]->retired()) others.push_back(roster_[i]);
  }
  return others;
}

void Crew::warn_of_missing_drivers(Monitor& monitor) {
  if (!looked_.exchange(true) && registry_.lacks_drivers()) chosen(monitor);
}

Worker* Crew::stand_in(const std::vector<const Worker*>& failed) {
  const std::lock_guard lock(mutex_);
  const auto found = std::find_if(roster_.begin(), roster_.end(), [&](const Worker* worker) {
    return !worker->retired() &&
           std::none_of(failed.begin(), failed.end(), [&](const Worker* other) {
             return &other->accelerator() == &worker->accelerator();
           });
  });
  return found == roster_.end() ? nullptr : *found;
}

}  // namespace plenor
