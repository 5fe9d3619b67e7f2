#include "plenor/acc/tuning.hpp"

#include <cmath>
#include <filesystem>

#include "plenor/core/cache.hpp"
#include "plenor/core/pending_file.hpp"
#include "plenor/core/system.hpp"
#include "plenor/core/xml.hpp"

namespace plenor {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t format_version = 1;
constexpr std::int64_t most_doublings = 8;

Attributes tree_of(const std::string& key, const PassTuning& pass) {
  return Attributes::group({{"pass", key},
                            {"kernels", pass.kernels},
                            {"tile_doublings", pass.tile_doublings},
                            {"seconds", pass.seconds}});
}

double seconds_of(const Attributes& tree, const char* name) {
  const double seconds = about(name, [&] { return tree[name].real(); });
  if (!std::isfinite(seconds) || seconds < 0) fail(name, " cannot be ", seconds);
  return seconds;
}

std::string text_of(const Attributes& tree, const char* name) {
  return about(name, [&] { return tree[name].text(); });
}

PassTuning pass_of(const Attributes& tree) {
  const std::string kernels = text_of(tree, "kernels");
  if (!kernels.empty() && kernels != "cpu" && kernels != "gpu") fail("kernels cannot be ", kernels);
  const std::int64_t doublings =
      about("tile_doublings", [&] { return tree["tile_doublings"].integer(); });
  if (doublings < -most_doublings || doublings > most_doublings)
    fail("tile_doublings cannot be ", doublings);
  return {kernels, static_cast<int>(doublings), seconds_of(tree, "seconds")};
}

DeviceTuning device_of(const Attributes& tree) {
  DeviceTuning device{text_of(tree, "name"),
                      text_of(tree, "vendor"),
                      text_of(tree, "kind"),
                      text_of(tree, "driver"),
                      seconds_of(tree, "start_seconds"),
                      seconds_of(tree, "launch_seconds"),
                      pass_of(tree["usual"]),
                      {},
                      {}};
  for (const auto& size : tree["sizes"].members()) {
    device.sizes[text_of(size.value, "name")] =
        about("size", [&] { return size.value["size"].integer(); });
  }
  for (const auto& pass : tree["passes"].members()) {
    device.passes[text_of(pass.value, "pass")] = pass_of(pass.value);
  }
  return device;
}

}  // namespace

DeviceTuning DeviceTuning::of(const plenor_device& device) {
  DeviceTuning tuning;
  tuning.name = trim(abi::text(device.name));
  tuning.vendor = trim(abi::text(device.vendor));
  tuning.kind = kind_name(device);
  tuning.driver = trim(abi::text(device.driver));
  return tuning;
}

const PassTuning& DeviceTuning::pass(const std::string& key) const {
  const auto found = passes.find(key);
  return found == passes.end() ? usual : found->second;
}

std::string Tuning::usual_path() {
  if (std::string given = environment("PLENOR_TUNING"); !given.empty()) return given;
  const std::string cache = cache_folder();
  return cache.empty() ? cache : (fs::u8path(cache) / "tuning.xml").u8string();
}

Tuning Tuning::read(const std::string& path) {
  Tuning tuning;
  std::error_code ignored;
  if (!fs::exists(fs::u8path(path), ignored)) return tuning;
  const Attributes tree = from_xml(read_xml(path));
  about(path, [&] {
    if (tree["tuning_version"] != format_version) {
      fail("this is no tuning file, or one from a later plenor");
    }
    for (const auto& device : tree["devices"].members()) tuning.set(device_of(device.value));
  });
  return tuning;
}

void Tuning::write(const std::string& path) const {
  Attributes devices = Attributes::list();
  for (const DeviceTuning& device : devices_) {
    Attributes passes = Attributes::list();
    for (const auto& [key, pass] : device.passes) passes.push_back(tree_of(key, pass));
    Attributes sizes = Attributes::list();
    for (const auto& [name, size] : device.sizes) {
      sizes.push_back(Attributes::group({{"name", name}, {"size", size}}));
    }
    devices.push_back(Attributes::group({{"name", device.name},
                                         {"vendor", device.vendor},
                                         {"kind", device.kind},
                                         {"driver", device.driver},
                                         {"start_seconds", device.start_seconds},
                                         {"launch_seconds", device.launch_seconds},
                                         {"usual", tree_of("", device.usual)},
                                         {"passes", passes},
                                         {"sizes", sizes}}));
  }
  const std::string text = to_xml(
      Attributes::group({{"tuning_version", format_version}, {"devices", devices}}), "tuning");
  write_whole_file(path, text);
}

DeviceTuning Tuning::on(const plenor_device& device) const {
  DeviceTuning own = DeviceTuning::of(device);
  const auto likeness = [&](const DeviceTuning& other) {
    if (other.vendor != own.vendor || other.kind != own.kind) return 0;
    return other.name != own.name ? 1 : other.driver != own.driver ? 2 : 3;
  };
  const auto nearest = std::max_element(devices_.begin(), devices_.end(), [&](auto& a, auto& b) {
    return likeness(a) < likeness(b);
  });
  if (nearest == devices_.end() || likeness(*nearest) == 0) return own;
  own.usual = nearest->usual;
  own.passes = nearest->passes;
  own.sizes = nearest->sizes;
  if (likeness(*nearest) > 1) {
    own.start_seconds = nearest->start_seconds;
    own.launch_seconds = nearest->launch_seconds;
  } else {
    own.usual.seconds = 0;
    for (auto& [key, pass] : own.passes) pass.seconds = 0;
  }
  return own;
}

void Tuning::set(const DeviceTuning& device) {
  for (DeviceTuning& known : devices_) {
    if (known.name == device.name && known.vendor == device.vendor &&
        known.driver == device.driver) {
      known = device;
      return;
    }
  }
  devices_.push_back(device);
}

}  // namespace plenor
