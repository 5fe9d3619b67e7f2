// The arrays that a format is tried with, and whether they came back the same.
#pragma once

#include <vector>

#include "plenor/acc/value.hpp"
#include "plenor/math/random.hpp"

namespace plenor {

/// Every type, as a plane, a stack, and with three and four channels.
std::vector<Spec> specs_of(Index rows, Index columns);

Region random_region(const Spec& spec, Random& random);

/// Formats may add or drop axes of one entry.
Shape squeezed(const Shape& shape);

/// Throws Error, naming the first element that differs and ending with `advice`.
void require_same(const Value& found, const Value& expected, const Region& region,
                  const char* advice);

}  // namespace plenor
