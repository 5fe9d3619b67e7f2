#include "devices/device.hpp"

namespace plenor {

Device::Device(const std::shared_ptr<Accelerator>& accelerator, const std::string& kernels)
    : pool_(accelerator->pool()), info_(accelerator->device()) {
  if (is_host() || kernels == "auto") return;
  info_.variant = kernels == "gpu" ? PLENOR_GPU : PLENOR_CPU;
  if (info_.variant == PLENOR_GPU && info_.kind == PLENOR_CPU) info_.shares_memory = 0;
}

bool Device::is_like(const Device& other) const {
  return std::string_view(info_.name) == other.info_.name && info_.variant == other.info_.variant;
}

Device& Device::with_kernels(const std::string& kernels) {
  const std::int32_t variant = kernels == "gpu" ? PLENOR_GPU : PLENOR_CPU;
  if (is_host() || variant == info_.variant) return *this;
  std::call_once(varied_, [&] {
    other_variant_ = std::make_unique<Device>(accelerator().shared_from_this(), "auto");
    other_variant_->info_.variant = variant;
    other_variant_->retired_ = retired_;
  });
  return *other_variant_;
}

}  // namespace plenor
