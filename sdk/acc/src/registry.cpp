#include "plenor/acc/registry.hpp"

#include <set>

#include "boundary/host_table.hpp"
#include "devices/accelerators.hpp"
#include "plenor/abi/descriptor_tree.hpp"
#include "plenor/core/library.hpp"
#include "plenor/core/parameters.hpp"

namespace plenor {
namespace {

template <class Functions>
const Functions* functions_of(const plenor_interface& offer) {
  const auto* functions = static_cast<const Functions*>(offer.functions);
  if (functions == nullptr || functions->size < sizeof(Functions)) {
    fail("its interface ", offer.name, " is incomplete");
  }
  return functions;
}

template <class Descriptor>
Descriptor read_descriptor(const plenor_attribute* tree) {
  Descriptor descriptor;
  about("a descriptor", [&] { abi::from_tree(abi::copy(tree), descriptor); });
  if (descriptor.name.empty()) fail("a descriptor has no name");
  return descriptor;
}

/// Checks the defaults, and gives them their types.
void settle_parameters(std::vector<Parameter>& parameters) {
  std::set<std::string> names;
  for (Parameter& parameter : parameters) {
    if (parameter.name.empty() || parameter.name != name_of(parameter.name) ||
        !names.insert(parameter.name).second) {
      fail("the parameter name '", parameter.name, "' is repeated or not in snake_case");
    }
    if (!parameter.default_value.is_none()) {
      parameter.default_value = check_parameter(parameter, parameter.default_value);
    }
  }
}

template <class Entry>
void add_unique(std::deque<Entry>& entries, Entry entry) {
  for (const Entry& other : entries) {
    if (other.descriptor.name == entry.descriptor.name) {
      fail("the name ", entry.descriptor.name, " is taken by the plugin ", other.plugin);
    }
  }
  entries.push_back(std::move(entry));
}

OperationEntry read_operation(const plenor_interface& offer, const std::string& plugin,
                              const std::string& path) {
  const auto* functions = functions_of<plenor_operation>(offer);
  auto descriptor = read_descriptor<OperationDescriptor>(functions->descriptor);
  about(descriptor.name, [&] {
    if (functions->plan == nullptr || descriptor.outputs.empty()) fail("it has no plan or output");
    settle_parameters(descriptor.parameters);
  });
  return {std::move(descriptor), plugin, path, functions};
}

FormatEntry read_format(const plenor_interface& offer, const std::string& plugin) {
  const auto* functions = functions_of<plenor_format>(offer);
  auto descriptor = read_descriptor<FormatDescriptor>(functions->descriptor);
  about(descriptor.name, [&] { settle_parameters(descriptor.options); });
  descriptor.reads = descriptor.reads && functions->open != nullptr;
  if (functions->create == nullptr) descriptor.writes.clear();
  return {std::move(descriptor), plugin, functions};
}

void require_compatible(const plenor_plugin& plugin) {
  if (plugin.abi_version != PLENOR_ABI_VERSION) {
    fail("it is built for ABI version ", plugin.abi_version, ", and this host has version ",
         PLENOR_ABI_VERSION);
  }
  if (plugin.size < sizeof(plugin) || plugin.name == nullptr ||
      (plugin.interfaces == nullptr && plugin.interface_count > 0)) {
    fail("its description is incomplete");
  }
  if (plugin.least_host_size > sizeof(plenor_host)) fail("it needs a newer plenor");
}

}  // namespace

Registry::Registry() : Registry(plugin_folders()) {}

Registry::Registry(const std::vector<std::string>& folders) : host_(host_accelerator()) {
  for (const std::string& folder : folders) {
    try {
      for (const std::string& library : libraries_in(folder)) load(library);
    } catch (const std::exception& error) {
      rejected_.push_back({folder, error.what()});
    }
  }
}

void Registry::load(const std::string& library) {
  if (std::count(loaded_.begin(), loaded_.end(), library) > 0) return;
  loaded_.push_back(library);
  try {
    auto* entry = reinterpret_cast<plenor_plugin_entry_function*>(
        load_symbol(library, "plenor_plugin_entry"));
    abi::ErrorSlot error;
    const plenor_plugin* plugin = entry(&host_table(), &error);
    if (plugin == nullptr) fail("it failed to start: ", error.message());
    add(*plugin, library);
  } catch (const std::exception& error) {
    rejected_.push_back({library, error.what()});
  }
}

void Registry::add(const plenor_plugin& plugin, const std::string& path) {
  const std::array before{operations_.size(), formats_.size(), families_.size()};
  try {
    require_compatible(plugin);
    for (std::size_t i = 0; i < plugin.interface_count; ++i) {
      const plenor_interface& offer = plugin.interfaces[i];
      const std::string name = offer.version == 1 ? abi::text(offer.name) : "";
      if (name == PLENOR_OPERATION_INTERFACE) {
        add_unique(operations_, read_operation(offer, plugin.name, path));
      } else if (name == PLENOR_FORMAT_INTERFACE) {
        add_unique(formats_, read_format(offer, plugin.name));
      } else if (name == PLENOR_ACCELERATOR_INTERFACE) {
        families_.push_back(functions_of<plenor_accelerator>(offer));
      }
    }
  } catch (const std::exception& error) {
    operations_.resize(before[0]);
    formats_.resize(before[1]);
    families_.resize(before[2]);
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
  refuse("there is no operation '", name, '\'', nearest.empty() ? "; see `plenor list`" : nearest);
}

const Devices& Registry::devices() const {
  std::call_once(listed_, [&] {
    devices_.accelerators.push_back(host_);
    for (const plenor_accelerator* family : families_) {
      const plenor_device* const* listed = nullptr;
      std::size_t count = 0;
      try {
        abi::call(family->list, family->self, &listed, &count);
      } catch (const Error& error) {
        devices_.problems.emplace_back(error.what());
        continue;
      }
      for (std::size_t i = 0; i < count; ++i) {
        devices_.accelerators.push_back(plugin_accelerator(*family, i, *listed[i]));
      }
    }
    if (families_.empty()) {
      devices_.problems.emplace_back(
          "the OpenCL engine is not loaded; it needs the OpenCL loader (Debian and Ubuntu: apt "
          "install ocl-icd-libopencl1 pocl-opencl-icd), and `plenor list` shows rejected plugins");
    }
  });
  return devices_;
}

}  // namespace plenor
