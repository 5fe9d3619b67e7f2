#include "device.hpp"

namespace plenor::opencl {
namespace {

constexpr std::string_view starting = "starting the device";

/// So that a formula such as floor(a / 61) gives what the host does.
std::string options_for_exact_division(const cl::Device& device) {
  const bool offered =
      (device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  return offered ? "-cl-fp32-correctly-rounded-divide-sqrt -DPLENOR_EXACT_DIVISION=1 " : "";
}

/// "" if the driver gives none.
std::string binary_of(const cl::Program& program) {
  try {
    const cl::Program::Binaries binaries = program.getInfo<CL_PROGRAM_BINARIES>();
    return binaries.empty() ? "" : std::string(binaries[0].begin(), binaries[0].end());
  } catch (const cl::Error&) {
    return {};
  }
}

}  // namespace

Device::Device(const cl::Device& device, std::optional<KernelCache> cache)
    : handle(device),
      description(Description::of(device)),
      quirks(Quirks::of(description)),
      context(attempt(starting, [&] { return cl::Context(device); })),
      in_place(description.kind == PLENOR_CPU &&
               attempt(starting, [&] { return works_in_place(context, device); })),
      options_(usual_build_options() +
               attempt(starting, [&] { return options_for_exact_division(device); })),
      cache_(std::move(cache)) {}

cl::Program& Device::build(const char* source, const char* options) {
  const std::string all_options = options_ + options;
  std::optional<cl::Program> program;
  const bool cached = cache_ && KernelCache::can_hold(source);
  if (cached) program = load(cache_->find(source, all_options), all_options);
  if (!program) {
    program = attempt("building a kernel", [&] { return compile(source, all_options); });
    if (cached) cache_->keep(source, all_options, binary_of(*program));
  }
  const std::lock_guard lock(programs_mutex_);
  return programs_.emplace_back(std::move(*program));
}

cl::Program Device::compile(const char* source, const std::string& options) const {
  cl::Program program(context, std::string(source));
  try {
    program.build(handle, options.c_str());
  } catch (const cl::Error& error) {
    if (error.err() != CL_BUILD_PROGRAM_FAILURE) throw;
    fail("a kernel does not build on ", description.name, ":\n",
         trim(program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(handle)));
  }
  return program;
}

std::optional<cl::Program> Device::load(const std::string& binary,
                                        const std::string& options) const {
  if (binary.empty()) return std::nullopt;
  try {
    cl::Program program(context, {handle},
                        cl::Program::Binaries(1, {binary.begin(), binary.end()}));
    program.build(handle, options.c_str());
    return program;
  } catch (const cl::Error&) {
    return std::nullopt;
  }
}

}  // namespace plenor::opencl
