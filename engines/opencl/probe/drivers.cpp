#include "probe/drivers.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>

#include "plenor/abi/text_file.hpp"
#include "quirks.hpp"

namespace plenor::opencl {
namespace {

namespace fs = std::filesystem;

// Only where drivers are listed in files can they be told apart without loading them all.
#if defined(_WIN32) || defined(__APPLE__)
constexpr bool has_vendor_files = false;
void set_environment(const char* /*name*/, const std::string& /*value*/) {}
#else
constexpr bool has_vendor_files = true;
/// "" removes it.
void set_environment(const char* name, const std::string& value) {
  value.empty() ? unsetenv(name) : setenv(name, value.c_str(), 1);
}
#endif

/// A simulator or profiler, such as Oclgrind, that has been put in place of the loader.
bool has_preloaded_loader(const System& system) {
  const std::string preloaded = system.environment("LD_PRELOAD");
  for (const std::string_view library : split(preloaded, ": ")) {
    try {
      if (!library.empty() &&
          system.find_symbol(std::string(library), "clGetPlatformIDs") != nullptr)
        return true;
    } catch (const Error&) {
      // The system has skipped it too.
    }
  }
  return false;
}

/// The one that a vendor's file names, if any. Loaders take only a line with nothing around it.
void add_named_in(const fs::path& file, std::vector<Driver>& drivers) {
  std::error_code fault;
  if (!fs::is_regular_file(file, fault)) return;
  try {
    const std::string text = read_text_file(file.u8string());
    const std::string library(split(trim(text), "\r\n").front());
    if (!library.empty())
      drivers.push_back(
          {library, fs::file_size(file, fault) <= library.size() + (text.back() == '\n' ? 1 : 0)});
  } catch (const Error&) {
    // Nor can the loader read it.
  }
}

/// `chosen` is a folder of vendors' files, one such file, or a library.
std::vector<Driver> drivers_of(const fs::path& chosen, const fs::path& usual) {
  std::error_code fault;
  std::vector<Driver> drivers;
  std::vector<fs::path> files;
  if (chosen.extension() == ".icd") {
    const bool is_usual = !chosen.has_parent_path() && fs::exists(usual / chosen, fault);
    files.push_back(is_usual ? usual / chosen : chosen);
  } else if (fs::is_directory(chosen, fault)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(chosen, fault)) {
      if (entry.path().extension() == ".icd") files.push_back(entry.path());
    }
  } else if (!chosen.has_parent_path() || fs::is_regular_file(chosen, fault)) {
    drivers.push_back({chosen.u8string(), false});
  }
  std::sort(files.begin(), files.end());
  for (const fs::path& file : files) add_named_in(file, drivers);
  return drivers;
}

/// Failure gives none: that is how the loader and its drivers say that their hardware is absent.
template <class Item, class List>
void add_listed(std::vector<Item>& items, const List& list) {
  try {
    std::vector<Item> more;
    list(&more);
    items.insert(items.end(), more.begin(), more.end());
  } catch (const cl::Error&) {
    return;
  }
}

}  // namespace

std::vector<Driver> installed_drivers(const System& system) {
  // A layer must see the drivers as the user has set them up.
  if (!has_vendor_files || has_preloaded_loader(system) ||
      !system.environment("OPENCL_LAYERS").empty())
    return {Driver()};

  const std::string named = system.environment("OCL_ICD_FILENAMES");
  const std::string chosen = system.environment("OCL_ICD_VENDORS");
  const std::string moved = system.environment("OPENCL_VENDOR_PATH");
  const fs::path usual = fs::u8path(moved.empty() ? "/etc/OpenCL/vendors" : moved);
  std::vector<Driver> drivers;
  std::vector<std::string> libraries;
  const auto add = [&](const Driver& driver) {
    if (driver.library.empty() ||
        std::count(libraries.begin(), libraries.end(), driver.library) > 0)
      return;
    libraries.push_back(drivers.emplace_back(driver).library);
  };
  for (const Driver& driver : drivers_of(chosen.empty() ? usual : fs::u8path(chosen), usual))
    add(driver);
  for (const std::string_view library : split(named, ":")) add({std::string(library), false});
  if (named.empty() && chosen.empty() && moved.empty()) {
    for (const std::string& library : unlisted_drivers(libraries)) add({library, false});
  }
  return drivers;
}

Vendors::Vendors(const std::vector<Driver>& drivers) : path_(drivers.front().library) {
  if (drivers.size() == 1) return;
  std::error_code fault;
  const fs::path folder =
      fs::temp_directory_path(fault) / concat("plenor-drivers-", std::random_device()());
  // Nobody else may add a library to it.
  if (fault || !fs::create_directory(folder, fault)) fail("no temporary folder can be made");
  fs::permissions(folder, fs::perms::owner_all, fault);
  if (fault || !fs::is_empty(folder, fault)) fail(folder.u8string(), " is not private");
  path_ = folder.u8string();
  is_folder_ = true;
  for (std::size_t i = 0; i < drivers.size(); ++i)
    std::ofstream(folder / concat(i, ".icd")) << drivers[i].library << '\n';
}

Vendors::~Vendors() {
  std::error_code ignored;
  if (is_folder_) fs::remove_all(fs::u8path(path_), ignored);
}

std::vector<cl::Device> load_devices(const System& system, const std::string& vendors) {
  std::error_code ignored;
  const bool is_library = !vendors.empty() && !fs::is_directory(fs::u8path(vendors), ignored);
  const std::string folder_before = system.environment("OCL_ICD_VENDORS");
  const std::string libraries_before = system.environment("OCL_ICD_FILENAMES");
  const auto show = [&](const std::string& folder, const std::string& libraries) {
    if (vendors.empty()) return;
    set_environment("OCL_ICD_VENDORS", folder);
    set_environment("OCL_ICD_FILENAMES", libraries);
  };
  // ocl-icd takes a library in the first variable, and Khronos's loader in the second.
  show(vendors, is_library ? vendors : "");
  std::vector<cl::Platform> platforms;
  add_listed(platforms, [](auto* found) { cl::Platform::get(found); });
  show(folder_before, libraries_before);
  // The loader does not say why it has left a library out.
  if (platforms.empty() && is_library &&
      system.find_symbol(vendors, "clGetExtensionFunctionAddress") == nullptr) {
    fail("it is not an OpenCL driver");
  }
  std::vector<cl::Device> devices;
  for (const cl::Platform& platform : platforms) {
    add_listed(devices, [&](auto* found) { platform.getDevices(CL_DEVICE_TYPE_ALL, found); });
  }
  return devices;
}

Address Address::of(const Description& device, const std::vector<Description>& earlier) {
  const std::string identity = device.identity();
  const auto is_alike = [&](const Description& other) { return other.identity() == identity; };
  return {std::hash<std::string>()(identity),
          static_cast<std::size_t>(std::count_if(earlier.begin(), earlier.end(), is_alike))};
}

std::optional<cl::Device> Address::find_in(const std::vector<cl::Device>& devices) const {
  std::size_t passed = 0;
  for (const cl::Device& device : devices) {
    if (of(Description::of(device), {}).fingerprint == fingerprint && passed++ == ordinal)
      return device;
  }
  return std::nullopt;
}

}  // namespace plenor::opencl
