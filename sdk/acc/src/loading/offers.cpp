#include "loading/offers.hpp"

#include <set>

#include "plenor/abi/descriptor_tree.hpp"
#include "plenor/abi/stream.h"
#include "plenor/core/parameters.hpp"

namespace plenor {
namespace {

/// A count beyond this is an uninitialised one.
constexpr std::size_t most_offers = 1U << 16U;

template <class... Pointers>
bool all_set(Pointers... pointers) {
  return (... && (pointers != nullptr));
}

/// Names become words of a command line, and functions in Python.
void require_name(const std::string& name, const char* what, std::string_view signs = "_") {
  const auto fits = [&](char c) {
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c >= '0' && c <= '9') ||
           signs.find(c) != std::string_view::npos;
  };
  if (name.empty()) fail(what, " has no name");
  if (!std::all_of(name.begin(), name.end(), fits) || name[0] == '-') {
    fail('\'', name, "' cannot name ", what, ": use letters, digits and _");
  }
}

template <class Part>
void require_distinct_names(const std::vector<Part>& parts, const char* what) {
  std::set<std::string> names;
  for (const Part& part : parts) {
    require_name(part.name, what);
    if (!names.insert(part.name).second) fail('\'', part.name, "' names ", what, " twice");
  }
}

void settle_all(std::vector<Parameter>& parameters) {
  require_distinct_names(parameters, "a parameter");
  for (Parameter& parameter : parameters) settle(parameter);
}

/// Where a struct ended in version 1. It may have grown since, and a plugin's may be that short.
#define END_OF(type, last) (offsetof(type, last) + sizeof(void*))

template <class Functions>
const Functions* functions_of(const plenor_interface& offer, std::size_t least) {
  const auto* functions = static_cast<const Functions*>(offer.functions);
  if (functions == nullptr || functions->size < least) {
    fail("its interface ", offer.name, " is incomplete");
  }
  return functions;
}

template <class Descriptor>
Descriptor read_descriptor(const plenor_attribute* tree, const char* what) {
  Descriptor descriptor;
  about("a descriptor", [&] { abi::from_tree(abi::copy(tree), descriptor); });
  require_name(descriptor.name, what, "_.-");
  return descriptor;
}

bool is_whole(const plenor_device* device) {
  return device != nullptr && device->size >= END_OF(plenor_device, driver) &&
         all_set(device->name, device->platform, device->vendor, device->language,
                 device->extensions, device->unusable, device->driver);
}

}  // namespace

void settle(Parameter& parameter) {
  const std::string flag = flag_of(parameter.name);
  if (parameter.name != name_of(parameter.name)) fail('\'', parameter.name, "' is not snake_case");
  if (parameter.type == Parameter::Type::choice && parameter.choices.empty()) {
    fail(flag, " has no choices");
  }
  if (parameter.minimum.is_number() && parameter.maximum.is_number() &&
      parameter.minimum.real() > parameter.maximum.real()) {
    fail(flag, " has a minimum above its maximum");
  }
  if (!parameter.default_value.is_none()) {
    parameter.default_value = check_parameter(parameter, parameter.default_value);
  }
}

void require_compatible(const plenor_plugin& plugin) {
  if (plugin.abi_version != PLENOR_ABI_VERSION) {
    fail("it is built for ABI version ", plugin.abi_version, ", and this host has version ",
         PLENOR_ABI_VERSION);
  }
  if (plugin.size < END_OF(plenor_plugin, interface_count) || plugin.name == nullptr ||
      (plugin.interfaces == nullptr && plugin.interface_count > 0) ||
      plugin.interface_count > most_offers) {
    fail("its description is incomplete");
  }
  if (plugin.least_host_size > sizeof(plenor_host)) fail("it needs a newer plenor");
}

OperationEntry read_operation(const plenor_interface& offer, const std::string& plugin,
                              const std::string& path) {
  const auto* functions = functions_of<plenor_operation>(offer, END_OF(plenor_operation, plan));
  auto descriptor = read_descriptor<OperationDescriptor>(functions->descriptor, "an operation");
  about(descriptor.name, [&] {
    if (functions->plan == nullptr || descriptor.outputs.empty()) fail("it has no plan or output");
    require_distinct_names(descriptor.inputs, "an input");
    require_distinct_names(descriptor.outputs, "an output");
    settle_all(descriptor.parameters);
  });
  return {std::move(descriptor), plugin, path, functions};
}

FormatEntry read_format(const plenor_interface& offer, const std::string& plugin,
                        const std::string& path) {
  const auto* functions = functions_of<plenor_format>(offer, END_OF(plenor_format, create));
  auto descriptor = read_descriptor<FormatDescriptor>(functions->descriptor, "a format");
  descriptor.reads = descriptor.reads && functions->open != nullptr;
  if (functions->create == nullptr) descriptor.writes.clear();
  about(descriptor.name, [&] {
    if (!descriptor.reads && descriptor.writes.empty()) fail("it neither reads nor writes");
    settle_all(descriptor.options);
  });
  return {std::move(descriptor), plugin, path, functions};
}

SourceEntry read_source(const plenor_interface& offer, const std::string& plugin,
                        const std::string& path) {
  const auto* functions = functions_of<plenor_source>(offer, END_OF(plenor_source, open));
  auto descriptor = read_descriptor<SourceDescriptor>(functions->descriptor, "a source");
  about(descriptor.name, [&] {
    if (!all_set(functions->probe, functions->open)) fail("it lacks probe or open");
    settle_all(descriptor.options);
  });
  return {std::move(descriptor), plugin, path, functions};
}

FamilyEntry read_family(const plenor_interface& offer, const std::string& plugin,
                        const std::string& path) {
  const plenor_accelerator* f =
      functions_of<plenor_accelerator>(offer, END_OF(plenor_accelerator, wait));
  require_name(abi::text(f->name), "an accelerator");
  if (!all_set(f->list, f->build, f->open_queue, f->close_queue, f->allocate, f->release, f->expose,
               f->upload, f->download, f->clear, f->group_limit, f->launch, f->wait)) {
    fail("the accelerator ", f->name, " lacks one of its functions");
  }
  plenor_accelerator whole{};
  std::memcpy(&whole, f, std::min(f->size, sizeof(whole)));
  const std::array queued{whole.pin != nullptr,    whole.copy != nullptr,
                          whole.signal != nullptr, whole.follow != nullptr,
                          whole.poll != nullptr,   whole.release_fence != nullptr};
  if (!std::equal(queued.begin() + 1, queued.end(), queued.begin())) {
    fail("the accelerator ", f->name, " has only some of the functions for queued copies");
  }
  return {f->name, plugin, path, f};
}

const plenor_absence* read_absence(const plenor_interface& offer) {
  const auto* functions =
      functions_of<plenor_absence>(offer, END_OF(plenor_absence, has_no_driver));
  if (functions->has_no_driver == nullptr) fail("its interface ", offer.name, " is incomplete");
  return functions;
}

std::vector<const plenor_device*> list_devices(const FamilyEntry& family) {
  const plenor_device* const* listed = nullptr;
  std::size_t count = 0;
  abi::call(family.functions->list, family.functions->self, &listed, &count);
  if ((listed == nullptr && count > 0) || count > most_offers ||
      !std::all_of(listed, listed + count, is_whole)) {
    fail("the accelerator ", family.name, " describes a device incompletely");
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (listed[i]->kind <= PLENOR_HOST || listed[i]->kind > PLENOR_ACCELERATOR) {
      fail("the accelerator ", family.name, " gives ", listed[i]->name, " an unknown kind");
    }
  }
  return {listed, listed + count};
}

}  // namespace plenor
