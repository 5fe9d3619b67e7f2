// plenor list and plenor devices
#include <fmt/core.h>

#include "commands/commands.hpp"
#include "output/printing.hpp"
#include "plenor/abi/faults.hpp"
#include "plenor/acc/catalogue.hpp"
#include "plenor/core/cache.hpp"
#include "plenor/core/parameters.hpp"

namespace plenor::cli {
namespace {

/// The values of a command's flags, when it takes nothing else.
Attributes read_switches(const Invocation& invocation, const Words& names) {
  std::vector<Parameter> parameters;
  for (const std::string& name : names) parameters.push_back(Parameter::flag(name, ""));
  const Arguments arguments = parse_arguments(invocation.words, parameters);
  if (!arguments.positional.empty() || !arguments.outputs.empty()) {
    refuse("this command takes nothing but --", join(names, " and --"));
  }
  return check_parameters(parameters, arguments.given(parameters));
}

}  // namespace

int list(const Invocation& invocation) {
  const Registry& registry = invocation.registry;
  if (read_switches(invocation, {"json"})["json"].boolean()) {
    print_tree(describe(registry), true);
    return 0;
  }
  fmt::print("Operations\n");
  for (const OperationEntry& entry : registry.operations()) {
    print_entry(entry.descriptor.name, entry.descriptor.summary);
  }
  fmt::print("\nFormats\n");
  for (const FormatEntry& entry : registry.formats()) {
    const FormatDescriptor& format = entry.descriptor;
    const char* only = format.writes.empty() ? "; read only" : format.reads ? "" : "; write only";
    print_entry(format.name, concat(format.summary, " (", join(format.extensions, " "), only, ')'));
  }
  fmt::print("\nSources of live frames, besides folders and rings (shm:NAME)\n");
  for (const SourceEntry& entry : registry.sources()) {
    const SourceDescriptor& source = entry.descriptor;
    print_entry(source.name, concat(source.summary, " (", source.address, ')'));
  }
  if (!registry.rejected().empty()) fmt::print("\nRejected\n");
  for (const auto& [path, reason] : registry.rejected()) print_entry(path, reason);
  return 0;
}

int devices(const Invocation& invocation) {
  const Attributes flags = read_switches(invocation, {"json", "probe"});
  const bool as_json = flags["json"].boolean();
  if (flags["probe"].boolean()) clear_cache("drivers");
  const Devices& found = invocation.registry.devices();
  Attributes rows = Attributes::list();
  for (const auto& accelerator : found.accelerators) {
    const plenor_device& device = accelerator->device();
    const std::string reason = device.unusable;
    const std::string fault = known_fault(device);
    if (!as_json) {
      const std::string size =
          concat(device.compute_units, " compute units, ", bytes_text(device.memory));
      fmt::print("{}  {:<4}  {} ({}), {}{}\n", rows.size(), kind_name(device), device.name,
                 device.platform, reason.empty() ? size : "unusable: " + reason,
                 fault.empty() ? "" : "; used only on request: " + fault);
    }
    rows.push_back(Attributes::group({{"index", rows.size()},
                                      {"name", device.name},
                                      {"platform", device.platform},
                                      {"driver", device.driver},
                                      {"kind", kind_name(device)},
                                      {"memory", device.memory},
                                      {"compute_units", device.compute_units},
                                      {"usable", reason.empty()},
                                      {"reason", reason},
                                      {"fault", fault}}));
  }
  if (as_json) print_tree(rows, true);
  for (const std::string& problem : found.problems) say(problem);
  return 0;
}

}  // namespace plenor::cli
