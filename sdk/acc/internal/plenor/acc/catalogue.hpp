// A registry as data, for hosts that cannot read C++ descriptors.
#pragma once

#include "plenor/acc/registry.hpp"

namespace plenor {

/// The lists "operations", "formats" and "sources", each item a descriptor's tree with its
/// "engine", and "rejected", with a "path" and a "reason" each.
Attributes describe(const Registry& registry);

}  // namespace plenor
