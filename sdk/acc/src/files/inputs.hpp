// Files that can be read in two ways, where the input that they are given to settles which.
#pragma once

#include "plenor/acc/analyser.hpp"

namespace plenor {

/// The colours of a palette picture, which remember its indices.
Value with_indices(const Value& colours, Value indices);

/// An input `labels` gets a palette picture's indices. The inputs of an operation that takes
/// `frames` get a series of stacks as one run. An input that takes a table gets a vector as its one
/// column. Throws Error if `3d` is asked of a stack that lacks planes. `parameters` are the checked
/// ones.
Value fitted_to_input(const OperationDescriptor& operation, const Attributes& parameters,
                      const Argument& argument);

}  // namespace plenor
