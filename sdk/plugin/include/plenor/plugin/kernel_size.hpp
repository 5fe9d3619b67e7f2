// A size of a kernel that differs between devices, such as the items of a group.
#pragma once

#include "plenor/plugin/tile.hpp"

namespace plenor::plugin {

/// A row of an engine's table. Every choice must give the same result.
struct KernelSize {
  /// A value for the devices whose vendor and name contain these words.
  struct Known {
    std::string_view vendor;
    std::string_view device;  ///< empty for all of the vendor's
    Index size;
  };

  const char* name;  ///< unique among all engines: "cpi.refocus.planes"
  Index usual;
  std::vector<Index> choices;  ///< for `plenor tune`
  std::vector<Known> known{};

  /// What `plenor tune` found; else what is known for the device, or for its vendor; else the
  /// usual.
  Index on(Tile& tile) const {
    const auto has = [](const char* text, std::string_view words) {
      return std::string_view(text).find(words) != std::string_view::npos;
    };
    const Known* nearest = nullptr;
    for (const Known& row : known) {
      const bool fits =
          has(tile.device().vendor, row.vendor) && has(tile.device().name, row.device);
      if (fits && (nearest == nullptr || nearest->device.empty())) nearest = &row;
    }
    return tile.tuned(name, nearest != nullptr ? nearest->size : usual, choices);
  }
};

}  // namespace plenor::plugin
