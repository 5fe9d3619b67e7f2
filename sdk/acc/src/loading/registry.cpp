#include "plenor/acc/registry.hpp"

#include "loading/kernel_files/kernel_file.hpp"
#include "loading/offers.hpp"
#include "loading/plugin_trial.hpp"
#include "plenor/abi/stream.h"
#include "plenor/acc/host_table.hpp"
#include "plenor/core/library.hpp"
#include "plenor/core/parameters.hpp"

namespace plenor {
namespace {

const std::string& name_in(const FamilyEntry& entry) { return entry.name; }

template <class Entry>
const std::string& name_in(const Entry& entry) {
  return entry.descriptor.name;
}

template <class Entry>
void add_unique(std::deque<Entry>& entries, Entry entry) {
  for (const Entry& other : entries) {
    if (name_in(other) == name_in(entry)) {
      fail("the name ", name_in(entry), " is taken by the plugin ", other.plugin, " (", other.path,
           ')');
    }
  }
  entries.push_back(std::move(entry));
}

const plenor_plugin& enter_plugin(const std::string& library) {
  auto* entry =
      reinterpret_cast<plenor_plugin_entry_function*>(load_symbol(library, "plenor_plugin_entry"));
  abi::ErrorSlot error;
  const plenor_plugin* plugin = nullptr;
  // An exception breaks the rules of the boundary, but need not end the host.
  abi::guard(&error, [&] { plugin = entry(&host_table(), &error); });
  if (plugin == nullptr) {
    fail("it failed to start: ", error.message().empty() ? "it does not say why" : error.message());
  }
  return *plugin;
}

/// Those of `paths` that are not in `seen`, to which they are added.
std::vector<std::string> not_among(std::vector<std::string>& seen,
                                   const std::vector<std::string>& paths) {
  std::vector<std::string> fresh;
  for (const std::string& path : paths) {
    if (std::count(seen.begin(), seen.end(), path) == 0) seen.push_back(fresh.emplace_back(path));
  }
  return fresh;
}

void load_libraries(Registry& registry, const std::vector<std::string>& libraries,
                    bool remember_trial, std::vector<Rejection>& rejected) {
  const std::vector<Rejection> crashing = find_crashing(libraries, remember_trial);
  for (const std::string& library : libraries) {
    try {
      for (const Rejection& crash : crashing) {
        if (crash.path == library) fail(crash.reason);
      }
      registry.add(enter_plugin(library), library);
    } catch (const std::exception& error) {
      rejected.push_back({library, error.what()});
    }
  }
}

}  // namespace

Registry::Registry() : Registry(plugin_folders()) {}

Registry::Registry(const std::vector<std::string>& folders)
    : host_(std::make_shared<Accelerator>()) {
  for (const std::string& folder : folders) load_folder(folder);
}

void Registry::load_folder(const std::string& folder) {
  try {
    // The SDK's own plugins load at every start, so their trial is remembered.
    const bool own = folder == plugin_folders().front();
    load_libraries(*this, not_among(loaded_, libraries_in(folder)), own, rejected_);
    for (const std::string& file : kernel_files_in(folder)) load(file);
  } catch (const std::exception& error) {
    rejected_.push_back({folder, error.what()});
  }
}

void Registry::load(const std::string& path) {
  const std::vector<std::string> fresh = not_among(loaded_, {path});
  if (!is_kernel_file(path)) return load_libraries(*this, fresh, false, rejected_);
  try {
    if (!fresh.empty()) add(*kernel_files_.emplace_back(load_kernel_file(path)), path);
  } catch (const std::exception& error) {
    rejected_.push_back({path, error.what()});
  }
}

void Registry::add(const plenor_plugin& plugin, const std::string& path) {
  const std::array before{operations_.size(), formats_.size(), families_.size(), sources_.size(),
                          absences_.size()};
  try {
    require_compatible(plugin);
    for (std::size_t i = 0; i < plugin.interface_count; ++i) {
      const plenor_interface& offer = plugin.interfaces[i];
      const std::string name = offer.version == 1 ? abi::text(offer.name) : "";
      if (name == PLENOR_OPERATION_INTERFACE) {
        add_unique(operations_, read_operation(offer, plugin.name, path));
      } else if (name == PLENOR_FORMAT_INTERFACE) {
        add_unique(formats_, read_format(offer, plugin.name, path));
      } else if (name == PLENOR_SOURCE_INTERFACE) {
        add_unique(sources_, read_source(offer, plugin.name, path));
      } else if (name == PLENOR_ACCELERATOR_INTERFACE) {
        add_unique(families_, read_family(offer, plugin.name, path));
      } else if (name == PLENOR_ABSENCE_INTERFACE) {
        absences_.push_back(read_absence(offer));
      }
    }
  } catch (const std::exception& error) {
    operations_.resize(before[0]);
    formats_.resize(before[1]);
    families_.resize(before[2]);
    sources_.resize(before[3]);
    absences_.resize(before[4]);
    rejected_.push_back({path, error.what()});
  }
}

const OperationEntry& Registry::operation(std::string_view name) const {
  for (const OperationEntry& entry : operations_) {
    if (entry.descriptor.name == name) return entry;
  }
  std::vector<std::string> names;
  for (const OperationEntry& entry : operations_) names.push_back(entry.descriptor.name);
  const std::string nearest = suggestion(name, names);
  // It may well be in a plugin that was rejected.
  std::string reasons;
  for (std::size_t i = 0; i < std::min<std::size_t>(rejected_.size(), 3); ++i) {
    reasons += concat("\n  ", rejected_[i].path, " was rejected: ", rejected_[i].reason);
  }
  refuse("there is no operation '", name, '\'', nearest.empty() ? "; see `plenor list`" : nearest,
         reasons);
}

const Devices& Registry::devices() const {
  std::call_once(listed_, [&] {
    devices_.accelerators.push_back(host_);
    for (const FamilyEntry& family : families_) {
      try {
        const std::vector<const plenor_device*> listed = list_devices(family);
        for (std::size_t i = 0; i < listed.size(); ++i) {
          devices_.accelerators.push_back(
              std::make_shared<Accelerator>(*family.functions, i, *listed[i]));
        }
      } catch (const std::exception& error) {
        devices_.problems.emplace_back(error.what());
      }
    }
    if (families_.empty()) {
      devices_.problems.emplace_back(
          "the OpenCL engine is not loaded. It needs the OpenCL loader (Debian and Ubuntu: apt "
          "install ocl-icd-libopencl1 pocl-opencl-icd, which adds a driver for the CPU), and "
          "`plenor list` shows rejected plugins");
    }
  });
  return devices_;
}

bool Registry::lacks_drivers() const {
  return absences_.size() == families_.size() &&
         std::all_of(absences_.begin(), absences_.end(), [](const plenor_absence* absence) {
           return absence->has_no_driver(absence->self) != 0;
         });
}

void Registry::finish_builds() const {
  for (const auto& accelerator : devices_.accelerators) accelerator->finish_builds();
}

}  // namespace plenor
