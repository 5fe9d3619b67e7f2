// Messages, the registry and the analyser.
#include "handles.hpp"
#include "plenor/acc/catalogue.hpp"
#include "plenor/core/library.hpp"
#include "plenor/core/system.hpp"

namespace plenor::c {
namespace {

Registry load(const plenor_registry_options& options) {
  std::vector<std::string> folders;
  if (options.only_folders == 0) folders = plugin_folders();
  for (const char* folder : Items(options.folders, options.folder_count, "folders")) {
    folders.emplace_back(required(folder, "a folder"));
  }
  return Registry(folders);
}

}  // namespace

Catalogue::Catalogue(const plenor_registry_options& options)
    : registry(load(options)), tree(describe(registry)), view(tree) {}

void copy_text(std::string_view text, char* to, std::size_t bytes) {
  if (to == nullptr || bytes == 0) return;
  std::size_t length = std::min(text.size(), bytes - 1);
  const auto continues = [](char byte) { return (static_cast<unsigned>(byte) & 0xC0U) == 0x80U; };
  while (length > 0 && length < text.size() && continues(text[length])) --length;
  to[text.copy(to, length)] = '\0';
}

Attributes group_of(const plenor_attribute* members, std::size_t count, const char* name) {
  Attributes group = Attributes::group();
  for (const plenor_attribute& member : Items(members, count, name)) {
    try {
      group.set(abi::text(member.name), abi::copy(&member));
    } catch (const Error& error) {
      refuse('`', name, "`: ", error.what());
    }
  }
  return group;
}

}  // namespace plenor::c

using namespace plenor;
using namespace plenor::c;

const char* plenor_version() { return version(); }

plenor_error* plenor_message_init(plenor_message* message) {
  if (message == nullptr) return nullptr;
  message->text[0] = '\0';
  message->error = {sizeof(plenor_error), [](plenor_error* error, const char* text) {
                      auto* whole = reinterpret_cast<plenor_message*>(error);
                      copy_text(text != nullptr ? text : "", whole->text, sizeof(whole->text));
                    }};
  return &message->error;
}

const plenor_attribute* plenor_find(const plenor_attribute* group, const char* name) {
  if (group == nullptr || group->type != PLENOR_GROUP || name == nullptr) return nullptr;
  const auto* members = static_cast<const plenor_attribute*>(group->data);
  for (std::size_t i = 0; i < group->count; ++i) {
    if (members[i].name != nullptr && std::strcmp(members[i].name, name) == 0) return &members[i];
  }
  return nullptr;
}

plenor_status plenor_registry_create(const plenor_registry_options* options,
                                     plenor_registry** registry, plenor_error* error) {
  return guard(error, [&] {
    plenor_registry*& made = cleared(registry, "registry");
    made = new plenor_registry{std::make_shared<Catalogue>(
        copy_sized(options, PLENOR_SIZE_UP_TO(plenor_registry_options, only_folders), "options"))};
  });
}

void plenor_registry_release(plenor_registry* registry) { delete registry; }

const plenor_attribute* plenor_registry_describe(const plenor_registry* registry) {
  return registry != nullptr ? registry->catalogue->view.get() : nullptr;
}

plenor_status plenor_registry_devices(const plenor_registry* registry,
                                      const plenor_device* const** devices, std::size_t* count,
                                      plenor_error* error) {
  return guard(error, [&] {
    cleared(devices, "devices");
    *required(count, "count") = 0;
    const Catalogue& catalogue = *required(registry, "registry")->catalogue;
    const Devices& found = catalogue.registry.devices();
    std::call_once(catalogue.listed, [&] {
      for (const auto& one : found.accelerators) catalogue.devices.push_back(&one->device());
    });
    *devices = catalogue.devices.data();
    *count = catalogue.devices.size();
  });
}

plenor_status plenor_analyser_create(const plenor_registry* registry,
                                     const plenor_settings* settings, plenor_analyser** analyser,
                                     plenor_error* error) {
  return guard(error, [&] {
    plenor_analyser*& made = cleared(analyser, "analyser");
    const plenor_settings given =
        copy_sized(settings, PLENOR_SIZE_UP_TO(plenor_settings, threads), "settings");
    constexpr std::uint32_t most_threads = 4096;
    if (given.threads > most_threads) refuse("`threads` must be at most ", most_threads);
    Settings chosen;
    if (given.device != nullptr) chosen.device = given.device;
    if (given.kernels != nullptr) chosen.kernels = given.kernels;
    chosen.memory = given.memory;
    chosen.threads = static_cast<int>(given.threads);
    made = new plenor_analyser{
        std::make_shared<Engine>(required(registry, "registry")->catalogue, chosen)};
  });
}

void plenor_analyser_release(plenor_analyser* analyser) { delete analyser; }
