#include "picking.hpp"

namespace plenor::cli {

std::vector<const OperationEntry*> pick_operations(const Registry& registry, const Words& names) {
  const auto picks = [](const std::string& name, const OperationEntry& entry) {
    return name == entry.plugin || name == entry.descriptor.name;
  };
  const auto& all = registry.operations();
  for (const std::string& name : names) {
    const auto picked = [&](const OperationEntry& entry) { return picks(name, entry); };
    if (std::none_of(all.begin(), all.end(), picked)) registry.operation(name);
  }
  std::vector<const OperationEntry*> chosen;
  for (const OperationEntry& entry : all) {
    const auto picking = [&](const std::string& name) { return picks(name, entry); };
    if (names.empty() || std::any_of(names.begin(), names.end(), picking)) chosen.push_back(&entry);
  }
  return chosen;
}

std::vector<std::size_t> pick_devices(const Devices& devices, const std::string& wish) {
  const std::string word = lower_case(wish);
  const std::vector<std::string_view> indices = split(word, ",");
  const bool by_index = word.find_first_not_of("0123456789, ") == std::string::npos;
  std::vector<std::size_t> chosen;
  for (std::size_t index = 1; index < devices.accelerators.size(); ++index) {
    if (by_index ? std::count(indices.begin(), indices.end(), to_text(index)) > 0
                 : word == "all" || answers_to(*devices.accelerators[index], word)) {
      chosen.push_back(index);
    }
  }
  if (word != "all" && chosen.size() < (by_index ? indices.size() : 1)) {
    refuse("--device: '", wish, "' does not name devices with kernels; see `plenor devices`");
  }
  return chosen;
}

}  // namespace plenor::cli
