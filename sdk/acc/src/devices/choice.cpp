#include "devices/choice.hpp"

#include <tuple>

#include "devices/background.hpp"
#include "plenor/abi/faults.hpp"
#include "plenor/acc/cluster.hpp"

namespace plenor {
namespace {

using Accelerators = std::vector<std::shared_ptr<Accelerator>>;

bool is_usable(const plenor_device& device) { return *device.unusable == '\0'; }

/// A discrete GPU beats an integrated one, whatever their compute units, and that beats a CPU.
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

DeviceChoice::DeviceChoice(const Registry& registry, const Settings& settings)
    : registry_(registry), settings_(settings), host_(registry.host(), settings.kernels) {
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

void DeviceChoice::enrol(Accelerators accelerators, std::size_t used, bool host_stands_by) {
  if (used == 1 && settings_.cluster && !accelerators.empty()) {
    const auto equals = std::count_if(accelerators.begin(), accelerators.end(), [&](auto& one) {
      return rank(one->device()) == rank(accelerators.front()->device());
    });
    std::swap(accelerators[0], accelerators[settings_.cluster->membership().local_rank % equals]);
  }
  for (const auto& accelerator : accelerators) {
    const bool host = accelerator->device().kind == PLENOR_HOST;
    roster_.push_back(host ? &host_ : &devices_.emplace_back(accelerator, settings_.kernels));
  }
  used_ = std::clamp<std::size_t>(accelerators.size(), 1, used);
  if (host_stands_by || roster_.empty()) roster_.push_back(&host_);
}

std::vector<Device*> DeviceChoice::chosen(Monitor& monitor) {
  const std::lock_guard lock(mutex_);
  if (roster_.empty()) {
    const Monitor::Timed timed(monitor, Phase::build, Phase::compute);
    await_probes(registry_, monitor);
    const Accelerators usable = all_usable(registry_.devices());
    if (usable.empty())
      monitor.log(Level::warning, "running on host: " + why_none(registry_.devices()));
    enrol(usable, 1, true);
  }
  std::vector<Device*> working;
  for (std::size_t i = 0; i < roster_.size() && (i < used_ || working.empty()); ++i) {
    if (!roster_[i]->retired()) working.push_back(roster_[i]);
  }
  // With no other left, the best gets another try, and the job ends with its reason.
  return working.empty() ? std::vector{roster_.front()} : working;
}

std::vector<Device*> DeviceChoice::standing_by() {
  const std::lock_guard lock(mutex_);
  std::vector<Device*> others;
  for (std::size_t i = used_; i < roster_.size(); ++i) {
    if (!roster_[i]->retired()) others.push_back(roster_[i]);
  }
  return others;
}

void DeviceChoice::warn_of_missing_drivers(Monitor& monitor) {
  if (!looked_.exchange(true) && registry_.lacks_drivers()) chosen(monitor);
}

Device* DeviceChoice::best_but(const std::vector<const Device*>& failed) {
  const std::lock_guard lock(mutex_);
  const auto found = std::find_if(roster_.begin(), roster_.end(), [&](const Device* device) {
    return !device->retired() &&
           std::none_of(failed.begin(), failed.end(), [&](const Device* other) {
             return &other->accelerator() == &device->accelerator();
           });
  });
  return found == roster_.end() ? nullptr : *found;
}

}  // namespace plenor
