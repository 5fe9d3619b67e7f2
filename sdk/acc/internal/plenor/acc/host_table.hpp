// The functions that plugins call.
#pragma once

#include "plenor/abi/plugin.h"

namespace plenor {

const plenor_host& host_table();

}  // namespace plenor
