#include "device.hpp"

namespace plenor::opencl {

Device::Device(const Handles& handles, std::optional<KernelCache> cache)
    : handles_(handles),
      description_(Description::of(handles)),
      cache_(std::move(cache)),
      context_(api().make_context(handles.platform, handles.device)),
      works_in_place_(description_.kind == PLENOR_CPU && shares_unaligned_memory()) {}

/// Drivers may copy memory that is not aligned to their liking, so the trial's is not.
bool Device::shares_unaligned_memory() const {
  constexpr std::string_view doing = "starting the device";
  constexpr std::size_t bytes = 128;
  constexpr cl_uchar one = 1;
  alignas(bytes) std::array<cl_uchar, 2 * bytes> memory{};
  const auto buffer =
      api().make(doing, &Cl::clCreateBuffer, context(), CL_MEM_USE_HOST_PTR, bytes, &memory[1]);
  const auto queue = api().make(doing, &Cl::clCreateCommandQueue, context(), handle(), 0);
  api().call(doing, &Cl::clEnqueueFillBuffer, queue.get(), buffer.get(), &one, 1, 0, bytes, 0,
             nullptr, nullptr);
  api().call(doing, &Cl::clFinish, queue.get());
  return memory[1] == one;
}

cl_program Device::build(const char* source, const char* options) {
  const bool exact =
      (api().ask<cl_device_fp_config>(&Cl::clGetDeviceInfo, handle(), CL_DEVICE_SINGLE_FP_CONFIG) &
       CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  // Without -w, some drivers print a count of warnings on the user's terminal.
  const std::string all_options = concat(
      "-cl-std=CL1.2 -w ",
      exact ? "-cl-fp32-correctly-rounded-divide-sqrt -DPLENOR_EXACT_DIVISION=1 " : "", options);
  Owned<cl_program> program;
  const bool cached = cache_ && KernelCache::can_hold(source);
  if (cached) program = load(cache_->find(source, all_options), all_options);
  if (!program) {
    program = compile(source, all_options);
    if (cached) cache_->keep(source, all_options, binary_of(program.get()));
  }
  const std::lock_guard lock(programs_mutex_);
  return programs_.emplace_back(std::move(program)).get();
}

Owned<cl_program> Device::compile(const char* source, const std::string& options) const {
  constexpr std::string_view doing = "building a kernel";
  auto program = api().make(doing, &Cl::clCreateProgramWithSource, context(), 1, &source, nullptr);
  const cl_int code = api().attempt(&Cl::clBuildProgram, program.get(), 1, &handles_.device,
                                    options.c_str(), nullptr, nullptr);
  if (code == CL_BUILD_PROGRAM_FAILURE) {
    fail("a kernel does not build on ", description_.name, ":\n",
         api().ask<std::string>(&Cl::clGetProgramBuildInfo, program.get(), handle(),
                                CL_PROGRAM_BUILD_LOG));
  }
  if (code != CL_SUCCESS) throw_failure(code, doing);
  return program;
}

Owned<cl_program> Device::load(const std::string& binary, const std::string& options) const {
  if (binary.empty()) return nullptr;
  const auto* start = reinterpret_cast<const unsigned char*>(binary.data());
  const std::size_t bytes = binary.size();
  try {
    auto program = api().make("", &Cl::clCreateProgramWithBinary, context(), 1, &handles_.device,
                              &bytes, &start, nullptr);
    api().call("", &Cl::clBuildProgram, program.get(), 1, &handles_.device, options.c_str(),
               nullptr, nullptr);
    return program;
  } catch (const Error&) {
    return nullptr;
  }
}

std::string Device::binary_of(cl_program program) const {
  try {
    std::string binary(
        api().ask<std::size_t>(&Cl::clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES), '\0');
    char* start = binary.data();
    if (!binary.empty()) {
      api().call("", &Cl::clGetProgramInfo, program, CL_PROGRAM_BINARIES, sizeof(start), &start,
                 nullptr);
    }
    return binary;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace plenor::opencl
