// The installed drivers: finding them without loading any, and showing the loader only some.
#pragma once

#include <vector>

#include "description.hpp"
#include "plenor/plugin/system.hpp"

namespace plenor::opencl {

using plugin::System;

struct Driver {
  /// A path, or a name for the system to find. "" stands for all that the loader finds.
  std::string library;
  /// Any loader finds it by itself.
  bool is_plainly_listed = true;

  std::string name() const { return library.empty() ? "the OpenCL loader" : library; }
};

/// Those that the loader would use, with the same environment variables.
std::vector<Driver> installed_drivers(const System& system);

/// What to show the loader, so that it finds just some drivers.
class Vendors {
 public:
  /// Throws Error if there are several, and no temporary folder can be made for their files.
  explicit Vendors(const std::vector<Driver>& drivers);
  Vendors(const Vendors&) = delete;
  Vendors& operator=(const Vendors&) = delete;
  ~Vendors();

  /// A library, or a folder.
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  bool is_folder_ = false;
};

/// The loader's devices. It loads its drivers at the first call in a process, and for good: those
/// of a Vendors' path, or with "" its usual ones. This may crash or hang.
std::vector<cl::Device> load_devices(const System& system, const std::string& vendors);

/// A device by what it says of itself, since the loader does not tell whose it is.
struct Address {
  std::size_t fingerprint = 0;
  /// How many just like it come first.
  std::size_t ordinal = 0;

  /// Of `device`, which follows `earlier`.
  static Address of(const Description& device, const std::vector<Description>& earlier);
  std::optional<cl::Device> find_in(const std::vector<cl::Device>& devices) const;
};

}  // namespace plenor::opencl
