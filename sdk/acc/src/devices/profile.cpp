#include "plenor/acc/profile.hpp"

namespace plenor {
namespace {

double seconds(std::uint64_t nanoseconds) { return 1e-9 * static_cast<double>(nanoseconds); }

}  // namespace

DeviceProfile::DeviceProfile()
    : plenor_watcher{sizeof(plenor_watcher), [](plenor_watcher* self, const char* kernel,
                                                std::uint64_t start, std::uint64_t end) {
                       static_cast<DeviceProfile*>(self)->note(kernel, start, end);
                     }} {}

void DeviceProfile::Cover::fold(std::size_t kept) {
  std::sort(recent.begin(), recent.end());
  const auto last = recent.end() - static_cast<std::ptrdiff_t>(kept);
  for (auto interval = recent.begin(); interval != last; ++interval) {
    const std::uint64_t start = std::max(interval->first, reached);
    reached = std::max(interval->second, reached);
    earlier += reached - start;
  }
  recent.erase(recent.begin(), last);
}

void DeviceProfile::note(const char* kernel, std::uint64_t start, std::uint64_t end) {
  constexpr std::size_t most_recent = 1 << 16;
  if (end <= start) return;
  const std::lock_guard lock(mutex_);
  span_ = {std::min(span_.first, start), std::max(span_.second, end)};
  Cover& cover = kernel != nullptr ? computing_ : copying_;
  cover.recent.emplace_back(start, end);
  if (cover.recent.size() == most_recent) cover.fold(most_recent / 2);
  if (kernel == nullptr) return;
  Kernel& tally = kernels_[kernel];
  ++tally.launches;
  tally.nanoseconds += end - start;
}

Attributes DeviceProfile::report(const char* device) const {
  const std::lock_guard lock(mutex_);
  const auto covered = [](Cover cover) {
    cover.fold(0);
    return seconds(cover.earlier);
  };
  Attributes kernels = Attributes::group();
  for (const auto& [name, tally] : kernels_) {
    kernels.set(name, Attributes::group(
                          {{"launches", tally.launches}, {"seconds", seconds(tally.nanoseconds)}}));
  }
  const double span = span_.second > span_.first ? seconds(span_.second - span_.first) : 0;
  const double computing = covered(computing_);
  return Attributes::group({{"device", device},
                            {"span", span},
                            {"computing", computing},
                            {"copying", covered(copying_)},
                            {"busy", span > 0 ? computing / span : 0.0},
                            {"uploaded", static_cast<std::int64_t>(uploaded)},
                            {"downloaded", static_cast<std::int64_t>(downloaded)},
                            {"kernels", kernels}});
}

std::shared_ptr<DeviceProfile> Profile::of(const plenor_device& device) {
  const std::lock_guard lock(mutex_);
  for (const auto& [known, profile] : devices_) {
    if (known == &device) return profile;
  }
  return devices_.emplace_back(&device, std::make_shared<DeviceProfile>()).second;
}

Attributes Profile::report() const {
  const std::lock_guard lock(mutex_);
  Attributes list;
  for (const auto& [device, profile] : devices_) list.push_back(profile->report(device->name));
  return list;
}

}  // namespace plenor
