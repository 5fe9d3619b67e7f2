// Holding an operation to its descriptor, by running its example and trials on seeded noise.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "plenor/acc/analyser.hpp"

namespace plenor {

/// Seeded noise over the type's range; in [0, 1) for floats. Only a share `density` of the
/// elements is noise, and the rest are 0.
Value random_array(const Spec& spec, std::uint64_t seed = 0, double density = 1);

/// The descriptor's example on noise, grown as for compare_large_with_host unless `bytes` is 0.
Call example_call(const OperationDescriptor& operation, std::size_t bytes = 0);

/// The calls that checks make: "example", the name of each trial, and "odd sizes". A trial may give
/// a path parameter as a group of `file` and `text`, and then gets a temporary file of that text.
std::vector<std::string> cases_of(const OperationDescriptor& operation);

/// Runs one case with the device and kernels of `place`, whole and in small tiles. Throws Error,
/// saying what differs, unless every output agrees with the host's as the descriptor promises.
/// Returns how many kernels were launched.
Index compare_with_host(const Registry& registry, const OperationDescriptor& operation,
                        const std::string& case_name, const Settings& place);

/// The same for the example, grown until its first input has about `bytes`, in the tiles that the
/// Analyser chooses. A stack gains planes or frames, and anything else rows and columns.
Index compare_large_with_host(const Registry& registry, const OperationDescriptor& operation,
                              std::size_t bytes, const Settings& place);

/// One thing to check. `run` throws Error, saying what is wrong and what to look at.
struct Check {
  std::string name;
  std::function<void()> run;
};

/// The checks of one operation: "descriptor"; each case, on the host and on every usable device in
/// both variants; and "cancelling". They use the registry.
std::vector<Check> checks_of(const Registry& registry, const OperationEntry& operation);

}  // namespace plenor
