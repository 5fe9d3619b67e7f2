#include "drivers.hpp"

#include <filesystem>

#include "plenor/abi/text_file.hpp"

namespace plenor::opencl {
namespace {

namespace fs = std::filesystem;

// Only where drivers are listed in files can they be told apart without loading them all.
#if defined(_WIN32)
constexpr bool has_vendor_files = false;
constexpr const char* system_loader = "OpenCL.dll";
constexpr const char* path_separator = ";";
#elif defined(__APPLE__)
constexpr bool has_vendor_files = false;
constexpr const char* system_loader = "/System/Library/Frameworks/OpenCL.framework/OpenCL";
constexpr const char* path_separator = ":";
#else
constexpr bool has_vendor_files = true;
constexpr const char* system_loader = "libOpenCL.so.1";
constexpr const char* path_separator = ":";
#endif

/// A simulator or profiler, such as Oclgrind, that has been put in place of the loader.
std::optional<Driver> preloaded_loader(const System& system) {
  const std::string preloaded = system.environment("LD_PRELOAD");
  for (const std::string_view name : split(preloaded, ": ")) {
    const std::string library(name);
    try {
      if (!library.empty() && system.find_symbol(library, "clGetPlatformIDs") != nullptr) {
        return Driver{library, true};
      }
    } catch (const Error&) {
      // The system has skipped it too.
    }
  }
  return std::nullopt;
}

/// The library that a vendor's file names, or "".
std::string library_named_in(const fs::path& file) {
  std::error_code fault;
  if (!fs::is_regular_file(file, fault)) return {};
  try {
    const std::string text = read_text_file(file.u8string());
    return std::string(split(trim(text), "\r\n").front());
  } catch (const Error&) {
    return {};
  }
}

/// `chosen` is a folder of vendors' files, one such file, or a library.
std::vector<std::string> libraries_of(const fs::path& chosen, const fs::path& usual) {
  std::error_code fault;
  if (chosen.extension() == ".icd") {
    const bool is_usual = !chosen.has_parent_path() && fs::exists(usual / chosen, fault);
    return {library_named_in(is_usual ? usual / chosen : chosen)};
  }
  if (!fs::is_directory(chosen, fault)) {
    const bool is_library = !chosen.has_parent_path() || fs::is_regular_file(chosen, fault);
    return {is_library ? chosen.u8string() : ""};
  }
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(chosen, fault)) {
    if (entry.path().extension() == ".icd") files.push_back(entry.path());
  }
  std::sort(files.begin(), files.end());
  std::vector<std::string> libraries(files.size());
  std::transform(files.begin(), files.end(), libraries.begin(), library_named_in);
  return libraries;
}

/// Never freed, as the library is never unloaded.
const Cl* exported_functions(const System& system, const std::string& library) {
  auto functions = std::make_unique<Cl>();
  const auto find = [&](auto& function, const char* name) {
    function =
        reinterpret_cast<std::decay_t<decltype(function)>>(system.find_symbol(library, name));
    if (function == nullptr) fail("it lacks ", name, ", which OpenCL 1.2 has");
  };
#define FIND(name) find(functions->name, #name)
  FIND(clGetPlatformIDs), FIND(clGetPlatformInfo), FIND(clGetDeviceIDs), FIND(clGetDeviceInfo);
  FIND(clCreateContext), FIND(clReleaseContext);
  FIND(clCreateCommandQueue), FIND(clReleaseCommandQueue), FIND(clFlush), FIND(clFinish);
  FIND(clCreateBuffer), FIND(clReleaseMemObject), FIND(clEnqueueFillBuffer);
  FIND(clEnqueueReadBuffer), FIND(clEnqueueWriteBuffer);
  FIND(clEnqueueMapBuffer), FIND(clEnqueueUnmapMemObject);
  FIND(clCreateProgramWithSource), FIND(clCreateProgramWithBinary), FIND(clReleaseProgram);
  FIND(clBuildProgram), FIND(clGetProgramInfo), FIND(clGetProgramBuildInfo);
  FIND(clCreateKernel), FIND(clReleaseKernel), FIND(clSetKernelArg);
  FIND(clGetKernelWorkGroupInfo), FIND(clEnqueueNDRangeKernel);
  FIND(clGetEventInfo), FIND(clGetEventProfilingInfo), FIND(clReleaseEvent);
#undef FIND
  return functions.release();
}

using ListPlatforms = decltype(Cl::clGetPlatformIDs);

ListPlatforms platform_lister(const System& system, const std::string& library) {
  using Find = void*(CL_API_CALL*)(const char*);
  const auto find =
      reinterpret_cast<Find>(system.find_symbol(library, "clGetExtensionFunctionAddress"));
  void* lister = find != nullptr ? find("clIcdGetPlatformIDsKHR") : nullptr;
  if (lister == nullptr) lister = system.find_symbol(library, "clIcdGetPlatformIDsKHR");
  if (lister == nullptr) fail("it is not an OpenCL driver");
  return reinterpret_cast<ListPlatforms>(lister);
}

/// Failure gives none: that is how drivers say that their hardware is absent.
template <class Handle, class List>
std::vector<Handle> listed(const List& list) {
  constexpr cl_uint most = 256;
  cl_uint count = 0;
  if (list(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Handle> handles(std::min(count, most));
  if (list(static_cast<cl_uint>(handles.size()), handles.data(), nullptr) != CL_SUCCESS) return {};
  return handles;
}

}  // namespace

std::vector<Driver> installed_drivers(const System& system) {
  if (const std::optional<Driver> loader = preloaded_loader(system)) return {*loader};
  // Only the loader can stack layers on a driver.
  if (!system.environment("OPENCL_LAYERS").empty()) return {{system_loader, true}};

  const std::string named = system.environment("OCL_ICD_FILENAMES");
  const std::string chosen = system.environment("OCL_ICD_VENDORS");
  if (!has_vendor_files && named.empty() && chosen.empty()) return {{system_loader, true}};
  const std::string moved = system.environment("OPENCL_VENDOR_PATH");
  const fs::path usual = fs::u8path(moved.empty() ? "/etc/OpenCL/vendors" : moved);
  std::vector<std::string> libraries =
      libraries_of(chosen.empty() ? usual : fs::u8path(chosen), usual);
  for (const std::string_view library : split(named, path_separator)) {
    libraries.emplace_back(library);
  }

  std::vector<Driver> drivers;
  for (auto library = libraries.begin(); library != libraries.end(); ++library) {
    const bool is_new = std::find(libraries.begin(), library, *library) == library;
    if (is_new && !library->empty()) drivers.push_back({*library});
  }
  return drivers;
}

std::vector<Handles> load_devices(const System& system, const Driver& driver) {
  const Cl* exported = driver.is_loader ? exported_functions(system, driver.library) : nullptr;
  const Api api(exported);
  std::vector<Handles> found;
  for (cl_platform_id platform :
       listed<cl_platform_id>(exported != nullptr ? exported->clGetPlatformIDs
                                                  : platform_lister(system, driver.library))) {
    const auto list = [&](cl_uint room, cl_device_id* devices, cl_uint* count) {
      return api.attempt(&Cl::clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, room, devices, count);
    };
    for (cl_device_id device : listed<cl_device_id>(list)) found.push_back({api, platform, device});
  }
  return found;
}

}  // namespace plenor::opencl
