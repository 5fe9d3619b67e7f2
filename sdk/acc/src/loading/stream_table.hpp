// The host's functions for streams.
#pragma once

#include "plenor/abi/stream.h"

namespace plenor {

const plenor_streams& stream_table();

}  // namespace plenor
