#include "plenor/acc/accelerator.hpp"

#include <cstring>
#include <map>

#include "devices/background.hpp"
#include "devices/pool.hpp"
#include "plenor/abi/faults.hpp"
#include "plenor/core/system.hpp"

namespace plenor {
namespace {

using Work = Background<void*>;

void* await(const Work& work, Monitor& monitor) {
  if (work.is_ready()) return work.get(monitor);
  const Monitor::Timed timed(monitor, Phase::build, Phase::compute);
  return work.get(monitor);
}

}  // namespace

struct Accelerator::Builds {
  std::optional<Work> start;
  std::map<std::string, std::map<std::string, Work, std::less<>>> by_options;
};

Accelerator::Accelerator() : builds_(std::make_unique<Builds>()) {
  device_.size = sizeof(device_);
  device_.name = family_.name = "host";
  device_.platform = "built in";
  device_.vendor = device_.language = device_.extensions = device_.unusable = "";
  device_.driver = version();
  device_.kind = PLENOR_HOST;
  device_.variant = PLENOR_CPU;
  device_.shares_memory = 1;
  device_.compute_units = static_cast<std::uint32_t>(usable_cores());
  device_.vector_bytes = 16;
  device_.memory = device_.largest_buffer = usable_memory();
  device_.largest_group = 1;
}

Accelerator::Accelerator(const plenor_accelerator& family, std::size_t number,
                         const plenor_device& device)
    : number_(number), builds_(std::make_unique<Builds>()) {
  // An older plugin's structs are shorter, and their missing fields are zero.
  std::memcpy(&family_, &family, std::min(family.size, sizeof(family_)));
  std::memcpy(&device_, &device, std::min(device.size, sizeof(device_)));
  device_.size = sizeof(device_);
}

Accelerator::~Accelerator() = default;

std::unique_ptr<Queue> Accelerator::open_queue() {
  if (device_.kind == PLENOR_HOST) fail("the host has no queues");
  return std::make_unique<Queue>(family_, number_);
}

void Accelerator::start(Monitor& monitor) {
  if (started_ || device_.kind == PLENOR_HOST) return;
  std::unique_lock lock(mutex_);
  if (!builds_->start) {
    builds_->start.emplace([family = family_, number = number_]() -> void* {
      const Queue first(family, number);
      return nullptr;
    });
  }
  const Work starting = *builds_->start;
  lock.unlock();
  try {
    await(starting, monitor);
  } catch (const Error& error) {
    if (error.status() == Status::cancelled) throw;
  }
  const std::string fault = known_fault(device_);
  if (started_.exchange(true) || fault.empty()) return;
  monitor.log(Level::warning,
              concat(device_.name, " may give wrong results: in its probe, ", fault));
}

void* Accelerator::build(const char* source, const char* options, Monitor& monitor) {
  if (device_.kind == PLENOR_HOST) fail("the host runs no kernels: call this in map_device");
  std::unique_lock lock(mutex_);
  auto& programs = builds_->by_options[options];
  auto found = programs.find(std::string_view(source));
  if (found == programs.end()) {
    const Work work([family = family_, number = number_, text = std::string(source),
                     flags = std::string(options)] {
      void* program = nullptr;
      abi::call(family.build, family.self, number, text.c_str(), flags.c_str(), &program);
      return program;
    });
    found = programs.emplace(source, work).first;
  }
  const Work building = found->second;
  lock.unlock();
  try {
    return await(building, monitor);
  } catch (const Error& error) {
    // A compiler that was short of memory, or was hit by a Ctrl-C, may do better next time.
    lock.lock();
    if (error.status() != Status::cancelled) programs.erase(source);
    throw;
  }
}

void Accelerator::finish_builds() {
  const std::lock_guard lock(mutex_);
  if (builds_->start) builds_->start->finish();
  for (const auto& [options, programs] : builds_->by_options) {
    for (const auto& [source, program] : programs) program.finish();
  }
}

std::shared_ptr<Pool> Accelerator::pool() {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Pool> pool = pool_.lock();
  if (!pool) pool_ = pool = std::make_shared<Pool>(shared_from_this());
  return pool;
}

const char* kind_name(const plenor_device& device) {
  switch (device.kind) {
    case PLENOR_HOST: return "host";
    case PLENOR_CPU: return "cpu";
    case PLENOR_GPU: return "gpu";
    default: return "accelerator";
  }
}

bool answers_to(const Accelerator& accelerator, const std::string& name) {
  const std::string word = lower_case(name);
  const plenor_device& device = accelerator.device();
  return word == accelerator.family() || word == kind_name(device) ||
         lower_case(concat(device.name, ' ', device.platform)).find(word) != std::string::npos;
}

}  // namespace plenor
