#include "plenor/core/system.hpp"

const char* plenor::version() { return PLENOR_VERSION; }
