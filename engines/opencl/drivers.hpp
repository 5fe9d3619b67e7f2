// The installed drivers: finding them without loading any, and loading one.
#pragma once

#include <vector>

#include "api.hpp"
#include "plenor/plugin/system.hpp"

namespace plenor::opencl {

using plugin::System;

struct Driver {
  /// A path, or a name for the system to find.
  std::string library;
  /// It exports OpenCL's functions and stands for all drivers, as the system's loader does.
  bool is_loader = false;
};

/// Those that the system's loader would use, with the same environment variables.
std::vector<Driver> installed_drivers(const System& system);

/// One device of a loaded driver.
struct Handles {
  Api api;
  cl_platform_id platform;
  cl_device_id device;
};

/// Loads a driver for good, and gives the devices of all its platforms. This may crash or hang.
std::vector<Handles> load_devices(const System& system, const Driver& driver);

}  // namespace plenor::opencl
