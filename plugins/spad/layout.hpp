// How each sensor lays a frame's bits out in its files, which have no header.
#pragma once

#include <array>

#include "plenor/plugin/format.hpp"

namespace plenor::spad {

/// A frame stored row by row, with the lowest bit of a byte leftmost, as DType::bit is.
struct Layout {
  const char* name;
  Index rows;
  Index columns;
  Index frames_per_file;  ///< as the sensor's own software writes them

  Index frame_bytes() const { return rows * columns / 8; }
  Shape shape(Index frames) const { return {frames, rows, columns}; }
};

inline constexpr std::array<Layout, 1> layouts{{{"swissspad2", 256, 512, 512}}};

inline Parameter layout_option() {
  std::vector<std::string> names;
  names.reserve(layouts.size());
  for (const Layout& layout : layouts) names.emplace_back(layout.name);
  return Parameter::choice("layout", "The sensor that wrote the .bin files", names);
}

inline const Layout& chosen_layout(const plugin::FileRequest& request) {
  for (const Layout& layout : layouts) {
    if (request.options["layout"] == layout.name) return layout;
  }
  refuse("--layout '", request.options["layout"], "' is not known");
}

}  // namespace plenor::spad
