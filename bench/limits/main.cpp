// plenor-limits INDEX: measures a device's memory bandwidth and instruction rates, as JSON.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <vector>

#include "kernels.hpp"
#include "plenor/acc/queue.hpp"
#include "plenor/acc/registry.hpp"
#include "plenor/core/terminal.hpp"

namespace plenor {
namespace {

constexpr int chains = 12;

/// A limit is what the device can reach, so the best of several tries counts.
template <class Work>
double least_seconds(int tries, const Work& work) {
  double least = 1e9;
  for (int i = 0; i < tries; ++i) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    least = std::min(least, taken.count());
  }
  return least;
}

class Gauge {
 public:
  explicit Gauge(Accelerator& accelerator)
      : device_(accelerator.device()),
        is_cpu_(device_.variant == PLENOR_CPU),
        width_(is_cpu_ ? std::clamp(device_.vector_bytes / 4, 4U, 16U) : 1),
        queue_(accelerator.open_queue()) {
    // Far beyond the caches, and a power of two so that every share is whole.
    while (bytes_ > std::min(device_.largest_buffer, device_.memory / 4)) bytes_ /= 2;
    Monitor monitor;
    const std::string options = concat("-DWIDTH=", width_, " -DCHAINS=", chains);
    program_ = accelerator.build(kernels::limits, options.c_str(), monitor);
    from_ = queue_->allocate(bytes_, nullptr, false);
    to_ = queue_->allocate(bytes_, nullptr, false);
  }

  /// Bytes a second from the host to the device. What it leaves there is ordinary numbers.
  double upload() {
    const std::vector<float> halves(bytes_ / sizeof(float), 0.5F);
    return static_cast<double>(bytes_) / least_seconds(2, [&] {
             queue_->upload(from_.get(), 0, halves.data(), bytes_);
             queue_->wait();
           });
  }

  /// Bytes read plus bytes written in a second.
  double bandwidth() {
    const auto copying = [&](const char* kernel, std::uint32_t vector_bytes) {
      const std::uint32_t length = is_cpu_ ? (1U << 20U) / vector_bytes : 1;
      return least_seconds(8, [&] { run(kernel, bytes_ / vector_bytes / length, length); });
    };
    return 2.0 * static_cast<double>(bytes_) /
           std::min(copying("copy", 16), copying("stream", 4 * width_));
  }

  /// Operations on 32-bit lanes in a second.
  double rate(const char* kernel, int operations) {
    const std::uint64_t items = device_.compute_units * (is_cpu_ ? 64ULL : 4096ULL);
    std::uint32_t rounds = 64;
    const auto once = [&] { run(kernel, items, rounds); };
    while (least_seconds(2, once) < 0.01 && rounds < (1U << 24U)) rounds *= 2;
    const double count = static_cast<double>(items) * rounds * chains * width_ * operations;
    return count / least_seconds(12, once);
  }

 private:
  void run(const char* kernel, std::uint64_t items, std::uint32_t count) {
    const std::array<plenor_kernel_argument, 3> arguments{{
        {PLENOR_BUFFER_ARGUMENT, 0, from_.get()},
        {PLENOR_BUFFER_ARGUMENT, 0, to_.get()},
        {PLENOR_SCALAR_ARGUMENT, sizeof(count), &count},
    }};
    const std::uint64_t group = is_cpu_ ? 1 : 256;
    queue_->launch({sizeof(plenor_launch),
                    program_,
                    kernel,
                    {items, 1, 1},
                    {group, 1, 1},
                    arguments.data(),
                    arguments.size()});
    queue_->wait();
  }

  const plenor_device& device_;
  bool is_cpu_;
  std::uint32_t width_;
  std::uint64_t bytes_ = std::uint64_t{512} << 20U;
  std::unique_ptr<Queue> queue_;
  void* program_ = nullptr;
  Queue::Memory from_;
  Queue::Memory to_;
};

void measure(const std::vector<std::string>& words) {
  const Registry registry;
  const auto& accelerators = registry.devices().accelerators;
  const auto index = words.size() == 1 ? parse_number<std::size_t>(words[0]) : std::nullopt;
  if (!index || *index == 0 || *index >= accelerators.size()) {
    refuse("give the index of an OpenCL device, as `plenor devices` lists it");
  }
  Gauge gauge(*accelerators[*index]);
  const double upload = gauge.upload();
  const double memory = gauge.bandwidth();
  const double floats = gauge.rate("multiply_add", 1);
  const double integers = gauge.rate("add_and_xor", 2);
  std::printf("{\"upload\": %.4g, \"memory\": %.4g, \"float\": %.4g, \"integer\": %.4g}\n", upload,
              memory, floats, integers);
}

}  // namespace
}  // namespace plenor

int main(int count, char** words) {
  try {
    plenor::measure(plenor::start_in_terminal(count, words));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plenor-limits: %s\n", error.what());
    return 1;
  }
}
