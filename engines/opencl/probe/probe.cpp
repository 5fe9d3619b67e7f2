#include "probe/probe.hpp"

#include <bitset>
#include <numeric>

#include "kernels.hpp"
#include "queue.hpp"

namespace plenor::opencl {
namespace {

std::string step(const char* task, const Address& device) {
  return concat(task, '\t', device.fingerprint, '\t', device.ordinal, '\n');
}

cl_uint expected_of(const cl_uchar* bytes) {
  const auto bits = static_cast<cl_uint>(std::bitset<16>(bytes[0] << 8 | bytes[1]).count());
  return std::accumulate(bytes, bytes + 4, bits << 16,
                         [](cl_uint sum, cl_uint byte) { return sum + (byte + 1) / 2; });
}

/// More than the 65,535 after which some drivers leave a loop.
constexpr cl_int rounds = 70000;

cl_uint expected_of_loop() {
  cl_uint mixed = 1;
  for (cl_int turn = 0; turn < rounds; ++turn) mixed = (mixed ^ mixed >> 7) * 69069U;
  return mixed;
}

/// Throws Error if the device is of no use. Otherwise describes it, with any lesser fault.
Description try_kernel(const cl::Device& handle) {
  constexpr cl_long count = 61;
  std::array<cl_uchar, 4 * count> bytes{};
  std::iota(bytes.begin(), bytes.end(), cl_uchar{7});
  std::array<cl_uint, 1 + count> results{};

  // As in a host, it is never torn down.
  Device& device = *new Device(handle);
  Queue queue(device);
  const Buffer in = queue.allocate(sizeof(bytes), nullptr, true);
  const Buffer out = queue.allocate(sizeof(results), nullptr, false);
  queue.upload(in, 0, bytes.data(), sizeof(bytes));
  queue.clear(out);
  const std::array<plenor_kernel_argument, 4> arguments{
      {{PLENOR_BUFFER_ARGUMENT, 0, &in},
       {PLENOR_BUFFER_ARGUMENT, 0, &out},
       {PLENOR_SCALAR_ARGUMENT, sizeof(count), &count},
       {PLENOR_SCALAR_ARGUMENT, sizeof(rounds), &rounds}}};
  queue.launch({sizeof(plenor_launch),
                &device.build(kernels::probe, ""),
                "probe",
                {count, 1, 1},
                {1, 1, 1},
                arguments.data(),
                arguments.size()});
  queue.download(out, 0, results.data(), sizeof(results));
  for (std::size_t i = 0; i < count; ++i) {
    if (const cl_uint expected = expected_of(&bytes[4 * i]); results[1 + i] != expected) {
      fail("it computes wrongly: ", results[1 + i], " in place of ", expected);
    }
  }
  Description description = device.description;
  if (results[0] != expected_of_loop()) description.fault = "long loops end early";
  return description;
}

void carry_out(const std::vector<cl::Device>& devices, std::string_view line, Findings& findings) {
  const std::vector<std::string_view> words = split(line, "\t");
  if (words[0] == "list") {
    for (const cl::Device& device : devices) findings.devices.push_back(Description::of(device));
    return;
  }
  try {
    const Address address{parse_number<std::size_t>(words.at(1)).value_or(0),
                          parse_number<std::size_t>(words.at(2)).value_or(0)};
    const std::optional<cl::Device> device = address.find_in(devices);
    if (!device) fail("its driver no longer lists it");
    findings.devices.push_back(try_kernel(*device));
  } catch (const Error&) {
    if (words[0] == "try") throw;
  }
}

}  // namespace

std::string listing_request() { return step("list", {}); }

std::string trial_request(const Address& device, const std::vector<Address>& companions) {
  std::string around;
  for (const Address& companion : companions) around += step("use", companion);
  return around + step("try", device) + around;
}

Findings probe(const System& system, std::string_view request) {
  Findings findings;
  const std::size_t steps = request.find('\n');
  const std::vector<cl::Device> devices =
      load_devices(system, std::string(request.substr(0, steps)));
  for (const std::string_view line : split(trim(request.substr(steps)), "\n"))
    carry_out(devices, line, findings);
  findings.libraries = system.describe(PLENOR_LIBRARIES);
  return findings;
}

std::string Findings::text() const {
  std::string lines;
  for (const Description& device : devices) lines += concat("device:", device.line(), '\n');
  for (const std::string& library : libraries) lines += concat("library:", library, '\n');
  return lines;
}

Findings Findings::from_text(std::string_view text) {
  Findings findings;
  for (const std::string_view line : split(text, "\n")) {
    const std::string_view kind = line.substr(0, line.find(':') + 1);
    const std::string_view rest = line.substr(kind.size());
    if (kind == "device:") findings.devices.push_back(Description::from_line(rest));
    if (kind == "library:") findings.libraries.emplace_back(rest);
  }
  return findings;
}

}  // namespace plenor::opencl
