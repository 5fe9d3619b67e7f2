// The checks of formats and accelerators. Those of operations are in conformance.hpp.
#pragma once

#include "plenor/acc/conformance.hpp"

namespace plenor {

/// What a Check throws if it found nothing to try: neither a pass nor a failure.
class NotTried : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct FormatTrial {
  std::string folder;  ///< an empty one, for the files that the checks write
  /// Files to read, besides those that the format writes itself. Others' are passed over.
  std::vector<std::string> samples{};
  Attributes options{};
  bool lossy = false;  ///< values need not come back as they were written
};

/// "descriptor"; "round trips" and "odd sizes", of every type and layout that it accepts, whole and
/// by region; "samples"; and "truncated files" and "damaged files". They use the registry.
std::vector<Check> checks_of(const Registry& registry, const FormatEntry& format,
                             const FormatTrial& trial);

/// On each usable device: "devices", "buffers", "kernels", "failures", "queues" and "an operation".
std::vector<Check> checks_of(const Registry& registry, const FamilyEntry& family);

}  // namespace plenor
