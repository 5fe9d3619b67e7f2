// The operations and devices that selftest and tune go through.
#pragma once

#include "arguments.hpp"
#include "plenor/acc/registry.hpp"

namespace plenor::cli {

/// Those that `names` picks, by their own name or their engine's. No name picks all.
std::vector<const OperationEntry*> pick_operations(const Registry& registry, const Words& names);

/// The indices of every device with kernels that matches --device, usable or not.
std::vector<std::size_t> pick_devices(const Devices& devices, const std::string& wish);

}  // namespace plenor::cli
