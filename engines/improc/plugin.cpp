#include "plenor/plugin/entry.hpp"

PLENOR_PLUGIN("improc", plugin) {
  // Neighbourhood filters and resizing.

  // Operations on single pixels, and on images as a whole.
  static_cast<void>(plugin);
}
