#include "family.hpp"

#include <future>
#include <thread>

#include "plenor/abi/patience.hpp"

namespace plenor::opencl {
namespace {

[[noreturn]] void device_fails(const std::string& message) {
  throw Error(Status::device_failed, message);
}

/// Gives up on a task that hangs, so the task must own all that it uses.
template <class Task>
Device* start_within(double seconds, Task task) {
  std::packaged_task<Device*()> packaged(std::move(task));
  std::future<Device*> result = packaged.get_future();
  std::thread(std::move(packaged)).detach();
  for (Patience patience(seconds); !patience.has_run_out();) {
    if (result.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready) {
      return result.get();
    }
  }
  fail("it hangs: no answer within ", seconds, " s. That happens in a process that was forked ",
       "after another library had used OpenCL");
}

}  // namespace

void Family::find_members() {
  const Verdicts& verdicts = verdicts_.emplace(system_);
  const std::vector<Driver> drivers = installed_drivers(system_);
  std::vector<std::future<Verdict>> pending;
  pending.reserve(drivers.size());
  for (const Driver& driver : drivers) {
    pending.push_back(std::async(std::launch::async | std::launch::deferred,
                                 [&] { return verdicts.on(driver); }));
  }
  std::vector<std::string> idle;
  for (std::size_t i = 0; i < drivers.size(); ++i) {
    const Verdict verdict = pending[i].get();
    if (verdict.devices.empty()) idle.push_back(drivers[i].library);
    for (std::size_t number = 0; number < verdict.devices.size(); ++number) {
      Member& member = members_.emplace_back();
      member.address = {drivers[i], number};
      member.description = verdict.devices[number];
      member.installation = verdict.installation;
      member.lent = member.description.lend();
      lent_.push_back(&member.lent);
    }
  }
  if (members_.empty()) {
    fail("no OpenCL device was found", idle.empty() ? "" : " by " + join(idle, " or "),
         ". Install your GPU's driver, or one for the CPU (Debian and Ubuntu: apt install ",
         "pocl-opencl-icd)");
  }
}

const std::vector<const plenor_device*>& Family::list() {
  std::call_once(listed_, [&] {
    try {
      find_members();
    } catch (const std::exception& error) {
      problem_ = error.what();
    }
  });
  if (!problem_.empty()) fail(problem_);
  return lent_;
}

bool Family::is_forked() const {
  const std::int64_t starter = starting_process_;
  return starter != 0 && starter != system_.process();
}

void Family::require_unforked() const {
  if (!is_forked()) return;
  device_fails(
      "this process was forked after OpenCL had started, which drivers do not survive. Fork first, "
      "or start a new program (in Python: multiprocessing.set_start_method('spawn'))");
}

Device& Family::device(std::size_t number) {
  require_unforked();
  Member& member = members_.at(number);
  if (Device* started = member.started) return *started;

  starting_process_ = system_.process();
  const std::lock_guard lock(start_mutex_);
  if (member.started == nullptr && member.failure.empty()) {
    try {
      member.started = start(member);
    } catch (const Error& error) {
      if (error.status() == Status::wrong_call) throw;
      member.failure = concat(member.description.name, " does not start: ", error.what());
    }
  }
  if (member.started == nullptr) device_fails(member.failure);
  return *member.started;
}

void Family::require_no_clash(const Member& member) const {
  if (loaded_.empty()) return;
  const std::string clash = verdicts_->clash(loaded_, member.address);
  if (clash.empty()) return;
  fail("its driver cannot share a process with ", loaded_.front().driver.library, ": ", clash);
}

Device* Family::start(const Member& member) {
  if (!member.description.unusable.empty()) fail(member.description.unusable);
  const Driver& driver = member.address.driver;
  const auto same = [&](const Address& other) { return other.driver.library == driver.library; };
  if (std::none_of(loaded_.begin(), loaded_.end(), same)) {
    require_no_clash(member);
    loaded_.push_back(member.address);
  }
  const auto cache = KernelCache::for_device(system_, member.description, member.installation);
  try {
    return start_within(verdicts_->seconds(), [this, &member, cache] {
      const std::vector<Handles> devices = load_devices(system_, member.address.driver);
      const std::size_t number = member.address.number;
      if (number >= devices.size() ||
          Description::of(devices[number]).identity() != member.description.identity()) {
        fail("it has changed since it was probed; the next run will probe it again");
      }
      return new Device(devices[number], cache);
    });
  } catch (const Error&) {
    verdicts_->forget(driver);
    throw;
  }
}

}  // namespace plenor::opencl
