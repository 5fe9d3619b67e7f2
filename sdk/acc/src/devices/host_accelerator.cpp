#include <cstring>

#include "devices/accelerators.hpp"
#include "plenor/abi/error.hpp"
#include "plenor/core/system.hpp"

namespace plenor {
namespace {

[[noreturn]] void no_kernels() { fail("the host runs no kernels: call this in map_device"); }

/// A buffer is its own host memory, and every command is done when it returns.
class HostQueue : public Queue {
 public:
  Memory allocate(std::size_t /*bytes*/, void* host_memory, bool /*read_only*/) override {
    return {Memory(), host_memory};
  }
  void expose(void* /*buffer*/) override {}
  void upload(void* buffer, std::size_t offset, const void* data, std::size_t bytes) override {
    std::memcpy(static_cast<char*>(buffer) + offset, data, bytes);
  }
  void download(void* buffer, std::size_t offset, void* data, std::size_t bytes) override {
    std::memcpy(data, static_cast<const char*>(buffer) + offset, bytes);
  }
  void clear(void* buffer, std::size_t bytes) override { std::memset(buffer, 0, bytes); }
  std::uint64_t group_limit(void* /*program*/, const char* /*kernel*/) override { no_kernels(); }
  double launch(const plenor_launch& /*launch*/) override { no_kernels(); }
  void wait() override {}
};

class HostAccelerator : public Accelerator {
 public:
  HostAccelerator() {
    device_.size = sizeof(device_);
    device_.name = "host";
    device_.platform = "built in";
    device_.vendor = device_.language = device_.extensions = device_.unusable = "";
    device_.driver = version();
    device_.kind = PLENOR_HOST;
    device_.variant = PLENOR_CPU;
    device_.shares_memory = 1;
    device_.compute_units = static_cast<std::uint32_t>(usable_cores());
    device_.vector_bytes = 16;
    device_.memory = device_.largest_buffer = usable_memory();
    device_.largest_group = 1;
  }

  const plenor_device& device() const override { return device_; }
  std::string family() const override { return "host"; }
  std::unique_ptr<Queue> open_queue() override { return std::make_unique<HostQueue>(); }
  void* build(const char* /*source*/, const char* /*options*/, Monitor& /*monitor*/) override {
    no_kernels();
  }

 private:
  plenor_device device_{};
};

}  // namespace

std::shared_ptr<Accelerator> host_accelerator() { return std::make_shared<HostAccelerator>(); }

const char* kind_name(const plenor_device& device) {
  switch (device.kind) {
    case PLENOR_HOST: return "host";
    case PLENOR_CPU: return "cpu";
    case PLENOR_GPU: return "gpu";
    default: return "accelerator";
  }
}

}  // namespace plenor
