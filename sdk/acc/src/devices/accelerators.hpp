// The accelerators that the SDK itself makes.
#pragma once

#include "plenor/acc/accelerator.hpp"

namespace plenor {

std::shared_ptr<Accelerator> host_accelerator();

/// Device `number` of a plugin's family.
std::shared_ptr<Accelerator> plugin_accelerator(const plenor_accelerator& family,
                                                std::size_t number, const plenor_device& device);

}  // namespace plenor
