// Reading what a plugin offers, none of which is taken on trust. Each function throws Error with
// the reason for rejecting the plugin.
#pragma once

#include "plenor/abi/absence.h"
#include "plenor/acc/registry.hpp"

namespace plenor {

void require_compatible(const plenor_plugin& plugin);

OperationEntry read_operation(const plenor_interface& offer, const std::string& plugin,
                              const std::string& path);
FormatEntry read_format(const plenor_interface& offer, const std::string& plugin,
                        const std::string& path);
SourceEntry read_source(const plenor_interface& offer, const std::string& plugin,
                        const std::string& path);
FamilyEntry read_family(const plenor_interface& offer, const std::string& plugin,
                        const std::string& path);
const plenor_absence* read_absence(const plenor_interface& offer);

/// This may start a driver.
std::vector<const plenor_device*> list_devices(const FamilyEntry& family);

/// Checks a parameter's name, range and default, and gives the default its type.
void settle(Parameter& parameter);

}  // namespace plenor
