// From a descriptor's example and trials to calls on seeded noise.
#pragma once

#include <list>

#include "plenor/acc/conformance.hpp"
#include "plenor/core/pending_file.hpp"

namespace plenor {

inline constexpr const char* example_case = "example";

Trial example_of(const OperationDescriptor& operation);

/// With a `size`, that is the rows and columns of every input.
Call call_of(const OperationDescriptor& operation, const Trial& trial, const Shape& size = {});

/// Writes out each parameter that is given as a file's name and text, and puts its path there.
std::list<PendingFile> write_files(Attributes& parameters);

}  // namespace plenor
