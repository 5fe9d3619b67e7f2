// A buffer that serves chunk after chunk, because a CPU's fresh memory costs a fault for each page.
#pragma once

#include "plenor/plugin/tile.hpp"

namespace plenor::cpi {

/// Makes room for `count` elements. If it has to grow, what it held is lost.
template <class T>
void reserve(plugin::Tile& tile, plugin::Buffer& buffer, Index count) {
  const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(T);
  if (buffer.get() != nullptr && buffer.get()->bytes >= bytes) return;
  buffer = {};
  buffer = tile.allocate<T>(count);
}

}  // namespace plenor::cpi
