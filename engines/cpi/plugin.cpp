#include "operations.hpp"
#include "plenor/plugin/entry.hpp"

PLENOR_PLUGIN("cpi", plugin) {
  plugin.add(plenor::cpi::simulate());
  plugin.add(plenor::cpi::correlate());
  plugin.add(plenor::cpi::refocus());
  plugin.add(plenor::cpi::reconstruct());
#ifndef PLENOR_WITHOUT_SECTION
  plugin.add(plenor::cpi::section());
#endif
  plugin.add(plenor::cpi::live());
  plugin.add(plenor::cpi::merge());
  plugin.add(plenor::cpi::inspect());
  plugin.add(plenor::cpi::depth());
  plugin.add(plenor::cpi::views());
  plugin.add(plenor::cpi::pairs());
  plugin.add(plenor::cpi::ghost());
  plugin.add(plenor::cpi::sofi());
}
