// A device that works, but not always, says so among its extensions:
// plenor_fault_long_loops_end_early. It is then used only when asked for, and with a warning.
#pragma once

#include "plenor/abi/error.hpp"

namespace plenor {

inline constexpr std::string_view fault_prefix = "plenor_fault_";

inline std::string fault_extension(std::string_view words) {
  return concat(fault_prefix, join(split(words, " "), "_"));
}

/// In words, or "" if it has none.
inline std::string known_fault(const plenor_device& device) {
  for (const std::string_view name : split(device.extensions, " ")) {
    if (name.substr(0, fault_prefix.size()) != fault_prefix) continue;
    return join(split(name.substr(fault_prefix.size()), "_"), " ");
  }
  return {};
}

}  // namespace plenor
