#include "kernel_cache.hpp"

namespace plenor::opencl {
namespace {

constexpr const char* section = "kernels";

}  // namespace

std::optional<KernelCache> KernelCache::for_device(const System& system, const Description& device,
                                                   const std::string& installation) {
  const std::string wish = lower_case(trim(system.environment("PLENOR_KERNEL_CACHE")));
  if (!wish.empty() && wish != "0" && wish != "1") {
    refuse("PLENOR_KERNEL_CACHE is '", wish, "', but may only be 0 or 1");
  }
  if (wish.empty() ? !Quirks::of(device).gains_from_cache : wish == "0") return std::nullopt;
  return KernelCache(system, concat(device.identity(), '\n', installation));
}

bool KernelCache::can_hold(std::string_view source) {
  for (const std::string_view line : split(source, "\n")) {
    if (line.substr(0, 1) == "#" && line.find("include") != std::string_view::npos) return false;
  }
  return true;
}

std::string KernelCache::key(const char* source, const std::string& options) const {
  return concat(device_, '\n', options.size(), ' ', options, '\n', source);
}

std::string KernelCache::find(const char* source, const std::string& options) const {
  return system_.read_cache(section, key(source, options));
}

void KernelCache::keep(const char* source, const std::string& options,
                       const std::string& binary) const {
  if (!binary.empty()) system_.write_cache(section, key(source, options), binary);
}

}  // namespace plenor::opencl
