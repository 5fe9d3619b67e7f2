#include "probe.hpp"

#include <bitset>
#include <numeric>

#include "kernels.hpp"
#include "queue.hpp"

namespace plenor::opencl {
namespace {

/// A line of a request: what to do, the kind of the library, and its name.
std::string step(const std::string& task, const Driver& driver) {
  return concat(task, '\t', driver.is_loader ? "loader" : "driver", '\t', driver.library, '\n');
}

cl_uint expected_of(const cl_uchar* bytes) {
  const auto bits = static_cast<cl_uint>(std::bitset<16>(bytes[0] << 8 | bytes[1]).count());
  return std::accumulate(bytes, bytes + 4, bits << 16,
                         [](cl_uint sum, cl_uint byte) { return sum + (byte + 1) / 2; });
}

void try_kernel(const Handles& handles) {
  constexpr cl_long count = 61;
  std::array<cl_uchar, 4 * count> bytes{};
  std::iota(bytes.begin(), bytes.end(), cl_uchar{7});
  std::array<cl_uint, count> results{};

  // As in a host, it is never torn down.
  Device& device = *new Device(handles);
  Queue queue(device);
  const Buffer in = queue.allocate(sizeof(bytes), nullptr, true);
  const Buffer out = queue.allocate(sizeof(results), nullptr, false);
  queue.upload(in, 0, bytes.data(), sizeof(bytes));
  queue.clear(out);
  const std::array<plenor_kernel_argument, 3> arguments{
      {{PLENOR_BUFFER_ARGUMENT, 0, &in},
       {PLENOR_BUFFER_ARGUMENT, 0, &out},
       {PLENOR_SCALAR_ARGUMENT, sizeof(count), &count}}};
  queue.launch({sizeof(plenor_launch),
                device.build(kernels::probe, ""),
                "probe",
                {count, 1, 1},
                {1, 1, 1},
                arguments.data(),
                arguments.size()});
  queue.download(out, 0, results.data(), sizeof(results));
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (const cl_uint expected = expected_of(&bytes[4 * i]); results[i] != expected) {
      fail("it computes wrongly: ", results[i], " in place of ", expected);
    }
  }
}

}  // namespace

std::string listing_request(const Driver& driver) { return step("list", driver); }

std::string trial_request(const std::vector<Address>& devices) {
  std::string request;
  for (const Address& device : devices) request += step(to_text(device.number), device.driver);
  return request;
}

Findings probe(const System& system, std::string_view request) {
  Findings findings;
  for (const std::string_view line : split(trim(request), "\n")) {
    const std::vector<std::string_view> words = split(line, "\t");
    const std::vector<Handles> devices =
        load_devices(system, {std::string(words.at(2)), words.at(1) == "loader"});
    if (const auto number = parse_number<std::size_t>(words[0])) {
      if (*number >= devices.size()) fail("its driver no longer lists it");
      try_kernel(devices[*number]);
    } else {
      for (const Handles& device : devices) findings.devices.push_back(Description::of(device));
    }
  }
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
