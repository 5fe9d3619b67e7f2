// What a call costs from C++, beside a bare OpenCL launch. overhead.py prints the table.
//
// Usage: overhead ROUNDS [CASE]. Prints the median microseconds of each case, as JSON.
#include <CL/cl.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "plenor/acc/analyser.hpp"

namespace {

using namespace plenor;

constexpr Index side = 16;
constexpr int calls_per_round = 100;

struct Case {
  std::string name;
  std::function<void()> call;
  std::vector<double> microseconds{};
};

void check(cl_int status) {
  if (status != CL_SUCCESS) fail("OpenCL gave the error ", status);
}

cl_device_id find_device(const std::string& wanted) {
  std::array<cl_platform_id, 16> platforms{};
  check(clGetPlatformIDs(platforms.size(), platforms.data(), nullptr));
  for (cl_platform_id platform : platforms) {
    std::array<cl_device_id, 16> devices{};
    if (platform == nullptr) break;
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, devices.size(), devices.data(), nullptr);
    for (cl_device_id device : devices) {
      std::array<char, 256> name{};
      if (device == nullptr) break;
      check(clGetDeviceInfo(device, CL_DEVICE_NAME, name.size(), name.data(), nullptr));
      if (trim(name.data()) == wanted) return device;
    }
  }
  fail("OpenCL lists no device named ", wanted);
}

/// The least that any OpenCL program pays: one launch on a buffer that exists, and the wait for it.
/// Its handles last as long as the program.
std::function<void()> bare_launch(cl_device_id device) {
  const char* source = "kernel void invert(global uchar* p) { p[get_global_id(0)] ^= 255; }";
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  check(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  cl_kernel kernel = clCreateKernel(program, "invert", nullptr);
  cl_mem image = clCreateBuffer(context, CL_MEM_READ_WRITE, side * side, nullptr, nullptr);
  check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &image));
  return [queue, kernel] {
    const std::size_t items = side * side;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, nullptr, 0, nullptr, nullptr));
    check(clFinish(queue));
  };
}

/// All that a host does: it wraps its memory, names the call, and gets the result in memory.
void call(const Analyser& analyser, const char* operation, const Attributes& parameters,
          std::vector<std::uint8_t>& pixels) {
  const Value image = Value::wrap(Spec::array(DType::uint8, {side, side}), pixels.data());
  analyser.run({operation, {{"image", image}}, parameters});
}

void time_round(Case& timed) {
  using Clock = std::chrono::steady_clock;
  for (int i = 0; i < calls_per_round; ++i) {
    const Clock::time_point start = Clock::now();
    timed.call();
    timed.microseconds.push_back(
        std::chrono::duration<double, std::micro>(Clock::now() - start).count());
  }
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

Attributes measure(int rounds, const std::string& only) {
  const Registry registry;
  Settings settings;
  settings.device = "host";
  const Analyser host(registry, settings);
  settings.device = "opencl";
  const Analyser device(registry, settings);

  std::vector<std::uint8_t> pixels(side * side, 7);
  const Attributes operations = Attributes::group({
      {"improc.sobel", Attributes::group({{"axis", "x"}})},
      {"improc.threshold", Attributes::group({{"level", 100}})},
      {"improc.gaussian", Attributes::group({{"sigma", 1}})},
  });
  Observer first;
  const Value blank = Value::zeros(Spec::array(DType::uint8, {side, side}));
  device.load(device.plan({"improc.sobel", {{"image", blank}}}, first).front(), first);

  std::vector<Case> cases{
      {"bare", bare_launch(find_device((*first.accelerators.begin())->device().name))}};
  for (const Attributes::Member& operation : operations.members()) {
    for (const Analyser* analyser : {&host, &device}) {
      cases.push_back({operation.name + (analyser == &host ? " host" : " opencl"), [&, analyser] {
                         call(*analyser, operation.name.c_str(), operation.value, pixels);
                       }});
    }
  }
  const auto unwanted = [&](const Case& one) { return !only.empty() && one.name != only; };
  cases.erase(std::remove_if(cases.begin(), cases.end(), unwanted), cases.end());

  // The cases take turns, so that the machine's moods fall on all alike.
  for (int round = 0; round < rounds; ++round) {
    for (Case& timed : cases) time_round(timed);
  }
  Attributes medians;
  for (const Case& timed : cases) medians.set(timed.name, median(timed.microseconds));
  return medians;
}

}  // namespace

int main(int count, char** words) {
  try {
    const Attributes medians =
        measure(count > 1 ? std::stoi(words[1]) : 20, count > 2 ? words[2] : "");
    std::vector<std::string> members;
    for (const auto& [name, microseconds] : medians.members()) {
      members.push_back(concat('"', name, "\": ", microseconds));
    }
    std::puts(concat('{', join(members, ", "), '}').c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "overhead: %s\n", error.what());
    return 1;
  }
  return 0;
}
