#include "quirks.hpp"

#include <filesystem>

namespace plenor::opencl {

Quirks Quirks::of(const Description& device) {
  const bool is_cpu = device.kind == PLENOR_CPU;
  Quirks quirks{};
  // Mesa's llvmpipe has a work-item in each lane of the processor's vectors.
  quirks.works_like_a_gpu = is_cpu && device.name.rfind("llvmpipe", 0) == 0;
  quirks.takes_turns = device.vendor == "Oclgrind";
  // PoCL does, and 3.1 aborts if two such builds are in use at once, as it confuses their counts.
  // To wait for such a launch costs another CPU driver nothing, but would stall a GPU.
  quirks.builds_at_launch = is_cpu;
  quirks.gains_from_cache = is_cpu && device.platform.rfind("Intel(R) OpenCL", 0) == 0;
  return quirks;
}

// Without -w, some drivers print a count of warnings on the user's terminal.
std::string usual_build_options() { return "-cl-std=CL1.2 -w "; }

// On Intel's CPU runtime, commands that copy to or from such a buffer gave garbage and damaged the
// heap. Drivers may copy memory that is not aligned to their liking, so the trial's is not.
bool works_in_place(const cl::Context& context, const cl::Device& device) {
  constexpr std::size_t bytes = 128;
  constexpr cl_uchar one = 1;
  alignas(bytes) std::array<cl_uchar, 2 * bytes> memory{};
  const cl::Buffer buffer(context, CL_MEM_USE_HOST_PTR, bytes, &memory[1]);
  const cl::CommandQueue queue(context, device);
  queue.enqueueFillBuffer(buffer, one, 0, bytes);
  queue.finish();
  return memory[1] == one;
}

// PoCL lists no device unless it can write a cache of its own.
void prepare_environment(const plugin::System& system) {
  for (const std::string& spare : system.describe(PLENOR_SPARE_CACHE)) {
    system.set_default_environment("POCL_CACHE_DIR", spare + "/pocl");
  }
}

// NVIDIA's containers often have the driver's library, but no file that names it.
std::vector<std::string> unlisted_drivers(const std::vector<std::string>& listed) {
  const auto is_nvidias = [](const std::string& library) {
    return library.find("nvidia") != std::string::npos;
  };
  std::error_code ignored;
  if (std::any_of(listed.begin(), listed.end(), is_nvidias) ||
      !std::filesystem::exists("/dev/nvidiactl", ignored))
    return {};
  return {"libnvidia-opencl.so.1"};
}

}  // namespace plenor::opencl
