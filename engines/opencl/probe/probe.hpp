// Trying drivers, which may crash or hang. The host's helper program runs this as an isolated task.
#pragma once

#include "probe/drivers.hpp"

namespace plenor::opencl {

inline constexpr const char* probe_task = "opencl.probe";

/// What a probe saw.
struct Findings {
  std::vector<Description> devices;
  /// Every library that the probe's process had loaded by its end.
  std::vector<std::string> libraries;

  static Findings from_text(std::string_view text);
  std::string text() const;
};

// A request is a Vendors' path on a line of its own, and then one of these.

/// Asks for the devices.
std::string listing_request();
/// Asks to build and run a kernel on a device. Its companions do so before and after it, since
/// either may crash the other; an error that one of them reports does not count.
std::string trial_request(const Address& device, const std::vector<Address>& companions = {});

/// Carries out a request in this process. Throws Error if a driver fails.
Findings probe(const System& system, std::string_view request);

}  // namespace plenor::opencl
