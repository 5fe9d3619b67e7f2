// The operations of the stereo engine.
#pragma once

#include "plenor/plugin/operation.hpp"

namespace plenor::stereo {

plugin::Operation match();
plugin::Operation rectify();
plugin::Operation cloud();
plugin::Operation depth();
plugin::Operation score();

}  // namespace plenor::stereo
