#include "operations.hpp"
#include "plenor/plugin/entry.hpp"

PLENOR_PLUGIN("stereo", plugin) {
  using namespace plenor::stereo;
  plugin.add(match());
  plugin.add(rectify());
  plugin.add(cloud());
  plugin.add(depth());
  plugin.add(score());
}
