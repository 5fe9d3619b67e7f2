// The operations of the triangles engine.
#pragma once

#include "plenor/plugin/operation.hpp"

namespace plenor::triangles {

plugin::Operation fit();
plugin::Operation draw();

}  // namespace plenor::triangles
