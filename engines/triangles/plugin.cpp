#include "operations.hpp"
#include "plenor/plugin/entry.hpp"

PLENOR_PLUGIN("triangles", plugin) {
  plugin.add(plenor::triangles::fit());
  plugin.add(plenor::triangles::draw());
}
