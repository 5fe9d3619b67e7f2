#include "family.hpp"

#include <future>
#include <thread>
#include <utility>

#include "plenor/abi/timeout.hpp"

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
  for (Timeout timeout(seconds); !timeout.has_run_out();) {
    if (result.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready) {
      return result.get();
    }
  }
  fail("it hangs: no answer within ", seconds, " s. That happens in a process that was forked ",
       "after another library had used OpenCL");
}

}  // namespace

void Family::judge(const std::vector<Driver>& drivers) {
  std::vector<std::future<Verdict>> pending;
  pending.reserve(drivers.size());
  for (const Driver& driver : drivers) {
    pending.push_back(std::async(std::launch::async | std::launch::deferred,
                                 [&] { return verdicts_->on(driver); }));
  }
  drivers_.clear();
  for (std::future<Verdict>& verdict : pending) drivers_.push_back(verdict.get());
}

void Family::find_members() {
  verdicts_.emplace(system_);
  try {
    judge(installed_drivers(system_));
  } catch (const Error&) {
    // Without a process for each, they can only be tried as one.
    judge({Driver()});
  }
  std::vector<std::string> idle;
  for (const Verdict& verdict : drivers_) {
    if (verdict.devices.empty()) idle.push_back(verdict.driver.name());
    for (const Description& device : verdict.devices) {
      Member& member = members_.emplace_back();
      member.verdict = &verdict;
      member.description = device;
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

void Family::choose_drivers(const Verdict& first) {
  chosen_ = {&first};
  for (const Verdict& other : drivers_) {
    if (&other == &first || !other.first_usable()) continue;
    std::string& clash = clashes_[&other];
    try {
      clash = verdicts_->clash(chosen_, other);
    } catch (const Error& error) {
      clash = error.what();
    }
    if (clash.empty()) chosen_.push_back(&other);
  }
}

Address Family::address_of(const Member& member) const {
  std::vector<Description> earlier;
  for (auto other = members_.begin(); &*other != &member; ++other) {
    if (std::count(chosen_.begin(), chosen_.end(), other->verdict) > 0)
      earlier.push_back(other->description);
  }
  return Address::of(member.description, earlier);
}

Device* Family::start(const Member& member) {
  if (!member.description.unusable.empty()) fail(member.description.unusable);
  const Verdict& verdict = *member.verdict;
  if (chosen_.empty()) choose_drivers(verdict);
  if (const std::string& clash = clashes_[&verdict]; !clash.empty()) {
    fail("its driver cannot share a process with ", chosen_.front()->driver.name(), ": ", clash);
  }
  const auto cache = KernelCache::for_device(system_, member.description, verdict.installation);
  std::vector<Driver> shown;
  bool as_usual = chosen_.size() == drivers_.size();
  for (const Verdict* chosen : chosen_)
    as_usual = shown.emplace_back(chosen->driver).is_plainly_listed && as_usual;
  const Vendors vendors(std::exchange(loader_started_, true) || as_usual ? std::vector<Driver>(1)
                                                                         : shown);
  try {
    return start_within(
        verdicts_->seconds() * static_cast<double>(shown.size()),
        [this, path = vendors.path(), address = address_of(member), cache] {
          const std::optional<cl::Device> device = address.find_in(load_devices(system_, path));
          if (!device) fail("it has changed since it was probed; the next run will probe it again");
          return new Device(*device, cache);
        });
  } catch (const Error&) {
    for (const Driver& driver : shown) verdicts_->forget(driver);
    throw;
  }
}

}  // namespace plenor::opencl
