#include "probe/verdicts.hpp"

#include <filesystem>
#include <future>
#include <map>
#include <set>

namespace plenor::opencl {
namespace {

namespace fs = std::filesystem;

constexpr const char* section = "drivers";
constexpr double usual_seconds = 15;
/// Building and running a kernel may take this many times as long as starting.
constexpr double trial_factor = 3;
/// A bad verdict is not for good: the machine may have been busy, or the user may plug something
/// in.
constexpr std::int64_t seconds_to_doubt = 600;

double probe_seconds(const System& system) {
  const std::string text = system.environment("PLENOR_PROBE_SECONDS");
  const auto seconds = text.empty() ? usual_seconds : parse_number<double>(text);
  if (!seconds || !(*seconds > 0)) {
    refuse("PLENOR_PROBE_SECONDS is '", text, "', but must be a number above 0");
  }
  return *seconds;
}

/// The environment variables that drivers are known to read, or that choose their libraries.
std::string driver_settings(const System& system) {
  constexpr std::string_view words =
      "OCL POCL OPENCL CL ICD OCLGRIND RUSTICL CLOVER CLVK MESA GALLIUM LP DRI VK CUDA NVIDIA GPU "
      "AMD ROC ROCR ROCM HIP HSA NEO IGC ZE MALI LD DYLD";
  const std::vector<std::string_view> known = split(words, " ");
  std::set<std::string> settings;
  for (const std::string& entry : system.describe(PLENOR_ENVIRONMENT)) {
    const auto parts = split(std::string_view(entry).substr(0, entry.find('=')), "_");
    // That one only pins threads, and the command sets it while other hosts do not.
    if (entry.rfind("POCL_AFFINITY=", 0) == 0) continue;
    if (std::find_first_of(parts.begin(), parts.end(), known.begin(), known.end()) != parts.end()) {
      settings.insert(entry);
    }
  }
  return join(settings, "\n");
}

std::string stamps(const std::vector<std::string>& files) {
  std::string text;
  for (const std::string& file : files) {
    std::error_code fault;
    const fs::path path = fs::u8path(file);
    const auto changed = fs::last_write_time(path, fault).time_since_epoch().count();
    text += concat(fs::file_size(path, fault), ' ', changed, ' ');
  }
  return text;
}

/// The files that decide which library a driver's name stands for.
std::vector<std::string> candidates(const System& system, const Driver& driver) {
  if (fs::u8path(driver.library).has_parent_path()) return {driver.library};
  std::vector<std::string> files{"/etc/ld.so.cache"};
  if (driver.library.empty()) return files;
  const std::string folders = system.environment("LD_LIBRARY_PATH");
  for (const std::string_view folder : split(folders, ":")) {
    if (!folder.empty()) files.push_back(concat(folder, '/', driver.library));
  }
  return files;
}

std::int64_t now() {
  const auto time = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::seconds>(time).count();
}

bool is_good(const Findings& findings) {
  const auto is_usable = [](const Description& device) { return device.unusable.empty(); };
  return !findings.devices.empty() &&
         std::all_of(findings.devices.begin(), findings.devices.end(), is_usable);
}

Description stand_in(const Driver& driver, std::string failure) {
  Description device;
  device.name = printable(fs::u8path(driver.name()).filename().u8string());
  device.platform = printable(driver.name());
  device.unusable = std::move(failure);
  return device;
}

}  // namespace

std::optional<Address> Verdict::first_usable() const {
  for (auto device = devices.begin(); device != devices.end(); ++device) {
    if (device->unusable.empty()) return Address::of(*device, {devices.begin(), device});
  }
  return std::nullopt;
}

Verdicts::Verdicts(const System& system)
    : system_(system),
      seconds_(probe_seconds(system)),
      machine_(join(system.describe(PLENOR_MACHINE), "\n")),
      settings_(driver_settings(system)) {}

Verdicts::Outcome Verdicts::ask(const std::vector<Driver>& drivers, const std::string& request,
                                double seconds) const {
  const Vendors vendors(drivers);
  const std::string whole = concat(vendors.path(), '\n', request);
  const auto failure = [](const Error& error) {
    return Outcome{{}, printable(error.what()).substr(0, 500)};
  };
  try {
    return {Findings::from_text(system_.run_isolated(probe_task, whole, seconds)), ""};
  } catch (const Error& error) {
    if (error.status() != Status::failed) return failure(error);
    if (!vendors.path().empty()) throw;
  }
  try {
    // Where no process can be started, an unguarded device is still better than none.
    return {probe(system_, whole), ""};
  } catch (const Error& error) {
    return failure(error);
  }
}

Findings Verdicts::examine(const Driver& driver) const {
  Outcome listed = ask({driver}, listing_request(), seconds_);
  if (!listed.failure.empty()) {
    return {{stand_in(driver, "the driver does not start: " + listed.failure)}, {}};
  }
  Findings& findings = listed.findings;
  std::set<std::string> libraries(findings.libraries.begin(), findings.libraries.end());
  std::map<std::size_t, std::future<Outcome>> trials;
  for (std::size_t number = 0; number < findings.devices.size(); ++number) {
    if (!findings.devices[number].unusable.empty()) continue;
    const auto device = findings.devices.begin() + static_cast<std::ptrdiff_t>(number);
    const Address address = Address::of(*device, {findings.devices.begin(), device});
    trials[number] = std::async(std::launch::async | std::launch::deferred, [&, address] {
      return ask({driver}, trial_request(address), trial_factor * seconds_);
    });
  }
  for (auto& [number, trial] : trials) {
    const Outcome tried = trial.get();
    libraries.insert(tried.findings.libraries.begin(), tried.findings.libraries.end());
    Description& device = findings.devices[number];
    if (!tried.failure.empty()) device.unusable = "a trial kernel fails: " + tried.failure;
    if (!tried.findings.devices.empty()) device.fault = tried.findings.devices.front().fault;
  }
  findings.libraries.assign(libraries.begin(), libraries.end());
  return findings;
}

std::string Verdicts::key(const std::string& request, const std::vector<Driver>& drivers) const {
  std::string key = concat("version 3\n", request, machine_, '\n', settings_, '\n');
  for (const Driver& driver : drivers)
    key += concat(driver.library, '\n', stamps(candidates(system_, driver)));
  return key;
}

// An entry's lines: when it was made, the time limit, its libraries' stamps, and the findings.

std::optional<Findings> Verdicts::recall(const std::string& key) const {
  const std::string entry = system_.read_cache(section, key);
  const std::vector<std::string_view> lines = split(entry, "\n");
  if (lines.size() < 3) return std::nullopt;
  Findings findings = Findings::from_text(entry);
  if (lines[2] != trim(stamps(findings.libraries))) return std::nullopt;
  const std::int64_t age = now() - parse_number<std::int64_t>(lines[0]).value_or(0);
  const bool had_less_time = parse_number<double>(lines[1]) < seconds_;
  if (!is_good(findings) && (std::abs(age) > seconds_to_doubt || had_less_time))
    return std::nullopt;
  return findings;
}

void Verdicts::remember(const std::string& key, const Findings& findings) const {
  system_.write_cache(
      section, key,
      concat(now(), '\n', seconds_, '\n', stamps(findings.libraries), '\n', findings.text()));
}

Verdict Verdicts::on(const Driver& driver) const {
  const std::string name = key(listing_request(), {driver});
  std::optional<Findings> findings = recall(name);
  if (!findings) {
    findings = examine(driver);
    remember(name, *findings);
  }
  return {driver, findings->devices, concat(settings_, '\n', stamps(findings->libraries))};
}

std::string Verdicts::clash(const std::vector<const Verdict*>& others, const Verdict& added) const {
  std::vector<Driver> all;
  std::vector<Address> companions;
  for (const Verdict* other : others) {
    all.push_back(other->driver);
    companions.push_back(other->first_usable().value());
  }
  all.push_back(added.driver);
  const std::string request = trial_request(added.first_usable().value(), companions);
  const std::string name = key(request, all);
  std::optional<Findings> findings = recall(name);
  if (!findings) {
    const Outcome tried =
        ask(all, request, trial_factor * seconds_ * static_cast<double>(all.size()));
    findings = {{stand_in(added.driver, tried.failure)}, tried.findings.libraries};
    remember(name, *findings);
  }
  return findings->devices.at(0).unusable;
}

void Verdicts::forget(const Driver& driver) const {
  system_.write_cache(section, key(listing_request(), {driver}), "");
}

}  // namespace plenor::opencl
