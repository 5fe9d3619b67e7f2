#include "device.hpp"

#include <array>

namespace plenor::opencl {
namespace {

const char* reason_for(cl_int code) {
  switch (code) {
    case CL_DEVICE_NOT_AVAILABLE: return "the device is not available";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device is out of memory";
    case CL_OUT_OF_RESOURCES: return "the device is out of resources";
    case CL_OUT_OF_HOST_MEMORY: return "the driver is out of memory";
    case CL_INVALID_BUFFER_SIZE: return "the buffer is too large for the device";
    case CL_INVALID_KERNEL_NAME: return "the program has no such kernel";
    case CL_INVALID_ARG_INDEX: return "the kernel takes fewer arguments";
    case CL_INVALID_KERNEL_ARGS: return "the kernel takes more arguments";
    case CL_INVALID_ARG_SIZE:
    case CL_INVALID_ARG_VALUE:
    case CL_INVALID_MEM_OBJECT: return "the argument is of another type";
    case CL_INVALID_WORK_GROUP_SIZE:
    case CL_INVALID_WORK_ITEM_SIZE: return "the kernel cannot have this work-group size";
    case CL_INVALID_BUILD_OPTIONS: return "the build options are malformed";
    default: return "the driver reports a failure";
  }
}

/// Drivers may copy memory that is not aligned to their liking, so the trial's is not.
bool shares_unaligned_memory(const cl::Context& context, const cl::Device& device) {
  alignas(128) std::array<cl_uchar, 256> memory{};
  const cl::Buffer buffer(context, CL_MEM_USE_HOST_PTR, std::size_t{128}, &memory[1]);
  const cl::CommandQueue queue(context, device);
  queue.enqueueFillBuffer(buffer, cl_uchar{1}, 0, 128);
  queue.finish();
  return memory[1] == 1;
}

std::vector<cl::Device> devices_of(const cl::Platform& platform) {
  std::vector<cl::Device> devices;
  try {
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
  } catch (const cl::Error&) {
    // A platform whose hardware is absent must not hide the others.
    devices.clear();
  }
  return devices;
}

}  // namespace

Error translate(const cl::Error& error, const std::string& doing) {
  const cl_int code = error.err();
  const bool memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY ||
                      code == CL_INVALID_BUFFER_SIZE;
  return {memory ? Status::out_of_memory : Status::device_failed,
          concat("OpenCL: ", doing, doing.empty() ? "" : ": ", reason_for(code), " (", error.what(),
                 " gave ", code, ')')};
}

Device::Device(const cl::Platform& platform, const cl::Device& device) : device_(device) {
  plenor_device& is = description_;
  is.size = sizeof(is);
  is.name = is.platform = is.vendor = is.extensions = is.unusable = is.driver = "";
  is.language = "opencl-c";
  is.kind = PLENOR_ACCELERATOR;
  try {
    describe(platform);
  } catch (const cl::Error& error) {
    is.unusable = keep(translate(error).what());
  }
}

const char* Device::keep(std::string text) {
  text.resize(text.find_last_not_of(std::string_view(" \0", 2)) + 1);
  return texts_.emplace_back(trim(text)).c_str();
}

void Device::describe(const cl::Platform& platform) {
  plenor_device& is = description_;
  is.name = keep(device_.getInfo<CL_DEVICE_NAME>());
  is.platform = keep(concat(keep(platform.getInfo<CL_PLATFORM_NAME>()), ' ',
                            keep(device_.getInfo<CL_DRIVER_VERSION>())));
  is.vendor = keep(device_.getInfo<CL_DEVICE_VENDOR>());
  is.extensions = keep(device_.getInfo<CL_DEVICE_EXTENSIONS>());
  const cl_device_type type = device_.getInfo<CL_DEVICE_TYPE>();
  if ((type & CL_DEVICE_TYPE_CPU) != 0) is.kind = PLENOR_CPU;
  if ((type & CL_DEVICE_TYPE_GPU) != 0) is.kind = PLENOR_GPU;
  is.variant = is.kind == PLENOR_CPU ? PLENOR_CPU : PLENOR_GPU;
  is.shares_memory = is.kind == PLENOR_CPU ? 1 : 0;
  is.compute_units = device_.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>();
  is.vector_bytes = 4 * device_.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_INT>();
  is.memory = device_.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>();
  is.largest_buffer = device_.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>();
  is.local_memory = device_.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>();
  is.largest_group = device_.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>();

  if (device_.getInfo<CL_DEVICE_AVAILABLE>() == CL_FALSE) {
    is.unusable = "its driver says that it is not available";
  } else if (device_.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == CL_FALSE) {
    is.unusable = "its driver has no compiler";
  } else if (device_.getInfo<CL_DEVICE_OPENCL_C_VERSION>() < "OpenCL C 1.2") {
    is.unusable = "its driver is older than OpenCL 1.2";
  } else if (device_.getInfo<CL_DEVICE_ENDIAN_LITTLE>() == CL_FALSE) {
    is.unusable = "it is big-endian";
  }
}

void Device::start() {
  std::call_once(started_, [&] {
    context_ = cl::Context(device_);
    works_in_place_ = description_.shares_memory != 0 && shares_unaligned_memory(context_, device_);
  });
}

const cl::Context& Device::context() {
  start();
  return context_;
}

bool Device::works_in_place() {
  start();
  return works_in_place_;
}

cl::Program& Device::build(const char* source, const char* options) {
  cl::Program program(context(), source);
  try {
    // Without -w, some drivers print a count of warnings on the user's terminal.
    program.build({device_}, concat("-cl-std=CL1.2 -w ", options).c_str());
  } catch (const cl::Error& error) {
    if (error.err() != CL_BUILD_PROGRAM_FAILURE) throw;
    fail("a kernel does not build on ", description_.name, ":\n",
         trim(program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_)));
  }
  const std::lock_guard lock(programs_mutex_);
  return programs_.emplace_back(std::move(program));
}

std::deque<Device> find_devices() {
  std::vector<cl::Platform> platforms;
  try {
    cl::Platform::get(&platforms);
  } catch (const cl::Error&) {
    // This is how the loader says that no driver is installed.
    platforms.clear();
  }
  std::deque<Device> devices;
  for (const cl::Platform& platform : platforms) {
    for (const cl::Device& device : devices_of(platform)) devices.emplace_back(platform, device);
  }
  if (devices.empty()) {
    fail("no OpenCL device was found. Install your GPU's driver, or one for the CPU (Debian and ",
         "Ubuntu: apt install pocl-opencl-icd)");
  }
  return devices;
}

}  // namespace plenor::opencl
