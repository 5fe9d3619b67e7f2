#include "operations.hpp"
#include "plenor/plugin/entry.hpp"

PLENOR_PLUGIN("cascade", plugin) { plugin.add(plenor::cascade::detect()); }
