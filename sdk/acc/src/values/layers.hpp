// Arrays of one shape and type, as one array with a further axis in front.
#pragma once

#include <vector>

#include "plenor/acc/value.hpp"

namespace plenor {

Shape with_first(Index first, const Shape& rest);
Shape without_first(const Shape& shape);

/// It shares the layers' storages, and is writable if they all are. There must be at least one.
std::shared_ptr<Storage> layer_storage(const std::vector<Value>& layers);

}  // namespace plenor
