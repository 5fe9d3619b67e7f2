// Holding an operation to its descriptor, by running its example on seeded noise.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "plenor/acc/analyser.hpp"

namespace plenor {

/// Seeded noise over the type's range; in [0, 1) for floats.
Value random_array(const Spec& spec, std::uint64_t seed = 0);

/// One thing to check. `run` throws Error, saying what is wrong and what to look at.
struct Check {
  std::string name;
  std::function<void()> run;
};

/// The checks of one operation: "descriptor"; "example" and "odd sizes", tiled against whole and on
/// every usable device in both variants against the host; and "cancelling". They use the registry.
std::vector<Check> checks_of(const Registry& registry, const OperationEntry& operation);

}  // namespace plenor
